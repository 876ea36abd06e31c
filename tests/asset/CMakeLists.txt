hunch_add_test_program(asset)
target_include_directories(test_asset SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/runtime/generated")
hunch_use_headers(test_asset flatbuffers/flatbuffers.h libflatbuffers-dev)
add_dependencies(test_asset hunch_schema)

set(schema "${PROJECT_SOURCE_DIR}/assets/schema/asset.fbs")
add_custom_command(
  OUTPUT asset.bfbs
  COMMAND "${HUNCH_FLATC}" --binary --schema "${schema}"
  DEPENDS "${schema}" "${HUNCH_FLATC}"
  VERBATIM)
target_sources(test_asset PRIVATE asset.bfbs)
target_compile_definitions(test_asset
                           PRIVATE "HUNCH_BINARY_SCHEMA=\"${CMAKE_CURRENT_BINARY_DIR}/asset.bfbs\"")
