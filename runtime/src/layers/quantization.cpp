// Linear quantisation, and products of quantised tensors.
#include <algorithm>
#include <cmath>

#include "ir/quantized.h"
#include "ir/sketch.h"
#include "kernels/rare_primitives.h"
#include "layers/common.h"
#include "layers/families.h"

namespace hunch {
namespace {

/// float32 holds every integer up to this.
constexpr int64_t exact_in_float = int64_t{1} << 24;
/// Each part of a sum is two steps of the plan.
constexpr int64_t max_parts = 256;

bool is_single(const Value& value) { return value.rank() <= 1 && value.count() == 1; }

/// The scale and optional zero point of `x`, under the attributes `axis` and `block_size`. `name`
/// is that of the quantised tensor.
Scaling read_scaling(const Lowering& l, const Value& x, const Value& scale, const Value& zero_point,
                     const std::string& name) {
  const int64_t block = l.integer("block_size");
  require(block >= 0, "attribute 'block_size' should not be negative, but is {}", block);
  Scaling scaling{.block = std::max<int64_t>(block, 1)};
  const auto fit = [&](const Value& value, const char* suffix) {
    if (!value) return value;
    if (block == 0 && is_single(value)) return reshape(value, {});
    const int axis = scaling.axis = x.rank() == 1 ? 0 : normalize_axis(l.integer("axis"), x.rank());
    Dims shape = x.shape;
    shape[axis] = ceil_div(x.dim(axis), scaling.block);
    require_shape(value, block == 0 ? Dims{x.dim(axis)} : shape, name + suffix);
    return block == 0 ? spread(value, axis, x.shape) : value;
  };
  scaling.zeros = fit(zero_point, "_zero_point");
  scaling.scales = fit(scale, "_scale");
  return scaling;
}

void lower_quantize(Lowering& l) {
  const Value x = typed_input(l, 0, Types::numbers, "x");
  const Value scale = typed_input(l, 1, Types::numbers, "y_scale");
  const Value zero_point = l.input(2);
  DataType type = zero_point ? zero_point.type : DataType::uint8;
  if (l.flag("output_dtype")) {
    require(!zero_point || type == l.data_type("output_dtype"),
            "attribute 'output_dtype' should be the type of y_zero_point, {}", to_string(type));
    type = l.data_type("output_dtype");
  }
  require_types(type, Types::integers, "the output");

  DataType precision = l.flag("precision") ? l.data_type("precision") : scale.type;
  if (!is_floating_point(precision)) precision = DataType::float64;
  Value reals = cast(x, precision);
  Scaling scaling = read_scaling(l, x, cast(scale, precision), zero_point, "y");
  // Half-precision arithmetic runs in float32, and here its rounding decides the result.
  if (size_of(precision) == 2) {
    const Value steps = reals / repeat_blocks(std::exchange(scaling.scales, {}), scaling, x.shape);
    reals = cast(cast(steps, DataType::float32), precision);
  }
  l.set_output(quantize(reals, scaling, type));
}

void lower_dequantize(Lowering& l) {
  const Value x = typed_input(l, 0, Types::integers, "x");
  const Value scale = typed_input(l, 1, Types::reals, "x_scale");
  const DataType type = l.flag("output_dtype") ? l.data_type("output_dtype") : scale.type;
  require_types(type, Types::reals, "the output");
  const DataType work = type == DataType::float64 ? type : DataType::float32;
  if (l.has_input(2)) require_same_type(l.input(2), x, "x_zero_point");
  const Scaling scaling = read_scaling(l, x, cast(scale, work), l.input(2), "x");
  l.set_output(cast(dequantize({x, scaling}, work), type));
}

void lower_dynamic_quantize(Lowering& l) {
  const Value x = cast(typed_input(l, 0, Types::reals, "x"), DataType::float32);
  const std::vector<int> axes = all_axes(x.rank());
  const Value low = map(Op::min, reduce(x, kernels::ReduceOp::min, axes, false), 0.0);
  const Value high = map(Op::max, reduce(x, kernels::ReduceOp::max, axes, false), 0.0);
  const Value scale = select(map(Op::equal, low, high), like(x, 1), (high - low) / 255.0);
  const Value zero_point = quantize(-low, {scale}, DataType::uint8);
  l.set_output(0, quantize(x, {scale, zero_point}, DataType::uint8));
  l.set_output(1, scale);
  l.set_output(2, zero_point);
}

/// An 8-bit operand of a product. A scale or zero point in one dimension runs along `axis`.
struct ByteOperand {
  Value values;
  int axis;  // negative: only one for the whole tensor
  std::string name;

