# Writes OUTPUT, a source that defines gpu_files() from the .cl files of this folder.
file(GLOB files "${CMAKE_CURRENT_LIST_DIR}/*.cl")
set(arrays "")
set(rows "")
foreach(file IN LISTS files)
  get_filename_component(name "${file}" NAME_WE)
  # Comments and indentation stay out of the library, but lines keep their numbers.
  file(READ "${file}" text)
  string(REGEX REPLACE "//[^\n]*" "" text "${text}")
  string(REGEX REPLACE "\n +" "\n" text "${text}")
  # As characters, since MSVC limits the length of a string literal.
  string(HEX "${text}" bytes)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
  string(APPEND arrays "constexpr char ${name}_text[] = {${bytes}};\n")
  string(APPEND rows "  {\"${name}\", {${name}_text, sizeof ${name}_text}},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"kernels/gpu/files.h\"
namespace hunch::kernels {
namespace {
${arrays}constexpr GpuFile files[] = {
${rows}};
}
std::span<const GpuFile> gpu_files() { return files; }
}
")
