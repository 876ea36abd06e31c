# Hunch as other projects get it. Sanitized libraries are of no use to those.
if(NOT HUNCH_INSTALL OR NOT TARGET hunch_c OR NOT TARGET hunch_cli OR NOT CMAKE_HOST_UNIX OR APPLE
   OR HUNCH_SANITIZED)
  return()
endif()

function(hunch_add_package_test name)
  add_test(NAME package_${name}
           COMMAND "${CMAKE_COMMAND}" -D "SETTINGS=${CMAKE_CURRENT_BINARY_DIR}/$<CONFIG>.cmake"
                   -P "${CMAKE_CURRENT_LIST_DIR}/${name}.cmake")
  set_tests_properties(package_${name} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
endfunction()

string(TOUPPER "${CMAKE_BUILD_TYPE}" configuration)
file(GENERATE OUTPUT "$<CONFIG>.cmake" CONTENT "
set(root [[${PROJECT_SOURCE_DIR}]])
set(build [[${PROJECT_BINARY_DIR}]])
set(configuration [[$<CONFIG>]])
set(cxx_flags [[${CMAKE_CXX_FLAGS}]])
set(configuration_flags [[${CMAKE_CXX_FLAGS_${configuration}}]])
set(warnings_as_errors [[${HUNCH_WARNINGS_AS_ERRORS}]])
set(bundle_sources [[${HUNCH_BUNDLE_SOURCES}]])
set(precompile_headers [[${HUNCH_PRECOMPILE_HEADERS}]])
set(launcher [[${CMAKE_CXX_COMPILER_LAUNCHER}]])
set(system [[${CMAKE_SYSTEM_NAME}]])
set(processor [[${HUNCH_PROCESSOR}]])
set(generator [[${CMAKE_GENERATOR}]])
set(toolchain [[${CMAKE_TOOLCHAIN_FILE}]])
set(c_compiler [[${CMAKE_C_COMPILER}]])
set(cxx_compiler [[${CMAKE_CXX_COMPILER}]])
set(emulator [[${CMAKE_CROSSCOMPILING_EMULATOR}]])
set(suffix [[${CMAKE_EXECUTABLE_SUFFIX}]])
set(strip [[${CMAKE_STRIP}]])
set(objdump [[${CMAKE_OBJDUMP}]])
set(library [[$<TARGET_FILE:hunch_c>]])
set(command [[$<TARGET_FILE:hunch_cli>]])
")

hunch_add_package_test(library)
hunch_add_package_test(archive)
if(NOT CMAKE_CROSSCOMPILING)
  hunch_add_package_test(fetch)
endif()
