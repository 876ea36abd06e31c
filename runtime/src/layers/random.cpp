// Layers that draw samples. Each index of the first axis has a stream of its own.
#include "layers/families.h"
#include "layers/operands.h"

namespace hunch {
namespace {

Value samples(const Lowering& l, const Dims& shape, bool normal = false) {
  return random(l.builder(), shape, normal, l.random_salt());
}

DataType type_like_input(const Lowering& l) {
  return l.has("dtype") ? l.data_type("dtype") : l.input(0).type;
}

void draw(Lowering& l, const Dims& shape, DataType type, bool normal) {
  require_types(type, Types::reals, "the output");
  const double offset = l.real(normal ? "mean" : "low");
  const double scale = normal ? l.real("scale") : l.real("high") - offset;
  Value x = samples(l, shape, normal);
  if (type == DataType::float64) x = cast(x, type);
  if (scale != 1) x = x * scale;
  if (offset != 0) x = x + offset;
  l.set_output(cast(x, type));
}

template <bool normal>
void lower_random(Lowering& l) {
  const std::vector<int64_t> extents = l.integers("shape");
  require(Shape(extents).valid(),
          "shape should list at most {} extents of a possible tensor, but is [{}]", max_rank,
          join(extents));
  draw(l, Dims(extents.begin(), extents.end()), l.data_type("dtype"), normal);
}

template <bool normal>
void lower_random_like(Lowering& l) {
  draw(l, l.input(0).shape, type_like_input(l), normal);
}

void lower_bernoulli(Lowering& l) {
  const Value chance = cast(typed_input(l, 0, Types::reals), DataType::float32);
  l.set_output(cast(map(Op::less, samples(l, chance.shape), chance), type_like_input(l)));
}

void lower_multinomial(Lowering& l) {
  const Value logits = cast(typed_input(l, 0, Types::reals), DataType::float32);
  require_rank(logits, 2, "the input");
  require(logits.dim(1) > 0, "the input has no classes");
  const int64_t count = l.integer("sample_size");
  require(count > 0, "sample_size should be positive, but is {}", count);
  const DataType type = l.data_type("dtype");
  require(type == DataType::int32 || type == DataType::int64,
          "dtype should be int32 or int64, but is {}", to_string(type));
  // With Gumbel noise added, each class is the largest as often as its softmax says.
  const Value uniform = samples(l, {logits.dim(0), count, logits.dim(1)});
  const Value noisy = insert_axis(logits, 1) - map(Op::log, -map(Op::log, uniform));
  l.set_output(cast(reduce(noisy, kernels::ReduceOp::first_max, {2}, false), type));
}

}  // namespace

LayerRows random_layers() {
  const AttributeInfo seed = optional_attribute("seed", AttributeKind::real);
  const AttributeInfo shape = required_attribute("shape", AttributeKind::integers);
  const AttributeInfo float_type = integer_attribute("dtype", 1);
  const AttributeInfo input_type = optional_attribute("dtype", AttributeKind::integer);
  const AttributeInfo mean = real_attribute("mean", 0);
  const AttributeInfo scale = real_attribute("scale", 1);
  const AttributeInfo high = real_attribute("high", 1);
  const AttributeInfo low = real_attribute("low", 0);
  return {
      {"Bernoulli", "input", "output", {input_type, seed}, lower_bernoulli},
      {"Multinomial",
       "input",
       "output",
       {integer_attribute("dtype", 6), integer_attribute("sample_size", 1), seed},
       lower_multinomial},
      {"RandomNormal", "", "output", {float_type, mean, scale, seed, shape}, lower_random<true>},
      {"RandomNormalLike",
       "input",
       "output",
       {input_type, mean, scale, seed},
       lower_random_like<true>},
      {"RandomUniform", "", "output", {float_type, high, low, seed, shape}, lower_random<false>},
      {"RandomUniformLike",
       "input",
       "output",
       {input_type, high, low, seed},
       lower_random_like<false>},
  };
}

}  // namespace hunch
