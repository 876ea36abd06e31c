#include "support/net.h"

#include <cmath>
#include <cstring>

#include "base/failure.h"
#include "kernels/hash.h"
#include "support/run_layer.h"

namespace hunch::test {

int64_t Dice::between(int64_t low, int64_t high) {
  const uint64_t bits = kernels::random_bits(seed_, count_++);
  return low + static_cast<int64_t>(bits % static_cast<uint64_t>(high - low + 1));
}

Tensor Dice::noise(const Shape& shape, float step) {
  Tensor result = unwrap(Tensor::zeros(DataType::float32, shape));
  float* const elements = result.as_mutable<float>().data();
  auto state = static_cast<uint64_t>(between(0, INT32_MAX));
  for (int64_t i = 0, count = result.count(); i < count; ++i) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    elements[i] = static_cast<float>(static_cast<int>(state >> 40) % 33 - 16) * step;
  }
  return result;
}

std::string Net::next_name(const std::string& type) { return text("{}{}", type, counts_[type]++); }

Slot Net::input(const Tensor& value) {
  const std::string name = next_name("Input");
  inputs[name] = value;
  return unwrap(model.add_input(name, TensorDescriptor(value.view())));
}

Slot Net::input(std::string name, std::vector<Dimension> shape, DataType type) {
  return unwrap(model.add_input(std::move(name), {type, std::move(shape)}));
}

Slot Net::constant(const Tensor& value) {
  return &model.add_constant(next_name("Constant"), value);
}

Slot Net::scalar(double value) { return constant(floats({}, {value})); }
Slot Net::list(const Ints& values) { return constant(longs({std::ssize(values)}, values)); }

Slot Net::add(const std::string& type, const std::vector<Slot>& sources,
              const std::vector<Attribute>& attributes, int output_count) {
  Layer& added = *unwrap(model.add_layer(type, next_name(type), sources, output_count));
  for (const auto& [name, value] : attributes) added.set_attribute(name, value);
  return &added.output();
}

Slot Net::transpose(Slot source, const Ints& order) {
  return add("Transpose", {source}, {{"perm", order}});
}

Slot Net::slice(Slot source, int64_t axis, int64_t start, int64_t end, int64_t step) {
  return add("Slice", {source, list({start}), list({end}), list({axis}), list({step})});
}

void Net::output(Slot source) { unwrap(model.add_output(next_name(""), *source)); }

WorkerOptions seeded(WorkerOptions options) {
  if (!options.seed.given()) options.seed = 0;
  return options;
}

Worker Net::worker(const WorkerOptions& options, const Context& context) const {
  Worker made = unwrap(context.make_worker(model, seeded(options)));
  for (const auto& [name, value] : inputs) unwrap(made.set_input(name, value));
  return made;
}

std::string Net::describe() const {
  return join(model.layers(), "\n", [](const Layer* layer) { return layer->to_string(); });
}

std::vector<Tensor> outputs_of(const Worker& worker) {
  std::vector<Tensor> outputs;
  for (const Port& port : worker.outputs()) {
    outputs.push_back(unwrap(Tensor::copy_of(unwrap(worker.output(port.id)))));
  }
  return outputs;
}

std::vector<Tensor> run(Worker& worker, const Inputs& inputs) {
  for (const auto& [name, value] : inputs) unwrap(worker.set_input(name, value));
  unwrap(worker.run());
  return outputs_of(worker);
}

int run_in_slices(Worker& worker) {
  unwrap(worker.schedule());
  int slices = 1;
  while (unwrap(worker.step({})) == Progress::running) ++slices;
  return slices;
}

std::string kernels_of(const Worker& worker) {
  return join(worker.profile(), ", ", [](const StepProfile& step) { return step.kernel; });
}

std::string difference(const TensorView& actual, const TensorView& expected,
                       const Tolerance& tolerance) {
  if (actual.type != expected.type || actual.shape != expected.shape) {
    return text("it is {} {}, not {} {}", to_string(actual.type), to_string(actual.shape),
                to_string(expected.type), to_string(expected.shape));
  }
  const size_t bytes = actual.size_bytes();
  if (bytes == 0 || std::memcmp(actual.data, expected.data, bytes) == 0) return "";
  if (!is_floating_point(actual.type)) return "its integers differ";
  const std::vector<double> found = numbers(actual);
  const std::vector<double> wanted = numbers(expected);
  for (size_t i = 0, count = found.size(); i < count; ++i) {
    const double a = found[i];
    const double b = wanted[i];
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    const double allowed = tolerance.relative * std::fmax(std::fabs(b), tolerance.floor);
    if (std::isfinite(b) && std::fabs(a - b) <= allowed) continue;
    return text("element {} of {} is {}, not {}", i, to_string(actual.shape), a, b);
  }
  return "";
}

}  // namespace hunch::test
