hunch_add_test_program(texture)

if(TARGET hunch_kernels_baseline)
  add_test(NAME texture_baseline COMMAND test_texture)
  set_tests_properties(texture_baseline PROPERTIES ENVIRONMENT HUNCH_CPU_TARGET=baseline)
endif()

add_test(NAME texture_opencl COMMAND test_texture "--test-case=every option*")
set_tests_properties(texture_opencl PROPERTIES ENVIRONMENT HUNCH_TEST_OPENCL=1)
hunch_use_opencl(texture_opencl)
