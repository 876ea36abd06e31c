# A game builds and runs a model through FetchContent, and gets no more of Hunch than it links.
cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/game.cmake")
need_program(git)
make_game()

# A repository of the sources as they are now, committed or not.
foreach(variable IN ITEMS GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE)
  unset(ENV{${variable}})
endforeach()
set(ENV{GIT_CONFIG_GLOBAL} /dev/null)
set(repository "${outside}/hunch.git")
run(git init --quiet --bare --initial-branch=main "${repository}")
file(RELATIVE_PATH build_in_root "${root}" "${build}")
file(WRITE "${repository}/info/exclude" "/${build_in_root}/\n")
set(git git -C "${root}" "--git-dir=${repository}" --work-tree=. -c user.name=test -c user.email=)
run(${git} add --all)
run(${git} commit --quiet --message=Snapshot)

# Unoptimised, which compiles several times faster, and with the command that is built already.
build_game(-D "GIT_URL=file://${repository}" -D CMAKE_BUILD_TYPE= -D "HUNCH_HOST_COMMAND=${command}"
           -D CMAKE_EXPORT_COMPILE_COMMANDS=ON)
check_game(game upscaler.hunch)

function(expect what found expected)
  if(NOT found STREQUAL expected)
    message(FATAL_ERROR "Expected ${what} to be '${expected}', found '${found}'")
  endif()
endfunction()

file(GLOB_RECURSE libraries "${game}/build/*.a" "${game}/build/*.so" "${game}/build/*/hunch")
list(TRANSFORM libraries REPLACE ".*/" "")
expect("what was built" "${libraries}" "libhunch_kernels.a;libhunch_runtime.a")

file(STRINGS "${game}/build/compile_commands.json" line REGEX "\"command\".*game\\.cpp")
string(REGEX MATCHALL " -[DWOfm][^ ]*" flags "${line}")
string(REPLACE ";" "" flags "${flags}")
expect("the game's flags" "${flags}" " -fno-exceptions -fno-rtti -ffast-math")

file(STRINGS "${game}/build/CMakeCache.txt" options REGEX "^[A-Za-z][^:]*:(BOOL|STRING|(FILE)?PATH)=")
list(FILTER options EXCLUDE REGEX "^(HUNCH|CMAKE|FETCHCONTENT|GIT)_")
expect("the options without a prefix" "${options}" "")

run_for_output(tests "${CMAKE_CTEST_COMMAND}" --test-dir "${game}/build" --show-only)
string(REGEX MATCH "Total Tests: [0-9]+" tests "${tests}")
expect("the game's tests" "${tests}" "Total Tests: 0")

run("${CMAKE_COMMAND}" --install "${game}/build" --prefix "${outside}/installed")
file(GLOB_RECURSE installed "${outside}/installed/*")
expect("what the game installs" "${installed}" "")

file(REMOVE_RECURSE "${outside}")
