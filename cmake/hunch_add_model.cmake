# hunch_add_model(target SOURCE file... [EMBED] [NAME name] [DESTINATION folder]
#                 [WEIGHTS f32|f16|int8] [SETTINGS file] [OPTIONS argument...])
#
# Imports each model before `target` is built, and again whenever the model, its external weights,
# its settings or the hunch command change. docs/pipeline.md has the details. This file is installed
# with the package, and needs nothing else of it.
include_guard(GLOBAL)
cmake_policy(PUSH)
cmake_policy(VERSION 3.22)

# Sets `variable` to a hunch command that runs on the build machine: a target or a path.
function(_hunch_find_command variable)
  if(NOT HUNCH_HOST_COMMAND AND TARGET hunch::cli AND NOT CMAKE_CROSSCOMPILING)
    set(${variable} hunch::cli PARENT_SCOPE)
    return()
  endif()
  # Under Wine it would write paths that the build does not know.
  if(NOT HUNCH_HOST_COMMAND AND TARGET hunch::cli AND CMAKE_CROSSCOMPILING_EMULATOR AND NOT WIN32)
    get_target_property(imported hunch::cli IMPORTED)
    if(NOT imported)
      set(${variable} hunch::cli PARENT_SCOPE)
      return()
    endif()
  endif()
  find_program(HUNCH_HOST_COMMAND hunch NO_CMAKE_FIND_ROOT_PATH NO_CMAKE_PATH NO_CMAKE_SYSTEM_PATH
               DOC "A hunch command that runs on the build machine, for hunch_add_model")
  if(NOT HUNCH_HOST_COMMAND)
    message(FATAL_ERROR "hunch_add_model needs a hunch command that runs on this machine. Set "
                        "HUNCH_HOST_COMMAND to one, or, unless you cross-compile, turn "
                        "HUNCH_BUILD_CLI on.")
  endif()
  set(${variable} "${HUNCH_HOST_COMMAND}" PARENT_SCOPE)
endfunction()

# Sets `variable` to the settings file beside `source`, or to nothing. CMake runs again when one
# comes or goes, since a rule cannot depend on a file that is missing.
function(_hunch_find_settings variable source)
  string(REGEX REPLACE "([[*?])" "[\\1]" pattern "${source}.import.json")
  file(GLOB found CONFIGURE_DEPENDS "${pattern}")
  set(${variable} "${found}" PARENT_SCOPE)
endfunction()

# A generator expression at the start, as in $<1:${CMAKE_BINARY_DIR}/bin>, may give a whole path.
function(_hunch_absolute_folder variable folder base)
  if(NOT folder MATCHES "^[$]<" OR folder MATCHES "^[$]<CONFIG>")
    get_filename_component(folder "${folder}" ABSOLUTE BASE_DIR "${base}")
  endif()
  set(${variable} "${folder}" PARENT_SCOPE)
endfunction()

# Has a custom target make `asset`, and `code` unless that is empty, before `target` is built.
# Targets that ask for the same asset share it.
function(_hunch_import target source settings asset code)
  set(arguments "${source}" -o "${asset}" ${ARGN})
  if(settings)
    list(APPEND arguments --settings "${settings}")
  endif()
  if(code)
    list(APPEND arguments --embed "${code}")
  endif()
  get_filename_component(name "${asset}" NAME_WLE)
  # With other arguments it is another target, since Makefiles never forget a dependency of one.
  string(MD5 hash "${arguments}")
  string(SUBSTRING "${hash}" 0 8 hash)
  string(MAKE_C_IDENTIFIER "hunch_model_${name}_${hash}" maker)

  get_property(earlier GLOBAL PROPERTY "hunch maker of ${asset}")
  if(earlier AND NOT earlier STREQUAL maker)
    message(FATAL_ERROR "hunch_add_model: ${asset} is already made from another source, or with "
                        "other options. Give one of them another NAME or DESTINATION.")
  elseif(NOT earlier)
    set_property(GLOBAL PROPERTY "hunch maker of ${asset}" ${maker})
    _hunch_find_command(command)
    set(depfile "${CMAKE_CURRENT_BINARY_DIR}/hunch_models/${maker}.d")
    add_custom_command(
      OUTPUT "${asset}" ${code}
      COMMAND "${command}" import ${arguments} --force --depfile "${depfile}"
      DEPENDS "${command}" "${source}" ${settings}
      DEPFILE "${depfile}"
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMENT "Importing ${name}.hunch"
      VERBATIM)
    add_custom_target(${maker} DEPENDS "${asset}" ${code})
    set_target_properties(${maker} PROPERTIES FOLDER "Hunch models")
  endif()
  add_dependencies(${target} ${maker})
