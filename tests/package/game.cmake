# What the tests that build the project in game/ share.
include("${SETTINGS}")
include("${root}/tests/support/script.cmake")

# Sets `outside` to a new folder outside the checkout, with the game and its model in it. A test that
# passes removes it.
macro(make_game)
  run_for_output(outside mktemp -d -t hunch-game-XXXXXX)
  message("Working in ${outside}")
  set(game "${outside}/my game")
  file(COPY "${root}/tests/package/game/" "${root}/assets/upscaler/upscaler.onnx"
       DESTINATION "${game}")
endmacro()

function(build_game)
  set(compilers -D "CMAKE_C_COMPILER=${c_compiler}" -D "CMAKE_CXX_COMPILER=${cxx_compiler}")
  if(toolchain)
    set(compilers --toolchain "${toolchain}")
  endif()
  run("${CMAKE_COMMAND}" -S "${game}" -B "${game}/build" -G "${generator}" ${compilers} ${ARGN})
  run("${CMAKE_COMMAND}" --build "${game}/build")
endfunction()

function(check_game program model)
  run_for_output(output ${emulator} "${game}/build/${program}${suffix}" "${game}/${model}")
  if(NOT output STREQUAL "3072 values, 0.4 in the middle")
    message(FATAL_ERROR "${program} should have kept a grey of 0.4, but printed: ${output}")
  endif()
endfunction()
