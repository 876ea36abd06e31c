if(NOT TARGET hunch_cli)
  return()
endif()

hunch_add_test_program(cli)
target_link_libraries(test_cli PRIVATE hunch_tool_io)
hunch_use_headers(test_cli nlohmann/json.hpp nlohmann-json3-dev)
add_dependencies(test_cli hunch_cli)

list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
target_compile_definitions(test_cli PRIVATE HUNCH_EMULATOR="${emulator}"
                                            HUNCH_COMMAND="$<TARGET_FILE:hunch_cli>")
