// Matrix products and determinants.
#include <utility>

#include "kernels/rare_primitives.h"
#include "layers/common.h"
#include "layers/families.h"

namespace hunch {
namespace {

Value scaled(const Value& value, float factor) {
  if (factor == 1) return value;
  if (is_floating_point(value.type)) return value * factor;
  return cast(cast(value, DataType::float64) * factor, value.type);
}

void lower_gemm(Lowering& l) {
  const auto matrix = [&](int index, const char* name, const char* transposed) {
    const Value value = typed_input(l, index, Types::numbers, name);
    require_rank(value, 2, name);
    return l.flag(transposed) ? transpose(value, {1, 0}) : value;
  };
  const Value a = matrix(0, "A", "transA");
  Value b = matrix(1, "B", "transB");
  float alpha = l.real("alpha");
  if (is_floating_point(b.type) && l.builder().is_constant(b)) {
    b = scaled(b, std::exchange(alpha, 1));
  }

  Value c = l.input(2);
  if (!c || l.real("beta") == 0) return l.set_output(scaled(matmul(a, b), alpha));
  require_same_type(c, a, "C");
  c = scaled(c, l.real("beta"));
  if (c.rank() == 2 && c.dim(0).is(1)) c = pick(c, 0, 0);
  if (alpha == 1 && c.rank() < 2) return l.set_output(matmul(a, b, broadcast_to(c, {b.dim(1)})));
  const Value y = scaled(matmul(a, b), alpha);
  l.set_output(y + broadcast_to(c, y.shape));
}

KnownShape gemm_shape(const Layer& layer, KnownShapes inputs) {
  const bool transposed = attribute_or<int64_t>(layer, "transB", 0) != 0;
  return {2, 0, transposed ? inputs[1].first_extent : inputs[1].last_extent};
}

void lower_matmul(Lowering& l) {
  l.set_output(multiply_matrices(typed_input(l, 0, Types::numbers, "A"), l.input(1)));
}

KnownShape matmul_shape(const Layer&, KnownShapes inputs) {
  const auto [low, high] = std::minmax(inputs[0].rank, inputs[1].rank);
  // A product with a vector drops an axis.
  const int64_t rank = low == 1 ? high - 1 : high;
  return {low < 0 ? -1 : rank, 0, inputs[1].rank > 1 ? inputs[1].last_extent : 0};
}

void lower_det(Lowering& l) {
  Builder& builder = l.builder();
  const Value x = typed_input(l, 0, Types::reals, "X");
  require_min_rank(x, 2, "X");
  const Dim order = x.dim(-1);
  require(x.dim(-2) == order, "X should hold square matrices, but is {}", to_string(x));
  const Value y = builder.allocate(x.type, extents_of(x, 0, x.rank() - 2));
  builder.emit({.primitive = &kernels::determinant,
                .inputs = {x},
                .outputs = {y, builder.allocate(DataType::int64, {order * order + 1})},
                .units = y.count() * (order + 1),
                .unit_cost = (order * order + 1).planned()});
  l.set_output(y);
}

}  // namespace

Value multiply_matrices(const Value& a, const Value& b) {
  require_min_rank(a, 1, "A");
  require_min_rank(b, 1, "B");
  Value y = matmul(a.rank() == 1 ? insert_axis(a, 0) : a, b.rank() == 1 ? insert_axis(b, 1) : b);
  if (a.rank() == 1) y = pick(y, y.rank() - 2, 0);
  if (b.rank() == 1) y = pick(y, y.rank() - 1, 0);
  return y;
}

LayerRows product_layers() {
  return {
      {"Det", "X", "Y", {}, lower_det},
      {"Gemm",
       "A:T B:T C?",
       "Y",
       {real_attribute("alpha", 1), real_attribute("beta", 1), integer_attribute("transA", 0),
        integer_attribute("transB", 0)},
       {lower_gemm, gemm_shape}},
      {"MatMul", "A:T B:T", "Y", {}, {lower_matmul, matmul_shape}},
  };
}

}  // namespace hunch
