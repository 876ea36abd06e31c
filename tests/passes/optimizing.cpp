#include "passes/optimizing.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

namespace hunch::test {
namespace {

std::vector<Tensor> results_of(const Model& model, Backend backend) {
  auto worker = Context().make_worker(model, {.backend = backend});
  REQUIRE_MESSAGE(worker, worker.error().message);
  for (const Port& port : model.inputs()) {
    const Tensor values = noise(*port.descriptor.fixed_shape());
    REQUIRE(worker->set_input(
        port.id, tensor(port.descriptor.data_type(), values.shape(), numbers(values))));
  }
  const Status ran = worker->run();
  REQUIRE_MESSAGE(ran, ran.error().message);
  std::vector<Tensor> results;
  for (const Port& port : model.outputs()) {
    results.push_back(*Tensor::copy_of(*worker->output(port.id)));
  }
  return results;
}

void check_same(const std::vector<Tensor>& before, const std::vector<Tensor>& after) {
  for (size_t i = 0; i < before.size(); ++i) {
    REQUIRE(after[i].data_type() == before[i].data_type());
    REQUIRE(after[i].shape() == before[i].shape());
    CHECK(std::ranges::equal(numbers(before[i]), numbers(after[i]), [](double a, double b) {
      return a == b || std::abs(a - b) <= 1e-5 * std::max(1.0, std::abs(a));
    }));
  }
}

}  // namespace

Tensor noise(const Shape& shape, double middle) {
  std::vector<double> values(static_cast<size_t>(shape.count()));
  for (size_t i = 0; i < values.size(); ++i) values[i] = middle + std::sin(1.7 * (i + 1.0));
  return floats(shape, values);
}

Operand weights(const Shape& shape, double middle) { return fixed(noise(shape, middle)); }

Types types_of(const Model& model) {
  Types types;
  for (const Layer* each : *model.sorted_layers()) {
    if (each->type() != "Input" && each->type() != "Output" && each->type() != "Constant") {
      types.push_back(each->type());
    }
  }
  return types;
}

Model optimized(Model model) {
  const Status status = optimize(model);
  REQUIRE_MESSAGE(status, status.error().message);
  return model;
}

void becomes(const Model& model, const Types& expected) {
  const Model after = optimized(model.clone());
  std::string found;
  for (const Layer* each : after.layers()) found += each->to_string() + "\n";
  INFO(found);
  CHECK(types_of(after) == expected);
  CHECK(after.inputs().size() == model.inputs().size());
  REQUIRE(after.outputs().size() == model.outputs().size());
  for (size_t i = 0; i < model.outputs().size(); ++i) {
    CHECK(after.outputs()[i].name == model.outputs()[i].name);
    CHECK(after.outputs()[i].id == model.outputs()[i].id);
  }
  // The reference back end runs a model as it is.
  const std::vector<Tensor> before = results_of(model, Backend::reference);
  check_same(before, results_of(after, Backend::reference));
  check_same(before, results_of(model, Backend::cpu));
}

void becomes(const LayerCall& call, const Types& expected) { becomes(call.model(), expected); }
void stays(const Model& model) { becomes(model, types_of(model)); }
void stays(const LayerCall& call) { stays(call.model()); }

Layer& first_of(Model& model, std::string_view type) {
  const std::vector<Layer*> layers = model.layers();
  return **std::ranges::find(layers, type, &Layer::type);
}

}  // namespace hunch::test
