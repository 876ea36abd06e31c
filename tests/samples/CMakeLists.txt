if(TARGET hunch_tool_io)
  hunch_add_test_program(samples)
  target_link_libraries(test_samples PRIVATE hunch_tool_io)
endif()
