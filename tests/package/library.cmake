# The shared library needs only the system's runtimes. On Linux it keeps the instruction sets apart,
# and is at most 4.8 MB once stripped.
cmake_minimum_required(VERSION 3.22)
include("${SETTINGS}")
include("${root}/tests/support/script.cmake")

set(ENV{LC_ALL} C)
run_for_output(headers "${objdump}" --private-headers "${library}")
string(REGEX MATCHALL "(NEEDED|DLL Name:) +[^\n]+" needed "${headers}")
list(TRANSFORM needed REPLACE ".* " "")
string(TOLOWER "${needed}" needed)
message("It needs: ${needed}")
set(others ${needed})
list(FILTER others EXCLUDE
     REGEX "^(lib(c|m|dl|pthread|gcc_s|stdc\\+\\+|c\\+\\+(abi)?|unwind)|ld-linux[^.]*)\\.so")
list(FILTER others EXCLUDE REGEX "^(kernel32|msvcrt|api-ms-win-crt-.*)\\.dll$")
if(others OR NOT needed)
  message(FATAL_ERROR "${library} should need only the C and C++ runtimes, but needs: ${others}")
endif()

# A linker that folds functions can give one instruction set the kernels of another.
if(system STREQUAL "Linux")
  run_for_output(symbols "${objdump}" --syms "${library}")
  string(REGEX MATCHALL "[0-9a-f]+ [^\n]+ _ZN5hunch7kernels(4avx2|6avx512|8baseline|4neon)" kernels
         "${symbols}")
  list(TRANSFORM kernels REPLACE " .*kernels[0-9]" " ")
  list(REMOVE_DUPLICATES kernels)
  list(TRANSFORM kernels REPLACE " .*" "" OUTPUT_VARIABLE addresses)
  set(distinct ${addresses})
  list(REMOVE_DUPLICATES distinct)
  if(NOT addresses OR NOT addresses STREQUAL distinct)
    message(FATAL_ERROR "In ${library}, each instruction set should have its own kernels")
  endif()
endif()

if(system STREQUAL "Linux" AND configuration MATCHES "Rel")
  set(stripped "${build}/tests/package/stripped.so")
  run("${strip}" -o "${stripped}" "${library}")
  file(SIZE "${stripped}" size)
  message("Stripped, it has ${size} bytes")
  if(size GREATER 4800000)
    message(FATAL_ERROR "${library} should have at most 4.5 MB")
  endif()
endif()
