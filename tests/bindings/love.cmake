# The Lua folder inside LÖVE: in a game's folder, and in a .love archive.
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")
need_program(love)

set(game "${WORK}/a gamé")
file(COPY "${tests}/love/" "${tests}/lua/testing.lua" DESTINATION "${game}")
file(MAKE_DIRECTORY "${game}/models")
make_package(lua "${game}/libraries")
make_models("${game}/models")
run(love "${game}")
file(GLOB files RELATIVE "${game}" "${game}/*")
run("${CMAKE_COMMAND}" -E tar cf ../game.love --format=zip ${files} WORKING_DIRECTORY "${game}")
run(love "${WORK}/game.love")
