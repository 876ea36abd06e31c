// Names, ports, order, opsets and the errors of a plain graph.
#include "importing.h"

namespace hunch::test {
namespace {

TEST_CASE("names, attributes and declared shapes are kept") {
  OnnxModel file = x_to_y({{"LeakyRelu", {"x"}, {"t:0"}, {{"alpha", 0.5F}}, "first"},
                           {"Relu", {"t:0"}, {"y"}, {}, "", "ai.onnx"}});
  const TensorDescriptor input(DataType::float32, {"batch", Dimension(), 4});
  const TensorDescriptor hint(DataType::float32, {1, 2, 4});
  const TensorDescriptor output(DataType::float32, {"wrong"});
  file.graph.inputs = {{"x", input}};
  file.graph.value_info = {{"t:0", hint}, {"x", hint}};
  file.graph.outputs = {{"y", output}};
  const Model model = imported(file);

  CHECK(model.name() == "graph");
  CHECK(model.inputs().at(0).descriptor == input);
  const Layer& first = layer_of(model, "first");
  CHECK(*first.attribute<float>("alpha") == 0.5F);
  CHECK(first.output().descriptor() == hint);
  CHECK(sources_of(layer_of(model, "Relu_y")) == "t:0");
  const Layer& end = *model.find_layer(model.outputs().at(0).layer_id);
  CHECK(end.input(0).has_override());
  CHECK(end.input(0).descriptor() == output);
}

TEST_CASE("a negative dimension is dynamic") {
  const Proto shape = Proto().bytes(1, Proto().number(1, -7).str());
  const Proto type = Proto().bytes(1, Proto().number(1, 1).bytes(2, shape.str()).str());
  OnnxModel file = x_to_y({});
  file.graph.extra.bytes(11, Proto().bytes(1, "y").bytes(2, type.str()).str());
  CHECK(imported(file).inputs().at(1).descriptor.shape() == std::vector{Dimension()});
}

TEST_CASE("an initializer that is listed as an input is a constant") {
  OnnxModel file = x_to_y({{"Add", {"x", "w"}, {"y"}}});
  file.graph.inputs.insert(file.graph.inputs.begin(), any_floats("w"));
  file.graph.initializers = {{"w", floats({1}, {2})}};
  const Model model = imported(file);
  REQUIRE(model.inputs().size() == 1);
  CHECK(model.inputs()[0].name == "x");
  check_floats(*layer_of(model, "w").constant(), {1}, {2});
}

TEST_CASE("any tensor may be an output, twice too") {
  OnnxModel file = x_to_y({{"Relu", {"x"}, {"y"}}});
  file.graph.outputs = {{"y"}, {"x"}, {"y"}};
  CHECK(join(imported(file).outputs(), " ", [](const Port& port) { return port.name; }) ==
        "y x y_2");
}

TEST_CASE("nodes may come in any order") {
  const Model model =
      imported(x_to_y({{"Add", {"a", "b"}, {"y"}}, {"Neg", {"a"}, {"b"}}, {"Relu", {"x"}, {"a"}}}));
  CHECK(join(model.layers(), " ", [](const Layer* layer) { return layer->type(); }) ==
        "Input Relu Neg Add Output");
}

TEST_CASE("empty names at the end are dropped, and in the middle leave a loose slot") {
  const Model model = imported(x_to_y({{"Clip", {"x", "", "x"}, {"a"}},
                                       {"Clip", {"a", "", ""}, {"b"}},
                                       {"Dropout", {"b"}, {"c", ""}},
                                       {"Split", {"c"}, {"y", ""}, {{"num_outputs", 2}}}}));
  CHECK(sources_of(layer_of(model, "Clip_a")) == "x - x");
  CHECK(sources_of(layer_of(model, "Clip_b")) == "a");
  CHECK(layer_of(model, "Dropout_c").output_count() == 1);
  CHECK(layer_of(model, "Split_y").output_count() == 2);
}

TEST_CASE("a broken graph is refused with the name of what is wrong") {
  check_refused(x_to_y({{"Relu", {"z"}, {"y"}, {}, "r"}}), invalid, {"Relu 'r'", "'z'"});
  check_refused(x_to_y({{"Relu", {"x"}, {"z"}}}), invalid, {"output 'y'"});
  check_refused(x_to_y({{"Relu", {"x"}, {"y"}}, {"Neg", {"x"}, {"y"}}}), invalid, {"'y'", "twice"});
  check_refused(x_to_y({{"Relu", {"a"}, {"y"}}, {"Neg", {"y"}, {"a"}}}), invalid, {"cycle", "'a'"});
  check_refused(x_to_y({{"Relu", {"x"}, {}}}), invalid, {"no outputs"});
  check_refused(x_to_y({{"Add", {"x"}, {"y"}}}), invalid, {"Add 'Add_y'"});
  check_refused(x_to_y({{"Relu", {"x"}, {"y"}, {{"slope", 1}}}}), unsupported, {"'slope'"});
  check_refused(x_to_y({{"Elu", {"x"}, {"y"}, {{"alpha", 1.0F}, {"alpha", 2.0F}}}}), invalid,
                {"'alpha'", "twice"});
  check_refused(OnnxModel{}, invalid, {"no outputs"});
}

TEST_CASE("ports that are not tensors of a supported type are refused by name") {
  const auto with_port = [](uint32_t field, uint32_t kind, int64_t element_type) {
    const Proto type = Proto().bytes(kind, Proto().number(1, element_type).str());
    OnnxModel file = x_to_y({{"Relu", {"x"}, {"y"}}});
    file.graph.extra.bytes(field,
                           Proto().bytes(1, field == 11 ? "z" : "y").bytes(2, type.str()).str());
    return file;
  };
  check_refused(with_port(11, 4, 1), unsupported, {"input 'z'", "sequence"});
  check_refused(with_port(11, 9, 1), unsupported, {"input 'z'", "optional"});
  check_refused(with_port(11, 1, 8), unsupported, {"input 'z'", "string"});
  check_refused(with_port(11, 1, 0), ErrorCode::bad_format, {"input 'z'", "no element type"});
  check_refused(with_port(12, 4, 1), unsupported, {"output 'y'", "sequence"});
  check_refused(with_port(12, 1, 8), unsupported, {"output 'y'", "string"});
  CHECK(imported(with_port(13, 4, 1)).outputs().size() == 1);
}

TEST_CASE("opsets") {
  const OnnxNode add{"Add", {"x", "x"}, {"y"}};
  for (int64_t opset = 7; opset <= 27; ++opset) {
    CHECK(imported(x_to_y({add}, opset)).layers().size() == 3);
  }
  CHECK(imported(x_to_y({{"Transpose", {"x"}, {"y"}}}, 1)).layers().size() == 3);
  CHECK(imported(x_to_y({{"Relu", {"x"}, {"y"}}}, 6)).layers().size() == 3);
  check_refused(x_to_y({add}, 6), unsupported, {"Add", "opset 6 is too old"});
  check_refused(x_to_y({add}, 28), unsupported, {"opset 28", "too new", "27"});
}

TEST_CASE("all unsupported operators are listed at once, before any other complaint") {
  const OnnxGraph branch{.nodes = {{"Frob", {"x"}, {"b"}}}, .outputs = {{"b"}}};
  OnnxModel file = x_to_y({{"Add", {"undefined"}, {"a"}},
                           {"Frob", {"x"}, {"c"}},
                           {"Relu", {"x"}, {"d"}, {}, "", "com.microsoft"},
                           {"If", {"x"}, {"e"}, {{"then_branch", branch}}},
                           {"Used", {"x"}, {"y"}, {}, "", "local"}});
  file.graph.inputs.push_back({"untyped"});
  file.functions = {{"local", "Used", {"i"}, {"o"}, {{"Input", {"i"}, {"o"}}}},
                    {"local", "Unused", {"i"}, {"o"}, {{"Harmless", {"i"}, {"o"}}}}};
  check_refused(file, unsupported,
                {"unsupported operators: Frob (ai.onnx, 2 nodes), Input (ai.onnx, 1 node), "
                 "Relu (com.microsoft, 1 node)"});
}

}  // namespace
}  // namespace hunch::test
