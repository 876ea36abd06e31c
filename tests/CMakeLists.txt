# Tests spend their time in the library, and compile several times faster unoptimised.
hunch_add_level(test OPTIONS -O0 HEADERS <filesystem> <thread> <doctest/doctest.h>)

add_library(hunch_test_support STATIC)
hunch_sources(sources APART support)
target_sources(hunch_test_support PRIVATE ${sources})
target_link_libraries(hunch_test_support PUBLIC hunch_importer)
target_include_directories(hunch_test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
hunch_use_internals(hunch_test_support)
hunch_optimize(test hunch_test_support)
foreach(target hunch_level_test hunch_test_support)
  target_compile_definitions(${target} PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
  hunch_use_headers(${target} doctest/doctest.h doctest-dev)
endforeach()
# It configures doctest before it includes it.
set_source_files_properties(support/doctest.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# Sanitizers make the code around the library slow to optimise.
foreach(target hunch_c hunch_cli hunch_editor hunch_editor_app hunch_editor_document
               hunch_editor_panels)
  if(TARGET ${target} AND HUNCH_SANITIZED AND NOT MSVC)
    target_compile_options(${target} PRIVATE -O0)
  endif()
endforeach()

# doctest's macros use __COUNTER__.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22)
  target_compile_options(hunch_test_support PUBLIC -Wno-c2y-extensions)
endif()

# Has glibc fill new memory, so that a result which depends on what was never written is wrong.
set(dirty_memory MALLOC_PERTURB_=1)

# Gives the targets doctest, the helpers in support/, and the runtime's private headers.
function(hunch_use_test_support)
  foreach(target IN LISTS ARGN)
    target_link_libraries(${target} PRIVATE hunch_test_support)
    hunch_use_headers(${target} doctest/doctest.h doctest-dev)
    hunch_use_internals(${target})
  endforeach()
  hunch_optimize(test ${ARGN})
endfunction()

# One doctest program, test_NAME, from the sources in the folder NAME.
function(hunch_add_test_program name)
  hunch_sources(sources "${CMAKE_CURRENT_SOURCE_DIR}")
  add_executable(test_${name} ${sources})
  hunch_use_test_support(test_${name})
  add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT ${dirty_memory})
endfunction()

# Has LeakSanitizer pass over what a system library leaks in `test` from a function or module `name`.
function(hunch_allow_leak test name)
  set_property(TEST ${test} APPEND PROPERTY HUNCH_LEAKS "leak:${name}")
  get_property(leaks TEST ${test} PROPERTY HUNCH_LEAKS)
  list(JOIN leaks "\n" leaks)
  set(file "${CMAKE_CURRENT_BINARY_DIR}/${test}.supp")
  file(CONFIGURE OUTPUT "${file}" CONTENT "@leaks@\n" @ONLY)
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT
               "LSAN_OPTIONS=print_suppressions=0:suppressions='${file}'")
endfunction()
set(unloaded_driver "<unknown module>")  # Mesa's keeps 240 bytes

# Marks tests that need an OpenCL device, which the cross builds leave out. What they build stays out
# of the user's cache, and PoCL does not compile each kernel again for each size of work-group.
function(hunch_use_opencl)
  set_property(TEST ${ARGN} APPEND PROPERTY ENVIRONMENT "HUNCH_CACHE=${PROJECT_BINARY_DIR}/cache"
                                                        POCL_WORK_GROUP_SPECIALIZATION=0)
  set_property(TEST ${ARGN} APPEND PROPERTY LABELS opencl)
  # PoCL's compiler keeps its passes, whenever a program is not in its cache yet.
  foreach(test IN LISTS ARGN)
    hunch_allow_leak(${test} libpocl.so)
  endforeach()
  set_property(TEST ${ARGN} PROPERTY SKIP_REGULAR_EXPRESSION "Skipped: ")
endfunction()

# As hunch_add_test_program, for tests that need an OpenCL device. The program also runs under
# Oclgrind with the given doctest options, as NAME_oclgrind and, with work-groups of at most 64, as
# NAME_oclgrind_64. Any report fails these.
find_program(HUNCH_OCLGRIND oclgrind)
function(hunch_add_opencl_test_program name)
  hunch_add_test_program(${name})
  hunch_use_headers(test_${name} CL/cl.h opencl-c-headers)
  hunch_use_opencl(${name})
  # Oclgrind checks the device's code, of which sanitizers see nothing.
  if(CMAKE_CROSSCOMPILING OR HUNCH_SANITIZED OR (NOT HUNCH_OCLGRIND AND NOT "$ENV{CI}" STREQUAL "true"))
    return()
  endif()
  set(command "${HUNCH_OCLGRIND}" --data-races --uninitialized --check-api)
  add_test(NAME ${name}_oclgrind COMMAND ${command} $<TARGET_FILE:test_${name}> ${ARGN})
  add_test(NAME ${name}_oclgrind_64
           COMMAND ${command} --max-wgsize 64 $<TARGET_FILE:test_${name}> ${ARGN})
  set_tests_properties(${name}_oclgrind ${name}_oclgrind_64 PROPERTIES
    ENVIRONMENT HUNCH_OPENCL_LIBRARY=liboclgrind-rt.so
    FAIL_REGULAR_EXPRESSION "Kernel: ;Oclgrind - ;OCLGRIND;Invalid (read|write);Skipped: "
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  hunch_use_opencl(${name}_oclgrind ${name}_oclgrind_64)
  set_property(TEST ${name}_oclgrind ${name}_oclgrind_64 PROPERTY SKIP_REGULAR_EXPRESSION)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  get_filename_component(folder "${suite}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()

# No test needs these programs, so `all` leaves them out. CI builds this target.
add_custom_target(benchmarks)
foreach(program bench_calls bench_editor bench_editor_graph bench_frame bench_opencl bench_peers
                editor_tour)
  if(TARGET ${program})
    set_target_properties(${program} PROPERTIES EXCLUDE_FROM_ALL ON)
    add_dependencies(benchmarks ${program})
  endif()
endforeach()
