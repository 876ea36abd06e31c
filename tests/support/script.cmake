# For tests that are CMake scripts. Give them SKIP_REGULAR_EXPRESSION "Skipped: ".

# Ends the script as skipped, or in CI as failed.
macro(skip cause)
  if("$ENV{CI}" STREQUAL "true")
    message(FATAL_ERROR "${cause}, and CI must not pass without this test.")
  endif()
  message("Skipped: ${cause}.")
  return()
endmacro()

macro(need_program name)
  find_program(found_${name} ${name})
  if(NOT found_${name})
    skip("${name} was not found")
  endif()
endmacro()

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(run_for_output variable)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} "${output}" PARENT_SCOPE)
endfunction()
