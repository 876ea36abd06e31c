// Subgraphs and functions.
#include "importing.h"

namespace hunch::test {
namespace {

OnnxGraph branch(const std::string& type, std::vector<std::string> inputs) {
  return {.nodes = {{type, std::move(inputs), {"result"}}}, .outputs = {{"result"}}};
}

OnnxNode if_node(const std::string& output, const OnnxGraph& yes, const OnnxGraph& no) {
  return {"If", {"c"}, {output}, {{"then_branch", yes}, {"else_branch", no}}};
}

OnnxModel with_condition(std::vector<OnnxNode> nodes) {
  OnnxModel file = x_to_y(std::move(nodes));
  file.graph.inputs.push_back({"c", {DataType::boolean, {}}});
  return file;
}

Tensor flag(bool value) { return unwrap(Tensor::copy_of({&value, Shape()})); }

const Model& subgraph(const Layer& layer, std::string_view name) {
  return **layer.attribute<Subgraph>(name);
}

std::string input_names(const Model& model) {
  return join(model.inputs(), " ", [](const Port& port) { return port.name; });
}

OnnxNode call(const std::string& function, std::vector<std::string> inputs,
              const std::string& output, std::vector<OnnxAttribute> attributes = {}) {
  return {function, std::move(inputs), {output}, std::move(attributes), "", "local"};
}

TEST_CASE("both branches of an If take the union of their captures, and share constants") {
  // The captured tensors are made after the If in the file.
  OnnxModel file =
      with_condition({if_node("y", branch("Sub", {"a", "w"}), branch("Sub", {"b", "a"})),
                      {"Neg", {"x"}, {"a"}},
                      {"Abs", {"x"}, {"b"}}});
  file.graph.initializers = {{"w", floats({1}, {10})}};
  const Model model = imported(file);
  const Layer& layer = layer_of(model, "If_y");
  CHECK(sources_of(layer) == "c b a");
  CHECK(input_names(subgraph(layer, "then_branch")) == "b a");
  CHECK(input_names(subgraph(layer, "else_branch")) == "b a");
  CHECK(layer_of(subgraph(layer, "then_branch"), "w").constant()->view().data ==
        layer_of(model, "w").constant()->view().data);
  check_floats(run(file, {floats({1}, {3}), flag(true)})[0], {1}, {-13});
  check_floats(run(file, {floats({1}, {3}), flag(false)})[0], {1}, {6});
}

TEST_CASE("a capture passes through every graph between its maker and its reader") {
  const OnnxGraph passes{.outputs = {{"x"}}};
  const OnnxGraph shadows{.initializers = {{"x", floats({1}, {8})}}, .outputs = {{"x"}}};
  const OnnxGraph outer{.nodes = {if_node("inner", passes, shadows)}, .outputs = {{"inner"}}};
  const OnnxModel file = with_condition({if_node("y", outer, shadows)});
  const Model model = imported(file);
  const Layer& layer = layer_of(model, "If_y");
  CHECK(sources_of(layer) == "c c x");
  CHECK(sources_of(layer_of(subgraph(layer, "then_branch"), "If_inner")) == "c x");
  check_floats(run(file, {floats({1}, {3}), flag(true)})[0], {1}, {3});
  check_floats(run(file, {floats({1}, {3}), flag(false)})[0], {1}, {8});
}

TEST_CASE("a Loop keeps its first two slots and counts its captures") {
  const OnnxGraph body{.inputs = {{"i"}, {"go"}, {"sum"}},
                       .nodes = {{"Add", {"sum", "x"}, {"next"}}},
                       .outputs = {{"go"}, {"next"}}};
  OnnxModel file = x_to_y({{"Loop", {"n", "", "x"}, {"y"}, {{"body", body}}}});
  file.graph.initializers = {{"n", longs({}, {3})}};
  Model model = imported(file);
  CHECK(sources_of(layer_of(model, "Loop_y")) == "n - x x");
  CHECK(*layer_of(model, "Loop_y").attribute<int64_t>("captures") == 1);
  CHECK(input_names(subgraph(layer_of(model, "Loop_y"), "body")) == "i go sum x");
  check_floats(run(file, {floats({1}, {2})})[0], {1}, {8});

  const OnnxGraph stateless{.inputs = {{"i"}, {"go"}}, .outputs = {{"go"}, {"x"}}};
  file.graph.nodes = {{"Loop", {"n"}, {"y"}, {{"body", stateless}}}};
  model = imported(file);
  CHECK(sources_of(layer_of(model, "Loop_y")) == "n - x");
}

TEST_CASE("a Scan counts its captures") {
  const OnnxGraph body{
      .inputs = {{"row"}}, .nodes = {{"Mul", {"row", "x"}, {"out"}}}, .outputs = {{"out"}}};
  OnnxModel file = x_to_y({{"Scan", {"x"}, {"y"}, {{"body", body}, {"num_scan_inputs", 1}}}}, 9);
  CHECK(*layer_of(imported(file), "Scan_y").attribute<int64_t>("captures") == 1);
  check_floats(run(file, {floats({2}, {2, 3})})[0], {2, 2}, {4, 6, 6, 9});
}

TEST_CASE("the Scan of opset 8 runs each item of a batch on its own") {
  const OnnxGraph body{.inputs = {{"sum"}, {"item"}},
                       .nodes = {{"Sum", {"sum", "item", "x"}, {"next"}}},
                       .outputs = {{"next"}, {"next"}}};
  OnnxModel file = x_to_y({{"Scan",
                            {"", "start", "items"},
                            {"last", "y"},
                            {{"body", body}, {"num_scan_inputs", 1}, {"directions", Ints{1}}}}},
                          8);
  file.graph.initializers = {{"start", floats({2}, {0, 10})},
                             {"items", floats({2, 2}, {1, 2, 3, 4})},
                             {"lengths", longs({2}, {1, 2})}};
  file.graph.outputs.push_back({"last"});
  const std::vector<Tensor> outputs = run(file, {floats({}, {100})});
  check_floats(outputs[0], {2, 2}, {102, 203, 114, 217});
  check_floats(outputs[1], {2}, {203, 217});
  file.graph.nodes[0].inputs[0] = "lengths";
  check_refused(file, ErrorCode::unsupported, {"Scan", "sequence_lens"});
}

TEST_CASE("an error inside a subgraph says where it is") {
  check_refused(with_condition({if_node("y", branch("Neg", {"x"}), branch("Neg", {"z"}))}), invalid,
                {"If 'If_y': attribute 'else_branch': Neg 'Neg_result'", "'z'"});
}

TEST_CASE("subgraphs cannot be nested without bound") {
  const OnnxGraph leaf{.outputs = {{"x"}}};
  OnnxGraph graph = leaf;
  const auto nest = [&] { graph = {.nodes = {if_node("y", graph, leaf)}, .outputs = {{"y"}}}; };
  for (int depth = 0; depth < 64; ++depth) nest();
  CHECK(imported(with_condition(graph.nodes)).outputs().size() == 1);
  nest();
  check_refused(with_condition(graph.nodes), ErrorCode::limit_exceeded, {"nested 65 deep"});
  const std::string file = encode(with_condition(graph.nodes));
  CHECK(import_model_memory(bytes_of(file), {.limits = {.subgraph_depth = 65}}));
}

TEST_CASE("functions are inlined with their attributes and defaults") {
  const OnnxNode leak{
      "LeakyRelu", {"i"}, {"t"}, {OnnxAttribute::reference("alpha", "slope")}, "leak"};
  OnnxModel file = x_to_y({call("Leak", {"x"}, "a", {{"slope", 0.5F}}), call("Leak", {"a"}, "b"),
                           call("Outer", {"b"}, "y", {{"k", 0.125F}})});
  file.functions = {
      {"local", "Leak", {"i"}, {"o"}, {{"Identity", {"t"}, {"o"}}, leak}, {{"slope", 0.25F}}},
      {"local",
       "Outer",
       {"i"},
       {"o"},
       {call("Leak", {"i"}, "o", {OnnxAttribute::reference("slope", "k")})},
       {{"k", 1.0F}}}};
  const Model model = imported(file);
  CHECK(layer_of(model, "Leak_a/leak").output().name() == "Leak_a/t");
  CHECK(sources_of(layer_of(model, "Leak_b/leak")) == "a");
  CHECK(layer_of(model, "Outer_y/Leak_o/Identity_o").output().name() == "y");
  check_floats(run(file, {floats({1}, {-64})})[0], {1}, {-1});
}

TEST_CASE("what a call leaves out is left out in the function, which has its own opset") {
  OnnxModel file = x_to_y({call("F", {"x"}, "y")});
  file.functions = {{.domain = "local",
                     .name = "F",
                     .inputs = {"i", "low"},
                     .outputs = {"o"},
                     .nodes = {{"Clip", {"i", "low"}, {"t"}},
                               {"Elu", {"t"}, {"u"}, {OnnxAttribute::reference("alpha", "a")}},
                               {"Unsqueeze", {"u"}, {"o"}, {{"axes", Ints{0}}}}},
                     .opset = 11}};
  const Model model = imported(file);
  CHECK(sources_of(layer_of(model, "F_y/Clip_t")) == "x");
  CHECK(layer_of(model, "F_y/Elu_u").attributes().empty());
  CHECK(layer_of(model, "F_y/Unsqueeze_o").input_count() == 2);
}

TEST_CASE("a graph given to a function reads the caller's names, not the function's") {
  const OnnxNode choose{
      "If",
      {"c"},
      {"o"},
      {OnnxAttribute::reference("then_branch", "yes"), {"else_branch", branch("Identity", {"x"})}}};
  OnnxModel file =
      with_condition({{"Neg", {"x"}, {"n"}},
                      call("Choose", {"c", "n"}, "y", {{"yes", branch("Identity", {"x"})}})});
  file.functions = {{"local", "Choose", {"c", "x"}, {"o"}, {choose}, {{"yes", OnnxGraph()}}}};
  check_floats(run(file, {floats({1}, {3}), flag(true)})[0], {1}, {3});
  check_floats(run(file, {floats({1}, {3}), flag(false)})[0], {1}, {-3});
}

TEST_CASE("wrong calls are refused") {
  OnnxModel file = x_to_y({call("A", {"x"}, "y")});
  file.functions = {{"local", "A", {"i"}, {"o"}, {call("B", {"i"}, "o")}},
                    {"local", "B", {"i"}, {"o"}, {call("A", {"i"}, "o")}}};
  check_refused(file, invalid, {"function 'A' is recursive"});
  file.functions[1].nodes = {{"Relu", {"x"}, {"o"}}};
  check_refused(file, invalid, {"tensor 'x'"});
  file.graph.nodes = {call("A", {"x", "x"}, "y")};
  check_refused(file, invalid, {"at most 1 inputs"});
  file.graph.nodes = {call("A", {"x"}, "y", {{"what", 1}})};
  check_refused(file, invalid, {"unknown attribute 'what'"});
  file.graph.nodes = {{"Elu", {"x"}, {"y"}, {OnnxAttribute::reference("alpha", "a")}}};
  check_refused(file, invalid, {"outside any function"});
}

TEST_CASE("functions cannot expand without bound") {
  const auto chain = [](int length, bool doubling) {
    OnnxModel file = x_to_y({call("F0", {"x"}, "y")});
    for (int i = 0; i < length; ++i) {
      const std::string next = text("F{}", i + 1);
      file.functions.push_back({"local", text("F{}", i), {"i"}, {"o"}, {call(next, {"i"}, "o")}});
      if (doubling) file.functions.back().nodes.push_back(call(next, {"i"}, "t"));
    }
    file.functions.push_back({"local", text("F{}", length), {"i"}, {"o"}, {{"Neg", {"i"}, {"o"}}}});
    return file;
  };
  check_refused(chain(100, false), ErrorCode::limit_exceeded, {"nested 65 deep"});
  check_refused(chain(40, true), ErrorCode::limit_exceeded, {"raise layers"});
}

}  // namespace
}  // namespace hunch::test
