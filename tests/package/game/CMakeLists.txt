# A game's project, which the tests copy out of the checkout. It takes Hunch from GIT_URL if that is
# given, and otherwise from an installed package.
cmake_minimum_required(VERSION 3.22)
project(game LANGUAGES C CXX)
enable_testing()

# Games often build so. Hunch must cope, and leave the game's own settings as they are.
set(CMAKE_CXX_STANDARD 20)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions> $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>
                    -ffast-math)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(hunch GIT_REPOSITORY "${GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(hunch)
else()
  find_package(hunch 0.1 REQUIRED COMPONENTS runtime importer c cli)

  add_executable(game_c game.c)
  target_link_libraries(game_c PRIVATE hunch::c)

  add_executable(game_importing game.cpp)
  target_link_libraries(game_importing PRIVATE hunch::importer)
  target_compile_definitions(game_importing PRIVATE GAME_IMPORTS)
endif()

add_executable(game game.cpp)
target_link_libraries(game PRIVATE hunch::runtime)
# A game for another system would need a second package, for the command.
if(NOT CMAKE_CROSSCOMPILING)
  hunch_add_model(game SOURCE upscaler.onnx DESTINATION "${CMAKE_CURRENT_SOURCE_DIR}")
endif()
