hunch_add_test_program(locale)
hunch_use_opencl(locale)

# German has a decimal comma and groups digits; Pashto's decimal point takes two bytes.
find_program(HUNCH_LOCALEDEF localedef)
if(CMAKE_CROSSCOMPILING)
  target_compile_definitions(test_locale PRIVATE HUNCH_CROSS_BUILD)
elseif(HUNCH_LOCALEDEF AND EXISTS /usr/share/i18n/locales/ps_AF)
  foreach(name de_DE ps_AF)
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.UTF-8")
    add_custom_command(OUTPUT "${folder}/LC_NUMERIC" VERBATIM
                       COMMAND "${HUNCH_LOCALEDEF}" -i ${name} -f UTF-8 "${folder}")
    target_sources(test_locale PRIVATE "${folder}/LC_NUMERIC")
  endforeach()
  set_property(TEST locale APPEND PROPERTY ENVIRONMENT "LOCPATH=${CMAKE_CURRENT_BINARY_DIR}")
  hunch_allow_leak(locale argz_add_sep)  # glibc's newlocale keeps its copy of LOCPATH
endif()
