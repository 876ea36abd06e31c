# Checks the kernels of other processors than this one. Run by CTest; see CMakeLists.txt.
cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/../support/script.cmake")

if(ACTION STREQUAL "symbols")
  # The linker keeps one copy of an inline function, and might hand a vector one to an older
  # processor. So whatever these objects share must have their target in its name.
  foreach(target IN ITEMS avx2 avx512)
    string(REPLACE "|" ";" objects "${${target}}")
    list(FILTER objects EXCLUDE REGEX "\\.gch$") # a precompiled header
    execute_process(COMMAND "${NM}" --extern-only --defined-only --format=posix ${objects}
                    OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCHALL "[^ \n]+ [A-Za-z] [0-9a-f]+" symbols "${listing}")
    string(LENGTH ${target} length)
    set(own "5hunch7kernels${length}${target}")
    if(NOT symbols MATCHES "${own}10kernel_set")
      message(FATAL_ERROR "The kernels of ${target} are not among these symbols:\n${listing}")
    endif()
    # Highway has a namespace for each target too, and data holds no instructions.
    list(FILTER symbols EXCLUDE REGEX "^_ZZ?NK?(${own}|3hwy6N_AVX[23])| [VRu] ")
    if(symbols)
      list(JOIN symbols "\n" symbols)
      message(FATAL_ERROR "The kernels of ${target} share these with other code:\n${symbols}")
    endif()
  endforeach()
elseif(ACTION STREQUAL "oldest_x86")
  # That processor has nothing after SSE3.
  need_program(qemu-x86_64)
  set(ENV{HUNCH_TEST_TARGETS} baseline)
  run(qemu-x86_64 -cpu qemu64 "${PROGRAM}"
      "--test-case=the targets*,map: functions*,map: casts,*NaN*,gather: runs*,conv: one*,recurrent*,softmax*any axis*")
endif()
