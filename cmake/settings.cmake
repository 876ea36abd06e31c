# Compiler settings and helpers that all of Hunch's targets share.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
  set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
  find_program(HUNCH_CCACHE ccache)
  if(HUNCH_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # With relative paths, checkouts in different folders share one cache.
    set(CMAKE_CXX_COMPILER_LAUNCHER
        "${CMAKE_COMMAND}" -E env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${HUNCH_CCACHE}")
  endif()
endif()

if(MSVC)
  add_compile_options(/W4 /utf-8 $<$<BOOL:${HUNCH_WARNINGS_AS_ERRORS}>:/WX>)
else()
  # Without contraction, the compiler cannot make one result depend on which loop computed it.
  add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers -ffp-contract=off
                      -ffunction-sections -fdata-sections
                      $<$<BOOL:${HUNCH_WARNINGS_AS_ERRORS}>:-Werror>)
  # GCC 12 reports overlaps and overruns that cannot happen inside std::string and std::vector.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
  endif()
endif()

# Sets `variable` to the C++ sources under the given folders.
function(hunch_sources variable)
  list(TRANSFORM ARGN APPEND "/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Lets `target` include a header-only library. `package` is Debian's name for it.
function(hunch_use_headers target header package)
  string(MAKE_C_IDENTIFIER "HUNCH_${package}_INCLUDE" variable)
  find_path(${variable} "${header}" CMAKE_FIND_ROOT_PATH_BOTH)
  if(NOT ${variable})
    message(FATAL_ERROR "<${header}> was not found. On Debian and Ubuntu it is in ${package}.")
  endif()
  target_include_directories(${target} SYSTEM PRIVATE "${${variable}}")
endfunction()

# Lets `target` include the runtime's private headers.
function(hunch_use_internals target)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/runtime/src"
                                               "${PROJECT_SOURCE_DIR}")
  hunch_use_headers(${target} fmt/core.h libfmt-dev)
endfunction()
