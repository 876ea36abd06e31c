// What `import`, `inspect`, `run`, `bench` and `ops` do with good input.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "hunch/layer_types.h"
#include "hunch/model.h"
#include "sandbox.h"
#include "tools/io/image.h"
#include "tools/io/npy.h"

namespace hunch::test {
namespace {

using Json = nlohmann::json;
using Floats = std::vector<float>;

struct Commands : Sandbox {
  Commands() {
    write("sum.onnx", sum_model());
    write("a.npy", npy(tensor_of<float>({1, 2}, {10, 20})));
    write("b.pb", encode_tensor("any name", tensor_of<float>({1, 2}, {1, 2})));
  }

  Json json(Words arguments) const {
    arguments.emplace_back("--json");
    return Json::parse(succeeds(arguments));
  }

  Floats floats(std::string_view file) const {
    return values_of<float>(io::decode_npy(bytes_of(read(file))));
  }
};

void check_json(const Json& found, std::string_view expected) {
  CHECK_MESSAGE((found == Json::parse(expected)), found.dump());
}

TEST_CASE_FIXTURE(Commands, "help and version") {
  check_contains(succeeds({"--help"}), {"import", "inspect", "run", "bench", "verify", "ops"});
  check_contains(succeeds({"bench", "--help"}), {"--seconds", "--budget-us"});
  CHECK(succeeds({"--version"}).starts_with("hunch "));
}

TEST_CASE_FIXTURE(Commands, "ops: a line for each layer type") {
  const std::string listing = '\n' + succeeds({"ops"});
  CHECK(std::ranges::count(listing, '\n') == std::ssize(layer_types()) + 1);
  for (const LayerTypeInfo* type : layer_types())
    check_contains(listing, {text("\n{} ", type->name)});
}

TEST_CASE_FIXTURE(Commands, "import: gives the same asset each time, known by its content") {
  succeeds({"import", "sum.onnx", "-o", "new/folder/asset.bin", "--weights", "f32"});
  succeeds({"import", "sum.onnx", "-o", "new"});
  CHECK(read("new/sum.hunch") == read("new/folder/asset.bin"));
  succeeds({"run", "new/folder/asset.bin", "-i", "a=a.npy", "-i", "b=b.pb", "-o", "out"});
  CHECK(floats("out/sum.npy") == Floats{11, 22});
}

TEST_CASE_FIXTURE(Commands, "import and inspect: keep unknown operators on request") {
  write("odd.onnx", encode({.graph = {.inputs = {{"x", {DataType::float32, {1, 2}}}},
                                      .nodes = {{"Odd", {"x"}, {"y"}, {}, "odd", "acme"}},
                                      .outputs = {{"y"}}},
                            .domains = {"acme"}}));
  fails(1, {"inspect", "odd.onnx"}, {"unsupported operator: Odd"});
  check_contains(succeeds({"inspect", "odd.onnx", "--stand-ins"}), {"StandIn 'odd'", "acme"});
  succeeds({"import", "odd.onnx", "-o", "odd.hunch", "--stand-ins"});
  fails(1, {"run", "odd.hunch", "-i", "a.npy"}, {"StandIn 'odd' (id 2) of the type acme.Odd"});
}

TEST_CASE_FIXTURE(Commands, "import: goes on past a bad source, and overwrites none") {
  write("bad.onnx", "");
  write("other/sum.onnx", relu_model({DataType::float32, {2}}));
  fails(1, {"import", "bad.onnx", "sum.onnx", "other/sum.onnx", "-o", "assets"},
        {"bad.onnx", "other/sum.onnx", "already"});
  CHECK(io::list_folder(path("assets")) == Words{"sum.hunch"});
  CHECK(unwrap(Model::load(path("assets/sum.hunch"))).inputs().size() == 2);

  fails(1, {"import", "sum.onnx", "-o", "./sum.onnx"}, {"replace the source"});
  CHECK(read("sum.onnx") == sum_model());
}

TEST_CASE_FIXTURE(Commands, "inspect: shows a source as it is, and its asset optimised") {
  write("m.onnx", encode({.graph = {.inputs = {{"x", {DataType::float32, {"batch", {}, 3}}}},
                                    .initializers = {{"w", tensor_of<float>({3}, {1, 2, 3})}},
                                    .nodes = {{"Relu", {"w"}, {"v"}, {}, "folded"},
                                              {"Sub", {"v", "x"}, {"y"}, {}, "kept"}},
                                    .outputs = {{"y"}}}}));
  const Json source = json({"inspect", "m.onnx"});
  check_json(source["inputs"],
             R"([{"name": "x", "dtype": "float32", "shape": ["batch", null, 3]}])");
  check_json(source["outputs"], R"([{"name": "y", "dtype": null, "shape": null}])");
  check_json(source["weight_bytes"], "12");
  check_json(source["layer_counts"], R"({"Relu": 1, "Sub": 1})");
  check_json(source["layers"],
             R"([{"name": "folded", "type": "Relu"}, {"name": "kept", "type": "Sub"}])");
  check_contains(succeeds({"inspect", "m.onnx"}), {"2 layers", "12 B", "[batch, ?, 3]", "kept"});

  succeeds({"import", "m.onnx", "-o", "m.hunch"});
  check_json(json({"inspect", "m.hunch"})["layer_counts"], R"({"Sub": 1})");
}

TEST_CASE_FIXTURE(Commands, "run: writes each output, whatever the options") {
  const std::vector<Words> variants{
      {}, {"--backend", "reference"}, {"--threads", "2", "--budget-us", "1", "--seed", "7"}};
  for (const Words& options : variants) {
    write("out/sum.npy", "stale");
    Words arguments{"run", "-i", "b=b.pb", "sum.onnx", "-i", "a=a.npy", "-o", "out"};
    arguments.insert(arguments.end(), options.begin(), options.end());
    check_json(json(arguments), R"({"fallback_layers": 0, "outputs": [
        {"name": "sum", "file": "sum.npy", "dtype": "float32", "shape": [1, 2]},
        {"name": "difference", "file": "difference.npy", "dtype": "float32", "shape": [1, 2]}]})");
    CHECK(floats("out/sum.npy") == Floats{11, 22});
    CHECK(floats("out/difference.npy") == Floats{9, 18});
  }
}

