#include "hunch/edit.h"

#include "editing/models.h"
#include "support/quantized_ports.h"

namespace hunch::test {
namespace {

using enum Finding::Kind;

struct Expected {
  Finding::Kind kind;
  Names parts;
};

void check_findings(const Model& model, const std::vector<Expected>& expected,
                    const ValidateOptions& options = {}) {
  const std::vector<Finding> findings = unwrap(validate(model, options));
  INFO(join(findings, "\n", [](const Finding& finding) { return finding.message; }));
  REQUIRE(findings.size() == expected.size());
  for (size_t i = 0; i < findings.size(); ++i) {
    CHECK(findings[i].kind == expected[i].kind);
    check_holds(findings[i].message, expected[i].parts);
  }
}

/// y = x + other
Model sum_model(std::vector<Dimension> x, std::vector<Dimension> other) {
  Model model;
  OutputSlot* a = unwrap(model.add_input("x", floats_of(std::move(x))));
  OutputSlot* b = unwrap(model.add_input("other", floats_of(std::move(other))));
  unwrap(model.add_output("y", *add(model, "Add", "sum", {a, b})));
  return model;
}

TEST_CASE("tensors are found by their names, their outputs' and their layers'") {
  Model model = dense_relu();
  OutputSlot* hidden = unwrap(find_tensor(model, "hidden"));
  CHECK(unwrap(find_tensor(model, "dense")) == hidden);
  CHECK(unwrap(find_tensor(model, "y"))->layer().name() == "relu");
  Layer* split = unwrap(model.add_layer("Split", "split", {hidden}, 2));
  CHECK(unwrap(find_tensor(model, "split:1")) == &split->output(1));
  check_fails(find_tensor(model, "split:2"), {"no tensor", "'split:2'"});
  check_fails(find_tensor(model, ""), {"no tensor"});
  split->output().set_name("hidden");
  check_fails(find_tensor(model, "hidden"), {"2 tensors", "MatMul 'dense'", "Split 'split'"});
}

TEST_CASE("any tensor can be exposed") {
  Model model = dense_relu();
  const BindingId id = unwrap(expose_tensor(model, "hidden"));
  unwrap(expose_tensor(model, "weights", "w"));
  CHECK(names_of(model.outputs()) == Names{"y", "hidden", "w"});
  CHECK(model.outputs()[1].id == id);
  CHECK(results(model, {two_rows()}) == Numbers{4, 0, 10, 0, 4, -1, 10, -1, 1, 0, 0, 1, 1, -1});
}

TEST_CASE("a model is cut at tensors") {
  const Model model = dense_relu();
  const Model front = unwrap(cut_model(model, {.outputs = {"hidden"}}));
  CHECK(front.find_layer("relu") == nullptr);
  CHECK(front.inputs()[0].id == model.inputs()[0].id);
  CHECK(results(front, {two_rows()}) == Numbers{4, -1, 10, -1});

  const Model back = unwrap(cut_model(model, {.inputs = {{"hidden"}}}));
  CHECK(back.layers().size() == 3);
  CHECK(back.inputs().at(0).descriptor == floats_of({"batch", 2}));
  CHECK(back.outputs()[0].id == model.outputs()[0].id);
  CHECK(results(back, {floats({1, 2}, {-3, 3})}) == Numbers{0, 3});

  const Model open = unwrap(cut_model(model, {{{"weights", floats_of({3, 1})}}, {"dense"}}));
  CHECK(names_of(open.inputs()) == Names{"x", "weights"});
  CHECK(results(open, {two_rows(), floats({3, 1}, {1, 1, 1})}) == Numbers{6, 15});

  check_fails(cut_model(model, {{{"relu"}}, {"hidden"}}), {"no output", "'relu'"});
  check_fails(cut_model(model, {.outputs = {"nothing"}}), {"'nothing'"});
}

TEST_CASE("two models are joined") {
  const Model first = dense_relu();
  const Model second = sum_model({"batch", 2}, {2});
  const Model joined = unwrap(join_models(first, second, {{"y", "x"}}));
  CHECK(names_of(joined.inputs()) == Names{"x", "other"});
  CHECK(names_of(joined.outputs()) == Names{"y"});
  CHECK(results(joined, {two_rows(), floats({2}, {10, 20})}) == Numbers{14, 20, 20, 20});

  const Model twice = unwrap(join_models(first, first, {{"x", "x"}}, "b/"));
  CHECK(names_of(twice.outputs()) == Names{"y", "b/y"});
  CHECK(twice.find_layer("b/weights")->constant()->view().data ==
        first.find_layer("weights")->constant()->view().data);
  CHECK(results(twice, {two_rows()}) == Numbers{4, 0, 10, 0, 4, 0, 10, 0});

  check_fails(join_models(first, first, {}), {"input named 'x'", "prefix"});
  check_fails(join_models(first, second, {{"y", "z"}}), {"second model", "'z'", "'x', 'other'"});
  check_fails(join_models(first, second, {{"z", "x"}}), {"first model", "'z'"});
  check_fails(join_models(first, second, {{"y", "x"}, {"x", "x"}}), {"linked twice"});
  Model whole_numbers;
  unwrap(
      whole_numbers.add_output("m", *unwrap(whole_numbers.add_input("n", {DataType::int64, {}}))));
  check_fails(join_models(first, whole_numbers, {{"y", "n"}}), {"should be int64", "float32"});
}

TEST_CASE("dimensions are fixed and freed") {
  Model model = dense_relu();
  unwrap(fix_dimension(model, "batch", 1));
  CHECK(model.inputs()[0].descriptor == floats_of({1, 3}));
  CHECK(model.outputs()[0].descriptor == floats_of({1, 2}));
  check_fails(unwrap(Context().make_worker(model)).set_input("x", two_rows()), {"[1, 3]"});

  unwrap(set_dimension(model, "x", -2, "agents"));
  CHECK(model.inputs()[0].descriptor == floats_of({"agents", 3}));
  CHECK(to_string(model.outputs()[0].descriptor) == "float32 [?, ?]");
  CHECK(model.find_layer("weights")->output().descriptor() == floats_of({3, 2}));
  CHECK(results(model, {two_rows()}) == Numbers{4, 0, 10, 0});
}

TEST_CASE("an edit that fails changes nothing") {
  Model model = dense_relu();
  const auto before = unwrap(model.serialize());
  check_fails(expose_tensor(model, "nothing"), {"'nothing'"});
  check_fails(expose_tensor(model, "hidden", "y"), {"already has an output"});
  check_fails(fix_dimension(model, "time", 3), {"'time'", "[batch, 3]"});
  check_fails(fix_dimension(model, "batch", -1), {"extent -1"});
  check_fails(set_dimension(model, "x", 2, 5), {"no axis 2"});
  check_fails(set_dimension(model, "y", 0, 5), {"no input named 'y'"});
  check_fails(set_dimension(model, model.outputs()[0].id, 0, 5), {"no input with id"});
  CHECK(unwrap(model.serialize()) == before);
}

TEST_CASE("validate reports every fault at once") {
  Model model = dense_relu();
  check_findings(model, {});
  OutputSlot* x = unwrap(model.add_input("fixed", floats_of({3})));
  OutputSlot* a = add(model, "Add", "a", {x, nullptr});
  unwrap(add(model, "Neg", "b", {a})->connect(a->layer().input(1)));
  OutputSlot* self = add(model, "Neg", "self", {nullptr});
  unwrap(self->connect(self->layer().input(0)));
  OutputSlot* loose = add(model, "Mul", "loose", {});
  OutputSlot* odd = add(model, "Frobnicate", "odd", {x});
  OutputSlot* wide = add(model, "Add", "wide", {x, &model.add_constant("four", ramp({4}))});
  OutputSlot* mixed = add(model, "Add", "mixed", {x, &model.add_constant("n", longs({}, {1}))});
  unwrap(model.add_output("all", *add(model, "Sum", "after", {a, self, loose, odd, wide, mixed})));
  unwrap(model.add_output("cut", *x));
  model.find_layer("cut")->input(0).disconnect();
  check_findings(model, {{cycle, {"Add 'a', Neg 'b'"}},
                         {cycle, {"Neg 'self'"}},
                         {loose_slot, {"Mul 'loose'", "input 0"}},
                         {loose_slot, {"Mul 'loose'", "input 1"}},
                         {bad_layer, {"Frobnicate 'odd'"}},
                         {mismatch, {"Add 'wide'", "[3]", "[4]"}},
                         {mismatch, {"Add 'mixed'", "int64"}},
                         {loose_slot, {"Output 'cut'"}}});
}

TEST_CASE("validate says when a mismatch rests on trial sizes") {
  check_findings(sum_model({"n"}, {224}), {});

  Model model;
  OutputSlot* x = unwrap(model.add_input("x", floats_of({"n"})));
  OutputSlot& shape = model.add_constant("shape", longs({2}, {-1, 5}));
  unwrap(model.add_output("y", *add(model, "Reshape", "fives", {x, &shape})));
  check_findings(model, {{trial_mismatch, {"Reshape 'fives'", "at trial sizes", "is 32"}}});
  CHECK_FALSE(unwrap(validate(model))[0].is_error());
  const auto sized = [](int64_t n) {
    return ValidateOptions{{{"x", {DataType::float32, {n}, nullptr}}}};
  };
  check_findings(model, {}, sized(15));
  check_findings(model, {{mismatch, {"Reshape 'fives'", "[16]"}}}, sized(16));
  check_fails(validate(model, {{{"x", ramp({2, 2})}}}), {"should be float32 [n]"});
  check_fails(validate(model, {{{"z", ramp({2})}}}), {"no input named 'z'"});
}

TEST_CASE("validate looks into subgraphs, and says what it could not check") {
  Model model;
  OutputSlot* which = unwrap(model.add_input("which", {DataType::boolean, {}}));
  OutputSlot* x = unwrap(model.add_input("x", floats_of({2, 4})));
  OutputSlot* y = add(model, "If", "choice", {which, x});
  y->layer().set_attribute("then_branch", as_subgraph(dense_relu()));
  y->layer().set_attribute("else_branch", as_subgraph(dense_relu()));
  unwrap(model.add_output("y", *y));
  check_findings(model, {{unchecked, {"If 'choice'", "takes a run"}}});
  const Tensor yes = bools({}, {1});
  check_findings(model, {{mismatch, {"If 'choice'", "MatMul 'dense'"}}}, {{{"which", yes}}});

  Model broken = dense_relu();
  broken.find_layer("relu")->input(0).disconnect();
  y->layer().set_attribute("else_branch", as_subgraph(std::move(broken)));
  check_findings(model, {{unused, {"If 'choice': else_branch: MatMul 'dense'"}},
                         {loose_slot, {"If 'choice': else_branch: Relu 'relu'"}}});
  CHECK(unwrap(validate(model))[1].layer_id == y->layer().id());

  Model vague = dense_relu();
  vague.find_layer("x")->output().set_descriptor({});
  check_findings(vague, {{unchecked, {"Input 'x'"}}});
}

TEST_CASE("joined models keep the meaning of quantised values, and find ports by either name") {
  Model first = int8_gain(1, {0.5f}, {0.25f, 9});
  Model second = int8_gain(2, {0.5f, -3}, {1});
  unwrap(first.rename_output("y", "features"));
  unwrap(second.rename_input("x", "head"));
  CHECK(unwrap(find_tensor(first, "y")) == unwrap(find_tensor(first, "features")));
  Worker worker = unwrap(Context().make_worker(unwrap(join_models(first, second, {{"y", "x"}}))));
  run(worker, {{"x", floats({1, 2}, {1.5, -4})}});
  CHECK(real_values(worker, "y") == Numbers{3, -8});
}

TEST_CASE("the visitor sees layers in order, with defaults and constants") {
  Model model;
  OutputSlot* leaky = add(model, "Selu", "selu", {nullptr});
  leaky->layer().set_attribute("gamma", 2.0F);
  OutputSlot* choice = add(model, "If", "choice", {&model.add_constant("yes", bools({}, {1}))});
  choice->layer().set_attribute("then_branch", as_subgraph(dense_relu()));
  unwrap(choice->connect(leaky->layer().input(0)));
  Names seen;
  unwrap(visit_layers(model, [&](const VisitedLayer& visited) {
    std::string line =
        (visited.parent ? visited.parent->layer.name() + "/" : "") + visited.layer.name();
    for (const Attribute& attribute : visited.attributes) line += " " + attribute.name;
    for (const Tensor* constant : visited.constants) {
      line += constant ? " " + to_string(constant->shape()) : " -";
    }
    seen.push_back(line);
  }));
  CHECK(seen == Names{"yes value", "choice then_branch []", "choice/x", "choice/weights value",
                      "choice/dense - [3, 2]", "choice/relu -", "choice/y -",
                      "selu alpha gamma -"});
  choice->layer().set_input_count(2);
  unwrap(leaky->connect(choice->layer().input(1)));
  check_fails(visit_layers(model, [](const VisitedLayer&) {}), {"cycle"});
}

}  // namespace
}  // namespace hunch::test