endfunction()

# Writes the header now, so that editors and linters find it before the first build.
function(_hunch_declare_embedded folder symbol linked)
  file(CONFIGURE OUTPUT "${folder}/${symbol}.h" @ONLY CONTENT [[
/* Made by hunch_add_model. The asset is aligned to 64 bytes, so it can be loaded in place. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
const void* @linked@_data(void);
size_t @linked@_size(void);
#ifdef __cplusplus
}
#endif

#define @symbol@_data @linked@_data
#define @symbol@_size @linked@_size

#if __cplusplus >= 202002L || (defined(_MSVC_LANG) && _MSVC_LANG >= 202002L)
#include <cstddef>
#include <span>

static inline std::span<const std::byte> @symbol@() {
  return {static_cast<const std::byte*>(@symbol@_data()), @symbol@_size()};
}
#endif
]])
endfunction()

function(hunch_add_model target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "EMBED" "NAME;DESTINATION;WEIGHTS;SETTINGS"
                        "SOURCE;OPTIONS")
  list(LENGTH arg_SOURCE count)
  if(NOT TARGET ${target})
    message(FATAL_ERROR "hunch_add_model: '${target}' is not a target.")
  elseif(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "hunch_add_model: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "hunch_add_model: no value for ${arg_KEYWORDS_MISSING_VALUES}.")
  elseif(count EQUAL 0)
    message(FATAL_ERROR "hunch_add_model: SOURCE is required.")
  elseif(DEFINED arg_NAME AND count GREATER 1)
    message(FATAL_ERROR "hunch_add_model: NAME takes one SOURCE.")
  elseif(arg_EMBED AND DEFINED arg_DESTINATION)
    message(FATAL_ERROR "hunch_add_model: an asset that is embedded has no DESTINATION.")
  elseif(DEFINED arg_WEIGHTS AND NOT arg_WEIGHTS MATCHES "^(f32|f16|int8)$")
    message(FATAL_ERROR "hunch_add_model: WEIGHTS is f32, f16 or int8, not '${arg_WEIGHTS}'.")
  endif()

  if(arg_EMBED)
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/hunch_models/${target}")
    target_include_directories(${target} PRIVATE "${folder}")
  elseif(DEFINED arg_DESTINATION)
    _hunch_absolute_folder(folder "${arg_DESTINATION}" "${CMAKE_CURRENT_BINARY_DIR}")
  else()
    get_target_property(binary_folder ${target} BINARY_DIR)
    get_target_property(folder ${target} RUNTIME_OUTPUT_DIRECTORY)
    if(NOT folder)
      set(folder .)
    endif()
    _hunch_absolute_folder(folder "${folder}" "${binary_folder}")
  endif()
  if(DEFINED arg_WEIGHTS)
    list(APPEND arg_OPTIONS --weights ${arg_WEIGHTS})
  endif()

  foreach(source IN LISTS arg_SOURCE)
    get_filename_component(source "${source}" ABSOLUTE)
    get_filename_component(name "${source}" NAME_WLE)
    if(DEFINED arg_NAME)
      set(name "${arg_NAME}")
    endif()
    if(DEFINED arg_SETTINGS)
      get_filename_component(settings "${arg_SETTINGS}" ABSOLUTE)
    else()
      _hunch_find_settings(settings "${source}")
    endif()
    set(code "")
    if(arg_EMBED)
      string(MAKE_C_IDENTIFIER "${name}_hunch" symbol)
      # Given two libraries with an asset of one name, a linker would take the first for both.
      string(MD5 hash "${target}")
      string(SUBSTRING "${hash}" 0 8 hash)
      set(linked ${symbol}_${hash})
      if(CMAKE_CXX_COMPILER_LOADED)
        set(code "${folder}/${linked}.cpp")
      else()
        set(code "${folder}/${linked}.c")
      endif()
      _hunch_declare_embedded("${folder}" ${symbol} ${linked})
      target_sources(${target} PRIVATE "${code}")
      set_source_files_properties("${code}" TARGET_DIRECTORY ${target} PROPERTIES
                                  GENERATED ON SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
    endif()
    _hunch_import(${target} "${source}" "${settings}" "${folder}/${name}.hunch" "${code}" ${arg_OPTIONS})
    set_property(TARGET ${target} APPEND PROPERTY HUNCH_ASSETS "${folder}/${name}.hunch")
  endforeach()
endfunction()

cmake_policy(POP)
