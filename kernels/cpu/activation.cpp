// The common activation functions, each as one loop.
#include "kernels/cpu/map.h"
#include "kernels/cpu/vector_math.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

template <Fused Function>
HWY_INLINE Vec apply(Vec x) {
  if constexpr (Function == Fused::sigmoid) {
    return sigmoid(x);
  } else if constexpr (Function == Fused::tanh) {
    return tanh(x);
  } else if constexpr (Function == Fused::swish) {
    return hn::Div(x, inverse_sigmoid(x));
  } else if constexpr (Function == Fused::hard_swish) {
    const Vec ramp = hn::Add(hn::Mul(x, splat(1.f / 6)), splat(0.5f));
    return hn::Mul(x, at_most(at_least(ramp, zero()), splat(1)));
  } else if constexpr (Function == Fused::gelu) {
    return gelu(x);
  } else {
    const Vec odd = hn::Mul(x, polynomial(hn::Mul(x, x), tanh_gelu_linear, tanh_gelu_cubic));
    return hn::Div(x, inverse_sigmoid(odd));
  }
}

/// Each of these is a long chain, so several vectors go through it side by side.
template <Fused Function>
void apply_rows(const float* in, float* out, int64_t rows, int64_t columns, int64_t row_stride) {
  constexpr int together = 4;
  const int64_t whole = columns / (together * lanes) * (together * lanes);
  for (int64_t start = 0; rows > 0; --rows, start += row_stride) {
    for (int64_t i = start; i < start + whole; i += together * lanes) {
      Vec values[together];
      HUNCH_UNROLL
      for (int j = 0; j < together; ++j) values[j] = apply<Function>(load(in + i + j * lanes));
      HUNCH_UNROLL
      for (int j = 0; j < together; ++j) store(values[j], out + i + j * lanes);
    }
    for (int64_t i = whole; i < columns; i += lanes) {
      store_first(apply<Function>(load_first(in + start + i, columns - i)), out + start + i,
                  columns - i);
    }
  }
}

}  // namespace

void activate(Fused function, const float* in, float* out, int64_t rows, int64_t columns,
              int64_t row_stride) {
  constexpr decltype(&apply_rows<Fused::tanh>) loops[] = {
      apply_rows<Fused::sigmoid>,    apply_rows<Fused::tanh>, apply_rows<Fused::swish>,
      apply_rows<Fused::hard_swish>, apply_rows<Fused::gelu>, apply_rows<Fused::tanh_gelu>};
  const bool dense = row_stride == columns;
  loops[static_cast<int>(function) - static_cast<int>(Fused::sigmoid)](
      in, out, dense ? 1 : rows, dense ? rows * columns : columns, row_stride);
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
