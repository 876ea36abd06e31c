if(NOT TARGET hunch_editor_app)
  return()
endif()

add_executable(editor_tour EXCLUDE_FROM_ALL window/tour.cpp window/driver.cpp)
target_link_libraries(editor_tour PRIVATE hunch_editor_app)
target_compile_options(editor_tour PRIVATE -O0)
hunch_use_internals(editor_tour)
