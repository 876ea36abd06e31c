if(NOT TARGET hunch_editor_app)
  return()
endif()

# The document, the project and a game's panels, with no window.
hunch_sources(sources FLAT .)
add_executable(test_editor ${sources})
add_test(NAME editor COMMAND test_editor WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")

add_library(editor_driver STATIC window/driver.cpp)
add_executable(test_editor_window window/stories_test.cpp)
add_dependencies(test_editor_window hunch_editor)
target_compile_definitions(test_editor_window PRIVATE HUNCH_TEST_DATA="${HUNCH_TEST_DATA}"
                                                      HUNCH_EDITOR="$<TARGET_FILE:hunch_editor>")
add_executable(editor_tour window/tour.cpp)
add_executable(bench_editor window/bench.cpp)

foreach(target test_editor editor_driver test_editor_window editor_tour bench_editor)
  target_link_libraries(${target} PRIVATE hunch_editor_app)
  hunch_use_test_support(${target})
endforeach()
foreach(target test_editor_window editor_tour bench_editor)
  target_link_libraries(${target} PRIVATE editor_driver)
endforeach()

add_test(NAME editor_window WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
         COMMAND sh "${CMAKE_CURRENT_SOURCE_DIR}/window/own_display.sh"
                 "$<TARGET_FILE:test_editor_window>")
set_tests_properties(editor_window PROPERTIES SKIP_RETURN_CODE 77)
hunch_use_opencl(editor_window)
hunch_allow_leak(editor_window "${unloaded_driver}")
