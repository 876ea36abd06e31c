# One test of CMakeLists.txt. SOURCE is the test data, and FOLDER holds its cases.
cmake_minimum_required(VERSION 3.22)

if(NOT EXISTS "${SOURCE}")
  if("$ENV{CI}" STREQUAL "true")
    message(FATAL_ERROR "CI=true, but ${SOURCE} does not exist. Set HUNCH_TEST_DATA.")
  endif()
  message("Skipped: the test data is absent (${SOURCE})")
  return()
endif()

if(ACTION STREQUAL "unpack")
  file(SHA256 "${SOURCE}" hash)
  set(stamp "${FOLDER}/${hash}.unpacked")
  if(NOT EXISTS "${stamp}")
    file(REMOVE_RECURSE "${FOLDER}")
    file(ARCHIVE_EXTRACT INPUT "${SOURCE}" DESTINATION "${FOLDER}")
    file(TOUCH "${stamp}")
  endif()
  return()
endif()

string(REPLACE "|" ";" emulator "${EMULATOR}")

if(ACTION STREQUAL "refuse")
  execute_process(COMMAND ${emulator} "${HUNCH}" run "${SOURCE}"
                  RESULT_VARIABLE status ERROR_VARIABLE cause)
  foreach(operator IN ITEMS Attention EmbedLayerNormalization FastGelu SkipLayerNormalization)
    if(NOT status EQUAL 1 OR NOT cause MATCHES "${operator}")
      message(FATAL_ERROR "Expected status 1 and a message naming ${operator}, "
                          "found ${status}: ${cause}")
    endif()
  endforeach()
  return()
endif()

set(options --backend ${BACKEND})
if(ROUTE STREQUAL "asset")
  list(APPEND options --via-asset)
endif()

file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/excluded.txt" excluded REGEX "^[^#]")
foreach(name IN LISTS excluded)
  list(APPEND options --skip "${name}")
endforeach()

if(BACKEND STREQUAL "opencl")
  include("${CMAKE_CURRENT_LIST_DIR}/opencl.cmake")
else()
  execute_process(COMMAND ${emulator} "${HUNCH}" verify "${FOLDER}" ${options}
                  COMMAND_ERROR_IS_FATAL ANY)
endif()
