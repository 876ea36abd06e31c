// Winograd's transforms along one line. cpu/bind_winograd.cpp transforms the weights to match.
//
// In each, `get(i)` gives an operand and `put(i, value)` takes a result.
#pragma once

#include "kernels/cpu/winograd_guard.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

/// F(4, 3): 6 multiplications for 4 results instead of 12. The points are 0, ±a, ±b and infinity,
/// with a = 1/√2 and b = √2, which lose fewer digits than the usual 1 and 2.
struct ThreeTaps {
  using Input = ThreeTaps;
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
  using Input = TwoTaps;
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

/// F(2, 3): 4 multiplications for 2 results instead of 6, at the same points. Its weights take less
/// than half the room of F(4, 3)'s in two dimensions.
struct ThreeTapsInPairs {
  using Input = TwoTaps;
  static constexpr int points = 4;
  static constexpr int side = 2;

  template <class Get, class Put>
  static HWY_INLINE void transform_output(const Get& get, const Put& put) {
    put(0, hn::Add(get(0), hn::Add(get(1), get(2))));
    put(1, hn::Add(hn::Sub(get(1), get(2)), get(3)));
  }
};

HWY_INLINE bool within(int64_t index, int64_t extent) {
  return static_cast<uint64_t>(index) < static_cast<uint64_t>(extent);
}

/// Takes a row of a square from its sums to the output. `Whole` is for columns that are whole
/// vectors, and `Full` for a square that lies inside the output.
template <int Side, bool Whole, bool Full>
class RowWriter {
 public:
  HWY_INLINE RowWriter(const WindowArgs& window, const SquareOutput& output)
      : output_(output),
        step_(window.x.dilation * window.output_strides.x),
        residual_step_(window.x.dilation * window.residual_strides.x),
        low_(splat(output.finish.clamps ? output.finish.low : -infinity)),
        capped_(output.finish.clamps && output.finish.high < infinity) {}

  HWY_INLINE Vec bias(int64_t channel) const {
    return output_.finish.bias ? load(output_.finish.bias + channel) : zero();
  }

  /// The sums have their bias. `offset` and `residual_offset` are those of the row.
  HWY_INLINE void write(Vec (&sums)[Side], int64_t channel, int64_t offset,
                        int64_t residual_offset) const {
    const Finish& finish = output_.finish;
    const int64_t count = Whole ? lanes : output_.columns - channel;
    const int64_t width = Full ? Side : output_.width;
    if (finish.residual) {
      const float* const residual = finish.residual + residual_offset + channel;
      HUNCH_UNROLL
      for (int x = 0; x < Side; ++x) {
        sums[x] =
            hn::Add(sums[x], load_first(residual + least(x, width - 1) * residual_step_, count));
      }
    }
    if (finish.slope) {
      HUNCH_UNROLL
      for (Vec& value : sums) value = scale_negatives(value, load(finish.slope + channel));
    }
    HUNCH_UNROLL
    for (Vec& value : sums) value = at_least(value, low_);
    if (capped_) {
      HUNCH_UNROLL
      for (Vec& value : sums) value = at_most(value, splat(finish.high));
    }
    float* const row = output_.data + offset + channel;
    HUNCH_UNROLL
    for (int x = 0; x < Side; ++x) {
      if (x < width) store_first(sums[x], row + x * step_, count);
    }
  }

 private:
  SquareOutput output_;
  int64_t step_;
  int64_t residual_step_;
  Vec low_;
  bool capped_;
};

/// The parts of a thread's scratch.
struct WinogradScratch {
  HWY_INLINE WinogradScratch(const WinogradArgs& args, const Env& env)
      : inputs(reinterpret_cast<float*>(env.scratch)),
        products(inputs + args.square_block * args.input_square_size),
        patch(products + args.square_block * args.output_square_size),
        strips(reinterpret_cast<std::byte*>(patch + args.input_square_size)) {}

  float* inputs;
  float* products;
  float* patch;
  std::byte* strips;
};

/// Of a unit: `count` rows and some columns of each of the matrices, from `inputs` to `products`.
HWY_INLINE void multiply_matrices(const WinogradArgs& args, const Env& env, int64_t matrices,
                                  const float* inputs, int64_t count, int64_t column,
                                  int64_t columns, float* products) {
  const float* const weights = address(env, args.window.weights) + column * args.inputs;
  const int64_t matrix_size = round_up(args.outputs) * args.inputs;
  // Fewer weights stay in L2, from where the processor fetches them in time by itself.
  constexpr int64_t most_cached_floats = 40'000;
  const bool streams = matrices * matrix_size > most_cached_floats;
  Product product = {.row_stride = args.input_square_size,
                     .rows = count,
                     .columns = round_up(columns),
                     .depth = args.inputs,
                     .output_stride = args.output_square_size};
  for (int64_t matrix = 0; matrix < matrices; ++matrix) {
    product.data = inputs + matrix * args.inputs;
    product.weights = weights + matrix * matrix_size;
    product.output = products + matrix * args.column_block;
    if (streams) {
      product.next_weights =
          matrix + 1 < matrices ? matrix_size : columns * args.inputs - matrix * matrix_size;
    }
    multiply(product);
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
