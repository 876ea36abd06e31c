#include "layers/fixed_point.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "layers/operands.h"

namespace hunch {
namespace {

// The functions are those that gemmlowp defines for int16, which are up to a few steps from the
// true ones. A recurrent cell amplifies those steps, so each rounding here matters.

constexpr int32_t almost_one = INT16_MAX;

int32_t saturated(int32_t x) { return std::clamp<int32_t>(x, INT16_MIN, INT16_MAX); }

int32_t to_fixed(double real, int fraction_bits) {
  return static_cast<int32_t>(std::lround(std::ldexp(real, fraction_bits)));
}

/// Drops 15 bits, with ties upwards.
int32_t fixed_product(int32_t a, int32_t b) { return saturated((a * b + (1 << 14)) >> 15); }

int32_t halved(int32_t x, int times) { return (x + (1 << (times - 1)) - (x < 0 ? 1 : 0)) >> times; }

/// exp(x) for x from -1/4 to 0, by its series around -1/8.
int32_t exp_of_small(int32_t x) {
  static const int32_t centre = to_fixed(std::exp(-0.125), 15);
  static const int32_t third = to_fixed(1.0 / 3, 15);
  const int32_t d = x + (1 << 12);
  const int32_t square = fixed_product(d, d);
  const int32_t higher = halved(fixed_product(square, square), 2) + fixed_product(square, d);
  const int32_t series = d + halved(fixed_product(higher, third) + square, 1);
  return saturated(centre + fixed_product(centre, series));
}

/// exp(x) for a negative x: that of its last quarter, times a factor for each bit of the rest.
int32_t exp_of_negative(int32_t x, int fraction_bits) {
  static const auto factors = [] {
    std::array<int32_t, 9> all{};
    for (int bit = 0; int32_t & factor : all) {
      factor = to_fixed(std::exp(-std::ldexp(0.25, bit++)), 15);
    }
    return all;
  }();
  const int32_t quarter = 1 << (fraction_bits - 2);
  const int32_t small = (x & (quarter - 1)) - quarter;
  int32_t result = exp_of_small(small * (1 << (15 - fraction_bits)));
  for (int32_t quarters = (small - x) / quarter; const int32_t factor : factors) {
    if (quarters % 2 != 0) result = fixed_product(result, factor);
    quarters /= 2;
  }
  return result;
}

/// 2 / (1 + x) with 13 bits after the point, for x from 0 to 1, by three steps of Newton's method.
int32_t two_over_one_plus(int32_t x) {
  static const int32_t start = to_fixed(48.0 / 17, 13);
  static const int32_t slope = to_fixed(-32.0 / 17, 13);
  const int32_t half = (x + almost_one + 1) / 2;
  int32_t estimate = start + fixed_product(half, slope);
  for (int step = 0; step < 3; ++step) {
    estimate += 4 * fixed_product(estimate, (1 << 13) - fixed_product(half, estimate));
  }
  return estimate;
}

/// The table of a function with f(x) + f(-x) = `mirror`, from `of_negative`. Negative arguments
/// come last, which is where a gather looks for them.
template <class Function>
Value mirrored_table(Builder& builder, int32_t at_zero, int32_t mirror,
                     const Function& of_negative) {
  constexpr int32_t count = 1 << 16;
  std::vector<int16_t> table = builder.make_list<int16_t>(count);
  table[0] = static_cast<int16_t>(at_zero);
  for (int32_t x = 1; x <= count / 2; ++x) {
    const int32_t y = of_negative(-x);
    table[static_cast<size_t>(x)] = static_cast<int16_t>(mirror - y);
    table[static_cast<size_t>(count - x)] = static_cast<int16_t>(y);
  }
  return builder.table(table);
}

Value shifted(const Value& x, const Value& bits) { return map(Op::shift_right, x, bits); }

/// -1 where `x` is negative, and else 0.
Value sign_mask(const Value& x) { return shifted(x, like(x, 63)); }

}  // namespace

Value saturate_to_16_bits(const Value& x) {
  return map(Op::min, map(Op::max, x, INT16_MIN), INT16_MAX);
}

Value shift_rounding(const Value& x, int bits) {
  return shifted(x + std::ldexp(0.5, bits) + sign_mask(x), like(x, bits));
}

Rescaling::Rescaling(Builder& builder, const std::vector<float>& factors) {
  std::vector<int64_t> columns[6];
  for (const float factor : factors) {
    require(factor >= 0 && factor < 0x1p30F, "its scales give a factor of {}", factor);
    int exponent = 0;
    const double fraction = factor < 0x1p-32F ? 0 : std::frexp(factor, &exponent);
    const int first = 31 - std::max(exponent, 0);
    const int second = std::max(-exponent, 0);
    const int64_t row[] = {std::llround(std::ldexp(fraction, 31)),
                           (int64_t{1} << first) / 2,
                           first,
                           (int64_t{1} << second) / 2,
                           second,
                           second > 0 ? 1 : 0};
    for (size_t i = 0; i < std::size(row); ++i) columns[i].push_back(row[i]);
  }
  for (size_t i = 0; Value * value : {&multiplier_, &first_half_, &first_shift_, &second_half_,
                                      &second_shift_, &tie_}) {
    *value = builder.table(columns[i++]);
  }
}

Value Rescaling::operator()(const Value& x) const {
  // The first rounding takes ties upwards, and the second away from zero.
  const Value high = shifted(x * multiplier_ + first_half_, first_shift_);
  return shifted(high + second_half_ + sign_mask(high) * tie_, second_shift_);
}

FixedFunction FixedFunction::sigmoid(Builder& builder) {
  return FixedFunction(mirrored_table(builder, 1 << 14, almost_one, [](int32_t x) {
    return almost_one - saturated(2 * two_over_one_plus(exp_of_negative(x, 12)));
  }));
}

FixedFunction FixedFunction::tanh(Builder& builder, int fraction_bits) {
  // With one bit fewer after the point, the same integer stands for twice the number.
  return FixedFunction(mirrored_table(builder, 0, 0, [&](int32_t x) {
    return -saturated(4 * (two_over_one_plus(exp_of_negative(x, fraction_bits - 1)) - (1 << 13)));
  }));
}

Value FixedFunction::operator()(const Value& x) const {
  return cast(take(table_, 0, x), DataType::int64);
}

}  // namespace hunch
