#include <doctest/doctest.h>

#include <set>

#include "base/failure.h"
#include "support/run_layer.h"

namespace hunch::test {
namespace {

using Ints = std::vector<int64_t>;

/// A subgraph, written one layer at a time.
class Graph {
 public:
  OutputSlot* input(const TensorDescriptor& declared = {}) {
    return unwrap(model_.add_input(text("in{}", ++names_), declared));
  }
  OutputSlot* constant(const Tensor& value) { return &model_.add_constant("", value); }
  OutputSlot* add(const char* type, const std::vector<OutputSlot*>& sources,
                  const std::vector<Attribute>& attributes = {}) {
    Layer* added = unwrap(model_.add_layer(type, text("inner{}", type), sources));
    for (const Attribute& attribute : attributes)
      added->set_attribute(attribute.name, attribute.value);
    return &added->output();
  }
  Subgraph giving(const std::vector<OutputSlot*>& results) {
    for (OutputSlot* result : results) unwrap(model_.add_output(text("out{}", ++names_), *result));
    return std::make_shared<const Model>(std::move(model_));
  }

 private:
  Model model_;
  int names_ = 0;
};

/// Doubles its state until that reaches the captured limit, and shows each value.
Subgraph doubling() {
  Graph g;
  g.input();
  g.input();
  OutputSlot* state = g.input();
  OutputSlot* doubled = g.add("Add", {state, state});
  return g.giving({g.add("Less", {doubled, g.input()}), doubled, doubled});
}

LayerCall doubling_loop(const Operand& trips, const Operand& condition, double start) {
  return layer("Loop", {trips, condition, floats({}, {start}), floats({}, {10})},
               {{"body", doubling()}, {"captures", 1}}, 2);
}

Subgraph running_sum() {
  Graph g;
  OutputSlot* state = g.input();
  OutputSlot* sum = g.add("Add", {state, g.input()});
  return g.giving({sum, sum});
}

Worker worker_for(const LayerCall& call) {
  Worker worker = unwrap(Context().make_worker(call.model()));
  for (size_t next = 0; const Operand& operand : call.operands) {
    if (operand.value.data_type() == DataType::undefined) continue;
    unwrap(worker.set_input(worker.inputs()[next++].id, operand.value));
  }
  return worker;
}

TEST_CASE("Loop ends by its count or its condition") {
  const Tensor yes = bools({}, {1});
  doubling_loop({}, yes, 1).gives({floats({}, {16}), floats({4}, {2, 4, 8, 16})});
  doubling_loop(longs({}, {2}), yes, 1).gives({floats({}, {4}), floats({2}, {2, 4})});
  doubling_loop(longs({}, {3}), {}, 8).gives({floats({}, {64}), floats({3}, {16, 32, 64})});
  doubling_loop(longs({}, {3}), bools({}, {0}), 1).gives({floats({}, {1}), floats({0}, {})});
  doubling_loop(floats({}, {3}), yes, 1).fails_with("the trip count should be one int64");
}

TEST_CASE("a Loop's counter and condition have the rank that its body declares") {
  const auto check = [](const TensorDescriptor& counter, const TensorDescriptor& condition,
                        const Shape& given, const Shape& rows, const Shape& conditions) {
    Graph g;
    OutputSlot* pass = g.input(counter);
    OutputSlot* go = g.input(condition);
    const Subgraph body = g.giving({go, g.add("Gather", {g.input(), pass}), go});
    const LayerCall call = layer("Loop", {longs(given, {2}), bools(given, {1}), ramp({2, 3})},
                                 {{"body", body}, {"captures", 1}}, 2);
    call.gives({ramp(rows), bools(conditions, {1, 1})});

    Net saved = call.net();
    unwrap(optimize(saved.model));
    saved.model = unwrap(Model::load_memory(unwrap(saved.model.serialize())));
    Worker worker = saved.worker();
    CHECK(run(worker)[0].shape() == rows);
  };
  const auto declared = [](DataType type, std::vector<Dimension> shape) {
    return TensorDescriptor(type, std::move(shape));
  };
  using enum DataType;
  check(declared(int64, {1}), declared(boolean, {1}), {}, {2, 1, 3}, {2, 1});
  check(declared(int64, {"n"}), declared(boolean, {}), {1}, {2, 1, 3}, {2});
  check(declared(int64, {1, 1}), {}, {1}, {2, 1, 1, 3}, {2, 1});
  check(declared(int64, {}), {}, {}, {2, 3}, {2});
  check({}, declared(boolean, {1, 1}), {1}, {2, 3}, {2, 1, 1});
}

TEST_CASE("what a Loop only passes on is not copied, and constant weights are packed once") {
  std::vector<double> numbers(400);
  for (int i = 0; double& number : numbers) number = i++ % 7 - 3;
  const Tensor weights = tensor(DataType::float32, {20, 20}, numbers);
  const Tensor halves = tensor(DataType::float16, {20, 20}, numbers);
  for (const bool constant : {false, true}) {
    Graph g;
    g.input();
    OutputSlot* go = g.input();
    OutputSlot* state = g.input();
    OutputSlot* matrix = g.input();
    const Subgraph body =
        g.giving({g.add("Identity", {go}), g.add("MatMul", {state, matrix}), matrix});
    Net net;
    const Slot x = net.input(ramp({40, 20}));
    const Slot given =
        constant ? net.add("Cast", {net.constant(halves)}, {{"to", 1}}) : net.input(weights);
    const Slot trips = net.constant(longs({}, {2}));
    Layer& loop = net.add("Loop", {trips, nullptr, x, given}, {{"body", body}}, 2)->layer();
    net.output(&loop.output(0));
    net.output(&loop.output(1));
    const Slot same = net.constant(weights);
    net.output(net.add("MatMul", {net.add("MatMul", {x, same}), same}));
    Worker worker = net.worker({.profile = true});
    const std::vector<Tensor> results = run(worker);
    CHECK(difference(results[0], results[2]) == "");
    CHECK(difference(results[1], weights) == "");
    std::vector<std::string> repeated;
    for (const StepProfile& step : worker.profile()) {
      if (step.runs > 1) repeated.push_back(step.kernel);
    }
    CHECK(join(repeated) == (constant ? "gemm" : "pack, gemm"));
  }
}

TEST_CASE("If takes one condition of any rank") {
  const auto branch = [](const char* type) {
    Graph g;
    return g.giving({g.add(type, {g.input()})});
  };
  for (const Shape& shape : {Shape{}, Shape{1}, Shape{1, 1}}) {
    layer("If", {bools(shape, {1}), floats({}, {2})},
          {{"then_branch", branch("Neg")}, {"else_branch", branch("Relu")}})
        .gives(floats({}, {-2}));
  }
}

TEST_CASE("a Loop's body is planned once, and a loop without end can be paused and cancelled") {
  Worker worker = worker_for(doubling_loop({}, bools({}, {1}), 0));
  unwrap(worker.schedule());
  for (int i = 0; i < 100; i += worker.stats().plans >= 2)
    REQUIRE(worker.step(std::chrono::nanoseconds(0)) == Progress::running);
  worker.cancel();
  CHECK(worker.stats().plans == 2);
  CHECK(worker.idle());
}

TEST_CASE("a state that grows does not cost a plan for each pass") {
  Graph g;
  OutputSlot* pass = g.input();
  OutputSlot* condition = g.input();
  OutputSlot* entry = g.add("Unsqueeze", {pass, g.constant(longs({1}, {0}))});
  const Subgraph body = g.giving({condition, g.add("Concat", {g.input(), entry}, {{"axis", 0}})});
  const LayerCall call = layer("Loop", {longs({}, {200}), {}, longs({0}, {})}, {{"body", body}});
  call.gives(ramp({200}, DataType::int64));
  Worker worker = worker_for(call);
  unwrap(worker.run());
  CHECK(worker.stats().plans < 12);
}

/// Stacks a list that starts as [-1], and to which a Loop adds what `add` makes of each pass.
LayerCall listing(int64_t passes, OutputSlot* (*add)(Graph&, OutputSlot* list, OutputSlot* pass)) {
  Graph g;
  OutputSlot* pass = g.input();
  OutputSlot* condition = g.input();
  const Subgraph body = g.giving({condition, add(g, g.input(), pass)});
  const LayerCall start = layer("SequenceConstruct", {fixed(longs({}, {-1}))});
  return layer("ConcatFromSequence",
               {layer("Loop", {fixed(longs({}, {passes})), {}, start}, {{"body", body}})},
               {{"axis", 0}, {"new_axis", 1}});
}

TEST_CASE("a Loop that appends to a sequence keeps one plan for its body") {
  const auto append = [](Graph& g, OutputSlot* list, OutputSlot* pass) {
    return g.add("SequenceInsert", {list, pass});
  };
  listing(0, append).gives(longs({1}, {-1}));
  listing(3, append).gives(longs({4}, {-1, 0, 1, 2}));
  Worker worker = worker_for(listing(40, append));
  for (int run = 0; run < 2; ++run) {
    unwrap(worker.run());
    CHECK(unwrap(worker.output("0")).shape == Shape{41});
    CHECK(worker.stats().plans == 4);  // the first list, the Loop, its body, and the stacking
  }
  listing(1, [](Graph& g, OutputSlot* list, OutputSlot*) {
    return g.add("SequenceInsert", {list, g.constant(floats({}, {1}))});
  }).fails_with("appends float32 to a sequence of int64");
}

TEST_CASE("a body that does more with a sequence than append sees all of it") {
  listing(3, [](Graph& g, OutputSlot* list, OutputSlot* pass) {
    return g.add("SequenceInsert", {list, pass, g.constant(longs({}, {0}))});
  }).gives(longs({4}, {2, 1, 0, -1}));
  listing(3, [](Graph& g, OutputSlot* list, OutputSlot*) {
    return g.add("SequenceInsert", {list, g.add("SequenceLength", {list})});
  }).gives(longs({4}, {-1, 1, 2, 3}));
}

TEST_CASE("each pass of a Loop draws its own random numbers") {
  Graph g;
  g.input();
  const Subgraph body = g.giving({g.input(), g.add("RandomUniform", {}, {{"shape", Ints{1}}})});
  const auto samples =
      numbers(unwrap(layer("Loop", {longs({}, {8}), {}}, {{"body", body}}).run({}))[0]);
  CHECK(std::set(samples.begin(), samples.end()).size() == 8);
}

TEST_CASE("Scan follows its axes and directions") {
  const auto scan = [](std::vector<Attribute> attributes) {
    attributes.push_back({"body", running_sum()});
    attributes.push_back({"num_scan_inputs", 1});
    return layer("Scan", {floats({1}, {0}), ramp({2, 3})}, attributes, 2);
  };
  scan({}).gives({floats({3}, {3, 5, 7}), floats({2, 3}, {0, 1, 2, 3, 5, 7})});
  scan({{"scan_input_axes", Ints{-1}}, {"scan_input_directions", Ints{1}}})
      .gives({floats({2}, {3, 12}), floats({3, 2}, {2, 5, 3, 9, 3, 12})});
  scan({{"scan_output_axes", Ints{1}}, {"scan_output_directions", Ints{1}}})
      .gives({floats({3}, {3, 5, 7}), floats({3, 2}, {3, 0, 5, 1, 7, 2})});
  scan({{"scan_input_axes", Ints{2}}}).fails_with("axis 2 is out of range");
}

TEST_CASE("an If whose branch has a data-dependent size keeps its plans from run to run") {
  const auto branch = [](const char* reduction) {
    Graph g;
    return g.giving({g.add(reduction, {g.add("NonZero", {g.input()})})});
  };
  const LayerCall call =
      layer("If", {bools({}, {1}), floats({4}, {1, 1, 0, 1})},
            {{"then_branch", branch("ReduceSum")}, {"else_branch", branch("ReduceMax")}});
  call.gives(longs({1, 1}, {4}));
  Worker worker = worker_for(call);
  unwrap(worker.run());
  const uint64_t plans = worker.stats().plans;
  unwrap(worker.set_input(worker.inputs()[1].id, floats({4}, {0, 0, 7, 0})));
  unwrap(worker.run());
  CHECK(numbers(unwrap(worker.output("0"))) == std::vector<double>{2});
  CHECK(worker.stats().plans == plans);
}

}  // namespace
}  // namespace hunch::test
