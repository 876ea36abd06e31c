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

# With the flags and the relative paths of this build, the compiler cache has every object already.
# Without that cache, an unoptimised build is the quickest.
set(source "${outside}/hunch")
set(binary "${outside}/hunch-build")
set(settings "set(CMAKE_BUILD_TYPE None CACHE STRING \"\")")
if(launcher MATCHES "CCACHE_BASEDIR=" AND NOT build_in_root MATCHES "^(\\.\\.|$)")
  set(binary "${source}/${build_in_root}")
  list(TRANSFORM launcher REPLACE "^CCACHE_BASEDIR=.*" "CCACHE_BASEDIR=${source}")
  list(PREPEND launcher "${CMAKE_COMMAND}" -E chdir "${binary}")
  # These restate the compiler's defaults.
  set(ENV{CCACHE_IGNOREOPTIONS} "-fexceptions -frtti -fno-fast-math")
  string(TOUPPER "${configuration}" upper)
  set(settings "
    set(CMAKE_BUILD_TYPE [[${configuration}]] CACHE STRING \"\")
    set(CMAKE_CXX_FLAGS [[${cxx_flags}]] CACHE STRING \"\")
    set(CMAKE_CXX_FLAGS_${upper} [[${configuration_flags}]] CACHE STRING \"\")
    set(CMAKE_CXX_COMPILER_LAUNCHER [[${launcher}]] CACHE STRING \"\")")
endif()
file(WRITE "${outside}/settings.cmake" "${settings}")
build_game(-C "${outside}/settings.cmake" -D "GIT_URL=file://${repository}"
           -D "GIT_SOURCE_DIR=${source}" -D "GIT_BINARY_DIR=${binary}"
           -D "HUNCH_HOST_COMMAND=${command}" -D "HUNCH_BUNDLE_SOURCES=${bundle_sources}"
           -D "HUNCH_PRECOMPILE_HEADERS=${precompile_headers}"
           -D "HUNCH_WARNINGS_AS_ERRORS=${warnings_as_errors}")
check_game(game upscaler.hunch)

function(expect what found expected)
  if(NOT found STREQUAL expected)
    message(FATAL_ERROR "Expected ${what} to be '${expected}', found '${found}'")
  endif()
endfunction()

file(GLOB_RECURSE libraries "${binary}/*.a" "${binary}/*.so" "${binary}/tools/hunch")
list(TRANSFORM libraries REPLACE ".*/" "")
expect("what was built" "${libraries}" "libhunch_kernels.a;libhunch_runtime.a")

file(STRINGS "${game}/build/CMakeCache.txt" options REGEX "^[A-Za-z][^:]*:(BOOL|STRING|(FILE)?PATH)=")
list(FILTER options EXCLUDE REGEX "^(HUNCH|CMAKE|FETCHCONTENT|GIT)_")
expect("the options without a prefix" "${options}" "")

run_for_output(tests "${CMAKE_CTEST_COMMAND}" --test-dir "${game}/build" --show-only)
string(REGEX MATCH "Total Tests: [0-9]+" tests "${tests}")
expect("the game's tests" "${tests}" "Total Tests: 0")

run("${CMAKE_COMMAND}" --install "${game}/build" --prefix "${outside}/installed")
file(GLOB_RECURSE installed "${outside}/installed/*")
expect("what the game installs" "${installed}" "")

# With flags that games often have, neither side gets the other's.
set(game_flags "-fno-exceptions -fno-rtti -ffast-math")
if(processor STREQUAL "x86_64")
  string(APPEND game_flags " -march=skylake-avx512")
endif()
run("${CMAKE_COMMAND}" "${game}/build" -D "CMAKE_CXX_FLAGS=${game_flags}" -D CMAKE_BUILD_TYPE=None
    -D CMAKE_EXPORT_COMPILE_COMMANDS=ON)
file(WRITE "${outside}/probe.h" "
#if !defined(__cpp_exceptions) || !defined(__cpp_rtti) || defined(__FAST_MATH__)
#error Hunch is compiled with the flags of the game
#endif
")
file(READ "${game}/build/compile_commands.json" entries)
string(JSON count LENGTH "${entries}")
math(EXPR last "${count} - 1")
set(checked "")
foreach(index RANGE ${last})
  string(JSON line GET "${entries}" ${index} command)
  if(line MATCHES "/game\\.cpp")
    string(REGEX MATCHALL " -[DWOfm][^ ]*" flags "${line}")
    string(REPLACE ";" "" flags "${flags}")
    expect("the game's flags" "${flags}" " ${game_flags} -fno-exceptions -fno-rtti")
    list(APPEND checked game)
  elseif(line MATCHES "/kernel_set\\.cpp" AND NOT line MATCHES "TARGET=avx512")
    # That file asserts the width of its vectors.
    separate_arguments(line UNIX_COMMAND "${line}")
    run(${line} -fsyntax-only -include "${outside}/probe.h")
    list(APPEND checked kernels)
  endif()
endforeach()
list(REMOVE_DUPLICATES checked)
list(SORT checked)
expect("the flags that were checked" "${checked}" "game;kernels")

file(REMOVE_RECURSE "${outside}")
