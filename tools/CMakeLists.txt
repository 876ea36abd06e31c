if(NOT HUNCH_BUILD_IMPORTER)
  message(FATAL_ERROR "The hunch command needs the importer: turn HUNCH_BUILD_IMPORTER on, "
                      "or HUNCH_BUILD_CLI off.")
endif()

# Tensor files, images and test cases, for every tool. Included as "tools/io/NAME.h".
# A game links the first five with the editor's panels, and must not get a second copy of stb with them.
set(apart io/elements.cpp io/amounts.cpp io/statistics.cpp io/machine_speed.cpp io/nearness.cpp io/stb.cpp)
hunch_sources(sources io EXCEPT ${apart})
add_library(hunch_tool_io STATIC ${apart} ${sources})
# An index past the end of an image's palette would otherwise read whatever was on stb's stack.
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-ftrivial-auto-var-init=zero HUNCH_CAN_ZERO_LOCALS)
if(HUNCH_CAN_ZERO_LOCALS)
  set_source_files_properties(io/stb.cpp PROPERTIES COMPILE_OPTIONS -ftrivial-auto-var-init=zero
                                                    SKIP_PRECOMPILE_HEADERS ON)
endif()
target_link_libraries(hunch_tool_io PUBLIC hunch_importer)
hunch_use_internals(hunch_tool_io)
hunch_use_headers(hunch_tool_io stb_image.h libstb-dev)
hunch_use_headers(hunch_tool_io nlohmann/json.hpp nlohmann-json3-dev)

# The replaced operators new and delete must not be inlined into their callers.
hunch_sources(sources FLAT command command/import EXCEPT command/allocations.cpp command/main.cpp)
add_executable(hunch_cli command/allocations.cpp command/main.cpp ${sources})
add_executable(hunch::cli ALIAS hunch_cli)
set_target_properties(hunch_cli PROPERTIES OUTPUT_NAME hunch PDB_NAME hunch_cli)
target_link_libraries(hunch_cli PRIVATE hunch_tool_io)
target_compile_definitions(hunch_cli PRIVATE HUNCH_CLI_VERSION="${PROJECT_VERSION}")
hunch_use_internals(hunch_cli)
hunch_use_headers(hunch_cli CLI/CLI.hpp libcli11-dev)
hunch_use_headers(hunch_cli nlohmann/json.hpp nlohmann-json3-dev)

hunch_optimize(tool hunch_tool_io hunch_cli)
