// Files as a whole: what is not a model, damage, and external weights.
#include "platform/file.h"

#include <filesystem>

#include "importing.h"
#include "support/temporary_folder.h"

namespace hunch::test {
namespace {

namespace fs = std::filesystem;

constexpr ErrorCode bad = ErrorCode::bad_format;

fs::path to_path(const std::string& utf8) { return std::u8string(utf8.begin(), utf8.end()); }

/// Has a constant, attributes, a subgraph and a function, and needs all of its bytes.
std::string rich_file() {
  const OnnxGraph branch{.nodes = {{"Add", {"x", "w"}, {"b"}}}, .outputs = {{"b"}}};
  OnnxModel file = x_to_y({{"If", {"c"}, {"a"}, {{"then_branch", branch}, {"else_branch", branch}}},
                           {"Slice", {"a"}, {"s"}, {{"starts", Ints{0}}, {"ends", Ints{1}}}},
                           {"F", {"s"}, {"y"}, {}, "", "local"}},
                          9);
  file.graph.inputs.push_back({"c", {DataType::boolean, {1}}});
  file.graph.initializers = {{"w", floats({2}, {1, 2})}};
  file.functions = {{"local", "F", {"i"}, {"o"}, {{"Neg", {"i"}, {"o"}}}}};
  return encode(file);
}

/// A model whose output is two floats in an external file.
std::string external(const std::string& location, const std::string& offset = "",
                     const std::string& length = "") {
  Proto tensor;
  tensor.number(1, 2).number(2, 1).bytes(8, "y").number(14, 1);
  const auto entry = [&](const char* key, const std::string& value) {
    if (!value.empty()) tensor.bytes(13, Proto().bytes(1, key).bytes(2, value).str());
  };
  entry("location", location);
  entry("offset", offset);
  entry("length", length);
  OnnxModel file = x_to_y({});
  file.graph.extra.bytes(5, tensor.str());
  return encode(file);
}

/// The same three floats in a model's folder, below it, and beside it.
struct Weights {
  Weights() {
    fs::create_directories(to_path(folder.path("model/données 1")));
    fs::create_directories(to_path(folder.path("model2")));
    for (const char* name : {"model/w.bin", "model/données 1/w.bin", "model2/w.bin"}) {
      write_file_atomically(folder.path(name), floats({3}, {1, 2, 3}).bytes());
    }
  }

  Result<Model> import_file(const std::string& file) const {
    write_file_atomically(folder.path("model/m.onnx"), bytes_of(file));
    return import_model(folder.path("model/m.onnx"));
  }

