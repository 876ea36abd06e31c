foreach(program minimal_c minimal_cpp)
  if(TARGET ${program})
    add_test(NAME ${program} COMMAND ${program}
             WORKING_DIRECTORY "${PROJECT_BINARY_DIR}/samples/minimal")
    set_tests_properties(${program} PROPERTIES PASS_REGULAR_EXPRESSION "^ward, (9[0-9]|100)%")
  endif()
endforeach()

if(TARGET hunch_c)
  add_executable(make_binding_models make_models.cpp)
  target_link_libraries(make_binding_models PRIVATE hunch_runtime)
  hunch_use_internals(make_binding_models)
endif()

# A sanitizer's library cannot be loaded into a program that was built without it.
if(NOT TARGET hunch_c OR NOT TARGET runes OR CMAKE_CROSSCOMPILING OR MSVC OR HUNCH_SANITIZED)
  return()
endif()

foreach(name lua love runes csharp)
  add_test(NAME bindings_${name}
           COMMAND ${HUNCH_PACKAGER} "-DWORK=${CMAKE_CURRENT_BINARY_DIR}/${name}"
                   "-DMAKE_MODELS=$<TARGET_FILE:make_binding_models>" "-DCC=${CMAKE_C_COMPILER}"
                   "-DSAMPLES=${PROJECT_BINARY_DIR}/samples"
                   -P "${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake")
  set_tests_properties(bindings_${name} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: " TIMEOUT 900)
endforeach()
hunch_use_opencl(bindings_lua bindings_csharp)
