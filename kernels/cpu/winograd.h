// Winograd's transforms along one line. cpu/bind_winograd.cpp transforms the weights to match.
//
// In each, `get(i)` gives an operand and `put(i, value)` takes a result.
#pragma once

#include "kernels/cpu/product.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

/// F(4, 3): 6 multiplications for 4 results instead of 12. The points are 0, ±a, ±b and infinity,
/// with a = 1/√2 and b = √2, which lose fewer digits than the usual 1 and 2.
struct ThreeTaps {
  static constexpr int points = 6;
  static constexpr int side = 4;
  static constexpr float point_a = 0.707106781f;
  static constexpr float point_b = 1.414213562f;

  template <class Get, class Put>
  static HWY_INLINE void transform_input(const Get& get, const Put& put) {
    const Vec d1 = get(1);
    const Vec d2 = get(2);
    const Vec d3 = get(3);
    const Vec d4 = get(4);
    put(0, hn::NegMulAdd(splat(2.5f), d2, hn::Add(get(0), d4)));
    const Vec even_a = hn::NegMulAdd(splat(2), d2, d4);
    const Vec odd_a = hn::NegMulAdd(splat(2), d1, d3);
    put(1, hn::MulAdd(splat(point_a), odd_a, even_a));
    put(2, hn::NegMulAdd(splat(point_a), odd_a, even_a));
    const Vec even_b = hn::NegMulAdd(splat(0.5f), d2, d4);
    const Vec odd_b = hn::NegMulAdd(splat(0.5f), d1, d3);
    put(3, hn::MulAdd(splat(point_b), odd_b, even_b));
    put(4, hn::NegMulAdd(splat(point_b), odd_b, even_b));
    put(5, hn::NegMulAdd(splat(2.5f), d3, hn::Add(d1, get(5))));
  }

  template <class Get, class Put>
  static HWY_INLINE void transform_output(const Get& get, const Put& put) {
    const Vec sum_a = hn::Add(get(1), get(2));
    const Vec sum_b = hn::Add(get(3), get(4));
    const Vec odd_a = hn::Mul(hn::Sub(get(1), get(2)), splat(point_a));
    const Vec odd_b = hn::Mul(hn::Sub(get(3), get(4)), splat(point_b));
    put(0, hn::Add(hn::Add(get(0), sum_a), sum_b));
    put(1, hn::Add(odd_a, odd_b));
    put(2, hn::MulAdd(splat(2), sum_b, hn::Mul(splat(0.5f), sum_a)));
    put(3, hn::MulAdd(splat(2), odd_b, hn::MulAdd(splat(0.5f), odd_a, get(5))));
  }
};

/// F(3, 2): 4 multiplications for 3 results instead of 6, at the points 0, ±1 and infinity.
struct TwoTaps {
  static constexpr int points = 4;
  static constexpr int side = 3;

  template <class Get, class Put>
  static HWY_INLINE void transform_input(const Get& get, const Put& put) {
    const Vec d1 = get(1);
    const Vec d2 = get(2);
    put(0, hn::Sub(get(0), d2));
    put(1, hn::Add(d1, d2));
    put(2, hn::Sub(d2, d1));
    put(3, hn::Sub(get(3), d1));
  }

  template <class Get, class Put>
  static HWY_INLINE void transform_output(const Get& get, const Put& put) {
    const Vec sum = hn::Add(get(1), get(2));
    put(0, hn::Add(get(0), sum));
    put(1, hn::Sub(get(1), get(2)));
    put(2, hn::Add(sum, get(3)));
  }
};

HWY_INLINE bool within(int64_t index, int64_t extent) {
  return static_cast<uint64_t>(index) < static_cast<uint64_t>(extent);
}

/// Of a unit: `count` rows and some columns of each of the matrices, from `inputs` to `products`.
HWY_INLINE void multiply_matrices(const WinogradArgs& args, const Env& env, int64_t matrices,
                                  const float* inputs, int64_t count, int64_t column,
                                  int64_t columns, float* products) {
  const float* const weights = address(env, args.window.weights) + column * args.inputs;
  for (int64_t matrix = 0; matrix < matrices; ++matrix) {
    Product product = {.data = inputs + matrix * args.inputs,
                       .row_stride = args.input_square_size,
                       .weights = weights + matrix * round_up(args.outputs) * args.inputs,
                       .rows = count,
                       .columns = round_up(columns),
                       .depth = args.inputs,
                       .output = products + matrix * args.column_block,
                       .output_stride = args.output_square_size};
    const int64_t next = matrix + 1 < matrices ? (matrix + 1) * round_up(args.outputs) : columns;
    product.next_weights = (next - matrix * round_up(args.outputs)) * args.inputs;
    multiply(product);
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
