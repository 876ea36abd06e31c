hunch_add_test_program(asset)
target_include_directories(test_asset SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/runtime/generated")
hunch_use_headers(test_asset flatbuffers/flatbuffers.h libflatbuffers-dev)
add_dependencies(test_asset hunch_schema)
