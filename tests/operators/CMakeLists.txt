add_executable(operators_page operators_page.cpp)
hunch_use_test_support(operators_page)
add_test(NAME operators_page COMMAND operators_page docs/operators.md
         WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
