# Gathers the game in samples/runes/game of the build folder: `love` runs that.
if(NOT TARGET hunch_c)
  return()
endif()

set(game "${CMAKE_CURRENT_BINARY_DIR}/game")
set(assets "${PROJECT_SOURCE_DIR}/assets/runes")
file(GLOB sources CONFIGURE_DEPENDS *.lua *.glsl)
file(GLOB_RECURSE binding CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/bindings/lua/*.lua")
add_custom_command(
  OUTPUT game.stamp
  COMMAND ${HUNCH_PACKAGER} -DKIND=lua "-DOUT=${game}" --log-level=WARNING
          -P "${HUNCH_PACKAGER_SCRIPT}"
  COMMAND "${CMAKE_COMMAND}" -E copy ${sources} "${assets}/runes.txt" "${game}"
  COMMAND "${CMAKE_COMMAND}" -E touch game.stamp
  DEPENDS hunch_c ${sources} ${binding} "${assets}/runes.txt"
  COMMENT "Gathering the runes game"
  VERBATIM)
add_custom_target(runes ALL DEPENDS game.stamp)
hunch_add_model(runes SOURCE "${assets}/runes.onnx" DESTINATION "${game}")
