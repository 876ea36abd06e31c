if(NOT CMAKE_CROSSCOMPILING AND NOT HUNCH_SANITIZED)
  add_test(NAME lint_folder_order
           COMMAND "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_SOURCE_DIR}/folder_order.cmake")
  set_tests_properties(lint_folder_order PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
endif()
