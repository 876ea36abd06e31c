hunch_add_test_program(property)

# The same graphs, with every chain of layers that can run band by band doing so.
add_test(NAME property_bands COMMAND test_property)
set_tests_properties(property_bands PROPERTIES ENVIRONMENT "HUNCH_CPU_METHOD=bands;${dirty_memory}")
