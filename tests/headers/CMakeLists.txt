# The public headers as a game meets them.
add_executable(misuse_program misuse.cpp)
target_link_libraries(misuse_program PRIVATE hunch::runtime)
add_test(NAME headers_misuse
         COMMAND "${CMAKE_COMMAND}" -D "program=$<TARGET_FILE:misuse_program>"
                 -D "emulator=${CMAKE_CROSSCOMPILING_EMULATOR}"
                 -P "${CMAKE_CURRENT_LIST_DIR}/misuse.cmake")
if(MSVC)
  return()
endif()
target_compile_options(misuse_program PRIVATE -O0 -fno-exceptions -fno-rtti)

# These only read the headers, so one native build is enough.
if(CMAKE_CROSSCOMPILING OR HUNCH_SANITIZED OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

function(hunch_add_neighbour_test name compiler header)
  add_test(NAME headers_${name}
           COMMAND "${CMAKE_COMMAND}" -D "root=${PROJECT_SOURCE_DIR}" -D "compiler=${compiler}"
                   -D "header=${header}" -D "folder=${CMAKE_CURRENT_BINARY_DIR}/${name}"
                   -P "${CMAKE_CURRENT_LIST_DIR}/neighbours.cmake")
  set_tests_properties(headers_${name} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
endfunction()

hunch_add_neighbour_test(xlib "${CMAKE_CXX_COMPILER}" X11/Xlib.h)
hunch_add_neighbour_test(sdl "${CMAKE_CXX_COMPILER}" SDL2/SDL_syswm.h)
hunch_add_neighbour_test(windows x86_64-w64-mingw32-g++-posix windows.h)