TEST_CASE_FIXTURE(Commands, "run: with no folder, only reports") {
  const Words arguments{"run", "sum.onnx", "-i", "a=a.npy", "-i", "b=b.pb"};
  check_contains(succeeds(arguments), {"difference", "float32 [1, 2]", "11 22"});
  CHECK(json(arguments)["outputs"][0]["file"].is_null());
  CHECK(!exists("sum.npy"));
}

TEST_CASE_FIXTURE(Commands, "run: sums up the finite values of a long output, and counts others") {
  write("m.onnx", encode({.graph = {.inputs = {{"x", {DataType::float32, {12}}}},
                                    .nodes = {{"Neg", {"x"}, {"y"}}},
                                    .outputs = {{"y"}}}}));
  write("x.npy", npy(tensor_of<float>({12}, {1, 2, 3, 4, 5, 6, 7, 8, 9, NAN, NAN, INFINITY})));
  check_contains(succeeds({"run", "m.onnx", "-i", "x.npy"}),
                 {"min -9, max -1, mean -5, 2 NaN, 1 infinite"});
}

TEST_CASE_FIXTURE(Commands, "run: bfloat16 goes in and out as float32") {
  write("m.onnx", relu_model({DataType::bfloat16, {2}}));
  write("lr=0.1.npy", npy(tensor_of<float>({2}, {-1, 1.5F})));
  check_json(json({"run", "m.onnx", "-i", "lr=0.1.npy", "-o", "out"})["outputs"][0]["dtype"],
             R"("float32")");
  CHECK(floats("out/y.npy") == Floats{0, 1.5F});
}