  ByteOperand(Value input, int parameter_axis, std::string operand)
      : values(std::move(input)), axis(parameter_axis), name(std::move(operand)) {
    require_types(values.type, Types::bytes, name);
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

  /// Less the optional `zero_point`, as float32 or int32.
  Value centered(const Value& zero_point, DataType type) const {
    if (!zero_point) return dequantize({values}, type);
    return dequantize({values, {.zeros = align(zero_point, "_zero_point")}}, type);
  }

  /// The most that an element of `centered` can differ from zero. It checks the zero point's type.
  int64_t reach(const Value& zero_point) const {
    const int64_t lowest = values.type == DataType::int8 ? -128 : 0;
    const auto from = [&](int64_t zero) { return std::max(zero - lowest, lowest + 255 - zero); };
    if (!zero_point) return from(0);
    require_same_type(zero_point, values, name + "_zero_point");
    if (!values.builder->is_constant(zero_point)) return 255;
    int64_t most = 128;
    for (const int64_t zero : values.builder->integers(zero_point)) {
      most = std::max(most, from(zero));
    }
    return most;
  }
};

/// Whether the integer kernels can pack these matrices in each run: their shape is fixed, and they
/// have one zero point.
bool can_pack_in_run(const ByteOperand& a, const ByteOperand& b, const Value& b_zero) {
  Builder& builder = *b.values.builder;
  if (b.axis <= 0 || builder.is_per_agent(b.values) ||
      !std::ranges::all_of(b.values.shape, &Dim::is_static)) {
    return false;
  }
  if (!b_zero || is_single(b_zero)) return true;
  const std::vector<int64_t> zeros = builder.integers(b_zero);
  return a.values.rank() == 2 && b.values.rank() == 2 &&
         std::ranges::adjacent_find(zeros, std::not_equal_to()) == zeros.end();
}

/// Whether the integer kernels will take sums of `depth` products in int32. The only zero points of
/// constant weights may be those of their `axis`.
bool has_integer_kernel(const ByteOperand& a, const Value& a_zero, const ByteOperand& b,
                        const Value& b_zero, Dim depth) {
  Builder& builder = *a.values.builder;
  const int64_t most_terms = builder.sketch().prefers.integer_sum_terms;
  const bool planes = b.axis == 0 ? b.values.rank() <= 4 : b.values.rank() == 2;
  return most_terms > 0 && !builder.sketch().buffer(a.values).is_constant() &&
         (!a_zero || a_zero.count().is(1)) && b.values.count().planned() > 1 &&
         (!b_zero || (builder.is_constant(b_zero) && b_zero.rank() <= 1)) &&
         depth.planned() <= most_terms &&
         (builder.is_constant(b.values) ? planes : can_pack_in_run(a, b, b_zero));
}

/// A sum of products of 8-bit differences. It is one part in int32 if the integer kernels take it.
/// Otherwise its parts are so short that float32, which has the other vector kernels, loses no
/// digit of one, unless there would be too many.
class Sums {
 public:
  /// `sum(x, y, start, count)` sums that range of `length` terms, each of `products` products.
  template <class Sum>
  Sums(const ByteOperand& a, const Value& a_zero, const ByteOperand& b, const Value& b_zero,
       Dim length, Dim products, const Sum& sum) {
    const Dim longest = exact_in_float / (a.reach(a_zero) * b.reach(b_zero)) / max(products, 1);
    const int64_t parts = std::max<int64_t>(ceil_div(length, max(longest, 1)).planned(), 1);
    const bool in_integers = has_integer_kernel(a, a_zero, b, b_zero, length * products) ||
                             longest < 1 || parts > max_parts;
    const DataType type = in_integers ? DataType::int32 : DataType::float32;
    const Value x = a.centered(a_zero, type);
    const Value y = b.centered(b_zero, type);
    if (in_integers || (parts == 1 && length <= longest)) {
      parts_ = {sum(x, y, 0, length)};
    } else {
      const Dim each = ceil_div(length, parts);
      require(each <= longest, "a sum of {} terms is too long", length.planned());
      for (int64_t i = 0; i < parts; ++i) {
        const Dim start = min(each * i, length);
        parts_.push_back(sum(x, y, start, min(each, length - start)));
      }
    }
  }