  TemporaryFolder folder;
};

void check_weights(Result<Model> model, const Floats& expected) {
  check_floats(*layer_of(unwrap(std::move(model)), "y").constant(), {2}, expected);
}

TEST_CASE("what is not a model is refused with its path and the cause") {
  const TemporaryFolder folder;
  const std::string path = folder.path("a model.onnx");
  const auto import_content = [&](std::string_view content) {
    write_file_atomically(path, bytes_of(content));
    return import_model(path);
  };
  check_refused(import_model(path), ErrorCode::io, {path});
  check_refused(import_model(folder.path("")), ErrorCode::io, {folder.path(""), "folder"});
  check_refused(import_content(""), bad, {path, "empty"});
  check_refused(import_content("just some words"), bad, {path, "not an ONNX model"});
  check_refused(import_content(encode_tensor("t", floats({1}, {1}))), bad, {"not an ONNX model"});
  check_refused(import_content(rich_file().substr(0, 60)), bad, {path, "truncated"});
}

TEST_CASE("no truncation of a file imports") {
  for (const std::string& file :
       {rich_file(), encode({.graph = x_to_y({{"Neg", {"x"}, {"y"}}}).graph})}) {
    REQUIRE(import_model_memory(bytes_of(file)).ok());
    for (size_t size = 0; size < file.size(); ++size) {
      CAPTURE(size);
      CHECK_FALSE(import_model_memory(bytes_of(file).first(size)).ok());
    }
  }
}

TEST_CASE("a changed byte gives a model or an error about the file") {
  const std::string whole = rich_file();
  for (size_t at = 0; at < whole.size(); ++at) {
    for (const int mask : {0x01, 0x08, 0x80, 0xff}) {
      std::string file = whole;
      file[at] = static_cast<char>(file[at] ^ mask);
      const Result<Model> model = import_model_memory(bytes_of(file));
      INFO(at, " ", mask, " ", model.error().message);
      CHECK((model.ok() || model.error().code != ErrorCode::internal));
    }
  }
}

TEST_CASE("importing is deterministic, owns its weights, and opens assets by content") {
  std::string file = rich_file();
  const Model model = unwrap(import_model_memory(bytes_of(file)));
  file.assign(file.size(), '\0');
  const std::vector<std::byte> asset = unwrap(model.serialize());
  CHECK(unwrap(unwrap(import_model_memory(bytes_of(rich_file()))).serialize()) == asset);

  const TemporaryFolder folder;
  unwrap(model.save(folder.path("misnamed.onnx")));
  CHECK(unwrap(unwrap(import_model(folder.path("misnamed.onnx"))).serialize()) == asset);
}

TEST_CASE_FIXTURE(Weights, "external weights are read from the model's folder") {
  check_weights(import_file(external("w.bin")), {1, 2});
  check_weights(import_file(external("./données 1/w.bin", "4", "8")), {2, 3});
  check_weights(import_file(external("données 1/../w.bin", "4")), {2, 3});
  const std::string file = external("w.bin");
  check_weights(import_model_memory(bytes_of(file), {.weights_folder = folder.path("model/")}),
                {1, 2});
  check_refused(import_model_memory(bytes_of(file)), ErrorCode::invalid_argument,
                {"'w.bin'", "no weights folder"});
}

TEST_CASE_FIXTURE(Weights, "external weights are checked against the tensor and the file") {
  check_refused(import_file(external("gone.bin")), ErrorCode::io,
                {"'y'", "gone.bin", "missing", "copy or download"});
  check_refused(import_file(external("données 1")), ErrorCode::io, {"not a regular file"});
  check_refused(import_file(external("")), bad, {"location"});
  check_refused(import_file(external(std::string("w.bin\0x", 7))), bad, {"location"});
  check_refused(import_file(external("w.bin", "5")), bad, {"w.bin", "offset 5", "has 12"});
  check_refused(import_file(external("w.bin", "18446744073709551615")), bad, {"has 12"});
  check_refused(import_file(external("w.bin", "-4")), bad, {"offset '-4'"});
  check_refused(import_file(external("w.bin", "0", "12")), bad, {"length of 8", "found 12"});
}

TEST_CASE_FIXTURE(Weights, "a pointer or a page is not taken for external weights") {
  write_file_atomically(folder.path("model/w.bin"), bytes_of("version https://git-lfs.example"));
  check_refused(import_file(external("w.bin")), bad, {"w.bin", "git lfs pull"});
  write_file_atomically(folder.path("model/w.bin"), bytes_of("<!doctype html><title>404"));
  check_refused(import_file(external("w.bin")), bad, {"w.bin", "HTML page"});
}

TEST_CASE_FIXTURE(Weights, "external weights outside the model's folder are refused") {
  const auto check_outside = [&](const std::string& location) {
    check_refused(import_file(external(location)), ErrorCode::invalid_model, {"outside"});
  };
  check_outside("../model2/w.bin");
  check_outside("données 1/../../model2/w.bin");
  check_outside(folder.path("model2/w.bin"));

  std::error_code no_links;
  fs::create_symlink("w.bin", to_path(folder.path("model/near")), no_links);
  if (no_links) return;
  fs::create_symlink("../model2/w.bin", to_path(folder.path("model/far")));
  fs::create_directory_symlink("../model2", to_path(folder.path("model/door")));
  check_weights(import_file(external("near")), {1, 2});
  check_outside("far");
  check_outside("door/w.bin");
}

}  // namespace
}  // namespace hunch::test
