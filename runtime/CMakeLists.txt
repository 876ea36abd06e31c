find_package(Threads REQUIRED)

hunch_sources(sources src)
add_library(hunch_runtime STATIC ${sources})
add_library(hunch::runtime ALIAS hunch_runtime)
target_include_directories(hunch_runtime PUBLIC include)
target_compile_features(hunch_runtime PUBLIC cxx_std_20)
target_link_libraries(hunch_runtime PRIVATE hunch_kernels Threads::Threads)
hunch_use_internals(hunch_runtime)
hunch_use_headers(hunch_runtime xxhash.h libxxhash-dev)

# flatc runs on the build machine, so it is never looked for in a cross-compiler's root.
find_program(HUNCH_FLATC flatc NO_CMAKE_FIND_ROOT_PATH)
if(NOT HUNCH_FLATC)
  message(FATAL_ERROR "flatc was not found. On Debian and Ubuntu it is in flatbuffers-compiler.")
endif()
set(schema "${PROJECT_SOURCE_DIR}/assets/schema/asset.fbs")
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
add_custom_command(
  OUTPUT "${generated}/asset_generated.h"
  COMMAND "${HUNCH_FLATC}" --cpp --scoped-enums --gen-mutable -o "${generated}" "${schema}"
  DEPENDS "${schema}" "${HUNCH_FLATC}"
  COMMENT "Generating asset_generated.h"
  VERBATIM)
add_custom_target(hunch_schema DEPENDS "${generated}/asset_generated.h")
add_dependencies(hunch_runtime hunch_schema)
target_include_directories(hunch_runtime SYSTEM PRIVATE "${generated}")
hunch_use_headers(hunch_runtime flatbuffers/flatbuffers.h libflatbuffers-dev)
