# The program behind ./dev bench. It loads the other engines' Linux libraries when it runs.
if(NOT TARGET hunch_tool_io OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

hunch_sources(sources APART FLAT "${CMAKE_CURRENT_SOURCE_DIR}")
list(FILTER sources EXCLUDE REGEX "/frame[^/]*$")
add_executable(bench_peers ${sources} ../support/temporary_folder.cpp)
target_include_directories(bench_peers PRIVATE ..)
target_link_libraries(bench_peers PRIVATE hunch_tool_io ${CMAKE_DL_LIBS})
hunch_use_internals(bench_peers)
hunch_use_headers(bench_peers CLI/CLI.hpp libcli11-dev)
# No timed code is in main.cpp, and CLI11 is slow to optimise.
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_OPTIONS -O0
  COMPILE_DEFINITIONS "HUNCH_BENCH_MODELS=\"${HUNCH_TEST_DATA}/models\"")

# The program behind ./dev bench --frame.
add_executable(bench_frame frame.cpp)
target_link_libraries(bench_frame PRIVATE hunch_tool_io)
target_compile_definitions(bench_frame PRIVATE HUNCH_BENCH_MODELS="${HUNCH_TEST_DATA}/models")
hunch_use_internals(bench_frame)

add_subdirectory(bindings)
add_subdirectory(opencl)
