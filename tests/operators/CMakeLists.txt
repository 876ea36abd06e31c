add_executable(operators_page operators_page.cpp)
target_link_libraries(operators_page PRIVATE hunch_runtime)
hunch_use_internals(operators_page)
if(NOT MSVC)
  target_compile_options(operators_page PRIVATE -O0)
endif()
add_test(NAME operators_page COMMAND operators_page docs/operators.md
         WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
