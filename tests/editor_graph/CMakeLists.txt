if(NOT TARGET hunch_editor_panels)
  return()
endif()

add_executable(test_editor_graph layout_test.cpp scene_test.cpp view_test.cpp)
target_link_libraries(test_editor_graph PRIVATE hunch_editor_panels)
hunch_use_test_support(test_editor_graph)
add_test(NAME editor_graph COMMAND test_editor_graph)

# The graph's half of ./dev bench --editor.
add_executable(bench_editor_graph bench.cpp)
target_link_libraries(bench_editor_graph PRIVATE hunch_editor_panels)
hunch_use_internals(bench_editor_graph)