  const Dims& shape() const { return parts_[0].shape; }

  /// As int32, plus `start` if that is given.
  Value integers(Value start = {}) const {
    if (parts_[0].type == DataType::int32) return start ? parts_[0] + start : parts_[0];
    for (const Value& part : parts_) start = accumulate(part, start);
    return start;
  }

  /// Plus an optional int32 bias for each index of axis 1, and rounded to float32 once.
  Value reals(const Value& bias = {}) const {
    const Value& first = parts_[0];
    const auto exact = [](int64_t term) { return std::abs(term) <= exact_in_float; };
    if (parts_.size() == 1 && first.type == DataType::float32) {
      if (!bias) return first;
      if (first.builder->is_constant(bias) &&
          std::ranges::all_of(first.builder->integers(bias), exact)) {
        return first + spread(cast(bias, first.type), 1, shape());
      }
    }
    return cast(integers(bias ? spread(bias, 1, shape()) : bias), DataType::float32);
  }

 private:
  static Value accumulate(const Value& part, const Value& before) {
    // A back end with integer kernels has Maps that mix types too.
    if (part.builder->sketch().prefers.integer_sum_terms > 0) {
      return before ? cast(part, DataType::int32) + before : cast(part, DataType::int32);
    }
    const std::vector<int> order = memory_order(part);
    const auto flat = [&](const Value& v) { return reshape(transpose(v, order), {part.count()}); };
    const Value after = part.builder->allocate(DataType::int32, {part.count()});
    part.builder->emit({.primitive = &kernels::accumulate,
                        .inputs = {flat(part), before ? flat(before) : before},
                        .outputs = {after},
                        .units = part.count()});
    std::vector<int> back(order.size());
    for (int axis = 0; axis < part.rank(); ++axis) back[order[axis]] = axis;
    return transpose(reshape(after, transpose(part, order).shape), back);
  }

  std::vector<Value> parts_;
};

Sums convolve_integers(const Lowering& l, const Value& x, const Value& x_zero, const Value& w,
                       const Value& w_zero) {
  require_min_rank(w, 3, "w");
  const ByteOperand data(x, -1, "x");
  const ByteOperand weights(w, 0, "w");
  Value like_data = w;  // the two may differ in sign
  like_data.type = x.type;
  const Dim groups = grouped_weights(l, x, like_data).dim(0);
  const auto sum = [&](const Value& a, const Value& b, Dim start, Dim count) {
    Dims shape = a.shape;
    shape[1] = groups * count;
    const Value channels = slice(split_axis(a, 1, {groups, b.dim(1)}), 2, start, count);
    l.builder().sketch().buffer(b).integral = true;
    return convolve(l, reshape(channels, shape), slice(b, 1, start, count), {});
  };
  return {data, x_zero, weights, w_zero, w.dim(1), product(extents_of(w, 2, w.rank())), sum};
}

struct QuantizedMatrices {
  ByteOperand a;
  ByteOperand b;

  QuantizedMatrices(const Value& left, const Value& right)
      : a(left, left.rank() - 2, "a"), b(right, right.rank() > 1 ? right.rank() - 1 : -1, "b") {
    require_min_rank(left, 1, "a");
    require_min_rank(right, 1, "b");
  }

