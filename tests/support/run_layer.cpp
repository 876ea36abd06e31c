#include "support/run_layer.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/failure.h"
#include "platform/library.h"
#include "support/opencl.h"

namespace hunch::test {
namespace {

template <class Body>
void for_element_type(DataType type, Body body) {
  const auto visit = [&]<class... T>(T... zeros) {
    ((type == data_type_of<T>() ? body(zeros) : void()), ...);
  };
  visit(float{}, double{}, Float16{}, BFloat16{}, bool{}, int8_t{}, int16_t{}, int32_t{}, int64_t{},
        uint8_t{}, uint16_t{}, uint32_t{}, uint64_t{});
}

/// A model, and the values of its inputs. A dynamic input in `shapes` gets that fixed shape.
class Assembly {
 public:
  explicit Assembly(const LayerCall& call, const Inputs& shapes = {}) : shapes_(shapes) {
    Layer& last = add(call);
    for (int i = 0; i < last.output_count(); ++i) {
      unwrap(model.add_output(std::to_string(i), last.output(i)));
    }
  }

  Model model;
  Inputs inputs;

 private:
  Layer& add(const LayerCall& call) {
    std::vector<OutputSlot*> sources;
    sources.reserve(call.operands.size());
    for (const Operand& operand : call.operands) sources.push_back(add(operand));
    Layer& added = *unwrap(model.add_layer(call.type, next_name(), sources, call.output_count));
    for (const auto& [name, value] : call.attributes) added.set_attribute(name, value);
    return added;
  }

  OutputSlot* add(const Operand& operand) {
    if (operand.producer) return &add(*operand.producer).output();
    if (!operand.name.empty()) {
      OutputSlot*& slot = named_[operand.name];
      const auto shaped = shapes_.find(operand.name);
      if (!slot) {
        slot = unwrap(model.add_input(operand.name, shaped == shapes_.end()
                                                        ? operand.descriptor
                                                        : TensorDescriptor(shaped->second.view())));
      }
      return slot;
    }
    if (operand.value.data_type() == DataType::undefined) return nullptr;
    const std::string name = next_name();
    if (operand.constant) return &model.add_constant(name, operand.value);
    inputs[name] = operand.value;
    return unwrap(model.add_input(name, TensorDescriptor(operand.value.view())));
  }

  std::string next_name() { return text("n{}", names_++); }

  Inputs shapes_;
  std::map<std::string, OutputSlot*> named_;
  int names_ = 0;
};

void set_inputs(Worker& worker, const Inputs& inputs) {
  for (const auto& [name, value] : inputs) unwrap(worker.set_input(name, value));
}

Worker start(const Assembly& assembly, const WorkerOptions& options) {
  Worker worker = unwrap(context_for(options.backend).make_worker(assembly.model, seeded(options)));
  set_inputs(worker, assembly.inputs);
  return worker;
}

std::vector<Tensor> results(Worker& worker) {
  unwrap(worker.run());
  std::vector<Tensor> outputs;
  for (const Port& port : worker.outputs()) {
    outputs.push_back(unwrap(Tensor::copy_of(unwrap(worker.output(port.id)))));
  }
  return outputs;
}

bool agree(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.data_type() != expected.data_type() || actual.shape() != expected.shape())
    return false;
  if (!is_floating_point(actual.data_type())) {
    return std::ranges::equal(actual.bytes(), expected.bytes());
  }
  return std::ranges::equal(numbers(actual), numbers(expected), [&](double a, double b) {
    if (!std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
    return std::abs(a - b) <= tolerance * std::max(std::abs(b), 1.0);
  });
}

std::string describe(const Tensor& value) {
  return text("{} {} {{{}}}", to_string(value.data_type()), to_string(value.shape()),
              join(numbers(value)));
}

void check_outputs(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected,
                   double tolerance) {
  REQUIRE(actual.size() == expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    CHECK_MESSAGE(agree(actual[i], expected[i], tolerance),
                  text("output {} is {}, not {}", i, describe(actual[i]), describe(expected[i])));
  }
}

/// Made-up values for the dynamic inputs of `model` in one run. Integers are 0 or 1.
Inputs dynamic_inputs(const Assembly& assembly, const std::vector<Sizes>& sizes, size_t run) {
  Inputs inputs;
  for (const Port& port : assembly.model.inputs()) {
    if (assembly.inputs.contains(port.name)) continue;
    std::vector<int64_t> extents;
    for (const Dimension& dimension : port.descriptor.shape()) {
      const auto named = std::ranges::find(sizes, dimension.name, &Sizes::name);
      extents.push_back(named == sizes.end() ? dimension.extent : named->values.at(run));
    }
    const Shape shape(extents);
    REQUIRE(shape.valid());
    const DataType type = port.descriptor.data_type();
    std::vector<double> values(static_cast<size_t>(shape.count()));
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t scrambled = (i * 37 + run * 11 + inputs.size() * 5) % 101;
      values[i] = is_floating_point(type) ? static_cast<double>(scrambled) / 32 - 1.5
                                          : static_cast<double>(scrambled % 2);
    }
    inputs[port.name] = tensor(type, shape, values);
  }
  return inputs;
}

}  // namespace

std::vector<Backend> tested_backends() {
  if (environment_variable("HUNCH_TEST_BACKEND") == "opencl") return {Backend::opencl};
  return {Backend::reference, Backend::cpu};
}

Context context_for(Backend backend) {
  return backend == Backend::opencl ? opencl_context() : Context();
}

