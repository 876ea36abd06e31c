if(NOT TARGET hunch_cli)
  return()
endif()

hunch_add_test_program(cli)
target_link_libraries(test_cli PRIVATE hunch_tool_io)
hunch_use_headers(test_cli nlohmann/json.hpp nlohmann-json3-dev)
add_dependencies(test_cli hunch_cli)

# A program under qemu starts another through qemu too. Under Wine it starts it directly.
set(words "$<TARGET_FILE:hunch_cli>")
if(NOT WIN32)
  list(PREPEND words ${CMAKE_CROSSCOMPILING_EMULATOR})
endif()
list(JOIN words "\",\"" words)
target_compile_definitions(test_cli PRIVATE "HUNCH_COMMAND_WORDS=\"${words}\"")

add_test(NAME cli_opencl COMMAND test_cli --no-skip --test-suite=opencl
         WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
hunch_use_opencl(cli_opencl)
