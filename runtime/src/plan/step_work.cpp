#include "plan/step_work.h"

#include <algorithm>

#include "ir/sketch.h"
#include "kernels/reference/resample.h"
#include "kernels/reference/sample.h"

namespace hunch {
namespace {

using kernels::Op;

/// A range reduction and a polynomial, as an exponential, a logarithm or a sine takes.
constexpr double function_operations = 12;
/// A divider takes a vector this many times less often than a multiplier does.
constexpr double division_operations = 6;

double instruction_operations(Op op) {
  if (op == Op::load || op == Op::constant) return 0;
  if (op == Op::sqrt || op == Op::div || op == Op::mod || op == Op::fmod) {
    return division_operations;
  }
  if (op == Op::pow) return 2 * function_operations;
  return op >= Op::exp && op <= Op::softplus ? function_operations : 1;
}

double program_operations(const kernels::MapProgram& program) {
  double sum = 0;
  for (const auto& instruction : program.instructions())
    sum += instruction_operations(instruction.op);
  return sum;
}

double element_count(const Value& value) {
  double count = 1;
  for (const Dim extent : value.shape) count *= static_cast<double>(extent.planned());
  return count;
}

double distinct_count(Value value) {
  for (size_t axis = 0; axis < value.shape.size(); ++axis) {
    if (value.strides[axis].is(0) && value.shape[axis].planned() > 0) value.shape[axis] = 1;
  }
  return element_count(value);
}

/// At the planned sizes. Unlike `same_view`, it leaves no guard on the plan.
bool reads_the_same(const Value& a, const Value& b) {
  return a.buffer == b.buffer && a.offset.planned() == b.offset.planned() &&
         planned_values(a.strides) == planned_values(b.strides);
}

/// How many elements of its picture a node that interpolates reads. 0 for any other node.
double taps_read(const Node& node) {
  // These nodes' costs are so many times their taps.
  double cost_of_tap = 0;
  if (node.is(kernels::sample)) cost_of_tap = 16;
  if (node.is(kernels::resize) || node.is(kernels::roi_align)) cost_of_tap = 4;
  if (cost_of_tap == 0) return 0;
  return element_count(node.outputs[0]) * static_cast<double>(node.unit_cost) / cost_of_tap;
}

/// A node that works on integers keeps its primitive, but has its kernel's own parameters.
template <class Params>
bool has_params(const Node& node) {
  return node.raw_params && node.params_size == sizeof(Params);
}

/// For the node's elements, as if each filled one lane.
double element_operations(const Node& node, double rounds) {
  const double outputs = element_count(node.outputs[0]);
  if (node.multiply_adds > 0) {
    return static_cast<double>(node.multiply_adds) / std::max(rounds, 1.0) +
           (node.epilogue ? outputs * program_operations(node.epilogue->program) : 0);
  }
  if (node.is(kernels::copy) || node.is(kernels::gather)) return 0;
  if (node.is(kernels::map) && has_params<kernels::MapProgram>(node)) {
    return outputs * program_operations(node.params<kernels::MapProgram>());
  }
  if (node.is(kernels::pool) && has_params<kernels::PoolParams>(node)) {
    const kernels::Window& window = node.params<kernels::PoolParams>().window;
    double taps = 1;
    for (int64_t axis = 0; axis < window.rank; ++axis)
      taps *= static_cast<double>(window.kernel[axis]);
    return outputs * taps;
  }
  if (node.is(kernels::sample) || node.is(kernels::roi_align)) return taps_read(node);
  if (node.is(kernels::resize)) return outputs;  // rows share most of their work
  if (node.is(kernels::softmax)) return outputs * (function_operations + 3);
  if (node.is(kernels::normalize)) return outputs * 4;
  if (node.is(kernels::random)) return outputs * function_operations;
  // The rest look at each element at least once.
  return std::max(outputs,
                  node.inputs.empty() || !node.inputs[0] ? 0 : element_count(node.inputs[0]));
}

}  // namespace

StepWork WorkCounter::count(Sketch& sketch, const Node& node, double rounds) {
  StepWork work{.rounds = rounds};
  double widest = 0;  // of the elements that are computed with
  const auto touch = [&](const Value& value, double elements) {
    const Buffer& buffer = sketch.buffer(value);
    // Windows that overlap and indices that repeat would count more than there is.
    const double bytes =
        std::min(elements, static_cast<double>(buffer.count.planned())) * size_of(buffer.type);
    work.bytes += bytes;
    return bytes;
  };
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Value& input = node.inputs[i];
    const auto repeats = [&](const Value& earlier) {
      return earlier && reads_the_same(earlier, input);
    };
    if (!input || std::ranges::any_of(std::span(node.inputs).first(i), repeats)) continue;
    const Buffer& buffer = sketch.buffer(input);
    if (i == 0 || node.is(kernels::map)) widest = std::max<double>(widest, size_of(buffer.type));
    if (i == 0 && node.is(kernels::gather)) {
      touch(input, element_count(input));  // the indices move it, though its strides are 0
    } else if (i == 0 && taps_read(node) > 0) {
      touch(input, std::min(distinct_count(input), taps_read(node)));
    } else {
      const double bytes = touch(input, distinct_count(input));
      const bool is_new_weight = buffer.is_constant() &&
                                 weights_seen_.emplace(buffer.known, input.offset.planned()).second;
      if (is_new_weight) work.weight_bytes += bytes;
    }
  }
  for (const Value& output : node.outputs) {
    if (output) touch(output, element_count(output));
  }
  // A lane holds four bytes, whose products it also sums in one instruction, or half a float64.
  work.operations = element_operations(node, rounds) * (widest > 0 ? widest / 4 : 1);
  return work;
}

}  // namespace hunch
