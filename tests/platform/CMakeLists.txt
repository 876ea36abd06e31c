hunch_add_test_program(platform)

# Sanitizers do not start under an emulator.
if(TARGET hunch_cli AND TARGET hunch_kernels_avx2 AND CMAKE_SYSTEM_NAME STREQUAL "Linux"
   AND NOT HUNCH_SANITIZED)
  get_filename_component(data "${HUNCH_TEST_DATA}" ABSOLUTE BASE_DIR "${PROJECT_SOURCE_DIR}")
  add_test(NAME models_without_avx
           COMMAND "${CMAKE_COMMAND}" -D "HUNCH=$<TARGET_FILE:hunch_cli>" -D "MODELS=${data}/models"
                   -P "${CMAKE_CURRENT_LIST_DIR}/without_avx.cmake")
  set_tests_properties(models_without_avx PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
endif()
