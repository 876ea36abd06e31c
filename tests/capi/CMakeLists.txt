if(NOT TARGET hunch_c OR NOT HUNCH_BUILD_IMPORTER)
  return()
endif()

find_package(Threads REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(test_capi ${sources})
set_target_properties(test_capi PROPERTIES C_STANDARD 99 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)
target_link_libraries(test_capi PRIVATE hunch_c Threads::Threads)
add_dependencies(test_capi make_binding_models)
add_test(NAME capi_models COMMAND make_binding_models "${CMAKE_CURRENT_BINARY_DIR}")
add_test(NAME capi
         COMMAND test_capi "${CMAKE_CURRENT_BINARY_DIR}/saved.hunch" "${CMAKE_CURRENT_BINARY_DIR}"
         WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(capi_models PROPERTIES FIXTURES_SETUP capi_models)
set_tests_properties(capi PROPERTIES FIXTURES_REQUIRED capi_models)
hunch_use_opencl(capi)

if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  add_test(NAME capi_exports
           COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DLIBRARY=$<TARGET_FILE:hunch_c>"
                   "-DHEADER=${PROJECT_SOURCE_DIR}/runtime/include/hunch/hunch.h"
                   -P "${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake")
endif()