TEST_CASE_FIXTURE(Commands, "run: image options") {
  // Red and green above blue and white.
  constexpr uint16_t on = io::Image::white;
  write("p", as_text(io::encode_png({2, 2, 3, {on, 0, 0, 0, on, 0, 0, 0, on, on, on, on}})));
  write("m.onnx", relu_model({DataType::float32, {1, "a", "b", "c"}}));
  const auto result = [&](const Words& options) {
    Words arguments{"run", "m.onnx", "-i", "p", "-o", "out"};
    arguments.insert(arguments.end(), options.begin(), options.end());
    succeeds(arguments);
    return floats("out/y.npy");
  };
  CHECK(result({"--channels", "br", "--layout", "nhwc"}) == Floats{0, 1, 0, 0, 1, 0, 1, 1});
  CHECK(result({"--channels", "g", "--flip-y"}) == Floats{0, 1, 0, 1});
  CHECK(result({"--channels", "r", "--rotate", "90", "--crop", "0,0,1,1"}) == Floats{1});
  CHECK(result({"--crop", "0,1,1,1", "--scale", "255", "--mean", "-1,-2,55", "--deviation", "2"}) ==
        Floats{0.5, 1, 100});
  CHECK(result({"--channels", "b", "--size", "4x2", "--letterbox", "--fill", "0.5"}) ==
        Floats{0.5, 0, 0, 0.5, 0.5, 1, 1, 0.5});
  CHECK(result({"--channels", "r", "--size", "1x1", "--linear"})[0] == doctest::Approx(0.214041));
  check_json(json({"run", "m.onnx", "-i", "p", "--size", "8x4", "--letterbox"})["images"],
             R"([{"name": "x", "width": 8, "height": 4, "to_image": [0.5, 0, -1, 0, 0.5, 0]}])");

  fails(2, {"run", "m.onnx", "-i", "p", "--crop", "1,2,3"}, {"--crop", "X,Y,W,H", "'1,2,3'"});
  fails(2, {"bench", "m.onnx", "-i", "p", "--channels", "xyz"}, {"--channels", "'xyz'"});
  fails(1, {"run", "m.onnx", "-i", "p", "--deviation", "0"}, {"input 'x'", "deviation"});
  fails(1, {"run", "sum.onnx", "-i", "a=a.npy", "-i", "b=b.pb", "--flip-y"},
        {"--flip-y", "images"});
}

TEST_CASE_FIXTURE(Commands, "run: with a budget, reports the frames") {
  const Words arguments{"run", "sum.onnx", "-i",          "a=a.npy",
                        "-i",  "b=b.pb",   "--budget-us", "3600000000"};
  check_contains(succeeds(arguments), {"1 frame with a budget of 3600000000 us"});
}

TEST_CASE_FIXTURE(Commands, "run: an image in and an image out") {
  io::Image image{5, 6, 3, std::vector<uint16_t>(90)};
  for (size_t i = 0; i < 90; ++i) image.samples[i] = static_cast<uint16_t>(i * 257);
  write("picture", as_text(io::encode_png(image)));
  for (const std::vector<Dimension>& shape :
       {std::vector<Dimension>{1, 3, "h", "w"}, std::vector<Dimension>{"n", 6, 5, 3}}) {
    write("m.onnx", relu_model({DataType::float32, shape}));
    const Json report = json({"run", "m.onnx", "-i", "picture", "-o", "out", "--png"});
    check_json(report["outputs"][0]["png"], R"("y.png")");
    const io::Image back = io::decode_image(bytes_of(read("out/y.png")));
    CHECK(back.width == 5);
    CHECK(back.samples == image.samples);
  }
}

