# These tests drive real processes and a real build, through Linux's own calls.
if(NOT TARGET hunch_cli OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING)
  return()
endif()

hunch_add_test_program(pipeline)
target_sources(test_pipeline PRIVATE ../cli/sandbox.cpp)
target_link_libraries(test_pipeline PRIVATE hunch_tool_io)
add_dependencies(test_pipeline hunch_cli)
target_compile_definitions(test_pipeline PRIVATE
  HUNCH_COMMAND_WORDS="$<TARGET_FILE:hunch_cli>"
  HUNCH_COMMAND="$<TARGET_FILE:hunch_cli>"
  HUNCH_CMAKE="${CMAKE_COMMAND}"
  HUNCH_GENERATOR="${CMAKE_GENERATOR}"
  HUNCH_MODULE="${PROJECT_SOURCE_DIR}/cmake/hunch_add_model.cmake")
