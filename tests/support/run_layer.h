// Runs one layer, or a small tree of them, on both back ends.
//
//   layer("Add", {floats({2}, {1, 2}), fixed(floats({}, {10}))}).gives(floats({2}, {11, 12}));
//   layer("Softmax", {ramp({2, 3})}, {{"axis", 2}}).fails_with("axis 2 is out of range");
//   layer("Relu", {dynamic("x", {"n", 3})}).rebinds({{"n", {5, 2, 1, 0}}});
#pragma once

#include "support/net.h"

namespace hunch::test {

/// `values` converted to `type`.
Tensor tensor(DataType type, const Shape& shape, const std::vector<double>& values);
Tensor floats(const Shape& shape, const std::vector<double>& values);
Tensor longs(const Shape& shape, const std::vector<int64_t>& values);
Tensor bools(const Shape& shape, const std::vector<double>& values);
/// 0, 1, 2, ... in row-major order.
Tensor ramp(const Shape& shape, DataType type = DataType::float32);
/// The elements, of any type.
std::vector<double> numbers(const TensorView& view);

/// `reference` and `cpu`; or `opencl` alone, if the environment has HUNCH_TEST_BACKEND=opencl.
std::vector<Backend> tested_backends();
/// For `opencl` the one that keeps its programs, and else a new one.
Context context_for(Backend backend);

struct LayerCall;

/// A tensor is a model input, and a LayerCall is that layer's first output. `{}` is left out.
struct Operand {
  Operand() = default;
  Operand(Tensor value) : value(std::move(value)) {}
  Operand(const LayerCall& call);

  Tensor value;
  bool constant = false;
  std::shared_ptr<const LayerCall> producer;
  std::string name;  // of a dynamic input
  TensorDescriptor descriptor;
};

/// A constant of the model.
Operand fixed(Tensor value);
/// A constant int64 vector.
Operand list(const std::vector<int64_t>& values);
/// A model input with named dimensions, which `rebinds` fills. Operands of one name are one input.
Operand dynamic(std::string name, std::vector<Dimension> shape, DataType type = DataType::float32);

/// The sizes that a named dimension takes from run to run. The first is its maximum.
struct Sizes {
  std::string name;
  std::vector<int64_t> values;
};

struct LayerCall {
  std::string type;
  std::vector<Operand> operands;
  std::vector<Attribute> attributes;
  int output_count = 1;

  /// Has the outputs "0", "1" and so on.
  Model model() const;
  Net net() const;
  /// Every output, or the error.
  Result<std::vector<Tensor>> run(const WorkerOptions& options) const;

  /// Checks types, shapes and values on both back ends. A real number may be off by `tolerance`
  /// times its magnitude, or times 1 if that is larger. NaN equals NaN.
  void gives(const std::vector<Tensor>& expected, double tolerance = 1e-5) const;
  void gives(const Tensor& expected, double tolerance = 1e-5) const;
  /// Checks that both back ends give an error whose message holds `part`.
  void fails_with(std::string_view part) const;
  /// Checks that a worker prepared for the maximum makes no further plan for the other sizes, and
  /// gives what a model with fixed shapes does on the reference back end. All lists are as long.
  void rebinds(const std::vector<Sizes>& sizes, double tolerance = 1e-5) const;
  /// The same on one back end. Returns the kernels of the first run, as `kernels_of` does.
  std::string rebinds_on(Backend backend, const std::vector<Sizes>& sizes, double tolerance) const;
  /// How many steps the cpu back end runs, a copy into the output included.
  size_t steps() const;
};

LayerCall layer(std::string type, std::vector<Operand> operands,
                std::vector<Attribute> attributes = {}, int output_count = 1);

}  // namespace hunch::test
