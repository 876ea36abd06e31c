if(NOT TARGET hunch_cli)
  return()
endif()

hunch_sources(sources . EXCEPT damage_test.cpp libfuzzer.cpp replay_test.cpp rows_test.cpp)
add_library(fuzz_targets STATIC ${sources} ../tflite/fixtures.cpp)
target_link_libraries(fuzz_targets PUBLIC hunch_tool_io)
hunch_use_headers(fuzz_targets protozero/varint.hpp libprotozero-dev)

add_executable(test_fuzz replay_test.cpp rows_test.cpp)
target_link_libraries(test_fuzz PRIVATE fuzz_targets)
hunch_use_test_support(fuzz_targets test_fuzz)
add_test(NAME fuzz COMMAND test_fuzz WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")

# It limits time and memory through Linux's own calls, and a sanitizer would take much of both.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING AND NOT HUNCH_SANITIZED)
  target_sources(test_fuzz PRIVATE damage_test.cpp ../cli/sandbox.cpp ../pipeline/process.cpp)
  target_compile_definitions(test_fuzz PRIVATE HUNCH_COMMAND_WORDS="$<TARGET_FILE:hunch_cli>"
                                               HUNCH_MODELS="${HUNCH_TEST_DATA}/models")
  add_dependencies(test_fuzz hunch_cli)
  add_test(NAME fuzz_damage COMMAND test_fuzz --no-skip --test-suite=damage)
  set_tests_properties(fuzz_damage PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
endif()

# Other builds have it as an object that they never make, so that the linter sees it.
add_library(fuzz_entry OBJECT EXCLUDE_FROM_ALL libfuzzer.cpp)
target_link_libraries(fuzz_entry PUBLIC fuzz_targets hunch_test_support)
hunch_use_headers(fuzz_entry doctest/doctest.h doctest-dev)
hunch_use_internals(fuzz_entry)

if(HUNCH_SANITIZED MATCHES address AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND NOT MSVC)
  add_executable(hunch_fuzz EXCLUDE_FROM_ALL)
  target_link_libraries(hunch_fuzz PRIVATE fuzz_entry)
  target_link_options(hunch_fuzz PRIVATE -fsanitize=fuzzer)
  # Coverage guides libFuzzer; ASan's library ignores it in other programs, so this build serves
  # the tests too. It stays out of the kernels, whose loops it would slow down.
  foreach(part hunch_runtime hunch_runtime_cold)
    target_compile_options(${part} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
  endforeach()
  foreach(reader hunch_importer hunch_tool_io)
    target_compile_options(${reader} PRIVATE
                           -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
  endforeach()
  # Source properties come after the tests' -O0.
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O1)
endif()
