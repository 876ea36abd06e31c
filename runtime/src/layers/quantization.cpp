// Linear quantisation, and products of quantised tensors.
#include <algorithm>
#include <cmath>

#include "layers/convolution.h"
#include "layers/families.h"
#include "layers/product.h"
#include "plan/trace.h"

namespace hunch {
namespace {

/// float32 holds every integer up to this.
constexpr int64_t exact_in_float = int64_t{1} << 24;

bool is_single(const Value& value) { return value.rank() <= 1 && value.count() == 1; }

/// A scale or zero point under the attributes `axis` and `block_size`, ready to combine with `x`.
Value expand_parameter(const Lowering& l, const Value& value, const Value& x, const char* name) {
  const int64_t block = l.integer("block_size");
  require(block >= 0, "attribute 'block_size' should not be negative, but is {}", block);
  if (block == 0 && is_single(value)) return reshape(value, {});
  const int axis = x.rank() == 1 ? 0 : normalize_axis(l.integer("axis"), x.rank());
  if (block == 0) {
    require_shape(value, {x.dim(axis)}, name);
    return spread(value, axis, x.shape);
  }
  Dims shape = x.shape;
  shape[axis] = ceil_div(x.dim(axis), block);
  require_shape(value, shape, name);
  const Dim repeats = min(block, x.dim(axis));
  shape[axis] = shape[axis] * repeats;
  return slice(reshape(insert_axis(value, axis + 1, repeats), shape), axis, 0, x.dim(axis));
}

/// `steps` rounded, moved by `zero_point` if there is one, and saturated to `type`.
Value quantize(const Value& steps, const Value& zero_point, DataType type) {
  const Value rounded = map(Op::round, steps);
  return cast(zero_point ? rounded + cast(zero_point, steps.type) : rounded, type);
}

void lower_quantize(Lowering& l) {
  const Value x = typed_input(l, 0, Types::numbers, "x");
  const Value scale = typed_input(l, 1, Types::numbers, "y_scale");
  Value zero_point = l.input(2);
  DataType type = zero_point ? zero_point.type : DataType::uint8;
  if (l.flag("output_dtype")) {
    require(!zero_point || type == l.data_type("output_dtype"),
            "attribute 'output_dtype' should be the type of y_zero_point, {}", to_string(type));
    type = l.data_type("output_dtype");
  }
  require_types(type, Types::integers, "the output");
  if (zero_point) zero_point = expand_parameter(l, zero_point, x, "y_zero_point");

  DataType precision = l.flag("precision") ? l.data_type("precision") : scale.type;
  if (!is_floating_point(precision)) precision = DataType::float64;
  Value steps = cast(x, precision) / expand_parameter(l, cast(scale, precision), x, "y_scale");
  // Half-precision arithmetic runs in float32, and here its rounding decides the result.
  if (size_of(precision) == 2) steps = cast(cast(steps, DataType::float32), precision);
  l.set_output(quantize(steps, zero_point, type));
}

void lower_dequantize(Lowering& l) {
  const Value x = typed_input(l, 0, Types::integers, "x");
  const Value scale = typed_input(l, 1, Types::reals, "x_scale");
  const DataType type = l.flag("output_dtype") ? l.data_type("output_dtype") : scale.type;
  require_types(type, Types::reals, "the output");
  const DataType work = type == DataType::float64 ? type : DataType::float32;
  Value steps = cast(x, work);
  if (l.has_input(2)) {
    require_same_type(l.input(2), x, "x_zero_point");
    steps = steps - expand_parameter(l, cast(l.input(2), work), x, "x_zero_point");
  }
  l.set_output(cast(steps * expand_parameter(l, cast(scale, work), x, "x_scale"), type));
}

void lower_dynamic_quantize(Lowering& l) {
  const Value x = cast(typed_input(l, 0, Types::reals, "x"), DataType::float32);
  const std::vector<int> axes = all_axes(x.rank());
  const Value low = map(Op::min, reduce(x, kernels::ReduceOp::min, axes, false), 0.0);
  const Value high = map(Op::max, reduce(x, kernels::ReduceOp::max, axes, false), 0.0);
  const Value scale = select(map(Op::equal, low, high), like(x, 1), (high - low) / 255.0);
  const Value zero_point = quantize(-low / scale, {}, DataType::uint8);
  l.set_output(0, quantize(x / scale, zero_point, DataType::uint8));
  l.set_output(1, scale);
  l.set_output(2, zero_point);
}

/// An 8-bit operand of a product. A scale or zero point in one dimension runs along `axis`.
struct Quantized {
  Value values;
  int axis;  // negative: only one for the whole tensor
  std::string name;

