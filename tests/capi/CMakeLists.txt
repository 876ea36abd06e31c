if(NOT TARGET hunch_c OR NOT HUNCH_BUILD_IMPORTER)
  return()
endif()

find_package(Threads REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(test_capi ${sources})
set_target_properties(test_capi PROPERTIES C_STANDARD 99 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)
target_link_libraries(test_capi PRIVATE hunch_c Threads::Threads)
if(HUNCH_SANITIZED) # so that it gets the sanitizer's operator new, whose reports name the caller
  set_target_properties(test_capi PROPERTIES LINKER_LANGUAGE CXX)
endif()
add_dependencies(test_capi make_binding_models)
add_test(NAME capi_models COMMAND make_binding_models "${CMAKE_CURRENT_BINARY_DIR}")
add_test(NAME capi
         COMMAND test_capi "${CMAKE_CURRENT_BINARY_DIR}/saved.hunch" "${CMAKE_CURRENT_BINARY_DIR}"
         WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(capi_models PROPERTIES FIXTURES_SETUP capi_models)
set_tests_properties(capi PROPERTIES FIXTURES_REQUIRED capi_models)
add_test(NAME capi_opencl COMMAND test_capi --opencl)
hunch_use_opencl(capi_opencl)

if(NOT MSVC)
  set(careless "${CMAKE_CURRENT_BINARY_DIR}/ignored_status.c")
  file(CONFIGURE OUTPUT "${careless}" CONTENT [[
#include <hunch/hunch.h>
void wait_for(hunch_worker worker) {
  for (int32_t done = 0; !done;) hunch_step(worker, 2000000, &done);
}
]])
  add_test(NAME capi_ignored_status
           COMMAND "${CMAKE_C_COMPILER}" "-I${PROJECT_SOURCE_DIR}/runtime/include"
                   -c "${careless}" -o ignored_status.o)
  set_tests_properties(capi_ignored_status PROPERTIES PASS_REGULAR_EXPRESSION "unused-result")
endif()

if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  add_test(NAME capi_exports
           COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DLIBRARY=$<TARGET_FILE:hunch_c>"
                   "-DHEADER=${PROJECT_SOURCE_DIR}/runtime/include/hunch/hunch.h"
                   -P "${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake")
endif()
