# Each mistake of misuse.cpp gives its cause and its exit status, and neither crashes nor hangs.
cmake_minimum_required(VERSION 3.22)

function(expect mistake status cause)
  execute_process(COMMAND ${emulator} "${program}" ${mistake} RESULT_VARIABLE result
                  ERROR_VARIABLE said TIMEOUT 60)
  if(NOT result STREQUAL status OR NOT said MATCHES "${cause}")
    message(SEND_ERROR "${mistake} should give ${status} and '${cause}', but gave ${result}: ${said}")
  endif()
endfunction()

expect(or_exit 1 "hunch: input 'x' has not been set")
expect(star 1 "hunch: .*'z'")
expect(arrow 1 "hunch: .*no such file")
expect(type 0 "int32 cannot be read as float32")
expect(write 0 "a borrowed tensor cannot be written")
expect(compare 0 "^hunch: an error was passed over: no run is under way[^\n]*\n$")
expect(handler 1 "heard 1 input 'x' has not been set")
