// The common activation functions, each as one loop.
#include "kernels/cpu/strip.h"
#include "kernels/cpu/vector_math.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

template <Routine Function>
HWY_INLINE Vec apply(Vec x, Vec alpha) {
  if constexpr (Function == Routine::sigmoid) {
    return sigmoid(x);
  } else if constexpr (Function == Routine::tanh) {
    return tanh(x);
  } else if constexpr (Function == Routine::swish) {
    return hn::Div(x, inverse_sigmoid(x));
  } else if constexpr (Function == Routine::hard_swish) {
    const Vec ramp = hn::Add(hn::Mul(x, splat(1.f / 6)), splat(0.5f));
    return hn::Mul(x, at_most(at_least(ramp, zero()), splat(1)));
  } else if constexpr (Function == Routine::gelu) {
    return gelu(x);
  } else if constexpr (Function == Routine::elu) {
    return exponential_unit(x, alpha);
  } else if constexpr (Function == Routine::mish) {
    // tanh(ln(1 + e)) = n / (n + 2), with n = e * (e + 2).
    const Vec e = bounded_exp(at_most(x, splat(20)));
    const Vec n = hn::Mul(e, hn::Add(e, splat(2)));
    return hn::Mul(x, hn::Div(n, hn::Add(n, splat(2))));
  } else {
    const Vec odd = hn::Mul(x, polynomial(hn::Mul(x, x), tanh_gelu_linear, tanh_gelu_cubic));
    return hn::Div(x, inverse_sigmoid(odd));
  }
}

/// Each of these is a long chain, so several vectors go through it side by side, from several rows
/// if those are short.
template <Routine Function>
void apply_rows(const float* in, float* out, int64_t rows, int64_t columns, int64_t row_stride,
                float parameter) {
  constexpr int together = HWY_TARGET == HWY_EMU128 ? 2 : 4;
  const Vec alpha = splat(parameter);
  const int64_t whole = columns / lanes * lanes;
  int64_t offset = 0;
  int64_t row_end = whole;
  const auto next = [&] {
    const int64_t at = offset;
    offset += lanes;
    if (HWY_UNLIKELY(offset == row_end)) {
      row_end += row_stride;
      offset = row_end - whole;
    }
    return at;
  };
  int64_t vectors = rows * (columns / lanes);
  for (; vectors >= together; vectors -= together) {
    int64_t at[together];
    Vec values[together];
    HUNCH_UNROLL
    for (int64_t& place : at) place = next();
    HUNCH_UNROLL
    for (int j = 0; j < together; ++j) values[j] = apply<Function>(load(in + at[j]), alpha);
    HUNCH_UNROLL
    for (int j = 0; j < together; ++j) store(values[j], out + at[j]);
  }
  // The last whole vectors, and then the end of each row.
  for (int64_t row = -vectors; row < (whole < columns ? rows : 0); ++row) {
    const int64_t at = row < 0 ? next() : row * row_stride + whole;
    const int64_t count = row < 0 ? lanes : columns - whole;
    store_first(apply<Function>(load_first(in + at, count), alpha), out + at, count);
  }
}

}  // namespace

void activate(const StripInstruction& instruction, const float* in, float* out, int64_t rows,
              int64_t columns, int64_t row_stride) {
  using enum Routine;
  static constexpr decltype(&apply_rows<tanh>) loops[] = {
      apply_rows<sigmoid>, apply_rows<tanh>,      apply_rows<swish>, apply_rows<hard_swish>,
      apply_rows<gelu>,    apply_rows<tanh_gelu>, apply_rows<elu>,   apply_rows<mish>};
  loops[static_cast<int>(instruction.routine) - static_cast<int>(sigmoid)](
      in, out, rows, columns, row_stride, static_cast<float>(instruction.parameters[0]));
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
