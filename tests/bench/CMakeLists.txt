# The program behind ./dev bench. It loads the other engines' Linux libraries when it runs.
if(NOT TARGET hunch_tool_io OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR HUNCH_SANITIZED)
  return()
endif()

hunch_sources(timed "${CMAKE_CURRENT_SOURCE_DIR}/timed")
hunch_sources(untimed FLAT "${CMAKE_CURRENT_SOURCE_DIR}" EXCEPT frame.cpp main.cpp)
list(APPEND untimed main.cpp ../support/onnx_writer.cpp ../support/temporary_folder.cpp)
set_source_files_properties(${untimed} PROPERTIES COMPILE_OPTIONS -O0)  # to compile sooner
add_executable(bench_peers ${timed} ${untimed})
target_include_directories(bench_peers PRIVATE ..)
target_link_libraries(bench_peers PRIVATE hunch_tool_io ${CMAKE_DL_LIBS})
hunch_use_headers(bench_peers protozero/pbf_writer.hpp libprotozero-dev)
target_compile_definitions(bench_peers
  PRIVATE HUNCH_BENCH_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}")
hunch_use_internals(bench_peers)
hunch_use_headers(bench_peers CLI/CLI.hpp libcli11-dev)
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS "HUNCH_BENCH_MODELS=\"${HUNCH_TEST_DATA}/models\"")

# The program behind ./dev bench --frame.
add_executable(bench_frame frame.cpp)
target_link_libraries(bench_frame PRIVATE hunch_tool_io)
target_compile_definitions(bench_frame PRIVATE HUNCH_BENCH_MODELS="${HUNCH_TEST_DATA}/models")
hunch_use_internals(bench_frame)

add_subdirectory(bindings)
add_subdirectory(opencl)
