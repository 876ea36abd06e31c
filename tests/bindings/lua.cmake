# The Lua folder under plain LuaJIT, and whether both bindings are in step with hunch.h.
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")
need_program(luajit)

run(luajit runtime/bindings/generate.lua --check WORKING_DIRECTORY "${root}")
make_package(lua "${WORK}")
make_models("${WORK}")
file(COPY "${tests}/lua/" DESTINATION "${WORK}")
file(GLOB_RECURSE sources "${root}/runtime/bindings/lua/*.lua" "${root}/runtime/bindings/csharp/*.cs")
set(ENV{LUA_PATH} "./?.lua;./?/init.lua")
run(luajit declarations_test.lua ${sources} WORKING_DIRECTORY "${WORK}")
check_layouts("${WORK}/layouts.c")
run(luajit api_test.lua WORKING_DIRECTORY "${WORK}")
run(luajit -joff api_test.lua WORKING_DIRECTORY "${WORK}")
