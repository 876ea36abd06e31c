foreach(check snippets links)
  add_test(NAME manual_${check} COMMAND "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_SOURCE_DIR}/${check}.cmake")
endforeach()

# The programs import their models as a game does, with a hunch command that runs on this machine.
if(NOT TARGET hunch::cli OR NOT TARGET hunch::c OR CMAKE_CROSSCOMPILING)
  return()
endif()

# Programs and assets lie together in this folder, where the tests run.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
if(NOT MSVC)
  add_compile_options(-O0)
endif()

add_subdirectory("${PROJECT_SOURCE_DIR}/docs/tutorial" tutorial)
add_test(NAME manual_tutorial COMMAND drone)

set(policy "${PROJECT_SOURCE_DIR}/docs/tutorial/policy.onnx")
set(upscaler "${PROJECT_SOURCE_DIR}/assets/upscaler/upscaler.onnx")
hunch_add_test_program(manual)
set_tests_properties(manual PROPERTIES WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_definitions(test_manual PRIVATE "CHECKOUT=\"${PROJECT_SOURCE_DIR}\"")
add_dependencies(test_manual drone) # which makes policy.hunch
hunch_add_model(test_manual SOURCE "${policy}" EMBED)
hunch_add_model(test_manual SOURCE "${upscaler}")
hunch_add_model(test_manual SOURCE "${upscaler}" NAME configured SETTINGS settings.json)
configure_file("${policy}" policy.onnx COPYONLY)
configure_file("${PROJECT_SOURCE_DIR}/tests/tflite/files/colours.tflite" colours.tflite COPYONLY)

if(NOT WIN32) # where the program would need a copy of hunch.dll beside it
  add_executable(manual_c c_api.c)
  target_link_libraries(manual_c PRIVATE hunch::c)
  hunch_add_model(manual_c SOURCE "${upscaler}" NAME configured SETTINGS settings.json)
  add_test(NAME manual_c COMMAND manual_c)
endif()
