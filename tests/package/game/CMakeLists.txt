# A game's project, which the tests copy out of the checkout. It takes Hunch from GIT_URL if that is
# given, and otherwise from an installed package.
cmake_minimum_required(VERSION 3.22)
project(game LANGUAGES C CXX)
enable_testing()

set(CMAKE_CXX_STANDARD 20)

if(GIT_URL)
  include(FetchContent)
  # The test chooses the folders, and cloning removes one that is inside the other.
  FetchContent_Declare(hunch GIT_REPOSITORY "${GIT_URL}" GIT_TAG main
                       SOURCE_DIR "${GIT_SOURCE_DIR}" BINARY_DIR "${GIT_BINARY_DIR}"
                       PATCH_COMMAND "${CMAKE_COMMAND}" -E make_directory "${GIT_BINARY_DIR}")
  FetchContent_MakeAvailable(hunch)
  set(CMAKE_CXX_COMPILER_LAUNCHER "")  # the test's is for Hunch alone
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
target_compile_options(game PRIVATE -fno-exceptions -fno-rtti)
# A game for another system would need a second package, for the command.
if(NOT CMAKE_CROSSCOMPILING)
  hunch_add_model(game SOURCE upscaler.onnx DESTINATION "${CMAKE_CURRENT_SOURCE_DIR}")
endif()
