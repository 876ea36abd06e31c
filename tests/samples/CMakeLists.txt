if(TARGET hunch_tool_io)
  hunch_add_test_program(samples)
  target_link_libraries(test_samples PRIVATE hunch_tool_io)
endif()

foreach(sample swarm upscale)
  if(TARGET ${sample} AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
    add_test(NAME samples_${sample}
             COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/${sample}_test.sh" $<TARGET_FILE:${sample}>
                     $<TARGET_FILE:hunch::cli>)
    set_tests_properties(samples_${sample} PROPERTIES SKIP_RETURN_CODE 77)
    hunch_allow_leak(samples_${sample} "${unloaded_driver}")
  endif()
endforeach()
if(TEST samples_upscale)
  hunch_use_opencl(samples_upscale)
endif()
