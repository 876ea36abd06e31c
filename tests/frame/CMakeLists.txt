if(NOT TARGET hunch_tool_io)
  return()
endif()

hunch_add_test_program(frame)
target_link_libraries(test_frame PRIVATE hunch_tool_io ${CMAKE_DL_LIBS})
hunch_use_headers(test_frame nlohmann/json.hpp nlohmann-json3-dev)
target_compile_definitions(test_frame PRIVATE "HUNCH_MODELS=\"${HUNCH_TEST_DATA}/models\"")

# The tests on real models are apart, so that they can report themselves as skipped.
add_test(NAME frame_models COMMAND test_frame --no-skip --test-suite=models)
set_tests_properties(frame_models PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
