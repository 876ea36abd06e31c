# The Lua folder under plain LuaJIT, and whether both bindings are in step with hunch.h.
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")
need_program(luajit)

run(luajit bindings/generate.lua --check WORKING_DIRECTORY "${root}")
make_package(lua "${WORK}")
make_models("${WORK}")
file(COPY "${tests}/lua/" DESTINATION "${WORK}")
file(GLOB_RECURSE sources "${root}/bindings/lua/*.lua" "${root}/bindings/*.cs")
unset(ENV{LUA_PATH})
run(luajit declarations_test.lua ${sources} WORKING_DIRECTORY "${WORK}")
check_layouts("${WORK}/layouts.c")
foreach(compiler -jon -joff)
  run(luajit ${compiler} api_test.lua WORKING_DIRECTORY "${WORK}")
  run(luajit ${compiler} defaults_test.lua WORKING_DIRECTORY "${WORK}")
  run(luajit ${compiler} manual_test.lua WORKING_DIRECTORY "${WORK}")
endforeach()

# The manual's first steps, word for word, in a game that has nothing else.
set(manual "${WORK}/manual")
make_package(lua "${manual}/build/bindings/lua")
make_batched_game("${manual}/my-game")
file(READ "${root}/docs/lua.md" page)
string(REGEX MATCH "\ncp [^\n]*" copy "${page}")
run(sh -c "${copy}" WORKING_DIRECTORY "${manual}")
check_notices("${manual}/my-game/hunch")
string(REGEX MATCH "```lua\n([^`]*)```[^`]*```lua\n([^`]*)```" program "${page}")
file(WRITE "${manual}/my-game/main.lua" "${CMAKE_MATCH_1}
local function render()
  return { pixels = hunch.newTensor('uint8', { 1 }, { 255 }), width = 1, height = 1, format = 'r8' }
end
${CMAKE_MATCH_2}
for i, score in ipairs(scores) do io.write(labels[i], ' ', score, ', ') end
io.write(#scores)
")
run_for_output(said luajit main.lua WORKING_DIRECTORY "${manual}/my-game")
if(NOT said STREQUAL "none 0, ward 1, 2")
  message(FATAL_ERROR "The manual's program said: ${said}")
endif()
