file(GLOB opencl_files CONFIGURE_DEPENDS gpu/*.cl)
set(embedded "${CMAKE_CURRENT_BINARY_DIR}/opencl_files.cpp")
add_custom_command(
  OUTPUT "${embedded}"
  COMMAND "${CMAKE_COMMAND}" -D "OUTPUT=${embedded}" -P "${CMAKE_CURRENT_SOURCE_DIR}/gpu/embed.cmake"
  DEPENDS ${opencl_files} gpu/embed.cmake
  COMMENT "Embedding the OpenCL kernels"
  VERBATIM)

# Nearly every reference kernel has a vector one, so only those that tests wait for are built for speed.
set(hot reference/call.cpp reference/map.cpp reference/move.cpp reference/products.cpp)
hunch_sources(sources reference EXCEPT ${hot})
add_library(hunch_kernels_cold OBJECT ${sources})
target_include_directories(hunch_kernels_cold PRIVATE "${PROJECT_SOURCE_DIR}")
hunch_optimize(size hunch_kernels_cold)

add_library(hunch_kernels STATIC half.cpp "${embedded}" ${hot} $<TARGET_OBJECTS:hunch_kernels_cold>)
target_include_directories(hunch_kernels PRIVATE "${PROJECT_SOURCE_DIR}")

# Without these, GCC does not interleave the long chains of an exponential on x86. A precompiled
# header would silently bring back the options that it was made with.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_source_files_properties(cpu/activation.cpp cpu/recurrent.cpp cpu/rows.cpp PROPERTIES
    COMPILE_OPTIONS "-fschedule-insns;-fsched-pressure" SKIP_PRECOMPILE_HEADERS ON)
endif()

# Compiles the vector kernels for one instruction set, into the namespace `name`. The runtime learns
# of it through the macro HUNCH_HAS_<NAME>.
function(hunch_add_cpu_target name lanes)
  hunch_sources(sources APART cpu)
  add_library(hunch_kernels_${name} OBJECT ${sources})
  target_include_directories(hunch_kernels_${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  hunch_use_headers(hunch_kernels_${name} hwy/highway.h libhwy-dev)
  # Highway's own assertions call its library, and only its headers are used.
  target_compile_definitions(hunch_kernels_${name} PRIVATE HUNCH_TARGET=${name} HUNCH_LANES=${lanes}
                             HWY_COMPILE_ONLY_STATIC HWY_IS_DEBUG_BUILD=0)
  target_compile_options(hunch_kernels_${name} PRIVATE ${ARGN})
  hunch_precompile(hunch_kernels_${name} [["kernels/cpu/simd.h"]])
  # Unoptimised, they would make a game's debug build unplayable.
  if(NOT MSVC)
    target_compile_options(hunch_kernels_${name} PRIVATE $<$<OR:$<CONFIG:Debug>,$<CONFIG:>>:-O2>)
  endif()
  target_sources(hunch_kernels PRIVATE $<TARGET_OBJECTS:hunch_kernels_${name}>)
  string(TOUPPER ${name} upper)
  target_compile_definitions(hunch_kernels INTERFACE HUNCH_HAS_${upper})
endfunction()

if(HUNCH_PROCESSOR STREQUAL "aarch64")
  hunch_add_cpu_target(neon 4)
else()
  if(HUNCH_PROCESSOR STREQUAL "x86_64" AND MSVC)
    hunch_add_cpu_target(avx2 8 /arch:AVX2)
    hunch_add_cpu_target(avx512 16 /arch:AVX512)
  elseif(HUNCH_PROCESSOR STREQUAL "x86_64")
    # Unless told otherwise, Highway's AVX2 target demands AES and carry-less multiplication.
    set(avx2 -mavx2 -mfma -mf16c -mbmi -mbmi2 -DHWY_DISABLE_PCLMUL_AES -mtune=haswell)
    if(MINGW)
      list(APPEND avx2 -Wa,-muse-unaligned-vector-move)  # its stack is not aligned for AVX
    endif()
    hunch_add_cpu_target(avx2 8 ${avx2})
    hunch_add_cpu_target(avx512 16 ${avx2} -mavx512f -mavx512vl -mavx512dq -mavx512bw -mavx512cd
                         -mavx512vnni)
    # Highway silences these about GCC's own intrinsics, but a precompiled header loses its pragmas.
    if(HUNCH_PRECOMPILE_HEADERS)
      target_compile_options(hunch_kernels_avx512 PRIVATE -Wno-uninitialized -Wno-maybe-uninitialized)
    endif()
  endif()
  # SSE2 where Highway has that target; in older versions, four emulated lanes that the compiler
  # vectorises. Highway distrusts those on GCC for operations that these kernels do not use.
  hunch_add_cpu_target(baseline 4 -DHWY_BROKEN_EMU128=0)
endif()
