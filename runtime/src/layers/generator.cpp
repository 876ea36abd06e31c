// Layers whose elements follow from their positions.
#include "layers/families.h"
#include "layers/operands.h"

namespace hunch {
namespace {

/// `number` rounded towards zero.
Dim to_extent(double number, const char* what) {
  require(number >= 0 && number < 0x1p62, "{} cannot be {}", what, number);
  return static_cast<int64_t>(number);
}

void lower_constant_of_shape(Lowering& l) {
  Builder& builder = l.builder();
  const Value value =
      l.has("value") ? builder.constant(l.tensor("value")) : builder.scalar(0, DataType::float32);
  require(value.count() == 1, "value should have one element, but is {}", to_string(value));
  l.set_output(spread(reshape(value, {}), 0, extents_input(l, 0, "the shape")));
}

Dim range_length(Builder& builder, const Value& start, const Value& limit, const Value& delta) {
  if (!is_floating_point(start.type)) {
    return max(ceil_div(builder.dim(limit) - builder.dim(start), builder.dim(delta)), 0);
  }
  const auto wide = [](const Value& number) { return cast(number, DataType::float64); };
  const Value steps = map(Op::max, map(Op::ceil, (wide(limit) - wide(start)) / wide(delta)), 0.0);
  if (builder.integer(map(Op::less, steps, 0x1p62)) == 0)
    to_extent(builder.real(steps), "the number of elements");
  return builder.dim(cast(steps, DataType::int64));
}

void lower_range(Lowering& l) {
  Builder& builder = l.builder();
  const Value start = scalar_input(l, 0, Types::numbers, "start");
  const Value limit = scalar_input(l, 1, Types::numbers, "limit");
  const Value delta = scalar_input(l, 2, Types::numbers, "delta");
  require_same_type(limit, start, "limit");
  require_same_type(delta, start, "delta");
  const bool real = is_floating_point(start.type);
  require(builder.integer(map(Op::equal, delta, 0.0)) == 0, "delta should not be zero");
  DataType type = start.type;
  if (real && size_of(type) == 2) {
    type = l.data_type("stash_type");
    require_types(type, Types::reals, "stash_type");
  }
  const auto is_always = [&](const Value& value, double number) {
    return builder.is_constant(value) && builder.real(value) == number;
  };
  Value range = cast(iota(builder, range_length(builder, start, limit, delta)), type);
  if (!is_always(delta, 1)) range = range * cast(delta, type);
  if (!is_always(start, 0)) range = range + cast(start, type);
  l.set_output(cast(range, start.type));
}

/// Booleans `row + k op column` over the last two axes of `x`.
Value compare_with_diagonal(Op op, const Value& x, const Value& k) {
  // Keeps the sum from wrapping.
  const Value bounded = map(Op::min, cast(k, DataType::int64), 0x1p62);
  return compare_with_positions(op, iota(*x.builder, x.dim(-2)) + bounded, 1, x.dim(-1));
}

void lower_eye_like(Lowering& l) {
  const Value x = l.input(0);
  require_rank(x, 2, "the input");
  const Value ones =
      compare_with_diagonal(Op::equal, x, l.builder().integer_scalar(l.integer("k")));
  l.set_output(cast(ones, l.has("dtype") ? l.data_type("dtype") : x.type));
}

void lower_trilu(Lowering& l) {
  const Value x = l.input(0);
  require_min_rank(x, 2, "the input");
  const Value k =
      l.has_input(1) ? scalar_input(l, 1, Types::integers, "k") : l.builder().integer_scalar(0);
  const Value zero = like(x, 0);
  l.set_output(l.flag("upper") ? select(compare_with_diagonal(Op::less_equal, x, k), x, zero)
                               : select(compare_with_diagonal(Op::less, x, k), zero, x));
}

void lower_one_hot(Lowering& l) {
  Builder& builder = l.builder();
  const Value indices = cast(typed_input(l, 0, Types::numbers, "indices"), DataType::int64);
  const Value given = scalar_input(l, 1, Types::numbers, "depth");
  const Dim depth =
      is_floating_point(given.type) ? to_extent(builder.real(given), "depth") : builder.dim(given);
  require(depth >= 0, "depth cannot be {}", depth.planned());
  const Value values = l.input(2);
  require(values.rank() == 1 && values.dim(0) == 2,
          "values should hold an off and an on value, but is {}", to_string(values));
  const int axis = normalize_axis(l.integer("axis"), indices.rank() + 1);
  const Value places = select(map(Op::less, indices, 0.0), indices + builder.size(depth), indices);
  l.set_output(select(compare_with_positions(Op::equal, places, axis, depth), pick(values, 0, 1),
                      pick(values, 0, 0)));
}

}  // namespace

LayerRows generator_layers() {
  return {
      {"ConstantOfShape",
       "input",
       "output:any",
       {optional_attribute("value", AttributeKind::tensor)},
       lower_constant_of_shape},
      {"EyeLike",
       "input",
       "output",
       {optional_attribute("dtype", AttributeKind::integer), integer_attribute("k", 0)},
       lower_eye_like},
      {"OneHot",
       "indices depth values:T",
       "output",
       {integer_attribute("axis", -1)},
       lower_one_hot},
      {"Range", "start limit delta", "output", {integer_attribute("stash_type", 1)}, lower_range},
      {"Trilu", "input k?", "output", {integer_attribute("upper", 1)}, lower_trilu},
  };
}

}  // namespace hunch
