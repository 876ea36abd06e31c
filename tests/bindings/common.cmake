# What the tests of the bindings share. Each works in the folder WORK, which starts empty.
cmake_minimum_required(VERSION 3.22)
set(tests "${CMAKE_CURRENT_LIST_DIR}")
get_filename_component(root "${tests}/../.." ABSOLUTE)
include("${root}/tests/support/script.cmake")

file(REMOVE_RECURSE "${WORK}")
file(MAKE_DIRECTORY "${WORK}")
unset(ENV{HUNCH_LIBRARY})
set(ENV{XDG_DATA_HOME} "${WORK}/data") # has LÖVE's save folder

function(make_package kind folder)
  run("${CMAKE_COMMAND}" -DKIND=${kind} "-DOUT=${folder}" "-DVERSION=${VERSION}" "-DNATIVE=${NATIVE}"
      -P "${root}/bindings/package.cmake")
endfunction()

function(make_models folder)
  run("${MAKE_MODELS}" "${folder}")
  file(COPY "${root}/assets/upscaler/upscaler.onnx" "${root}/assets/runes/runes.onnx"
            "${root}/assets/runes/runes.onnx.import.json" "${root}/docs/tutorial/policy.onnx"
            "${root}/tests/tflite/files/two_signatures.tflite" DESTINATION "${folder}")
endfunction()

# The notices of what the native library holds must be in the package, with the Apache License
# itself if they only point to it.
function(check_notices package)
  foreach(library flatbuffers fmt hwy|highway json opencl protozero xxhash)
    file(GLOB notices RELATIVE "${package}/third-party" "${package}/third-party/*.txt")
    list(FILTER notices INCLUDE REGEX "${library}")
    if(NOT notices)
      message(FATAL_ERROR "${package} has no notice for ${library}.")
    endif()
    file(READ "${package}/third-party/${notices}" text)
    if(text MATCHES "common-licenses/Apache" AND NOT EXISTS "${package}/third-party/Apache-2.0.txt")
      message(FATAL_ERROR "${package} lacks the licence that ${notices} points to.")
    endif()
  endforeach()
endfunction()

# Makes `folder` one in which the manual's first programs find a model with a dynamic batch.
function(make_batched_game folder)
  file(MAKE_DIRECTORY "${folder}")
  file(COPY_FILE "${WORK}/batched_runes.hunch" "${folder}/runes.hunch")
endfunction()

# The file asserts, in C, the size of each struct and field as a binding sees it.
function(check_layouts file)
  run("${CC}" -std=c11 -fsyntax-only "-I${root}/runtime/include" "${file}")
endfunction()

# With the SDK's compiler, since Mono's own predates C# 9, but against Mono's class library.
function(compile_for_mono program)
  find_program(mono mono REQUIRED)
  file(REAL_PATH "${mono}" mono)
  get_filename_component(libraries "${mono}/../../lib/mono/4.5" ABSOLUTE)
  run_for_output(sdks "${DOTNET}" --list-sdks)
  string(REGEX REPLACE ".*\n" "" newest "${sdks}")
  string(REGEX REPLACE "^([^ ]+) \\[(.*)\\]$" "\\2/\\1" sdk "${newest}")
  run("${DOTNET}" "${sdk}/Roslyn/bincore/csc.dll" -nologo -noconfig -nostdlib -unsafe -optimize
      -langversion:9 -warnaserror "-out:${program}" "-r:${libraries}/mscorlib.dll"
      "-r:${libraries}/System.dll" "-r:${libraries}/System.Core.dll" ${ARGN})
endfunction()
