hunch_add_opencl_test_program(opencl --test-suite=small)

# With no OpenCL at all, the command still starts, lists the CPU, and says what is missing.
if(TARGET hunch_cli)
  set(model "${PROJECT_SOURCE_DIR}/assets/upscaler/upscaler.onnx")
  add_test(NAME opencl_absent_devices COMMAND hunch_cli devices)
  add_test(NAME opencl_absent_bench COMMAND hunch_cli bench "${model}" --backend opencl)
  set_tests_properties(opencl_absent_devices PROPERTIES
    PASS_REGULAR_EXPRESSION "cpu: .*opencl: none. OpenCL is not installed: no-such-library")
  set_tests_properties(opencl_absent_bench PROPERTIES
    PASS_REGULAR_EXPRESSION "^hunch: OpenCL is not installed: no-such-library")
  set_tests_properties(opencl_absent_devices opencl_absent_bench PROPERTIES
    ENVIRONMENT HUNCH_OPENCL_LIBRARY=no-such-library)
endif()
