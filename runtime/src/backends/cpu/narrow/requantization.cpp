#include "backends/cpu/narrow/requantization.h"

#include <algorithm>
#include <cmath>

#include "ir/ops.h"

namespace hunch {
namespace {

using kernels::Element;

/// Whether `read`, an input of an elementwise node, is all of the buffer of `value`, and lies in
/// memory as the node's result does.
bool reads_whole(const Node& node, const Value& read, const Value& value) {
  return read.buffer == value.buffer && read.offset.is(0) && same_layout(read, node.outputs[0]) &&
         same(read.count(), value.builder->sketch().buffer(value).count);
}

/// What a node combines the result so far with: `number`, or else a view of the node's shape.
struct SecondOperand {
  std::optional<double> number;
  Value values;

  /// For each of `columns`; or none, unless it is constant and differs only between them.
  std::vector<double> per_column(const Node& node, size_t columns) const {
    if (number) return std::vector(columns, *number);
    const std::vector<int> axes = varying_axes(values);
    if (axes.size() != 1 || !node.outputs[0].stride(axes[0]).is(1)) return {};
    Value line = values;
    line.shape = {values.dim(axes[0])};
    line.strides = {values.stride(axes[0])};
    const bool fits = line.builder->is_constant(line) && line.dim(0).is(columns);
    return fits ? line.builder->reals(line) : std::vector<double>();
  }
};

/// As DynamicQuantizeLinear's scale is.
bool absorb_factors(Requantization& r, const Node& node, Value factors) {
  const std::vector<int> axes = varying_axes(factors);
  const bool fits = axes.empty() || (axes.size() == 1 && factors.stride(axes[0]).is(1) &&
                                     node.outputs[0].stride(axes[0]).is(1) &&
                                     factors.dim(axes[0]).is(std::ssize(r.scales)));
  if (!r.takes_factors || r.factors || !fits || factors.buffer == r.output.buffer ||
      std::ranges::count(r.biases, 0) != std::ssize(r.biases)) {
    return false;
  }
  factors.shape = {axes.empty() ? 1 : std::ssize(r.scales)};
  factors.strides = {1};
  r.factors = factors;
  return true;
}

bool absorb_real(Requantization& r, const Node& node, Op op, const SecondOperand& operand) {
  const double number = operand.number.value_or(NAN);
  if (op == Op::min || op == Op::max) {
    if (std::isnan(number)) return false;
    for (double* end : {&r.low, &r.high}) {
      *end = op == Op::max ? std::max(*end, number) : std::min(*end, number);
    }
    return true;
  }
  const bool scales = op == Op::mul || op == Op::div;
  const bool clamps = r.low > -HUGE_VAL || r.high < HUGE_VAL;
  if (clamps ? !scales || !(number > 0) : !scales && op != Op::add) return false;
  if (op == Op::mul && !operand.number && !operand.values.builder->is_constant(operand.values)) {
    return absorb_factors(r, node, operand.values);
  }
  const std::vector<double> numbers = operand.per_column(node, r.scales.size());
  if (numbers.empty()) return false;
  const auto apply = [&](double& x, double y) {
    x = op == Op::add ? x + y : op == Op::mul ? x * y : x / y;
  };
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (scales) apply(r.scales[i], numbers[i]);
    apply(r.biases[i], numbers[i]);
  }
  if (clamps) {
    apply(r.low, number);
    apply(r.high, number);
  }
  return true;
}

/// Before fusion, a Map is one operation, after an instruction for each of its operands.
bool absorb_map(Requantization& r, const Node& map) {
  const auto& program = map.params<kernels::MapProgram>();
  const kernels::Instruction& last = program.code[program.size - 1];
  const auto loads_result = [&](const kernels::Instruction& instruction) {
    return instruction.op == Op::load &&
           reads_whole(map, map.inputs[instruction.operands[0]], r.output);
  };
  const bool swapped = arity(last.op) == 2 && last.op != Op::div && loads_result(program.code[1]);
  if (!swapped && !loads_result(program.code[0])) return false;
  const bool integer = r.output.type == DataType::int32;
  if (arity(last.op) != 2) return integer && last.op == Op::cast && last.type == Element::f32;

  const kernels::Instruction& other = program.code[swapped ? 0 : 1];
  SecondOperand operand;
  if (other.op == Op::load) {
    operand.values = map.inputs[other.operands[0]];
  } else {
    operand.number = integer ? static_cast<double>(other.integer) : other.real;
  }
  if (!integer) return last.type == Element::f32 && absorb_real(r, map, last.op, operand);
  if (last.op != Op::add || !r.offsets.empty()) return false;
  r.offsets = operand.per_column(map, r.scales.size());
  return !r.offsets.empty();
}

bool absorb_quantize(Requantization& r, const Node& node) {
  const Scaling scaling = scaling_of(node);
  const std::optional<double> zero = only_number(scaling.zeros, 0);
  Requantization steps = r;
  if (!zero || scaling.block > 1 ||
      !reads_whole(node, node.inputs[kernels::quantize_data], r.output) ||
      !absorb_real(steps, node, Op::div, {only_number(scaling.scales, 1), scaling.scales}) ||
      std::isnan(steps.low) || std::isnan(steps.high)) {
    return false;
  }
  steps.encoding = make_encoding(element_of(node.outputs[0].type), *zero, steps.low, steps.high);
  if (steps.encoding) r = std::move(steps);
  return r.encoding.has_value();
}

}  // namespace

std::optional<kernels::Encoding> make_encoding(Element type, double zero, double low, double high) {
  if (type != Element::i8 && type != Element::u8) return std::nullopt;
  const int flip = type == Element::i8 ? 128 : 0;
  zero += flip;
  if (zero != std::floor(zero) || zero < 0 || zero > 255) return std::nullopt;
  const auto code = [&](double steps) {
    const auto rounded = std::nearbyint(static_cast<float>(std::clamp(steps, -512.0, 512.0)));
    return static_cast<int32_t>(std::clamp(rounded + zero, 0.0, 255.0));
  };
  return kernels::Encoding{static_cast<int32_t>(zero), code(low), code(high), flip};
}

bool Requantization::absorb(const Node& node) {
  const bool taken = node.is(kernels::quantize) ? absorb_quantize(*this, node)
                                                : node.is(kernels::map) && absorb_map(*this, node);
  if (!taken) return false;
  output.buffer = node.outputs[0].buffer;
  output.type = node.outputs[0].type;
  return true;
}

void Requantization::absorb_readers(const Nodes& nodes, Uses& uses) {
  while (!encoding) {
    const Buffer& buffer = output.builder->sketch().buffer(output);
    const std::vector<int>& readers = uses.readers(output);
    if (buffer.kind != Buffer::Kind::temporary || buffer.preserved || readers.size() != 1 ||
        !absorb(nodes[static_cast<size_t>(readers[0])])) {
      return;
    }
    absorbed.push_back(readers[0]);
  }
}

bool Requantization::is_finite() const {
  const auto moderate = [](double number) { return std::abs(number) < 0x1p90; };
  return std::ranges::all_of(scales, moderate) && std::ranges::all_of(biases, moderate) &&
         low <= high;
}

bool Requantization::restores(const Activations& data) const {
  const int flip = data.codes.type == DataType::int8 ? 128 : 0;
  return encoding && encoding->flip == flip &&
         only_number(data.zeros, 0) == encoding->zero - flip && data.scale > 0x1p-90 &&
         data.scale < 0x1p90 && std::ranges::count(scales, 1) == std::ssize(scales) &&
         std::ranges::count(biases, 0) == std::ssize(biases);
}

}  // namespace hunch
