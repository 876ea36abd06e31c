// What is no model is named for what it is, with the way out, by the importer and by Model::load.
#include "importing.h"
#include "platform/file.h"
#include "support/temporary_folder.h"

namespace hunch::test {
namespace {

using namespace std::string_literals;

struct Foreign {
  std::string content;
  std::string kind;
  std::string way_out;
  std::string file_name = "model.onnx";
};

std::string little_endian(std::initializer_list<uint32_t> words) {
  return {reinterpret_cast<const char*>(words.begin()), words.size() * sizeof(uint32_t)};
}

std::string zip_of(const std::string& first_entry) {
  return "PK\3\4" + std::string(26, '\0') + first_entry;
}

std::vector<Foreign> foreign_files() {
  const std::string sized_flatbuffer = little_endian({20, 12, 0x60000, 0x40008, 6, 3});
  const std::string made_from = "the ONNX file that it was made from";
  return {
      {"version https://git-lfs.example/spec/v1\r\noid sha256:0", "Git LFS pointer",
       "git lfs pull"},
      {"\xef\xbb\xbf\n<!DOCTYPE HTML>", "HTML page", "download the file itself"},
      {"<!-- sign in -->\n<head>", "HTML page", "download the file itself"},
      {"Entry not found", "text that begins \"Entry not found\"", ""},
      {R"({"error": "no such model"})", "JSON document", ""},
      {std::string(4096, '\0'), "blank", "again"},
      {zip_of("policy/data.pkl"), "PyTorch checkpoint", "torch.onnx.export"},
      {zip_of("metadata.json{\"keras_version\":"), "Keras model", "convert it"},
      {zip_of("model.onnx"), "zip archive", "unpack it"},
      {"\0\0"s + zip_of("detector.tflite"), "MediaPipe task", "unpack it"},
      {"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", "PyTorch checkpoint", "torch.onnx.export"},
      {little_endian({64, 0}) + R"({"a":)", "safetensors", "export that to ONNX"},
      // A header of this length begins as an ONNX file does.
      {little_endian({0x120808, 0}) + R"({"a":)", "safetensors", "export that to ONNX"},
      {sized_flatbuffer + sized_flatbuffer, "Sentis asset", made_from},
      {little_endian({30, 1}) + "\0\1\0\0\0\xff\xff\xff\xff"s, "Sentis asset", made_from},
      {sized_flatbuffer.substr(0, 16), "Sentis asset, going by its name", made_from, "a.SENTIS"},
      {little_endian({20, 0, 1, 3}) + "obs", "Barracuda asset", made_from},
      {little_endian({16, 0, 2, 18}) + "vector_observation", "Barracuda asset", made_from},
      {"%YAML 1.1\n%TAG !u! tag:unity3d.com,2011:", "Unity asset", made_from},
      {"\x89HDF\r\n\x1a\n", "Keras", "convert it"},
      {"\n\x30\n\1x\x12\x0bPlaceholder", "TensorFlow graph", "convert it"},
      {"GGUF\3\0\0\0"s, "GGUF", "export the original"},
      {"\x1f\x8b\x08\0\0\0\0\0"s, "gzip", "unpack it"},
      {"model.onnx" + std::string(247, '\0') + "ustar", "tar archive", "unpack it"},
      {little_endian({0x3f800000, 0xbf800000}), "weights", "the .onnx file", "m.onnx.data"},
  };
}

TEST_CASE("foreign files are named, with the way out") {
  const TemporaryFolder folder;
  for (const Foreign& file : foreign_files()) {
    const std::string path = folder.path(file.file_name);
    write_file_atomically(path, bytes_of(file.content));
    check_refused(import_model(path), ErrorCode::bad_format, {path, file.kind, file.way_out});
    check_refused(Model::load(path), ErrorCode::bad_format, {path, file.kind, file.way_out});
    if (file.file_name != "model.onnx") continue;
    check_refused(import_model_memory(bytes_of(file.content)), ErrorCode::bad_format, {file.kind});
    check_refused(Model::load_memory(bytes_of(file.content)), ErrorCode::bad_format, {file.kind});
  }
}

TEST_CASE("a source is no asset, and a model is one whatever its name") {
  const TemporaryFolder folder;
  const std::string source = encode(x_to_y({{"Neg", {"x"}, {"y"}}}));
  check_refused(Model::load_memory(bytes_of(source)), ErrorCode::bad_format,
                {"ONNX model", "hunch import"});
  check_refused(Model::load_memory(bytes_of("\x1c\0\0\0TFL3"s)), ErrorCode::bad_format,
                {"TensorFlow Lite model", "hunch import"});
  check_refused(Model::load(folder.path("")), ErrorCode::io, {"folder"});
  write_file_atomically(folder.path("m.pt"), bytes_of(source));
  CHECK(import_model(folder.path("m.pt")).ok());
}

}  // namespace
}  // namespace hunch::test
