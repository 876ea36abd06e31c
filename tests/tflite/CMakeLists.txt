if(NOT TARGET hunch_tool_io)
  return()
endif()

hunch_add_test_program(tflite)
target_link_libraries(test_tflite PRIVATE hunch_tool_io)
target_compile_definitions(test_tflite PRIVATE "HUNCH_TEST_DATA=\"${HUNCH_TEST_DATA}\"")

# One test reads the table of operators, and those that each fixture uses.
target_include_directories(test_tflite PRIVATE "${PROJECT_SOURCE_DIR}/importer/src")
hunch_use_schema(test_tflite hunch_tflite_schema)

# The tests on real models are apart, so that they can report themselves as skipped.
add_test(NAME tflite_models COMMAND test_tflite --no-skip --test-suite=models)
set_tests_properties(tflite_models PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
