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
    # With relative paths, checkouts in different folders share one cache. Without these four kinds
    # of sloppiness, ccache stores nothing that uses a precompiled header.
    set(CMAKE_CXX_COMPILER_LAUNCHER
        "${CMAKE_COMMAND}" -E env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}"
        CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
        "${HUNCH_CCACHE}")
  endif()
else()
  # A game builds only the libraries that it links.
  if(NOT HUNCH_INSTALL AND NOT HUNCH_BUILD_TESTS)
    set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
  endif()
  # Whatever the game's own flags, Hunch throws inside, and its results depend on exact arithmetic.
  if(MSVC)
    add_compile_options(/EHsc /GR /fp:precise)
  else()
    add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fexceptions;-frtti;-fno-fast-math>")
  endif()
endif()

# What the code is compiled for: x86_64, aarch64, or CMake's name for another processor.
set(HUNCH_PROCESSOR "${CMAKE_SYSTEM_PROCESSOR}")
if(MSVC)
  set(HUNCH_PROCESSOR "${CMAKE_CXX_COMPILER_ARCHITECTURE_ID}")
elseif(APPLE AND CMAKE_OSX_ARCHITECTURES MATCHES ";")
  message(FATAL_ERROR "Hunch's kernels differ by processor. Build for one of "
                      "'${CMAKE_OSX_ARCHITECTURES}' at a time, and join the results with lipo.")
elseif(APPLE AND CMAKE_OSX_ARCHITECTURES)
  set(HUNCH_PROCESSOR "${CMAKE_OSX_ARCHITECTURES}")
endif()
string(REGEX REPLACE "^(AMD64|amd64|x64)$" x86_64 HUNCH_PROCESSOR "${HUNCH_PROCESSOR}")
string(REGEX REPLACE "^(ARM64|arm64)$" aarch64 HUNCH_PROCESSOR "${HUNCH_PROCESSOR}")

string(TOUPPER "${CMAKE_BUILD_TYPE}" hunch_configuration)
string(REGEX MATCH "-fsanitize=[a-z,]+" HUNCH_SANITIZED
       "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${hunch_configuration}}")

if(WIN32)
  add_compile_definitions(NOMINMAX _CRT_SECURE_NO_WARNINGS)
endif()
if(MINGW)
  # So that nothing needs MinGW's own DLLs.
  add_link_options(-static)
  add_compile_options(-Wa,-mbig-obj)
endif()

if(MSVC)
  add_compile_options(/W4 /utf-8 /bigobj /permissive- /Zc:preprocessor /Zc:__cplusplus
                      $<$<BOOL:${HUNCH_WARNINGS_AS_ERRORS}>:/WX>)
else()
  # Without contraction, the compiler cannot make one result depend on which loop computed it.
  add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers -ffp-contract=off
                      -ffunction-sections -fdata-sections
                      $<$<BOOL:${HUNCH_WARNINGS_AS_ERRORS}>:-Werror>)
  # GCC 12 reports overlaps and overruns that cannot happen inside std::string and std::vector.
  # It also takes the sources in a bundle for headers, whose types should not be file-local.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict;-Wno-subobject-linkage>")
    if(HUNCH_PROCESSOR STREQUAL "aarch64")
      add_compile_options(-Wno-psabi)  # notes on what changed in GCC 10
    endif()
  endif()
endif()

