hunch_add_test_program(limits)

add_test(NAME limits_on_opencl COMMAND test_limits "--test-suite=every back end")
set_tests_properties(limits_on_opencl PROPERTIES ENVIRONMENT HUNCH_TEST_BACKEND=opencl)
hunch_use_opencl(limits_on_opencl)

# glibc would count the blocks that it keeps for reuse as live.
add_test(NAME soak COMMAND test_limits --no-skip --test-suite=soak)
set_tests_properties(soak PROPERTIES ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