TEST_CASE_FIXTURE(Commands, "names stay text, and never become paths") {
  const TensorDescriptor pair(DataType::float32, {1, 2});
  const std::string hostile = "../\x1b[2J\"\xff";
  write("m.onnx",
        encode({.graph = {.inputs = {{"in/x:0", pair}, {"in/x:0=a b", pair}},
                          .nodes = {{"Sub", {"in/x:0", "in/x:0=a b"}, {hostile}, {}, hostile}},
                          .outputs = {{hostile}}}}));
  const Words run{"run", "m.onnx", "-i", "in/x:0=a b=b.pb", "-i", "in/x:0=a.npy", "-o", "out"};
  const Json output = json(run)["outputs"][0];
  check_json(output["name"], R"("../\u001b[2J\"\ufffd")");
  const std::string file = output["file"];
  CHECK(io::list_folder(path("out")) == Words{file});
  CHECK(floats("out/" + file) == Floats{9, 18});

  for (const Words& arguments :
       {run, {"inspect", "m.onnx"}, {"bench", "m.onnx", "--seconds", "0"}}) {
    const std::string shown = succeeds(arguments);
    check_contains(shown, {R"(\x1b[2J)"});
    CHECK(shown.find_first_of("\x1b\xff") == std::string::npos);
  }
}

TEST_CASE_FIXTURE(Commands, "bench: reports the promised fields") {
  const Json whole = json({"bench", "sum.onnx", "--seconds", "0.01"});
  for (const char* field : {"median_us", "p99_us", "load_us", "first_run_us", "arena_bytes"}) {
    CHECK_MESSAGE(whole.at(field).is_number(), field);
  }
  CHECK(whole.at("allocations_per_run").get<double>() == 0);
  CHECK(whole.at("p99_us").get<double>() >= whole.at("median_us").get<double>());
  CHECK(!whole.contains("steps_per_run"));

  const Json sliced = json({"bench", "sum.onnx", "--seconds", "0", "--budget-us", "1000"});
  CHECK(sliced.at("runs").get<int>() == 1);
  CHECK(sliced.at("steps_per_run").get<double>() >= 1);
  CHECK(sliced.at("step_max_us").get<double>() >= sliced.at("step_p99_us").get<double>());
  check_contains(sliced.at("layers").dump(), {"adder", "subtracter", "mean_us"});
}

TEST_CASE_FIXTURE(Commands, "bench: gives each step's work, and the limits that it is held to") {
  const Json report = json({"bench", "sum.onnx", "--seconds", "0", "--shape", "a=1000x2"});
  REQUIRE(report.at("layers").size() == 2);
  for (const Json& step : report.at("layers")) {
    CHECK(step.at("operations").get<double>() == 2000);
    CHECK(step.at("bytes").get<double>() == 3 * 2000 * 4);
    CHECK(step.at("bound").is_string() == step.at("nearness").is_number());
  }
  const Json& machine = report.at("machine");
  CHECK(machine.at("operations_per_second").get<double>() > 0);
  REQUIRE(machine.at("bandwidth").size() == 1);  // 24,000 bytes need no larger set
  CHECK(machine.at("bandwidth")[0].at("working_set").get<int>() == 16384);
  check_contains(succeeds({"bench", "sum.onnx", "--seconds", "0"}), {"Near", "CPU limits", "GB/s"});
}

TEST_CASE_FIXTURE(Commands, "bench: writes a trace, but not over the model") {
  succeeds({"bench", "sum.onnx", "--seconds", "0", "--trace", "new/trace.json"});
  check_contains(Json::parse(read("new/trace.json")).at("traceEvents").dump(),
                 {"adder", "\"dur\""});
  fails(1, {"bench", "sum.onnx", "--trace", "./sum.onnx"}, {"would replace the model"});
}

TEST_CASE_FIXTURE(Commands, "bench: makes up what is not given") {
  check_contains(succeeds({"bench", "sum.onnx", "--seconds", "0"}),
                 {"adder", "subtracter", "median", "a: float32 [1, 2]"});
  check_contains(succeeds({"bench", "sum.onnx", "--seconds", "0", "--shape", "a=5x2"}),
                 {"a: float32 [5, 2]", "b: float32 [5, 2]"});
  write("many.npy", npy(unwrap(Tensor::zeros(DataType::float32, {7, 2}))));
  check_contains(succeeds({"bench", "sum.onnx", "--seconds", "0", "-i", "b=many.npy"}),
                 {"a: float32 [7, 2]"});

  write("shapeless.onnx", relu_model(TensorDescriptor().set_data_type(DataType::float32)));
  fails(1, {"bench", "shapeless.onnx"}, {"'x'", "--shape"});
  check_contains(succeeds({"bench", "shapeless.onnx", "--seconds", "0", "--shape", "2x3"}),
                 {"x: float32 [2, 3]"});
}

}  // namespace
}  // namespace hunch::test