# Writes a source that includes the given ones, and appends it to the list `variable`. CMake's own
# unity builds include by absolute path, which keeps two checkouts from sharing a compiler cache.
function(_hunch_bundle variable first)
  if(NOT ARGN)
    set(${variable} ${${variable}} "${first}" PARENT_SCOPE)
    return()
  endif()
  file(RELATIVE_PATH name "${CMAKE_CURRENT_SOURCE_DIR}" "${first}")
  string(REGEX REPLACE "[.]cpp$" "" name "${name}")
  string(MAKE_C_IDENTIFIER "${name}" name)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/bundles")
  set(text "")
  foreach(source "${first}" ${ARGN})
    file(RELATIVE_PATH source "${hunch_SOURCE_DIR}" "${source}")
    string(APPEND text "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
  endforeach()
  file(CONFIGURE OUTPUT "${folder}/${name}_etc.cpp" CONTENT "${text}" @ONLY)
  set(${variable} ${${variable}} "${folder}/${name}_etc.cpp" PARENT_SCOPE)
endfunction()

# hunch_sources(variable [APART] [FLAT] path... [EXCEPT file...]) sets `variable` to the C++ sources
# that the paths name: files, and what is under folders, or with FLAT directly in them. With
# HUNCH_BUNDLE_SOURCES and without APART, up to eight of one folder are compiled as one, so a
# file-local name must be unique in its folder.
function(hunch_sources variable)
  cmake_parse_arguments(PARSE_ARGV 1 arg "APART;FLAT" "" "EXCEPT")
  list(TRANSFORM arg_UNPARSED_ARGUMENTS APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  list(TRANSFORM patterns REPLACE "[.]cpp/[*][.]cpp$" ".cpp")
  if(arg_FLAT)
    file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  else()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  endif()
  list(TRANSFORM sources REPLACE "/[.]/" "/")
  foreach(file IN LISTS arg_EXCEPT)
    cmake_path(ABSOLUTE_PATH file)
    list(REMOVE_ITEM sources "${file}")
  endforeach()
  if(arg_APART OR NOT HUNCH_BUNDLE_SOURCES)
    set(${variable} ${sources} PARENT_SCOPE)
    return()
  endif()
  list(TRANSFORM sources REPLACE "/[^/]*$" "" OUTPUT_VARIABLE parents)
  set(folders ${parents})
  list(REMOVE_DUPLICATES folders)
  set(bundles "")
  foreach(folder IN LISTS folders)
    set(members "")
    foreach(source parent IN ZIP_LISTS sources parents)
      if(parent STREQUAL folder)
        list(APPEND members "${source}")
      endif()
    endforeach()
    list(LENGTH members count)
    math(EXPR size "(${count} - 1) / ((${count} + 7) / 8) + 1")
    math(EXPR last "${count} - 1")
    foreach(start RANGE 0 ${last} ${size})
      list(SUBLIST members ${start} ${size} part)
      _hunch_bundle(bundles ${part})
    endforeach()
  endforeach()
  set(${variable} ${bundles} PARENT_SCOPE)
endfunction()

# Lets `target` include a header-only library. `package` is Debian's name for it.
function(hunch_use_headers target header package)
  string(MAKE_C_IDENTIFIER "HUNCH_${package}_INCLUDE" variable)
  find_path(${variable} "${header}" PATH_SUFFIXES stb CMAKE_FIND_ROOT_PATH_BOTH)
  if(NOT ${variable} AND CMAKE_CROSSCOMPILING)
    find_path(${variable} "${header}" PATHS /usr/include PATH_SUFFIXES stb NO_CMAKE_FIND_ROOT_PATH)
  endif()
  if(NOT ${variable})
    message(FATAL_ERROR "<${header}> was not found. On Debian and Ubuntu it is in ${package}.")
  endif()
  set(folder "${${variable}}")
  string(REGEX MATCH "^[^/]*" library "${header}")

  # Where Debian and vcpkg keep its licence.
  string(REGEX REPLACE "^lib|3?-dev$" "" port "${package}")
  string(REPLACE hwy highway port "${port}")
  string(REGEX REPLACE "/include(/stb)?$" "/share" share "${folder}")
  set_property(GLOBAL APPEND PROPERTY HUNCH_NOTICES "${share}/doc/${package}/copyright"
                                                    "${share}/${port}/copyright")

  # A cross-compiler must see this library without the headers of the host's C library beside it.
  if(CMAKE_CROSSCOMPILING AND folder STREQUAL "/usr/include"
     AND NOT folder IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
    set(folder "${hunch_BINARY_DIR}/host-headers")
    file(MAKE_DIRECTORY "${folder}")
    file(CREATE_LINK "/usr/include/${library}" "${folder}/${library}" SYMBOLIC)
  endif()
  target_include_directories(${target} SYSTEM PRIVATE "${folder}")
endfunction()

# Lets `target` include the runtime's private headers.
function(hunch_use_internals target)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/runtime/src"
                                               "${PROJECT_SOURCE_DIR}")
  hunch_use_headers(${target} fmt/core.h libfmt-dev)
endfunction()

# Adds the target `generator`, which makes NAME_generated.h from `schema`, NAME.fbs. Further arguments
# go to flatc.
function(hunch_add_schema generator schema)
  # flatc runs on the build machine, so it is never looked for in a cross-compiler's root.
  find_program(HUNCH_FLATC flatc NO_CMAKE_FIND_ROOT_PATH)
  if(NOT HUNCH_FLATC)
    message(FATAL_ERROR "flatc was not found. On Debian and Ubuntu it is in flatbuffers-compiler.")
  endif()
  cmake_path(GET schema STEM name)
  set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
  add_custom_command(
    OUTPUT "${generated}/${name}_generated.h"
    COMMAND "${HUNCH_FLATC}" --cpp --scoped-enums ${ARGN} -o "${generated}" "${schema}"
    DEPENDS "${schema}" "${HUNCH_FLATC}"
    COMMENT "Generating ${name}_generated.h"
    VERBATIM)
  add_custom_target(${generator} DEPENDS "${generated}/${name}_generated.h")
endfunction()

# Lets `target` include the header that `generator` makes.
function(hunch_use_schema target generator)
  add_dependencies(${target} ${generator})
  get_target_property(folder ${generator} BINARY_DIR)
  target_include_directories(${target} SYSTEM PRIVATE "${folder}/generated")
  hunch_use_headers(${target} flatbuffers/flatbuffers.h libflatbuffers-dev)
endfunction()
