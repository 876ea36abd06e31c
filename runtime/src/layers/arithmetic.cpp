// Elementwise arithmetic, comparisons, logic and casts.
#include <cmath>

#include "layers/families.h"
#include "layers/operands.h"
#include "tensor/fit.h"

namespace hunch {
namespace {

template <Op op, Types types = Types::reals>
void lower_unary(Lowering& l) {
  l.set_output(map(op, typed_input(l, 0, types)));
}

void lower_reciprocal(Lowering& l) { l.set_output(1.0 / typed_input(l, 0, Types::reals)); }

void lower_rsqrt(Lowering& l) {
  l.set_output(1.0 / map(Op::sqrt, typed_input(l, 0, Types::reals)));
}

/// All inputs, combined from left to right.
Value combine_inputs(const Lowering& l, Op op, Types types) {
  Value result = typed_input(l, 0, types);
  for (const Value& next : l.inputs(1)) result = map(op, result, next);
  return result;
}

template <Op op, Types types = Types::numbers>
void lower_combine(Lowering& l) {
  l.set_output(combine_inputs(l, op, types));
}

template <Op op>
void lower_swapped(Lowering& l) {
  l.set_output(map(op, l.input(1), typed_input(l, 0, Types::numbers)));
}

void lower_mean(Lowering& l) {
  l.set_output(combine_inputs(l, Op::add, Types::reals) / static_cast<double>(l.input_count()));
}

void lower_mod(Lowering& l) {
  l.set_output(combine_inputs(l, l.flag("fmod") ? Op::fmod : Op::mod, Types::numbers));
}

void lower_bit_shift(Lowering& l) {
  const bool left = l.choice("direction", {"LEFT", "RIGHT"}) == 0;
  l.set_output(combine_inputs(l, left ? Op::shift_left : Op::shift_right, Types::integers));
}

/// Absent unless `exponent` has a form that is cheaper than a general power.
Value cheap_power(const Value& x, double exponent) {
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  if (!is_floating_point(x.type)) return {};
  if (exponent == 0.5) return map(Op::sqrt, x);
  if (exponent == -0.5) return 1.0 / map(Op::sqrt, x);
  if (exponent == -1) return 1.0 / x;
  return {};
}

/// A type that holds both operands of Pow well enough.
DataType power_type(DataType base, DataType exponent) {
  if (base == exponent) return base;
  if (!is_floating_point(base)) {
    return is_floating_point(exponent) ? DataType::float64 : DataType::int64;
  }
  return base == DataType::float64 ? base : DataType::float32;
}

void lower_pow(Lowering& l) {
  const Value x = typed_input(l, 0, Types::numbers, "X");
  const Value y = typed_input(l, 1, Types::numbers, "Y");
  if (y.count().is(1) && l.builder().is_constant(y)) {
    if (const Value power = cheap_power(x, l.builder().real(y))) {
      l.set_output(broadcast_to(power, broadcast_shapes(x.shape, y.shape)));
      return;
    }
  }
  const DataType type = power_type(x.type, y.type);
  l.set_output(cast(map(Op::pow, cast(x, type), cast(y, type)), x.type));
}

void lower_clip(Lowering& l) {
  Value x = typed_input(l, 0, Types::numbers);
  if (const Value low = scalar_input(l, 1, Types::numbers, "min")) x = map(Op::max, x, low);
  if (const Value high = scalar_input(l, 2, Types::numbers, "max")) x = map(Op::min, x, high);
  l.set_output(x);
}

void lower_where(Lowering& l) {
  l.set_output(select(typed_input(l, 0, Types::booleans, "condition"), l.input(1), l.input(2)));
}

void lower_is_nan(Lowering& l) {
  const Value x = typed_input(l, 0, Types::reals);
  l.set_output(map(Op::bit_not, map(Op::equal, x, x)));
}

void lower_is_inf(Lowering& l) {
  const Value x = typed_input(l, 0, Types::reals);
  const bool negative = l.flag("detect_negative");
  if (l.flag("detect_positive")) {
    l.set_output(map(Op::equal, negative ? map(Op::abs, x) : x, HUGE_VAL));
  } else if (negative) {
    l.set_output(map(Op::equal, x, -HUGE_VAL));
  } else {
    l.set_output(broadcast_to(l.builder().integer_scalar(0, DataType::boolean), x.shape));
  }
}

void cast_input(Lowering& l, DataType type) {
  // `round_mode` and `saturate` concern only 8-bit floats, which are refused as types.
  l.choice("round_mode", {"up", "down", "nearest"});
  l.set_output(cast(l.input(0), type));
}

void lower_cast(Lowering& l) { cast_input(l, l.data_type("to")); }

/// `must_fit` is Hunch's own, for the numbers in the functional builder's expressions.
void lower_cast_like(Lowering& l) {
  const DataType type = l.input(1).type;
  if (l.flag("must_fit")) require_fit(l.builder().real(l.input(0)), type, ErrorCode::invalid_model);
  cast_input(l, type);
}

void lower_bit_cast(Lowering& l) {
  const Value x = l.input(0);
  const DataType type = l.data_type("to");
  require(size_of(type) == size_of(x.type), "cannot read {} as {}, which has another size",
          to_string(x.type), to_string(type));
  if (type == DataType::boolean && x.type != type) {
    l.set_output(cast(x, type));  // kernels rely on a bool being 0 or 1
  } else {
    l.set_output(bit_cast(x, type));
  }
}

}  // namespace

LayerRows arithmetic_layers() {
  const AttributeInfo to = required_attribute("to", AttributeKind::integer);
  const AttributeInfo round_mode = string_attribute("round_mode", "up");
  const AttributeInfo saturate = integer_attribute("saturate", 1);
  return {
      {"Abs", "X", "Y", {}, lower_unary<Op::abs, Types::numbers>},
      {"Acos", "input", "output", {}, lower_unary<Op::acos>},
      {"Acosh", "input", "output", {}, lower_unary<Op::acosh>},
      {"Add", "A:T B:T", "C", {}, lower_combine<Op::add>},
      {"Asin", "input", "output", {}, lower_unary<Op::asin>},
      {"Asinh", "input", "output", {}, lower_unary<Op::asinh>},
      {"Atan", "input", "output", {}, lower_unary<Op::atan>},
      {"Atanh", "input", "output", {}, lower_unary<Op::atanh>},
      {"BitCast", "input", "output", {to}, lower_bit_cast},
      {"Cast", "input", "output", {round_mode, saturate, to}, lower_cast},
      {"CastLike",
       "input target_type:T",
       "output",
       {integer_attribute("must_fit", 0), round_mode, saturate},
       {lower_cast_like, shape_of_first}},
      {"Ceil", "X", "Y", {}, lower_unary<Op::ceil>},
      {"Clip", "input:T min?:T max?:T", "output", {}, {lower_clip, shape_of_first}},
      {"Cos", "input", "output", {}, lower_unary<Op::cos>},
      {"Cosh", "input", "output", {}, lower_unary<Op::cosh>},
      {"Div", "A:T B:T", "C", {}, lower_combine<Op::div>},
      {"Erf", "input", "output", {}, lower_unary<Op::erf>},
      {"Exp", "input", "output", {}, lower_unary<Op::exp>},
      {"Floor", "X", "Y", {}, lower_unary<Op::floor>},
      {"Log", "input", "output", {}, lower_unary<Op::log>},
      {"Max", "data_0...", "max", {}, lower_combine<Op::max>},
      {"Mean", "data_0...", "mean", {}, lower_mean},
      {"Min", "data_0...", "min", {}, lower_combine<Op::min>},
      {"Mod", "A:T B:T", "C", {integer_attribute("fmod", 0)}, lower_mod},
      {"Mul", "A:T B:T", "C", {}, lower_combine<Op::mul>},
      {"Neg", "X", "Y", {}, lower_unary<Op::neg, Types::numbers>},
      {"Pow", "X Y", "Z", {}, lower_pow},
      {"Reciprocal", "X", "Y", {}, lower_reciprocal},
      {"Round", "X", "Y", {}, lower_unary<Op::round>},
      {"Rsqrt", "X", "Y", {}, lower_rsqrt},
      {"Sign", "input", "output", {}, lower_unary<Op::sign, Types::numbers>},
      {"Sin", "input", "output", {}, lower_unary<Op::sin>},
      {"Sinh", "input", "output", {}, lower_unary<Op::sinh>},
      {"Sqrt", "X", "Y", {}, lower_unary<Op::sqrt>},
      {"Sub", "A:T B:T", "C", {}, lower_combine<Op::sub>},
      {"Sum", "data_0...", "sum", {}, lower_combine<Op::add>},
      {"Tan", "input", "output", {}, lower_unary<Op::tan>},

      // Comparisons and logic
      {"And", "A:T B:T", "C", {}, lower_combine<Op::bit_and, Types::booleans>},
      {"BitShift",
       "X:T Y:T",
       "Z",
       {required_attribute("direction", AttributeKind::string)},
       lower_bit_shift},
      {"BitwiseAnd", "A:T B:T", "C", {}, lower_combine<Op::bit_and, Types::integers>},
      {"BitwiseNot", "X", "Y", {}, lower_unary<Op::bit_not, Types::integers>},
      {"BitwiseOr", "A:T B:T", "C", {}, lower_combine<Op::bit_or, Types::integers>},
      {"BitwiseXor", "A:T B:T", "C", {}, lower_combine<Op::bit_xor, Types::integers>},
      {"Equal", "A:T B:T", "C:bool", {}, lower_combine<Op::equal, Types::any>},
      {"Greater", "A:T B:T", "C:bool", {}, lower_swapped<Op::less>},
      {"GreaterOrEqual", "A:T B:T", "C:bool", {}, lower_swapped<Op::less_equal>},
      {"IsInf",
       "X",
       "Y:bool",
       {integer_attribute("detect_negative", 1), integer_attribute("detect_positive", 1)},
       lower_is_inf},
      {"IsNaN", "X", "Y:bool", {}, lower_is_nan},
      {"Less", "A:T B:T", "C:bool", {}, lower_combine<Op::less>},
      {"LessOrEqual", "A:T B:T", "C:bool", {}, lower_combine<Op::less_equal>},
      {"Not", "X", "Y", {}, lower_unary<Op::bit_not, Types::booleans>},
      {"Or", "A:T B:T", "C", {}, lower_combine<Op::bit_or, Types::booleans>},
      {"Where", "condition X:T Y:T", "output", {}, lower_where},
      {"Xor", "A:T B:T", "C", {}, lower_combine<Op::bit_xor, Types::booleans>},
  };
}

}  // namespace hunch
