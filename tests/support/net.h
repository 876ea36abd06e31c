// Builds a graph of any form, with values for its inputs, and compares the results of runs.
//
//   Net net;
//   Slot x = net.input(net.noise({2, 3}));
//   net.output(net.add("Add", {x, net.add("Relu", {x})}));
//   Worker worker = net.worker();
//   CHECK(difference(run(worker)[0], expected) == "");
#pragma once

#include <map>

#include "hunch/context.h"

namespace hunch::test {

using Slot = OutputSlot*;
using Ints = std::vector<int64_t>;
using Inputs = std::map<std::string, Tensor>;

/// The same numbers on every platform, which the standard's distributions do not promise.
class Dice {
 public:
  explicit Dice(uint64_t seed = 0) : seed_(seed) {}

  /// Both ends included.
  int64_t between(int64_t low, int64_t high);
  bool one_in(int64_t count) { return between(1, count) == 1; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  /// Whole multiples of `step`, from -16 to 16 of them. With a power of two, sums of products are
  /// exact, whatever their order.
  Tensor noise(const Shape& shape, float step = 0.125f);

 private:
  uint64_t seed_;
  uint64_t count_ = 0;
};

/// Layers are named by their type and how many of it came before: "Relu0", "Relu1". Outputs are
/// "0", "1" and so on. Errors throw.
class Net : public Dice {
 public:
  using Dice::Dice;

  /// An input of the value's shape, which `worker` sets.
  Slot input(const Tensor& value);
  Slot input(std::string name, std::vector<Dimension> shape, DataType type = DataType::float32);
  Slot constant(const Tensor& value);
  Slot scalar(double value);
  Slot list(const Ints& values);

  Slot add(const std::string& type, const std::vector<Slot>& sources,
           const std::vector<Attribute>& attributes = {}, int output_count = 1);
  Slot transpose(Slot source, const Ints& order);
  Slot slice(Slot source, int64_t axis, int64_t start, int64_t end, int64_t step = 1);
  void output(Slot source);

  Worker worker(const WorkerOptions& options = {}, const Context& context = Context()) const;
  /// A line for each layer.
  std::string describe() const;

  Model model;
  Inputs inputs;

 private:
  std::string next_name(const std::string& type);

  std::map<std::string, int> counts_;
};

/// With the seed 0 unless they give one, so that workers of one context can be compared.
WorkerOptions seeded(WorkerOptions options);

/// Copies of the outputs of the last run.
std::vector<Tensor> outputs_of(const Worker& worker);
/// Sets `inputs`, runs, and returns the outputs.
std::vector<Tensor> run(Worker& worker, const Inputs& inputs = {});
/// Runs with no budget, which stops as often as can be. Returns the number of slices.
int run_in_slices(Worker& worker);
/// Those of the last run, as "conv, transpose".
std::string kernels_of(const Worker& worker);

/// A real number may be off by `relative` times its magnitude, or times `floor` if that is larger.
struct Tolerance {
  double relative = 0;
  double floor = 1;
};

/// The first difference in words, or nothing. NaN equals NaN.
std::string difference(const TensorView& actual, const TensorView& expected,
                       const Tolerance& tolerance = {});

}  // namespace hunch::test
