// Arithmetic, comparisons, activations and conversions.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "tflite/operation.h"
#include "tflite/operators.h"

namespace hunch::tflite {
namespace {

/// A layer type, as a template's argument.
template <size_t size>
struct TypeName {
  char letters[size]{};
  constexpr TypeName(const char (&name)[size]) { std::copy_n(name, size, letters); }
};

template <TypeName type>
void convert_unary(Operation& op) {
  op.set_output(compute(type.letters, {op.real(0)}));
}

template <TypeName type>
void convert_binary(Operation& op) {
  op.set_output(compute(type.letters, {op.real(0), op.real(1)}));
}

template <TypeName type, class Options>
void convert_arithmetic(Operation& op) {
  op.set_output(compute(type.letters, {op.real(0), op.real(1)}),
                op.options<Options>().activation());
}

template <int low, int high>
void convert_clip(Operation& op) {
  op.set_output(clip(op.real(0), low, high));
}

Term squared(const Term& x) { return x * x; }

void convert_add_n(Operation& op) {
  Terms terms = {op.real(0)};
  for (int i = 1; i < op.input_count(); ++i) terms.push_back(op.real(i));
  op.set_output(compute("Sum", terms));
}

void convert_floor_div(Operation& op) {
  const Term a = op.real(0);
  const Term b = op.real(1);
  op.set_output(is_floating_point(a.type) ? compute("Floor", {a / b})
                                          : (a - compute("Mod", {a, b})) / b);
}

void convert_floor_mod(Operation& op) {
  const Term a = op.real(0);
  const Term b = op.real(1);
  if (!is_floating_point(a.type)) return op.set_output(compute("Mod", {a, b}));
  const Term rest = compute("Mod", {a, b}, {{"fmod", 1}});
  op.set_output(select(rest * compute("Sign", {b}) < like(a, 0), rest + b, rest));
}

void convert_atan2(Operation& op) {
  const Term y = op.real(0);
  const Term x = op.real(1);
  const Term zero = like(y, 0);
  // Also true of -0.
  const auto is_negative = [&](const Term& v) { return v + like(v, 1) / v < zero; };
  const Term angle = compute("Atan", {select(compute("Equal", {y, zero}), y, y / x)});
  const Term turn = select(is_negative(y), like(y, -std::numbers::pi), like(y, std::numbers::pi));
  op.set_output(select(is_negative(x), angle + turn, angle));
}

void convert_gelu(Operation& op) {
  const bool approximate = op.options<schema::GeluOptions>().approximate();
  op.set_output(compute("Gelu", {op.real(0)}, {{"approximate", approximate ? "tanh" : "none"}}));
}

void convert_leaky_relu(Operation& op) {
  op.set_output(compute("LeakyRelu", {op.real(0)},
                        {{"alpha", op.options<schema::LeakyReluOptions>().alpha()}}));
}

void convert_select(Operation& op) {
  Term condition = op.input(0);
  // A vector chooses whole rows.
  if (op.rank(0) == 1 && op.rank(1) > 1) {
    Integers shape(static_cast<size_t>(op.rank(1)), 1);
    shape[0] = -1;
    condition = reshape(condition, shape);
  }
  op.set_output(select(condition, op.real(1), op.real(2)));
}

void convert_quantize(Operation& op) { op.set_output(op.operand(0).dequantized()); }

void convert_dequantize(Operation& op) {
  FileTensor operand = op.operand(0);
  if (!operand.stored.is_constant()) return op.set_output(operand.dequantized());
  operand.type = op.output_descriptor().data_type();
  op.set_operand(std::move(operand));
}

/// Rounds to the numbers that a quantised tensor of this range could hold.
void convert_fake_quant(Operation& op) {
  const auto& options = op.options<schema::FakeQuantOptions>();
  const bool has_range =
      options.low() < options.high() && std::isfinite(options.high() - options.low());
  require(options.bits() >= 2 && options.bits() <= 16 && has_range,
          "cannot quantise the range from {} to {} into {} bits", options.low(), options.high(),
          options.bits());
  const auto steps = static_cast<float>((1 << options.bits()) - (options.narrow_range() ? 2 : 1));
  const float scale = (options.high() - options.low()) / steps;
  // The range moves so that zero is one of its numbers.
  const float below_zero = std::clamp(std::round(-options.low() / scale), 0.0F, steps);
  const float low = -below_zero * scale;
  const Term x = op.real(0);
  const Term place =
      (clip(x, low, (steps - below_zero) * scale) - like(x, low)) * like(x, 1 / scale);
  op.set_output(compute("Floor", {place + like(x, 0.5)}) * like(x, scale) + like(x, low));
}

void convert_bucketize(Operation& op) {
  const Term x = op.input(0);
  const DataType type = x.type == DataType::float32 ? x.type : DataType::float64;
  const Term bounds =
      op.graph().reals(op.file().read<float>(op.options<schema::BucketizeOptions>().boundaries()));
  const Term passed = compute("LessOrEqual", {cast(bounds, type), unsqueeze(cast(x, type), {-1})});
  op.set_output(compute("ReduceSum", {cast(passed, DataType::int32), op.graph().list({-1})},
                        {{"keepdims", 0}}));
}

/// A wider type takes in the last axis, and a narrower one adds it. The lowest bits come first.
void convert_bitcast(Operation& op) {
  const auto as = [](const Term& x, DataType type) {
    return compute("BitCast", {x}, {{"to", static_cast<int64_t>(type)}});
  };
  const auto bits_like = [](DataType type) {
    constexpr DataType by_half_size[] = {
        DataType::uint8, DataType::uint16, DataType::uint32, {}, DataType::uint64};
    return by_half_size[size_of(type) / 2];
  };
  const Term x = op.input(0);
  const DataType to = op.output_descriptor().data_type();
  if (size_of(to) == size_of(x.type)) return op.set_output(as(x, to));

  const bool widens = size_of(to) > size_of(x.type);
  const DataType wide = bits_like(widens ? to : x.type);
  Integers places;
  for (size_t at = 0; at < size_of(wide); at += size_of(widens ? x.type : to)) {
    places.push_back(static_cast<int64_t>(8 * at));
  }
  const Term bits = cast(as(x, bits_like(x.type)), wide);
  Term y = compute("BitShift",
                   {widens ? bits : unsqueeze(bits, {-1}), cast(op.graph().list(places), wide)},
                   {{"direction", widens ? "LEFT" : "RIGHT"}});
  if (widens) y = compute("ReduceSum", {y, op.graph().list({-1})}, {{"keepdims", 0}});
  op.set_output(as(cast(y, bits_like(to)), to));
}

void convert_right_shift(Operation& op) {
  const Term x = op.input(0);
  const Term count = clip(op.input(1), 0, static_cast<double>(8 * size_of(x.type) - 1));
  op.set_output(compute("BitShift", {x, count}, {{"direction", "RIGHT"}}));
}

}  // namespace

OperatorRows elementwise_operators() {
  OperatorRows rows = {
      {"ABS", convert_unary<"Abs">},
      {"ADD", convert_arithmetic<"Add", schema::AddOptions>},
      {"ADD_N", convert_add_n},
      {"ATAN2", convert_atan2},
      {"BITWISE_XOR", convert_binary<"BitwiseXor">},
      {"CAST",
       [](Operation& op) { op.set_output(cast(op.input(0), op.output_descriptor().data_type())); }},
      {"CEIL", convert_unary<"Ceil">},
      {"COS", convert_unary<"Cos">},
      {"DEQUANTIZE", convert_dequantize},
      {"DIV", convert_arithmetic<"Div", schema::DivOptions>},
      {"ELU", convert_unary<"Elu">},
      {"EQUAL", convert_binary<"Equal">},
      {"EXP", convert_unary<"Exp">},
      {"FAKE_QUANT", convert_fake_quant},
      {"FLOOR", convert_unary<"Floor">},
      {"FLOOR_DIV", convert_floor_div},
      {"FLOOR_MOD", convert_floor_mod},
      {"GELU", convert_gelu},
      {"GREATER", convert_binary<"Greater">},
      {"GREATER_EQUAL", convert_binary<"GreaterOrEqual">},
      {"HARD_SWISH", convert_unary<"HardSwish">},
      {"LEAKY_RELU", convert_leaky_relu},
      {"LESS", convert_binary<"Less">},
      {"LESS_EQUAL", convert_binary<"LessOrEqual">},
      {"LOG", convert_unary<"Log">},
      {"LOGICAL_AND", convert_binary<"And">},
      {"LOGICAL_NOT", convert_unary<"Not">},
      {"LOGICAL_OR", convert_binary<"Or">},
      {"LOGISTIC", convert_unary<"Sigmoid">},
      {"MAXIMUM", convert_binary<"Max">},
      {"MINIMUM", convert_binary<"Min">},
      {"MUL", convert_arithmetic<"Mul", schema::MulOptions>},
      {"NEG", convert_unary<"Neg">},
      {"NOT_EQUAL",
       [](Operation& op) {
         op.set_output(compute("Not", {compute("Equal", {op.real(0), op.real(1)})}));
       }},
      {"POW", convert_binary<"Pow">},
      {"PRELU", convert_binary<"PRelu">},
      {"QUANTIZE", convert_quantize},
      {"RELU", convert_unary<"Relu">},
      {"RELU6", convert_clip<0, 6>},
      {"RELU_0_TO_1", convert_clip<0, 1>},
      {"RELU_N1_TO_1", convert_clip<-1, 1>},
      {"RIGHT_SHIFT", convert_right_shift},
      {"ROUND", convert_unary<"Round">},
      {"RSQRT", convert_unary<"Rsqrt">},
      {"SELECT_V2",
       [](Operation& op) { op.set_output(select(op.input(0), op.real(1), op.real(2))); }},
      {"SIGN", convert_unary<"Sign">},
      {"SIN", convert_unary<"Sin">},
      {"SQRT", convert_unary<"Sqrt">},
      {"SQUARE", [](Operation& op) { op.set_output(squared(op.real(0))); }},
      {"SQUARED_DIFFERENCE",
       [](Operation& op) {
         op.set_output(squared(compute("Sub", {op.real(0), op.real(1)})));
       }},
      {"SUB", convert_arithmetic<"Sub", schema::SubOptions>},
      {"TANH", convert_unary<"Tanh">},
  };
  for (OperatorRow& row : rows) row.kind = OperatorKind::elementwise;
  rows.insert(
      rows.end(),
      {{"BITCAST", convert_bitcast}, {"BUCKETIZE", convert_bucketize}, {"SELECT", convert_select}});
  return rows;
}

}  // namespace hunch::tflite
