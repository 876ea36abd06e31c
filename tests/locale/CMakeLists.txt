hunch_add_test_program(locale)
set_tests_properties(locale PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
add_test(NAME locale_opencl COMMAND test_locale --no-skip --test-suite=opencl)
hunch_use_opencl(locale_opencl)

# German has a decimal comma and groups digits; Pashto's decimal point takes two bytes. Windows has
# a German of its own, and glibc's files serve every little-endian processor.
find_program(HUNCH_LOCALEDEF localedef)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND HUNCH_LOCALEDEF AND EXISTS /usr/share/i18n/locales/ps_AF)
  foreach(name de_DE ps_AF)
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.UTF-8")
    add_custom_command(OUTPUT "${folder}/LC_NUMERIC" VERBATIM
                       COMMAND "${HUNCH_LOCALEDEF}" -i ${name} -f UTF-8 "${folder}")
    target_sources(test_locale PRIVATE "${folder}/LC_NUMERIC")
  endforeach()
  foreach(test locale locale_opencl)
    set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT "LOCPATH=${CMAKE_CURRENT_BINARY_DIR}")
    hunch_allow_leak(${test} argz_add_sep)  # glibc's newlocale keeps its copy of LOCPATH
  endforeach()
endif()
