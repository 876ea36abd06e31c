// `import` as a step of a game's build, and what `inspect` and `run` make of its assets.
#include <filesystem>
#include <nlohmann/json.hpp>

#include "hunch/import_settings.h"
#include "platform/file.h"
#include "platform/path.h"
#include "sandbox.h"
#include "tools/io/image.h"
#include "tools/io/npy.h"

namespace hunch::test {
namespace {

struct Importing : Sandbox {
  Importing() {
    write("src/net.onnx", external_model());
    write("src/weights.bin", diagonal_weights(0.1F));
  }

  /// What it reports.
  std::string import(Words arguments) const {
    arguments.insert(arguments.begin(), "import");
    return fails(0, arguments, {}).err;
  }
  Model asset(std::string_view name) const { return unwrap(Model::load(path(name))); }
};

TEST_CASE_FIXTURE(Importing, "import: takes folders, and reports a bad file at the end") {
  write("src/a_bad.onnx", "version https://git-lfs");
  write("src/deep er/SUM.ONNX", sum_model());
  write("src/.hidden/sum.onnx", sum_model());
  const std::string report =
      fails(1, {"import", "src", "-o", "out"}, {"[1/3]", "2 imported, 0 up to date, 1 failed"}).err;
  CHECK(report.find("git lfs pull") > report.find("[3/3]"));
  CHECK(io::list_folder(path("out")) == Words{"deep er", "net.hunch"});
  CHECK(asset("out/deep er/SUM.hunch").inputs().size() == 2);
  fails(1, {"import", "src", "-o", "out"}, {"0 imported, 2 up to date, 1 failed"});
  fails(1, {"import", "out", "-o", "more"}, {"no .onnx or .tflite file"});
  fails(2, {"import", "src", "-o", "out", "--embed", "a.c"}, {"one source"});
}

TEST_CASE_FIXTURE(Importing, "import: skips an asset only while all that made it is the same") {
  const auto imports = [&](Words options = {}) {
    options.insert(options.end(), {"src/net.onnx", "-o", "net.hunch"});
    return import(options).find("up to date") == std::string::npos;
  };
  CHECK(imports());
  const auto time = std::filesystem::last_write_time(to_path(path("net.hunch")));
  write("src/net.onnx", external_model());
  CHECK(!imports());
  CHECK((std::filesystem::last_write_time(to_path(path("net.hunch"))) == time));
  CHECK(imports({"--force"}));

  write("src/weights.bin", diagonal_weights(2));
  std::filesystem::last_write_time(to_path(path("src/weights.bin")), time - std::chrono::hours(1));
  CHECK(imports());
  CHECK(imports({"--weights", "f16"}));
  write("src/net.onnx.import.json", R"({"version": 1.0, "weights": "f16"})");
  CHECK(!imports());
  std::filesystem::remove(to_path(path("src/net.onnx.import.json")));
  CHECK(imports());
  write("net.hunch", read("net.hunch").substr(0, 9000));
  CHECK(imports());
}

TEST_CASE_FIXTURE(Importing, "import: reports the size saved, and each output's error") {
  write("x.npy", npy(tensor_of({1, 64}, std::vector<float>(64, 10))));
  // The float16 nearest to 0.1 is 2.44e-5 less.
  check_contains(import({"src/net.onnx", "-o", "a.hunch", "--weights", "f16", "-i", "x.npy"}),
                 {"f16 weights, 0.5", "saves 7.", "output 'y': largest error 0.000244 (0.024%"});
  check_contains(import({"src/net.onnx", "-o", "a.hunch", "--weights", "int8"}),
                 {"int8 weights, 0.3"});
  const std::string before = read("a.hunch");
  write("wrong.npy", npy(tensor_of<float>({1}, {1})));
  fails(1, {"import", "src/net.onnx", "-o", "a.hunch", "-i", "wrong.npy"}, {"wrong shape"});
  CHECK(read("a.hunch") == before);
}

TEST_CASE_FIXTURE(Importing, "import: options change the settings, and can be saved as them") {
  write("sum.onnx",
        sum_model() + Proto().bytes(14, Proto().bytes(1, "own").bytes(2, "1").str()).str());
  write("sum.onnx.import.json", R"({"metadata": {"a": "file", "b": "file"}})");
  write("labels.txt", "\xEF\xBB\xBFleft\r\nright\r\n\r\n");
  import({"sum.onnx", "-o", "a.hunch", "--metadata", "b=x=y", "--dimension", "batch=1",
          "--feed-back", "sum=b", "--keep-output", "difference", "--labels", "labels.txt",
          "--save-settings"});
  import({"sum.onnx", "-o", "b.hunch"});
  CHECK(read("a.hunch") == read("b.hunch"));
  const auto json = nlohmann::json::parse(succeeds({"inspect", "a.hunch", "--json"}));
  CHECK(json["metadata"].dump() == R"({"a":"file","b":"x=y","own":"1"})");
  CHECK(json["inputs"][1].dump() ==
        R"({"dtype":"float32","fed_by":"sum","name":"b","shape":[1,2]})");
  CHECK(json["outputs"][1]["labels"].dump() == R"(["left","right"])");
  write("a.npy", npy(tensor_of<float>({1, 2}, {3, 4})));
  check_contains(succeeds({"run", "a.hunch", "-i", "a=a.npy"}), {"3 4"});

  fails(1, {"import", "sum.onnx", "-o", "sum.onnx.import.json"}, {"would replace"});
  fails(1, {"import", "src/net.onnx", "-o", "src/weights.bin"}, {"would replace"});
  fails(1, {"import", "sum.onnx", "-o", "a.hunch", "--feed-back", "sum=c"},
        {"OUTPUT=INPUT", "'b'"});
  fails(1, {"import", "sum.onnx", "-o", "a.hunch", "--mean", "1"}, {"--image NAME"});
  fails(1, {"import", "sum.onnx", "-o", "a.hunch", "--settings", "none.json"}, {"none.json"});
  fails(2, {"import", "sum.onnx", "-o", "a.hunch", "--dimension", "4"}, {"NAME=N"});
  write("sum.onnx.import.json", R"({"wieghts": "f16"})");
  fails(1, {"import", "sum.onnx", "-o", "a.hunch"}, {"sum.onnx.import.json", "'wieghts'"});
  CHECK(read("a.hunch") == read("b.hunch"));
}

TEST_CASE_FIXTURE(Importing, "import: replaces only what an import made") {
  const auto refused = [&](Words options, const char* cause) {
    options.insert(options.begin(), {"import", "src/net.onnx", "-o"});
    fails(1, options, {cause});
  };
  write("other.onnx", sum_model());
  write("main.c", "/* game: main */");
  refused({"other.onnx"}, "is not an asset");
  refused({"a.hunch", "--embed", "main.c"}, "is not an embedded asset");
  refused({"a.hunch", "--depfile", "main.c"}, "is not a depfile");
  refused({"a.hunch", "--embed", "./a.hunch"}, "would replace");
  refused({"a.hunch", "--embed", "a.c", "--depfile", "a.c"}, "would replace");
  refused({"a.json", "--settings", "a.json", "--save-settings"}, "would replace");
  CHECK(read("other.onnx") == sum_model());
  CHECK(read("main.c") == "/* game: main */");
  CHECK(!exists("a.hunch"));
  for (const char* weights : {"f32", "f16", "f16"}) {
    import({"src/net.onnx", "-o", "a.bytes", "--embed", "a.c", "--depfile", "a.rules", "--weights",
            weights});
    check_contains(read("a.c"), {text("return {};", read("a.bytes").size())});
  }
  import({"src/net.onnx", "./src/net.onnx", "src", "-o", "out"});
}

TEST_CASE_FIXTURE(Importing, "import: reads labels however they were saved") {
  using namespace std::string_view_literals;
  write("three.onnx", relu_model({DataType::float32, {1, 3}}));
  const Words arguments{"import", "three.onnx", "-o", "a.hunch", "--labels", "labels.txt"};
  for (const std::string_view content :
       {"\xC3\xA9\r\rz"sv, "\xFF\xFE\xE9\0\r\0\n\0\r\0\n\0z\0"sv}) {
    write("labels.txt", content);
    succeeds(arguments);
    CHECK(asset("a.hunch").outputs()[0].labels == Words{"\xC3\xA9", "", "z"});
  }
  write("labels.txt", "caf\xE9");
  fails(1, arguments, {"labels.txt: it is not UTF-8"});
}

TEST_CASE_FIXTURE(Importing, "import: stores image options, which run then uses") {
  write("relu.onnx", relu_model({DataType::float32, {"n", 1, "h", "w"}}));
  write("white.png", as_text(io::encode_png({1, 1, 1, {io::Image::white}})));
  const auto result = [&](const Words& options) {
    Words arguments{"run", "a.hunch", "-i", "white.png", "-o", "out"};
    arguments.insert(arguments.end(), options.begin(), options.end());
    succeeds(arguments);
    return values_of<float>(io::decode_npy(read_file(path("out/y.npy")).bytes));
  };
  import({"relu.onnx", "-o", "a.hunch", "--shape", "1x1x1x2", "--scale", "10", "--mean", "4"});
  CHECK(result({}) == std::vector<float>{6, 6});
  CHECK(result({"--mean", "1"}) == std::vector<float>{9, 9});
  check_contains(succeeds({"inspect", "a.hunch", "--json"}), {"\"scale\": 10"});
  import({"relu.onnx", "-o", "a.hunch", "--scale", "10", "--mean", "4", "--bake-normalization"});
  CHECK(asset("a.hunch").inputs()[0].texture == TextureOptions());
  CHECK(result({}) == std::vector<float>{6});
}

TEST_CASE_FIXTURE(Importing, "inspect: writes DOT in which names stay text") {
  write(
      "odd.onnx",
      encode({.graph = {.inputs = {{"x\"];a->b", {DataType::float32, {2}}}},
                        .initializers = {{"w", tensor_of<float>({2}, {1, 2})}},
                        .nodes = {{"Add", {"x\"];a->b", "w"}, {"y"}, {}, "\\N&lt;\n\xEF\xBF\xBF"}},
                        .outputs = {{"y"}}}}));
  const std::string dot = succeeds({"inspect", "odd.onnx", "--dot"});
  check_contains(
      dot, {"digraph model {", R"(label="x\"];a->b\nfloat32 [2]")",
            R"(label="Add\n\\N&amp;lt;\\x0a\\xef\\xbf\\xbf\n1: float32 [2]")", "g0_1 -> g0_"});
  fails(2, {"inspect", "odd.onnx", "--dot", "--json"}, {"--json"});
}

}  // namespace
}  // namespace hunch::test
