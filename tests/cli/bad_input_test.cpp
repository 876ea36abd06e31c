// Bad input gives status 1 and its cause, wrong usage gives 2, and neither touches a file.
#include "sandbox.h"

namespace hunch::test {
namespace {

struct EarlierWork : Sandbox {
  EarlierWork() {
    write("sum.onnx", sum_model());
    write("pair.npy", npy(tensor_of<float>({1, 2}, {1, 2})));
    write("out/sum.npy", "earlier");
    write("old.hunch", "earlier");
  }

  void refused(const Words& arguments, const Words& causes, int status = 1) const {
    CHECK(fails(status, arguments, causes).out.empty());
    CHECK(read("old.hunch") == "earlier");
    CHECK(read("out/sum.npy") == "earlier");
    CHECK(io::list_folder(path("out")).size() == 1);
  }

  void model_refused(const std::string& model, Words causes) const {
    causes.push_back(model);
    refused({"import", model, "-o", "old.hunch"}, causes);
    refused({"inspect", model, "--json"}, causes);
    refused({"run", model, "-i", "a=pair.npy", "-i", "b=pair.npy", "-o", "out"}, causes);
    refused({"bench", model}, causes);
  }

  void input_refused(const std::string& argument, const Words& causes) const {
    refused({"run", "sum.onnx", "-i", "a=pair.npy", "-i", argument, "-o", "out", "--json"}, causes);
    refused({"bench", "sum.onnx", "-i", "a=pair.npy", "-i", argument}, causes);
  }
};

TEST_CASE_FIXTURE(EarlierWork, "every command heeds the limits") {
  for (Words words : {Words{"import", "sum.onnx", "-o", "old.hunch"}, Words{"inspect", "sum.onnx"},
                      Words{"run", "sum.onnx"}, Words{"bench", "sum.onnx"}}) {
    words.insert(words.end(), {"--limit", "layers=100", "--limit", "file_bytes=10"});
    refused(words, {"sum.onnx", "raise file_bytes"});
  }
  succeeds({"inspect", "sum.onnx", "--limit", "layers=6"});
  refused({"inspect", "sum.onnx", "--limit", "layers=5"}, {"raise layers"});
  refused({"bench", "sum.onnx", "--shape", "a=9999999999x2"}, {"input 'a'", "raise tensor_bytes"});
  refused({"inspect", "sum.onnx", "--limit", "weight=5"}, {"loop_passes"}, 2);
  refused({"inspect", "sum.onnx", "--limit", "layers=-1"}, {"NAME=N"}, 2);
  // The header of a PNG of 16384 x 16384 pixels.
  using namespace std::string_literals;
  write("vast.png",
        "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x40\0\0\0\x40\0\x08\0\0\0\0....\0\0\0\0IDAT"s);
  input_refused("b=vast.png", {"16384x16384", "raise image_pixels"});
}

TEST_CASE_FIXTURE(EarlierWork, "a missing, empty, truncated or foreign model") {
  model_refused("absent.onnx", {"No such file"});
  model_refused("out", {});
  write("zero.onnx", "");
  model_refused("zero.onnx", {"empty"});
  write("cut.onnx", sum_model().substr(0, sum_model().size() / 2));
  model_refused("cut.onnx", {"truncated"});
  succeeds({"import", "sum.onnx", "-o", "sum.hunch"});
  const std::string asset = read("sum.hunch");
  write("cut.hunch", asset.substr(0, asset.size() / 2));
  model_refused("cut.hunch", {"truncated"});
  write("page.onnx", "<!DOCTYPE html><html><body>Not found</body></html>");
  model_refused("page.onnx", {"HTML page"});
  write("brain.Sentis", "\x91\x07 of a version yet to come");
  model_refused("brain.Sentis", {"Sentis asset", "the ONNX file that it was made from"});
  model_refused("pair.npy", {"ONNX"});
}

TEST_CASE_FIXTURE(EarlierWork, "unsupported operators are all listed at once") {
  write("odd.onnx", encode({.graph = {.inputs = {{"a", {DataType::float32, {1, 2}}}},
                                      .nodes = {{"Warble", {"a"}, {"t"}, {}, "", "com.example"},
                                                {"Relu", {"t"}, {"u"}},
                                                {"Frobnicate", {"u"}, {"sum"}}},
                                      .outputs = {{"sum"}}},
                            .domains = {"com.example"}}));
  model_refused("odd.onnx", {"Warble", "Frobnicate"});
}

TEST_CASE_FIXTURE(EarlierWork, "a missing, empty, truncated or foreign input file") {
  input_refused("b=absent.npy", {"'b'", "absent.npy", "No such file"});
  write("zero.npy", "");
  input_refused("b=zero.npy", {"zero.npy", "empty"});
  write("cut.npy", read("pair.npy").substr(0, 130));
  input_refused("b=cut.npy", {"cut.npy", "truncated"});
  write("cut.png", "\x89PNG\r\n\x1a\n");
  input_refused("b=cut.png", {"cut.png", "truncated"});
  write("notes.txt", "1.0, 2.0\n");
  input_refused("b=notes.txt", {"notes.txt", "not a .npy"});
  write("lfs.npy", "version https://git-lfs.example");
  input_refused("b=lfs.npy", {"lfs.npy", "git lfs pull"});
  write("photo.jpg", "RIFF....WEBPVP8 ");
  input_refused("b=photo.jpg", {"photo.jpg", "a WebP image", "save the input"});
}

TEST_CASE_FIXTURE(EarlierWork, "a wrong input name, shape or type") {
  input_refused("c=pair.npy", {"no input named 'c'", "'a'", "'b'"});
  input_refused("pair.npy", {"NAME=", "'a'", "'b'"});
  input_refused("a=pair.npy", {"'a'", "twice"});
  refused({"run", "sum.onnx", "-o", "out"}, {"missing", "'a'", "'b'"});
  write("three.npy", npy(tensor_of<float>({1, 3}, {1, 2, 3})));
  input_refused("b=three.npy", {"'b'", "shape", "[batch, 2]", "[1, 3]"});
  write("whole.npy", npy(tensor_of<int32_t>({1, 2}, {1, 2})));
  input_refused("b=whole.npy", {"'b'", "type", "float32", "int32"});
  refused({"bench", "sum.onnx", "--shape", "a=4x3"}, {"'a'", "[batch, 2]", "[4, 3]"});
  refused({"bench", "sum.onnx", "--shape", "c=4x2"}, {"no input named 'c'"});
}

TEST_CASE_FIXTURE(EarlierWork, "a run that fails writes nothing") {
  write("two.npy", npy(unwrap(Tensor::zeros(DataType::float32, {2, 2}))));
  write("three.npy", npy(unwrap(Tensor::zeros(DataType::float32, {3, 2}))));
  for (const char* folder : {"out", "fresh"}) {
    refused({"run", "sum.onnx", "-i", "a=two.npy", "-i", "b=three.npy", "-o", folder},
            {"sum.onnx", "[2, 2]", "[3, 2]"});
  }
  CHECK(!exists("fresh"));
}

TEST_CASE_FIXTURE(EarlierWork, "an output that cannot be written stops the others") {
  const auto run = [](const Words& more) {
    Words arguments{"run", "sum.onnx", "-i", "a=pair.npy", "-i", "b=pair.npy"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return arguments;
  };
  refused(run({"-o", "out", "--png"}), {"--png", "'sum'"});
  refused(run({"-o", "old.hunch"}), {"old.hunch", "folder"});
  write("blocked/difference.npy/file", "");
  refused(run({"-o", "blocked"}), {"difference.npy"});
  CHECK(!exists("blocked/sum.npy"));
}

TEST_CASE_FIXTURE(EarlierWork, "wrong usage") {
  const std::vector<std::pair<Words, std::string>> usages{
      {{}, "subcommand"},
      {{"dance"}, "dance"},
      {{"run"}, "MODEL"},
      {{"verify"}, "CASE_OR_FOLDER"},
      {{"import", "sum.onnx"}, "-o"},
      {{"import", "sum.onnx", "-o", "old.hunch", "--weights", "f8"}, "f8"},
      {{"run", "sum.onnx", "--fast"}, "--fast"},
      {{"run", "sum.onnx", "--png"}, "-o"},
      {{"run", "sum.onnx", "-o", ""}, "-o"},
      {{"run", "sum.onnx", "--backend", "abacus"}, "abacus"},
      {{"run", "sum.onnx", "--threads", "-1"}, "--threads"},
      {{"run", "sum.onnx", "--budget-us", "0"}, "--budget-us"},
      {{"run", "sum.onnx", "--seed", "-1"}, "--seed"},
      {{"bench", "sum.onnx", "--seconds", "nan"}, "--seconds"},
      {{"bench", "sum.onnx", "--shape", "a=1x"}, "--shape"},
      {{"bench", "sum.onnx", "--shape", "a=9999999999x9999999999"}, "--shape"},
  };
  for (const auto& [arguments, cause] : usages) refused(arguments, {cause, "--help"}, 2);
}

}  // namespace
}  // namespace hunch::test
