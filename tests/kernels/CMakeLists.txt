hunch_add_test_program(kernels)

# The integer kernels on an emulated Arm processor of each kind.
if(TARGET hunch_kernels_neon AND CMAKE_CROSSCOMPILING_EMULATOR MATCHES "^qemu-")
  set(processors cortex-a53 cortex-a76 max)
  set(targets "neon" "neon_dot neon" "neon_i8mm neon_dot neon")
  foreach(processor expected IN ZIP_LISTS processors targets)
    add_test(NAME kernels_${processor} COMMAND test_kernels "--test-case=the targets*,integer*")
    set_tests_properties(kernels_${processor} PROPERTIES
      ENVIRONMENT "QEMU_CPU=${processor};HUNCH_TEST_TARGETS=${expected}")
  endforeach()
endif()

if(CMAKE_CROSSCOMPILING OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

# The scripts look for their tools, so installing one needs no new configuration.
function(hunch_add_target_test name)
  add_test(NAME kernels_${name}
           COMMAND "${CMAKE_COMMAND}" -D ACTION=${name} ${ARGN}
                   -P "${CMAKE_CURRENT_LIST_DIR}/targets.cmake")
  set_tests_properties(kernels_${name} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
endfunction()

# Sanitizers add symbols of their own, and do not start under an emulator.
if(NOT TARGET hunch_kernels_avx2 OR HUNCH_SANITIZED)
  return()
endif()

hunch_add_target_test(symbols -D "NM=${CMAKE_NM}"
  -D "avx2=$<JOIN:$<TARGET_OBJECTS:hunch_kernels_avx2>,|>"
  -D "avx512=$<JOIN:$<TARGET_OBJECTS:hunch_kernels_avx512>,|>")
hunch_add_target_test(oldest_x86 -D "PROGRAM=$<TARGET_FILE:test_kernels>")
