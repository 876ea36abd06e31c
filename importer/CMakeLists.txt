hunch_sources(sources src)
add_library(hunch_importer STATIC ${sources})
add_library(hunch::importer ALIAS hunch_importer)
target_include_directories(hunch_importer PUBLIC include PRIVATE src)
target_link_libraries(hunch_importer PUBLIC hunch_runtime)
hunch_use_internals(hunch_importer)
hunch_use_headers(hunch_importer nlohmann/json.hpp nlohmann-json3-dev)
hunch_use_headers(hunch_importer protozero/pbf_reader.hpp libprotozero-dev)
hunch_use_schema(hunch_importer hunch_tflite_schema
                 "${CMAKE_CURRENT_SOURCE_DIR}/src/tflite/tflite.fbs" --no-warnings)
hunch_use_schema(hunch_importer hunch_tflite_metadata_schema
                 "${CMAKE_CURRENT_SOURCE_DIR}/src/tflite/tflite_metadata.fbs" --no-warnings)
hunch_use_headers(hunch_importer stb_image.h libstb-dev)
# Otherwise FlexBuffers' number parsing, which Hunch does not use, needs FlatBuffers' own library.
target_compile_definitions(hunch_importer PRIVATE FLATBUFFERS_LOCALE_INDEPENDENT=0)

# Importing is cold code, and a quarter of the shared library.
if(NOT MSVC)
  target_compile_options(hunch_importer PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Os>)
endif()