  Quantized(Value input, int parameter_axis, std::string operand)
      : values(std::move(input)), axis(parameter_axis), name(std::move(operand)) {
    require(values.type == DataType::int8 || values.type == DataType::uint8,
            "{} should be int8 or uint8, but is {}", name, to_string(values.type));
  }

  /// `parameter` of rank 0, or else with the rank of `values`.
  Value align(const Value& parameter, const char* suffix) const {
    if (is_single(parameter)) return reshape(parameter, {});
    if (axis < 0) require_shape(parameter, {}, name + suffix);
    if (parameter.rank() != 1) return parameter;
    require_shape(parameter, {values.dim(axis)}, name + suffix);
    Dims shape(values.shape.size(), 1);
    shape[axis] = values.dim(axis);
    return reshape(parameter, shape);
  }

  Value centered(const Value& zero_point, DataType type) const {
    if (!zero_point) return cast(values, type);
    require_same_type(zero_point, values, name + "_zero_point");
    return cast(values, type) -
           broadcast_to(cast(align(zero_point, "_zero_point"), type), values.shape);
  }
};

/// The type in which to sum `depth` products of 8-bit differences: vectorised float32 if no partial
/// sum can lose a digit there.
DataType sum_type(Dim depth) {
  return depth <= exact_in_float / (255 * 255) ? DataType::float32 : DataType::int32;
}

/// Exact sums, as int32 or float32.
Value convolve_integers(const Lowering& l, const Value& x, const Value& x_zero, const Value& w,
                        const Value& w_zero) {
  require_min_rank(w, 3, "w");
  const DataType type = sum_type(product(extents_of(w, 1, w.rank())));
  const Value weights = Quantized(w, 0, "w").centered(w_zero, type);
  l.builder().trace().buffer(weights).integral = true;
  return convolve(l, Quantized(x, -1, "x").centered(x_zero, type), weights, {});
}

struct QuantizedMatrices {
  Quantized a;
  Quantized b;

  QuantizedMatrices(const Value& left, const Value& right)
      : a(left, left.rank() - 2, "a"), b(right, right.rank() > 1 ? right.rank() - 1 : -1, "b") {
    require_min_rank(left, 1, "a");
  }

