// No command writes over a file that it reads.
#include <filesystem>

#include "platform/path.h"
#include "sandbox.h"
#include "tools/io/image.h"

namespace hunch::test {
namespace {

TEST_CASE_FIXTURE(Sandbox, "run: never replaces its input, under any spelling") {
  write("m.onnx", relu_model({DataType::float32, {1, 1, 2, 2}}));
  const std::string picture(as_text(io::encode_png({4, 4, 1, std::vector<uint16_t>(16, 257)})));
  const std::string array = npy(tensor_of<float>({1, 1, 2, 2}, {-1, 2, -3, 4}));
  write("shots/y.png", picture);
  write("arrays/y.npy", array);
  for (const char* folder : {"shots", "./shots/", "arrays/../shots", "new/../shots"}) {
    fails(1, {"run", "m.onnx", "-i", "x=shots/y.png", "-o", folder, "--png"}, {"would replace"});
  }
  fails(1, {"run", "m.onnx", "-i", path("arrays/y.npy"), "-o", "arrays"}, {"would replace"});
#ifndef _WIN32
  std::filesystem::create_directory_symlink("shots", path("link"));
  fails(1, {"run", "m.onnx", "-i", "shots/y.png", "-o", "link", "--png"}, {"would replace"});
  std::filesystem::create_symlink("shots/y.png", path("y.png"));
  fails(1, {"run", "m.onnx", "-i", "shots/y.png", "-o", ".", "--png"}, {"would replace"});
  fails(1, {"run", "m.onnx", "-i", "y.png", "-o", "shots", "--png"}, {"would replace"});
#endif
  CHECK(read("shots/y.png") == picture);
  CHECK(read("arrays/y.npy") == array);
  CHECK(io::list_folder(path("shots")) == Words{"y.png"});
  succeeds({"run", "m.onnx", "-i", "shots/y.png", "-o", "shots"});
}

TEST_CASE_FIXTURE(Sandbox, "bench and import never replace an input, settings or weights") {
  write("net.onnx", external_model());
  write("weights.bin", diagonal_weights(1));
  write("net.onnx.import.json", "{}");
  write("x.hunch", npy(tensor_of({1, 64}, std::vector<float>(64, 1))));
  for (const char* file : {"net.onnx", "weights.bin", "net.onnx.import.json", "x.hunch"}) {
    const std::string before = read(file);
    fails(1, {"bench", "net.onnx", "-i", "x.hunch", "--trace", file}, {"would replace"});
    fails(1, {"import", "net.onnx", "-i", "x.hunch", "-o", file}, {"replace"});
    CHECK(read(file) == before);
  }
}

}  // namespace
}  // namespace hunch::test
