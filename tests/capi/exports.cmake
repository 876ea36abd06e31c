# Fails unless LIBRARY exports just the functions that HEADER declares.
execute_process(COMMAND "${NM}" --dynamic --defined-only "${LIBRARY}" OUTPUT_VARIABLE table
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^ \n]+\n" exported "${table}")
list(TRANSFORM exported STRIP)

file(READ "${HEADER}" header)
string(REGEX MATCHALL "\nHUNCH_API [^(]*[ \n]hunch_[a-z0-9_]+\\(" declared "${header}")
list(TRANSFORM declared REPLACE ".*[ \n](hunch_[a-z0-9_]+)\\($" "\\1")

set(extra ${exported})
list(REMOVE_ITEM extra ${declared})
set(missing ${declared})
list(REMOVE_ITEM missing ${exported})
if(extra OR missing OR NOT declared)
  message(FATAL_ERROR "Exported but not declared: ${extra}\nDeclared but not exported: ${missing}")
endif()