  Sums multiply(const Value& a_zero, const Value& b_zero) const {
    const int rows = std::max(b.values.rank() - 2, 0);
    const Dim depth = a.values.dim(-1);
    require(b.values.dim(rows) == depth, "b should have {} rows to fit a, but has {}",
            depth.planned(), b.values.dim(rows).planned());
    const auto sum = [&](const Value& x, const Value& y, Dim start, Dim count) {
      y.builder->sketch().buffer(y).integral = true;
      return multiply_matrices(slice(x, x.rank() - 1, start, count), slice(y, rows, start, count));
    };
    return {a, a_zero, b, b_zero, depth, 1, sum};
  }
};

Value scale_input(const Lowering& l, int index, const char* name) {
  return cast(typed_input(l, index, Types::reals, name), DataType::float32);
}

/// `sums`, in steps of `scale`, under the result's scale and zero point, which are inputs 6 and 7.
Value requantize(const Lowering& l, const Value& sums, const Value& scale) {
  const Value y_scale = cast(scalar_input(l, 6, Types::reals, "y_scale"), DataType::float32);
  const Value zero_point = scalar_input(l, 7, Types::integers, "y_zero_point");
  return quantize(sums * broadcast_to(scale / y_scale, sums.shape), {.zeros = zero_point},
                  zero_point.type);
}

void lower_qlinear_conv(Lowering& l) {
  const Sums parts = convolve_integers(l, l.input(0), l.input(2), l.input(3), l.input(5));
  const Value bias = l.input(8);
  if (bias) {
    require(bias.type == DataType::int32, "B should be int32, but is {}", to_string(bias.type));
    require_shape(bias, {parts.shape()[1]}, "B");
  }
  const Value sums = parts.reals(bias);
  Value w_scale = scale_input(l, 4, "w_scale");
  if (!is_single(w_scale)) require_shape(w_scale, {sums.dim(1)}, "w_scale");
  Dims shape(sums.shape.size() - 1, 1);
  shape[0] = w_scale.count();
  const Value x_scale = cast(scalar_input(l, 1, Types::reals, "x_scale"), DataType::float32);
  l.set_output(requantize(l, sums, x_scale * reshape(w_scale, shape)));
}

void lower_qlinear_matmul(Lowering& l) {
  const QuantizedMatrices operands(l.input(0), l.input(3));
  const Value sums = operands.multiply(l.input(2), l.input(5)).reals();
  Value scale = operands.a.align(scale_input(l, 1, "a_scale"), "_scale") *
                operands.b.align(scale_input(l, 4, "b_scale"), "_scale");
  // The result of a product with a vector lacks that vector's row or column.
  if (scale.rank() >= 2 && l.input(0).rank() == 1) scale = pick(scale, scale.rank() - 2, 0);
  if (scale.rank() >= 2 && l.input(3).rank() == 1) scale = pick(scale, scale.rank() - 1, 0);
  l.set_output(requantize(l, sums, scale));
}

void lower_conv_integer(Lowering& l) {
  l.set_output(convolve_integers(l, l.input(0), l.input(2), l.input(1), l.input(3)).integers());
}

void lower_matmul_integer(Lowering& l) {
  l.set_output(multiply_integers(l.input(0), l.input(2), l.input(1), l.input(3)));
}

}  // namespace

Value multiply_integers(const Value& a, const Value& a_zero, const Value& b, const Value& b_zero) {
  return QuantizedMatrices(a, b).multiply(a_zero, b_zero).integers();
}

LayerRows quantization_layers() {
  const AttributeInfo axis = integer_attribute("axis", 1);
  const AttributeInfo block_size = integer_attribute("block_size", 0);
  const AttributeInfo output_dtype = integer_attribute("output_dtype", 0);
  return {
      {"ConvInteger", "x w x_zero_point? w_zero_point?", "y:int32", conv_attributes(),
       lower_conv_integer},
      {"DequantizeLinear",
       "x x_scale:T x_zero_point?",
       "y",
       {axis, block_size, output_dtype},
       {lower_dequantize, shape_of_first}},
      {"DynamicQuantizeLinear", "x", "y:uint8 y_scale y_zero_point", {}, lower_dynamic_quantize},
      {"MatMulInteger", "A B a_zero_point? b_zero_point?", "Y:int32", {}, lower_matmul_integer},
      {"QLinearConv", "x x_scale x_zero_point w w_scale w_zero_point y_scale y_zero_point:T B?",
       "y", conv_attributes(), lower_qlinear_conv},
      {"QLinearMatMul",
       "a a_scale a_zero_point b b_scale b_zero_point y_scale y_zero_point:T",
       "y",
       {},
       lower_qlinear_matmul},
      // `saturate` only concerns 8-bit floats: integers always saturate.
      {"QuantizeLinear",
       "x y_scale y_zero_point?:T",
       "y",
       {axis, block_size, output_dtype, integer_attribute("precision", 0),
        integer_attribute("saturate", 1)},
       {lower_quantize, shape_of_first}},
  };
}

}  // namespace hunch
