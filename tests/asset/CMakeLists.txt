hunch_add_test_program(asset)
hunch_use_schema(test_asset hunch_schema)

set(schema "${PROJECT_SOURCE_DIR}/assets/schema/asset.fbs")
add_custom_command(
  OUTPUT asset.bfbs
  COMMAND "${HUNCH_FLATC}" --binary --schema "${schema}"
  DEPENDS "${schema}" "${HUNCH_FLATC}"
  VERBATIM)
target_sources(test_asset PRIVATE asset.bfbs)
target_compile_definitions(test_asset
                           PRIVATE "HUNCH_BINARY_SCHEMA=\"${CMAKE_CURRENT_BINARY_DIR}/asset.bfbs\"")