Tensor tensor(DataType type, const Shape& shape, const std::vector<double>& values) {
  REQUIRE(shape.count() == std::ssize(values));
  Tensor result = unwrap(Tensor::zeros(type, shape));
  for_element_type(type, [&]<class T>(T) {
    std::ranges::transform(values, result.as_mutable<T>().begin(), [](double value) {
      if constexpr (std::is_same_v<T, Float16>) {
        return to_float16(static_cast<float>(value));
      } else if constexpr (std::is_same_v<T, BFloat16>) {
        return to_bfloat16(static_cast<float>(value));
      } else if constexpr (std::is_integral_v<T> && sizeof(T) < 8 && !std::is_same_v<T, bool>) {
        return static_cast<T>(static_cast<int64_t>(value));  // so that it wraps around
      } else {
        return static_cast<T>(value);
      }
    });
  });
  return result;
}

Tensor floats(const Shape& shape, const std::vector<double>& values) {
  return tensor(DataType::float32, shape, values);
}

Tensor longs(const Shape& shape, const std::vector<int64_t>& values) {
  REQUIRE(shape.count() == std::ssize(values));
  return unwrap(Tensor::copy_of({values.data(), shape}));
}

Tensor bools(const Shape& shape, const std::vector<double>& values) {
  return tensor(DataType::boolean, shape, values);
}

Tensor ramp(const Shape& shape, DataType type) {
  std::vector<double> values(static_cast<size_t>(shape.count()));
  std::iota(values.begin(), values.end(), 0.0);
  return tensor(type, shape, values);
}

std::vector<double> numbers(const TensorView& view) {
  std::vector<double> values;
  for_element_type(view.type, [&]<class T>(T) {
    for (const T element : view.as<T>()) {
      if constexpr (std::is_class_v<T>) {
        values.push_back(to_float(element));
      } else {
        values.push_back(static_cast<double>(element));
      }
    }
  });
  return values;
}

Operand::Operand(const LayerCall& call) : producer(std::make_shared<const LayerCall>(call)) {}

Operand fixed(Tensor value) {
  Operand operand(std::move(value));
  operand.constant = true;
  return operand;
}

Operand list(const std::vector<int64_t>& values) {
  return fixed(longs({std::ssize(values)}, values));
}

Operand dynamic(std::string name, std::vector<Dimension> shape, DataType type) {
  Operand operand;
  operand.name = std::move(name);
  operand.descriptor = {type, std::move(shape)};
  return operand;
}

LayerCall layer(std::string type, std::vector<Operand> operands, std::vector<Attribute> attributes,
                int output_count) {
  return {std::move(type), std::move(operands), std::move(attributes), output_count};
}

Model LayerCall::model() const { return Assembly(*this).model; }

Net LayerCall::net() const {
  Assembly assembly(*this);
  Net net;
  net.model = std::move(assembly.model);
  net.inputs = std::move(assembly.inputs);
  return net;
}

Result<std::vector<Tensor>> LayerCall::run(const WorkerOptions& options) const {
  return guarded([&] {
    Worker worker = start(Assembly(*this), options);
    return results(worker);
  });
}

void LayerCall::gives(const std::vector<Tensor>& expected, double tolerance) const {
  for (const Backend backend : tested_backends()) {
    INFO(text("{} on {}", type, to_string(backend)));
    const auto outputs = run({.backend = backend});
    CHECK_MESSAGE(outputs.ok(), outputs.error().message);
    if (outputs) check_outputs(*outputs, expected, tolerance);
  }
}

void LayerCall::gives(const Tensor& expected, double tolerance) const {
  gives(std::vector{expected}, tolerance);
}

void LayerCall::fails_with(std::string_view part) const {
  for (const Backend backend : tested_backends()) {
    const auto outputs = run({.backend = backend});
    const std::string message = outputs ? "no error" : outputs.error().message;
    CHECK_MESSAGE(
        message.find(part) != std::string::npos,
        text("{} on {} gave '{}', which lacks '{}'", type, to_string(backend), message, part));
  }
}

void LayerCall::rebinds(const std::vector<Sizes>& sizes, double tolerance) const {
  for (const Backend backend : tested_backends()) rebinds_on(backend, sizes, tolerance);
}

std::string LayerCall::rebinds_on(Backend backend, const std::vector<Sizes>& sizes,
                                  double tolerance) const {
  const Assembly assembly(*this);
  const Inputs largest = dynamic_inputs(assembly, sizes, 0);
  std::vector<InputRange> ranges;
  for (const auto& [name, value] : largest) ranges.push_back({name, value.shape()});
  std::string kernels;
  const Status status = guarded([&] {
    Worker worker = start(assembly, {.backend = backend});
    unwrap(worker.prepare(ranges));
    for (size_t turn = 0; turn < sizes.at(0).values.size(); ++turn) {
      INFO(text("{} on {}, run {}", type, to_string(backend), turn));
      const Inputs inputs = dynamic_inputs(assembly, sizes, turn);
      Worker plain = start(Assembly(*this, inputs), {.backend = Backend::reference});
      set_inputs(plain, inputs);
      set_inputs(worker, inputs);
      const uint64_t plans = worker.stats().plans;
      check_outputs(results(worker), results(plain), tolerance);
      CHECK(worker.stats().plans == plans);
      if (turn == 0) kernels = kernels_of(worker);
    }
  });
  CHECK_MESSAGE(status.ok(),
                text("{} on {}: {}", type, to_string(backend), status.error().message));
  return kernels;
}

size_t LayerCall::steps() const {
  Worker worker = start(Assembly(*this), {});
  unwrap(worker.run());
  return worker.profile().size();
}

}  // namespace hunch::test
