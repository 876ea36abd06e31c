# The program behind ./dev bench --opencl, which installs CLBlast.
find_library(HUNCH_CLBLAST clblast)
find_library(HUNCH_OPENCL_LOADER OpenCL)
if(NOT HUNCH_CLBLAST OR NOT HUNCH_OPENCL_LOADER)
  return()
endif()

hunch_sources(sources "${CMAKE_CURRENT_SOURCE_DIR}")
add_executable(bench_opencl ${sources})
target_link_libraries(bench_opencl PRIVATE hunch_tool_io hunch_test_support "${HUNCH_CLBLAST}"
                                           "${HUNCH_OPENCL_LOADER}")
target_compile_definitions(bench_opencl PRIVATE HUNCH_BENCH_MODELS="${HUNCH_TEST_DATA}/models")
hunch_use_headers(bench_opencl doctest/doctest.h doctest-dev)
hunch_use_internals(bench_opencl)
target_compile_options(bench_opencl PRIVATE -O0)  # the device does the work
