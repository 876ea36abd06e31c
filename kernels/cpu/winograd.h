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

/// Takes a row of a square from its sums to the output. `Full` is for a square that lies inside the
/// output, and whose columns are whole vectors.
template <int Side, bool Full>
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
    const int64_t count = Full ? lanes : output_.columns - channel;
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

/// Rows of pixels to fetch while the products keep the multipliers busy. The transforms do too
/// little arithmetic to hide waiting for them.
class RowFetcher {
 public:
  HWY_INLINE void add(const float* data, int64_t offset, int64_t floats) {
    if (floats <= 0 || count_ == capacity) return;
    const uintptr_t begin = reinterpret_cast<uintptr_t>(data) + static_cast<uintptr_t>(offset) * 4;
    rows_[count_++] = {begin, begin + static_cast<uintptr_t>(floats) * 4};
    lines_ += floats / 16 + 1;
  }
  HWY_INLINE int64_t lines() const { return lines_; }
  HWY_INLINE void fetch(int64_t lines) {
    for (; lines > 0 && next_ < count_; ++next_) {
      auto [begin, end] = rows_[next_];
      for (; begin < end && lines > 0; begin += 64, --lines) prefetch(begin);
      rows_[next_].begin = begin;
      if (begin < end) return;
    }
  }

 private:
  static constexpr int capacity = 32;
  struct {
    uintptr_t begin;
    uintptr_t end;
  } rows_[capacity];
  int count_ = 0;
  int next_ = 0;
  int64_t lines_ = 0;
};

inline constexpr int64_t square_group = narrow_square_group * (lanes == max_lanes ? 2 : 1);
/// From one vector of a square's channels to the next, in the scratch.
inline constexpr int64_t vector_step = square_group * lanes;

/// The parts of a thread's scratch.
class WinogradScratch {
 public:
  HWY_INLINE WinogradScratch(const WinogradArgs& args, const Env& env, int64_t points)
      : args_(args),
        points_(points),
        inputs_(reinterpret_cast<float*>(env.scratch)),
        products_(inputs_ + points * args.input_point_size),
        patch(products_ + points * args.product_point_size),
        spoiled(reinterpret_cast<Spoiled*>(patch + args.patch_size)),
        strips(reinterpret_cast<std::byte*>(spoiled + (args.square_block + 15) / 16 * 16)) {}

  /// At the first point and channel of a unit's square.
  HWY_INLINE float* inputs(int64_t square) const {
    return inputs_ + place(square, args_.pieces * round_up(args_.inputs));
  }
  HWY_INLINE float* products(int64_t square) const {
    return products_ + place(square, args_.column_block);
  }

  /// Takes `count` squares from their inputs to the products of some columns. It calls for a share
  /// of `ahead` after each point.
  void multiply(const float* weights, int64_t count, int64_t column, int64_t columns,
                RowFetcher& ahead) const;

 private:
  static HWY_INLINE int64_t place(int64_t square, int64_t channels) {
    return square / square_group * square_group * channels + square % square_group * lanes;
  }

  const WinogradArgs& args_;
  int64_t points_;
  float* inputs_;
  float* products_;

 public:
  float* const patch;
  Spoiled* const spoiled;  // for each square
  std::byte* const strips;
};

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
