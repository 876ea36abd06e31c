// Reduce.
#include "kernels/cpu/fold.h"
#include "kernels/cpu/reduce_args.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

HWY_INLINE Vec with_any_nan(Vec lanes_of, Vec result) {
  return hn::AllFalse(Floats(), hn::IsNaN(lanes_of)) ? result : splat(not_a_number);
}

struct Largest {
  static constexpr float identity = -infinity;
  static HWY_INLINE Vec apply(Vec a, Vec b) { return larger(a, b); }
  static HWY_INLINE Vec across(Vec a) {
    // Highway's emulated lanes start from the lowest finite number.
    if (hn::AllTrue(Floats(), hn::Eq(a, splat(identity)))) return a;
    return with_any_nan(a, hn::MaxOfLanes(Floats(), a));
  }
};

struct Smallest {
  static constexpr float identity = infinity;
  static HWY_INLINE Vec apply(Vec a, Vec b) { return smaller(a, b); }
  static HWY_INLINE Vec across(Vec a) { return hn::Neg(Largest::across(hn::Neg(a))); }
};

/// `Long` is for more terms than one running sum may take, here and below.
template <class Fold, bool Long>
Vec reduce_along(const ReduceArgs& args, const float* in) {
  const int64_t length = args.reduced.axes[0].extent;
  const int64_t stride = args.reduced.axes[0].stride[0];
  Cursor<1> row(args.reduced, 0, 1);
  const auto fold_rows = [&](int64_t done, int64_t end) {
    Vec total = splat(Fold::identity);
    for (; done < end; done += length, row.next()) {
      const auto term = [stride, from = in + row.offset[0]](int64_t i, int64_t count) {
        if (stride == 1) return load_first(from + i, count);
        float gathered[lanes] = {};
        for (int64_t k = 0; k < least(count, lanes); ++k) gathered[k] = from[(i + k) * stride];
        return load(gathered);
      };
      total = Long && length > max_short_row
                  ? Fold::apply(total, fold_row<Fold, true>(length, term))
                  : fold_stretch<Fold>(total, 0, length, term);
    }
    return total;
  };
  if (!Long) return Fold::across(fold_rows(0, args.count));
  const int64_t rows = most(max_short_row / round_up(length), 1);
  return Fold::across(fold_stretches<Fold, true>(args.count, rows * length, fold_rows));
}

template <class Fold, bool Long, int Vectors>
void reduce_across(const ReduceArgs& args, const float* in, float* out, int64_t columns,
                   Vec divisor) {
  const int64_t length = args.reduced.axes[0].extent;
  const int64_t stride = args.reduced.axes[0].stride[0];
  const int64_t width = Vectors == 1 ? columns : lanes;
  Total<Fold> totals[Vectors];
  Vec parts[Vectors];
  HUNCH_UNROLL
  for (Vec& part : parts) part = splat(Fold::identity);
  int64_t room = 2 * max_running_terms;
  Cursor<1> row(args.reduced, 0, 1);
  for (int64_t done = 0; done < args.count; done += length, row.next()) {
    for (int64_t i = 0; i < length;) {
      const int64_t end = Long ? least(i + room, length) : length;
      for (room -= end - i; i < end; ++i) {
        const float* const from = in + row.offset[0] + i * stride;
        HUNCH_UNROLL
        for (int j = 0; j < Vectors; ++j) {
          parts[j] = Fold::apply(parts[j], load_first(from + j * lanes, width));
        }
      }
      if (!Long || room > 0) continue;
      room = 2 * max_running_terms;
      HUNCH_UNROLL
      for (int j = 0; j < Vectors; ++j) {
        totals[j].add(parts[j]);
        parts[j] = splat(Fold::identity);
      }
    }
  }
  HUNCH_UNROLL
  for (int j = 0; j < Vectors; ++j) {
    const Vec total = Long ? Fold::apply(totals[j].value(), parts[j]) : parts[j];
    store_first(hn::Div(total, divisor), out + j * lanes, width);
  }
}

template <class Fold, bool Long = false>
void reduce_units(const ReduceArgs& args, const Env& env, int64_t first, int64_t last) {
  constexpr int64_t block = reduce_block_vectors * lanes;
  const Vec divisor = splat(args.op == ReduceOp::mean ? static_cast<float>(args.count) : 1);
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<2>& at) {
    const float* in = address(env, args.input) + at.offset[1];
    float* out = address(env, args.output) + at.offset[0];
    if (args.columns < 0) {
      *out = hn::GetLane(hn::Div(reduce_along<Fold, Long>(args, in), divisor));
      return;
    }
    const int64_t columns = args.columns - at.index[0] * block;
    if (columns >= block)
      return reduce_across<Fold, Long, reduce_block_vectors>(args, in, out, block, divisor);
    for (int64_t j = 0; j < columns; j += lanes) {
      reduce_across<Fold, Long, 1>(args, in + j, out + j, columns - j, divisor);
    }
  });
}

}  // namespace

void run_reduce(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const ReduceArgs*>(raw);
  if (args.op == ReduceOp::max) return reduce_units<Largest>(args, env, first, last);
  if (args.op == ReduceOp::min) return reduce_units<Smallest>(args, env, first, last);
  // Along rows, each lane takes only some of the terms.
  const int64_t length = most(args.reduced.axes[0].extent, 1);
  const int64_t terms =
      args.columns < 0 ? args.count / length * round_up(length) / lanes : args.count;
  (terms > 2 * max_running_terms ? reduce_units<Sum, true> : reduce_units<Sum>)(args, env, first,
                                                                                last);
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
