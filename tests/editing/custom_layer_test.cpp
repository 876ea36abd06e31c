#include "hunch/custom_layer.h"

#include <algorithm>
#include <atomic>
#include <stdexcept>

#include "editing/models.h"
#include "hunch/eager.h"
#include "hunch/edit.h"
#include "hunch/import.h"
#include "support/onnx_writer.h"

namespace hunch::test {
namespace {

Status same_shape(CustomShapes& s) {
  s.outputs[0] = s.inputs[0];
  return {};
}

/// Adds `step` (10 by default) times its place to each element, which shows the order in memory.
/// Each index of the first axis is a tile, and a negative element is an error.
CustomLayer stamp(bool batched = false) {
  return {"test", "Stamp",
          [batched](CustomShapes& s) {
            s.batched = batched;
            s.tiles = batched ? 1 : s.inputs[0].shape[0];
            return same_shape(s);
          },
          [](const CustomCall& call) -> Status {
            const float* step = call.layer.attribute<float>("step");
            const auto in = call.inputs[0].as<float>();
            const size_t row = in.size() / call.tiles;
            for (size_t i = call.first_tile * row; i < call.end_tile * row; ++i) {
              if (in[i] < 0) return Error{ErrorCode::limit_exceeded, text("found {}", in[i])};
              call.outputs[0].as<float>()[i] = in[i] + (step ? *step : 10) * static_cast<float>(i);
            }
            return {};
          }};
}

Context with(CustomLayer layer, int threads = 1) {
  Context context({.threads = threads});
  unwrap(context.register_layer(std::move(layer)));
  return context;
}

OutputSlot* add_stamp(Model& model, std::string name, OutputSlot* source) {
  return &unwrap(add_stand_in(model, "test", "Stamp", std::move(name), {source}))->output();
}

Model stamped(std::vector<Dimension> shape) {
  Model model;
  OutputSlot* x = unwrap(model.add_input("x", floats_of(std::move(shape))));
  unwrap(model.add_output("y", *add_stamp(model, "mark", x)));
  return model;
}

Result<std::vector<Tensor>> run_stamp(const Context& context, const std::vector<TensorView>& inputs,
                                      int outputs = 1) {
  return execute_layer(context, "StandIn", inputs,
                       {{stand_in_domain, "test"}, {stand_in_type, "Stamp"}},
                       {.output_count = outputs});
}

TEST_CASE("a kernel sees dense tensors between views") {
  Model model;
  OutputSlot* x = unwrap(model.add_input("x", floats_of({2, 3})));
  OutputSlot* turned = add_stamp(model, "a", add(model, "Transpose", "turn", {x}));
  OutputSlot* flat = add(model, "Abs", "abs", {turned});
  OutputSlot* both = add(model, "Concat", "both", {turned, flat, add_stamp(model, "b", flat)});
  both->layer().set_attribute("axis", 1);
  unwrap(model.add_output("y", *both));
  CHECK(results(model, {two_rows()}, with(stamp())) ==
        Numbers{1, 14, 1, 14, 1, 24, 22, 35, 22, 35, 42, 65, 43, 56, 43, 56, 83, 106});
}

TEST_CASE("a kernel sees the types of the model, absent inputs, and scratch") {
  CustomLayer layer{"test", "Stamp"};
  layer.shapes = [](CustomShapes& s) {
    CHECK(s.inputs[1].type == DataType::undefined);
    s.outputs[1] = {DataType::int64, {}};
    s.scratch_bytes = 100;
    return same_shape(s);
  };
  layer.kernel = [](const CustomCall& call) -> Status {
    CHECK(call.inputs[1].data == nullptr);
    CHECK(reinterpret_cast<uintptr_t>(call.scratch.data()) % 64 == 0);
    std::ranges::fill(call.scratch, std::byte{1});
    std::ranges::reverse_copy(call.inputs[0].as<Float16>(), call.outputs[0].as<Float16>().begin());
    call.outputs[1].as<int64_t>()[0] = call.inputs[2].as<int64_t>()[0] + std::ssize(call.scratch);
    return {};
  };
  const Tensor halves = tensor(DataType::float16, {3}, {1, 2.5, -4});
  const auto outputs = unwrap(run_stamp(with(layer), {halves, {}, longs({}, {7})}, 2));
  CHECK(outputs[0].data_type() == DataType::float16);
  CHECK(numbers(outputs[0]) == Numbers{-4, 2.5, 1});
  CHECK(numbers(outputs[1]) == Numbers{107});
}

TEST_CASE("tiles can be paused, shared by threads, or kept in order") {
  constexpr int64_t rows = 500;
  const Model model = stamped({rows});
  Numbers expected;
  for (int i = 0; i < rows; ++i) expected.push_back(11 * i);
  CHECK(results(model, {ramp({rows})}, with(stamp(), 3)) == expected);

  Worker worker = unwrap(with(stamp()).make_worker(model));
  unwrap(worker.set_input("x", ramp({rows})));
  unwrap(worker.schedule());
  int slices = 1;
  while (unwrap(worker.step(std::chrono::nanoseconds(0))) == Progress::running) ++slices;
  CHECK(slices >= rows);
  CHECK(numbers(unwrap(worker.output("y"))) == expected);

  CustomLayer running_sum{"test", "Stamp"};
  running_sum.shapes = [](CustomShapes& s) {
    s.tiles = s.inputs[0].shape[0];
    s.serial = true;
    return same_shape(s);
  };
  running_sum.kernel = [](const CustomCall& call) -> Status {
    const auto out = call.outputs[0].as<float>();
    for (int64_t i = call.first_tile; i < call.end_tile; ++i) {
      out[i] = call.inputs[0].as<float>()[i] + (i > 0 ? out[i - 1] : 0);
    }
    return {};
  };
  for (int i = 0; i < rows; ++i) expected[i] = i * (i + 1) / 2.0;
  CHECK(results(model, {ramp({rows})}, with(running_sum, 3)) == expected);
}

TEST_CASE("a batched layer follows its batch without a new plan, and another is planned again") {
  for (const bool batched : {true, false}) {
    Worker worker = unwrap(with(stamp(batched)).make_worker(stamped({"n", 2})));
    unwrap(worker.prepare({{"x", {8, 2}}}));
    for (const int64_t rows : {3, 8, 1}) {
      unwrap(worker.set_input("x", ramp({rows, 2})));
      unwrap(worker.run());
      Numbers expected;
      for (int i = 0; i < rows * 2; ++i) expected.push_back(11 * i);
      CHECK(numbers(unwrap(worker.output("y"))) == expected);
    }
    CHECK(worker.stats().plans == (batched ? 1 : 3));
  }
}

TEST_CASE("a kernel's error names the layer, and the worker goes on") {
  for (const int threads : {1, 3}) {
    Worker worker = unwrap(with(stamp(), threads).make_worker(stamped({200})));
    Tensor x = ramp({200});
    for (const float bad : {-5.0F, -7.0F}) {
      x.as_mutable<float>()[150] = bad;
      unwrap(worker.set_input("x", x));
      const Status failed = worker.run();
      check_fails(failed, {text("StandIn 'mark': found {}", bad)});
      CHECK(failed.error().code == ErrorCode::limit_exceeded);
    }
    unwrap(worker.set_input("x", ramp({200})));
    unwrap(worker.run());
    CHECK(numbers(unwrap(worker.output("y")))[199] == 11 * 199);
  }
  CustomLayer thrower = stamp();
  thrower.kernel = [](const CustomCall&) -> Status { throw std::runtime_error("no luck"); };
  check_fails(run_stamp(with(thrower), {ramp({2})}), {"StandIn", "no luck"});
}

TEST_CASE("wrong registrations and wrong shape functions are refused") {
  Context context;
  check_fails(context.register_layer({"test", "", same_shape, stamp().kernel}), {"type name"});
  check_fails(context.register_layer({"test", "T", same_shape}), {"'T' has no kernel"});
  const auto refused = [&](decltype(CustomLayer::shapes) shapes, const char* part) {
    unwrap(context.register_layer({"test", "Stamp", std::move(shapes), stamp().kernel}));
    check_fails(run_stamp(context, {ramp({2})}), {"StandIn 'eager'", part});
  };
  refused([](CustomShapes&) { return Error{ErrorCode::invalid_model, "too flat"}; }, "too flat");
  refused([](CustomShapes&) { return Status(); }, "give output 0 a type");
  refused([](CustomShapes& s) { return s.tiles = 0, same_shape(s); }, "but gave 0");
  refused([](CustomShapes& s) { return s.scratch_bytes = SIZE_MAX, same_shape(s); }, "scratch");
  refused(
      [](CustomShapes& s) {
        s.batched = true;
        s.outputs[0] = {DataType::float32, {3}};
        return Status();
      },
      "does not begin with the batch");
  const Tensor x = ramp({2});
  check_fails(run_stamp(with(stamp()), std::vector(13, x.view())), {"the limit is 12"});
}

TEST_CASE("custom layers are neither folded nor merged") {
  std::atomic<int> calls = 0;
  const Context context = with({"test", "Stamp", same_shape, [&](const CustomCall& call) {
                                  call.outputs[0].as<float>()[0] = static_cast<float>(++calls);
                                  return Status();
                                }});
  Model model;
  OutputSlot& zero = model.add_constant("zero", floats({1}, {0}));
  OutputSlot* a = add_stamp(model, "a", &zero);
  unwrap(model.add_output("y", *add(model, "Add", "sum", {a, add_stamp(model, "b", &zero)})));
  Worker worker = unwrap(context.make_worker(model));
  for (const double sum : {1 + 2, 3 + 4}) {
    unwrap(worker.run());
    CHECK(numbers(unwrap(worker.output("y"))) == Numbers{sum});
  }

  add_stamp(model, "dropped", &zero);
  add_stamp(model, "kept", &zero)->layer().set_flags(LayerFlags::preserve);
  calls = 0;
  unwrap(unwrap(context.make_worker(model)).run());
  CHECK(calls == 3);
}

TEST_CASE("a custom layer runs in subgraphs, and can decide a shape") {
  Model plain;
  unwrap(plain.add_output("y", *unwrap(plain.add_input("x", {}))));
  Model model;
  OutputSlot* which = unwrap(model.add_input("which", {DataType::boolean, {}}));
  OutputSlot* x = unwrap(model.add_input("x", floats_of({2})));
  OutputSlot* y = add(model, "If", "choice", {which, x});
  y->layer().set_attribute("then_branch", as_subgraph(stamped({2})));
  y->layer().set_attribute("else_branch", as_subgraph(std::move(plain)));
  unwrap(model.add_output("y", *y));
  const Context context = with(stamp());
  CHECK(results(model, {bools({}, {1}), floats({2}, {1, 2})}, context) == Numbers{1, 12});
  CHECK(results(model, {bools({}, {0}), floats({2}, {1, 2})}, context) == Numbers{1, 2});
  check_fails(Context().make_worker(model), {"StandIn 'mark'"});

  Model counter = stamped({1});
  OutputSlot* size = add(counter, "Cast", "size", {unwrap(find_tensor(counter, "mark"))});
  size->layer().set_attribute("to", static_cast<int64_t>(DataType::int64));
  unwrap(counter.add_output("zeros", *add(counter, "ConstantOfShape", "fill", {size})));
  CHECK(results(counter, {floats({1}, {3})}, context) == Numbers{3, 0, 0, 0});
  Model counting = model.clone();
  unwrap(set_dimension(counting, "x", 0, 1));
  counting.find_layer("choice")->set_attribute(
      "then_branch", as_subgraph(unwrap(cut_model(counter, {.outputs = {"zeros"}}))));
  CHECK(results(counting, {bools({}, {1}), floats({1}, {2})}, context) == Numbers{0, 0});

  Model scan;
  OutputSlot* rows = add(scan, "Scan", "rows", {unwrap(scan.add_input("x", floats_of({2, 3})))});
  rows->layer()
      .set_attribute("body", as_subgraph(stamped({3})))
      .set_attribute("num_scan_inputs", 1);
  unwrap(scan.add_output("y", *rows));
  CHECK(results(scan, {two_rows()}, context) == Numbers{1, 12, 23, 4, 15, 26});
}

TEST_CASE("a registration belongs to its context, and programs keep theirs") {
  const Model model = stamped({2});
  Context context = with(stamp());
  const Program program = unwrap(context.compile(model));
  CustomLayer broken = stamp();
  broken.kernel = [](const CustomCall&) { return Error{ErrorCode::internal, "replaced"}; };
  unwrap(context.register_layer(broken));
  check_fails(run_stamp(context, {ramp({2})}), {"replaced"});

  Worker worker = unwrap(context.make_worker(program));
  unwrap(worker.set_input("x", ramp({2})));
  unwrap(worker.run());
  CHECK(numbers(unwrap(worker.output("y"))) == Numbers{0, 11});

  const Model saved = unwrap(Model::load_memory(unwrap(program.model().serialize())));
  for (const Model* other : {&program.model(), &saved}) {
    check_fails(Context().make_worker(*other), {"no custom layer is registered"});
    CHECK(results(*other, {ramp({2})}, with(stamp())) == Numbers{0, 11});
  }
}

TEST_CASE("an unknown operator is imported on request, saved, and run once it is registered") {
  OnnxModel file{
      .graph =
          {.inputs = {{"x", floats_of({3})}},
           .nodes = {{"Stamp", {"x"}, {"t"}, {{"step", 2.0F}, {"type", "ink"}}, "mark", "test"},
                     {"Neg", {"t"}, {"y"}}},
           .outputs = {{"y"}}},
      .domains = {"test"}};
  check_fails(import_model_memory(bytes_of(encode(file))), {"unsupported operator: Stamp (test"});
  Model imported = unwrap(import_model_memory(bytes_of(encode(file)), {.stand_ins = true}));
  unwrap(optimize(imported));
  const Model model = unwrap(Model::load_memory(unwrap(imported.serialize())));
  const Layer& layer = *model.find_layer("mark");
  CHECK(layer.to_string() ==
        R"(StandIn 'mark' {stand_in.domain="test", stand_in.type="Stamp", stand_in.version=1, )"
        R"(step=2, type="ink"} (x) -> (t))");

  const auto worker = Context().make_worker(model);
  check_fails(worker, {text("StandIn 'mark' (id {}) of the type test.Stamp", layer.id())});
  CHECK(worker.error().code == ErrorCode::unsupported);
  CHECK(results(model, {floats({3}, {1, 1, 1})}, with(stamp())) == Numbers{-1, -3, -5});

  file.graph.nodes[0].attributes = {{stand_in_type, "Other"}};
  check_fails(import_model_memory(bytes_of(encode(file)), {.stand_ins = true}), {"is reserved"});
}

TEST_CASE("validate checks custom layers with a context") {
  const Model model = stamped({2});
  const Context empty;
  const Context context = with(stamp());
  CHECK(unwrap(validate(model)).at(0).kind == Finding::Kind::unchecked);
  CHECK(unwrap(validate(model, {.context = &empty})).at(0).kind == Finding::Kind::bad_layer);
  CHECK(unwrap(validate(model, {.context = &context})).empty());
}

}  // namespace
}  // namespace hunch::test
