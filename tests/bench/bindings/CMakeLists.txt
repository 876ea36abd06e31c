# ./dev bench --bindings
if(NOT TARGET hunch_c)
  return()
endif()

add_library(bench_calls SHARED calls.c)
set_target_properties(bench_calls PROPERTIES C_VISIBILITY_PRESET default)
target_link_libraries(bench_calls PRIVATE hunch_c)
add_custom_target(bench_bindings
  COMMAND ${HUNCH_PACKAGER} "-DWORK=${CMAKE_CURRENT_BINARY_DIR}/work"
          "-DMODEL=${HUNCH_TEST_DATA}/models/godot_rl_robot_fps/model.onnx"
          "-DCALLS=$<TARGET_FILE:bench_calls>"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/run.cmake"
  USES_TERMINAL VERBATIM)
add_dependencies(bench_bindings bench_calls)
