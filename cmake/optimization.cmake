# How hard each target is optimised, and the precompiled headers that go with that.

# Clang's precompiled headers hold absolute paths, so checkouts could not share them through ccache.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR HUNCH_SANITIZED)
  set(HUNCH_PRECOMPILE_HEADERS OFF)
endif()

# hunch_precompile(target header...) parses the headers once for all of the target's sources.
function(hunch_precompile target)
  if(HUNCH_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} PRIVATE ${ARGN})
    # GCC reads the headers' text for a source whose flags differ, which only takes longer.
    target_compile_options(${target} PRIVATE -Wno-error=invalid-pch)
    # ccache would take the last precompiled header for an input of the next. A fresh checkout would
    # then make another, and share no object with this one.
    if(CMAKE_HOST_UNIX)
      set_property(TARGET ${target} PROPERTY RULE_LAUNCH_COMPILE "rm -f <OBJECT> &&")
    endif()
  endif()
endfunction()

# hunch_add_level(name [OPTIONS option...] [HEADERS header...]) defines a level for hunch_optimize.
# GCC needs a precompiled header for each set of options. It holds the standard headers that most
# sources reach, and HEADERS. Hunch's own headers stay out, so that editing one does not remake it.
function(hunch_add_level name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "OPTIONS;HEADERS")
  if(MSVC)
    set(arg_OPTIONS "")
  endif()
  set(empty "${CMAKE_CURRENT_BINARY_DIR}/empty.cpp")
  file(CONFIGURE OUTPUT "${empty}" CONTENT "")
  add_library(hunch_level_${name} OBJECT EXCLUDE_FROM_ALL "${empty}")
  target_compile_options(hunch_level_${name} PRIVATE ${arg_OPTIONS})
  set_property(TARGET hunch_level_${name} PROPERTY HUNCH_OPTIONS ${arg_OPTIONS})
  hunch_precompile(hunch_level_${name}
    <algorithm> <array> <atomic> <chrono> <cmath> <cstring> <deque> <functional> <map> <memory>
    <mutex> <numeric> <optional> <set> <span> <string> <unordered_map> <variant> <vector>
    ${arg_HEADERS})
endfunction()

# hunch_optimize(level target...) compiles the targets with the level's options and headers.
function(hunch_optimize level)
  get_property(options TARGET hunch_level_${level} PROPERTY HUNCH_OPTIONS)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE ${options})
    if(HUNCH_PRECOMPILE_HEADERS)
      target_precompile_headers(${target} REUSE_FROM hunch_level_${level})
      # Programs would get -fPIE, which does not go with a header that was compiled with -fPIC.
      target_compile_options(${target} PRIVATE -Wno-error=invalid-pch
                                               ${CMAKE_CXX_COMPILE_OPTIONS_PIC})
    endif()
  endforeach()
endfunction()

# For code that runs in a frame: the configuration's own flags.
hunch_add_level(speed)

# For the rest of the shared library, which becomes a third smaller. At -Os, GCC for x86 would copy
# even a small struct with `rep movs`, which takes tens of cycles to start.
set(hunch_size_options -Os)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND HUNCH_PROCESSOR STREQUAL "x86_64")
  list(APPEND hunch_size_options -mstringop-strategy=libcall)
endif()
list(TRANSFORM hunch_size_options REPLACE ".+" "$<$<NOT:$<CONFIG:Debug>>:\\0>")
hunch_add_level(size OPTIONS ${hunch_size_options})

# For tools that spend their time in the library, and so need only compile quickly.
hunch_add_level(tool OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O1>)