  /// Exact sums, as int32 or float32.
  Value multiply(const Value& a_zero, const Value& b_zero) const {
    const DataType type = sum_type(a.values.dim(-1));
    return multiply_matrices(a.centered(a_zero, type), b.centered(b_zero, type));
  }
};

/// `sums` plus an int32 bias for each channel, rounded to float32 once.
Value add_bias(Builder& builder, const Value& sums, const Value& bias) {
  require(bias.type == DataType::int32, "B should be int32, but is {}", to_string(bias.type));
  require_shape(bias, {sums.dim(1)}, "B");
  const auto exact = [](int64_t term) { return std::abs(term) <= exact_in_float; };
  const bool small =
      builder.is_constant(bias) && std::ranges::all_of(builder.integers(bias), exact);
  const DataType type = small ? sums.type : DataType::int32;
  return cast(sums, type) + spread(cast(bias, type), 1, sums.shape);
}

Value scale_input(const Lowering& l, int index, const char* name) {
  return cast(typed_input(l, index, Types::reals, name), DataType::float32);
}

/// `sums`, in steps of `scale`, under the result's scale and zero point, which are inputs 6 and 7.
Value requantize(const Lowering& l, const Value& sums, const Value& scale) {
  const Value y_scale = cast(scalar_input(l, 6, Types::reals, "y_scale"), DataType::float32);
  const Value zero_point = scalar_input(l, 7, Types::integers, "y_zero_point");
  return quantize(cast(sums, DataType::float32) * broadcast_to(scale / y_scale, sums.shape),
                  zero_point, zero_point.type);
}

void lower_qlinear_conv(Lowering& l) {
  Value sums = convolve_integers(l, l.input(0), l.input(2), l.input(3), l.input(5));
  if (l.has_input(8)) sums = add_bias(l.builder(), sums, l.input(8));
  Value w_scale = scale_input(l, 4, "w_scale");
  if (!is_single(w_scale)) require_shape(w_scale, {sums.dim(1)}, "w_scale");
  Dims shape(sums.shape.size() - 1, 1);
  shape[0] = w_scale.count();
  const Value x_scale = cast(scalar_input(l, 1, Types::reals, "x_scale"), DataType::float32);
  l.set_output(requantize(l, sums, x_scale * reshape(w_scale, shape)));
}

void lower_qlinear_matmul(Lowering& l) {
  const QuantizedMatrices operands(l.input(0), l.input(3));
  const Value sums = operands.multiply(l.input(2), l.input(5));
  Value scale = operands.a.align(scale_input(l, 1, "a_scale"), "_scale") *
                operands.b.align(scale_input(l, 4, "b_scale"), "_scale");
  // The result of a product with a vector lacks that vector's row or column.
  if (scale.rank() >= 2 && l.input(0).rank() == 1) scale = pick(scale, scale.rank() - 2, 0);
  if (scale.rank() >= 2 && l.input(3).rank() == 1) scale = pick(scale, scale.rank() - 1, 0);
  l.set_output(requantize(l, sums, scale));
}

void lower_conv_integer(Lowering& l) {
  const Value sums = convolve_integers(l, l.input(0), l.input(2), l.input(1), l.input(3));
  l.set_output(cast(sums, DataType::int32));
}

void lower_matmul_integer(Lowering& l) {
  const QuantizedMatrices operands(l.input(0), l.input(1));
  l.set_output(cast(operands.multiply(l.input(2), l.input(3)), DataType::int32));
}

}  // namespace

LayerRows quantization_layers() {
  const AttributeInfo axis = integer_attribute("axis", 1);
  const AttributeInfo block_size = integer_attribute("block_size", 0);
  const AttributeInfo output_dtype = integer_attribute("output_dtype", 0);
  return {
      {"ConvInteger", "x w x_zero_point? w_zero_point?", "y", conv_attributes(),
       lower_conv_integer},
      {"DequantizeLinear",
       "x x_scale x_zero_point?",
       "y",
       {axis, block_size, output_dtype},
       lower_dequantize},
      {"DynamicQuantizeLinear", "x", "y y_scale y_zero_point", {}, lower_dynamic_quantize},
      {"MatMulInteger", "A B a_zero_point? b_zero_point?", "Y", {}, lower_matmul_integer},
      {"QLinearConv", "x x_scale x_zero_point w w_scale w_zero_point y_scale y_zero_point B?", "y",
       conv_attributes(), lower_qlinear_conv},
      {"QLinearMatMul",
       "a a_scale a_zero_point b b_scale b_zero_point y_scale y_zero_point",
       "y",
       {},
       lower_qlinear_matmul},
      // `saturate` only concerns 8-bit floats: integers always saturate.
      {"QuantizeLinear",
       "x y_scale y_zero_point?",
       "y",
       {axis, block_size, output_dtype, integer_attribute("precision", 0),
        integer_attribute("saturate", 1)},
       lower_quantize},
  };
}

}  // namespace hunch
