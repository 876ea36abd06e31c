# The programs read runes.hunch from the folder that they are run in: this one of the build.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
set(model "${PROJECT_SOURCE_DIR}/assets/runes/runes.onnx")

add_executable(minimal_cpp minimal.cpp)
target_link_libraries(minimal_cpp PRIVATE hunch::runtime)
hunch_add_model(minimal_cpp SOURCE "${model}")

if(TARGET hunch::c)
  add_executable(minimal_c minimal.c)
  target_link_libraries(minimal_c PRIVATE hunch::c)
  hunch_add_model(minimal_c SOURCE "${model}")
  if(WIN32)
    add_custom_command(TARGET minimal_c POST_BUILD
      COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:hunch::c>" "$<TARGET_FILE_DIR:minimal_c>")
  endif()
endif()
