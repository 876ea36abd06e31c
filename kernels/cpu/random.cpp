// Random: the generator of kernels/hash.h, with a sample in each lane.
#include "kernels/cpu/random_args.h"
#include "kernels/cpu/strip.h"
#include "kernels/cpu/vector_math.h"
#include "kernels/hash.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

using Longs = LanesOf<uint64_t>;
using LongVec = hn::Vec<Longs>;
constexpr int64_t long_lanes = lanes / 2;

HWY_INLINE LongVec longs(uint64_t number) { return hn::Set(Longs(), number); }

HWY_INLINE LongVec scramble(LongVec x) {
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<30>(x)), longs(first_scrambler));
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<27>(x)), longs(second_scrambler));
  return hn::Xor(x, hn::ShiftRight<31>(x));
}

/// Makes each number the scramble of its sum with `added`. Takes whole vectors.
HWY_NOINLINE void scramble_all(uint64_t* numbers, int64_t count, uint64_t added = 0) {
  for (int64_t i = 0; i < count; i += long_lanes) {
    hn::StoreU(scramble(hn::Add(hn::LoadU(Longs(), numbers + i), longs(added))), Longs(),
               numbers + i);
  }
}

/// Writes the states that `count` counters from `first` on give a generator, in whole vectors.
HWY_INLINE void count_from(uint64_t* states, uint64_t seed, int64_t first, int64_t count,
                           LongVec strides) {
  LongVec state = hn::Add(longs(seed + static_cast<uint64_t>(first + 1) * counter_stride), strides);
  for (int64_t i = 0; i < count; i += long_lanes) {
    hn::StoreU(state, Longs(), states + i);
    state = hn::Add(state, longs(long_lanes * counter_stride));
  }
}

/// 23 random bits, centred in their cell so that neither 0 nor 1 comes up.
HWY_INLINE Vec unit_interval(Vec bits) {
  const Vec fraction = hn::And(bits, hn::BitCast(Floats(), hn::Set(Ints(), 0x7fffff)));
  return hn::Sub(hn::Or(fraction, splat(1)), splat(1 - 0x1p-24f));
}

/// Box and Muller's transform. cos(2 pi u) is the sine of an angle within a quarter turn of zero.
HWY_INLINE Vec normal_sample(Vec radial, Vec angular) {
  const Vec turns = hn::Sub(hn::Abs(hn::Sub(angular, splat(0.5f))), splat(0.25f));
  const Vec sine =
      hn::Mul(turns, polynomial(hn::Mul(turns, turns), 6.28318531f, -41.3417022f, 81.6052493f,
                                -76.7058598f, 42.0586939f, -15.0946426f, 3.81995258f));
  return hn::Mul(square_root(hn::Mul(splat(-2), log_of_normal(radial, hn::Zero(Ints())))), sine);
}

void draw(const RandomArgs& args, const Env& env, int64_t start, int64_t count) {
  const int64_t columns = args.columns;
  const int64_t first_row = start / columns;
  const int64_t rows = (start + count - 1) / columns + 1 - first_row;
  const LongVec strides = hn::Mul(hn::Iota(Longs(), 0), longs(counter_stride));

  // Each row's key, then its key for this layer, and then that scrambled into a seed.
  const RandomKeys& keys = *env.random;
  uint64_t seeds[random_batch + long_lanes];
  hn::StoreU(longs(keys.key), Longs(), seeds);
  scramble_all(seeds, 1);
  count_from(seeds, seeds[0], first_row, rows, strides);
  scramble_all(seeds, rows);
  for (int64_t row = first_row; row < least(first_row + rows, keys.rows); ++row) {
    seeds[row - first_row] = keys.row_keys[row];
  }
  scramble_all(seeds, rows);
  const uint64_t stream = args.params.stream + *address<const uint64_t>(env, args.iteration);
  scramble_all(seeds, rows, (stream + 1) * counter_stride);
  scramble_all(seeds, rows);

  uint64_t bits[random_batch + lanes];
  const int64_t first_column = start - first_row * columns;
  for (int64_t row = 0, done = 0, column = first_column; row < rows; ++row, column = 0) {
    const int64_t length = least(columns - column, count - done);
    count_from(bits + done, seeds[row], column, length, strides);
    done += length;
  }
  for (int64_t i = 0; i < lanes; i += long_lanes) hn::StoreU(strides, Longs(), bits + count + i);

  float* const output = address(env, args.output);
  const bool dense =
      (columns == 1 || args.column_stride == 1) && (rows == 1 || args.row_stride == columns);
  float gathered[random_batch];
  float* const samples = dense ? output + first_row * args.row_stride + first_column : gathered;
  scramble_all(bits, count);
  for (int64_t i = 0; i < count; i += lanes) {
    const Vec lower = hn::BitCast(Floats(), hn::LoadU(Longs(), bits + i));
    const Vec upper = hn::BitCast(Floats(), hn::LoadU(Longs(), bits + i + long_lanes));
    Vec sample = unit_interval(hn::ConcatEven(Floats(), upper, lower));
    if (args.params.normal) {
      sample = normal_sample(sample, unit_interval(hn::ConcatOdd(Floats(), upper, lower)));
    }
    store_first(sample, samples + i, count - i);
  }
  for (int64_t i = 0, row = first_row, column = first_column; !dense && i < count; ++i) {
    output[row * args.row_stride + column * args.column_stride] = gathered[i];
    if (++column == columns) ++row, column = 0;
  }
}

}  // namespace

void run_random(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const RandomArgs*>(raw);
  const int64_t end = least(last * args.tiling.per_tile, args.tiling.units);
  for (int64_t start = first * args.tiling.per_tile; start < end; start += random_batch) {
    draw(args, env, start, least(random_batch, end - start));
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
