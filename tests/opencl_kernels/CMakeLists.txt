hunch_add_opencl_test_program(opencl_kernels "--test-case-exclude=printed*,*does not build*")

# Under `ctest -C opencl`, the suites that CI runs on `cpu` alone, and Map at every vector width.
set(layers_options "")
set(property_options "--test-case-exclude=threads*")
set(opencl_kernels_options "--test-case=printed*")
foreach(suite IN ITEMS layers property opencl_kernels)
  add_test(NAME ${suite}_on_opencl CONFIGURATIONS opencl COMMAND test_${suite} ${${suite}_options}
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${suite}_on_opencl PROPERTIES TIMEOUT 7200
                       ENVIRONMENT "HUNCH_TEST_BACKEND=opencl;HUNCH_TEST_GRAPHS=40")
  hunch_use_opencl(${suite}_on_opencl)
endforeach()
