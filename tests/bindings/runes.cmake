# Plays the runes sample, whose main.lua gives way to one that moves the mouse.
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")
need_program(love)
need_program(xvfb-run)

file(COPY "${SAMPLES}/runes/game/" DESTINATION "${WORK}/game")
file(RENAME "${WORK}/game/main.lua" "${WORK}/game/sample.lua")
file(COPY_FILE "${tests}/runes_player.lua" "${WORK}/game/main.lua")
set(ENV{SDL_VIDEODRIVER} x11)
run(xvfb-run -a -s "-screen 0 1024x768x24" love "${WORK}/game" "${WORK}")
