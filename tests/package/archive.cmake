# A game builds and runs a model from CPack's archive, through find_package and through pkg-config.
cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/game.cmake")
need_program(pkg-config)
make_game()

run("${CMAKE_CPACK_COMMAND}" --config "${build}/CPackConfig.cmake" -C "${configuration}"
    -B "${outside}/packed")
file(GLOB archive "${outside}/packed/hunch-*")
file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${outside}")
file(REMOVE_RECURSE "${outside}/packed")
file(GLOB unpacked "${outside}/hunch-*")
set(prefix "${outside}/moved")
file(RENAME "${unpacked}" "${prefix}")

file(GLOB_RECURSE descriptions "${prefix}/*.cmake" "${prefix}/*.pc")
foreach(description IN LISTS descriptions)
  file(READ "${description}" content)
  string(FIND "${content}" "${root}/" position)
  if(position GREATER_EQUAL 0)
    message(FATAL_ERROR "${description} refers to the checkout")
  endif()
endforeach()

set(options -D "CMAKE_PREFIX_PATH=${prefix}" -D "CMAKE_FIND_ROOT_PATH=${prefix}")
if(system STREQUAL "Windows")
  set(ENV{WINEPATH} "${prefix}/bin")
  list(APPEND options -D CMAKE_EXE_LINKER_FLAGS=-static)
endif()
build_game(${options})
if(emulator)
  run(${emulator} "${prefix}/bin/hunch${suffix}" import "${game}/upscaler.onnx"
      -o "${game}/upscaler.hunch")
endif()
check_game(game upscaler.hunch)
check_game(game_importing upscaler.onnx)
check_game(game_c upscaler.onnx)

list(FILTER descriptions INCLUDE REGEX "/hunch\\.pc$")
cmake_path(GET descriptions PARENT_PATH folder)
set(ENV{PKG_CONFIG_PATH} "${folder}")
run_for_output(flags pkg-config --cflags --libs hunch)
run_for_output(libraries pkg-config --variable=libdir hunch)
separate_arguments(flags UNIX_COMMAND "${flags}")
run("${c_compiler}" "${game}/game.c" ${flags} "-Wl,-rpath,${libraries}"
    -o "${game}/build/game_pkg_config${suffix}")
check_game(game_pkg_config upscaler.hunch)

file(REMOVE_RECURSE "${outside}")
