#include "editing/models.h"

namespace hunch::test {

TensorDescriptor floats_of(std::vector<Dimension> shape) {
  return {DataType::float32, std::move(shape)};
}

OutputSlot* add(Model& model, std::string type, const std::string& name,
                const std::vector<OutputSlot*>& sources) {
  OutputSlot& slot = unwrap(model.add_layer(std::move(type), name, sources))->output();
  slot.set_name(name);
  return &slot;
}

Subgraph as_subgraph(Model model) { return std::make_shared<const Model>(std::move(model)); }

Model dense_relu() {
  Model model;
  OutputSlot* x = unwrap(model.add_input("x", floats_of({"batch", 3})));
  OutputSlot& weights = model.add_constant("weights", floats({3, 2}, {1, 0, 0, 1, 1, -1}));
  OutputSlot* hidden = add(model, "MatMul", "dense", {x, &weights});
  hidden->set_name("hidden");
  hidden->set_descriptor(floats_of({"batch", 2}));
  OutputSlot* y = add(model, "Relu", "relu", {hidden});
  y->set_descriptor(floats_of({"batch", 2}));
  unwrap(model.add_output("y", *y));
  return model;
}

Tensor two_rows() { return floats({2, 3}, {1, 2, 3, 4, 5, 6}); }

Names names_of(const std::vector<Port>& ports) {
  Names names;
  for (const Port& port : ports) names.push_back(port.name);
  return names;
}

Numbers results(const Model& model, const std::vector<Tensor>& inputs, const Context& context) {
  std::vector<Numbers> found;
  for (const Backend backend : {Backend::cpu, Backend::reference}) {
    Worker worker = unwrap(context.make_worker(model, {.backend = backend}));
    REQUIRE(worker.inputs().size() == inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      unwrap(worker.set_input(worker.inputs()[i].id, inputs[i]));
    }
    unwrap(worker.run());
    Numbers& all = found.emplace_back();
    for (const Port& port : worker.outputs()) {
      for (const double x : numbers(unwrap(worker.output(port.id)))) all.push_back(x);
    }
  }
  REQUIRE(found[0].size() == found[1].size());
  for (size_t i = 0; i < found[0].size(); ++i) CHECK(found[0][i] == doctest::Approx(found[1][i]));
  return found[0];
}

void check_holds(const std::string& message, const Names& parts) {
  for (const std::string& part : parts) {
    INFO(message, " should hold ", part);
    CHECK(message.find(part) != std::string::npos);
  }
}

}  // namespace hunch::test
