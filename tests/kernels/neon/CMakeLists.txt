# The kernel tests alone, for a cross-compiler. Only the kernels are optimised, to save build time.
cmake_minimum_required(VERSION 3.22)
project(hunch_kernel_tests LANGUAGES C CXX)

get_filename_component(tests "${CMAKE_CURRENT_SOURCE_DIR}/../.." ABSOLUTE)
get_filename_component(root "${tests}" DIRECTORY)
set(HUNCH_BUILD_IMPORTER OFF CACHE BOOL "")
add_compile_options(-Wno-psabi)
add_subdirectory("${root}" hunch)
target_compile_options(hunch_kernels PRIVATE -O1)
target_compile_options(hunch_kernels_neon PRIVATE -O2)

hunch_sources(sources "${tests}/kernels")
add_executable(test_kernels ${sources} "${tests}/support/main.cpp" "${tests}/support/net.cpp"
                            "${tests}/support/run_layer.cpp"
                            "${tests}/support/platform/system_posix.cpp")
target_link_libraries(test_kernels PRIVATE hunch::runtime)
target_include_directories(test_kernels PRIVATE "${root}" "${root}/runtime/src" "${tests}")
target_compile_definitions(test_kernels PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_options(test_kernels PRIVATE -static)
hunch_use_headers(test_kernels doctest/doctest.h doctest-dev)
hunch_use_headers(test_kernels fmt/core.h libfmt-dev)
