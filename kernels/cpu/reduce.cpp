// Reduce, Softmax and Normalize.
#include <math.h>  // NOLINT(modernize-deprecated-headers)

#include "kernels/cpu/vector_math.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

struct Sum {
  static constexpr float identity = 0;
  static HWY_INLINE Vec apply(Vec a, Vec b) { return hn::Add(a, b); }
  static HWY_INLINE Vec across(Vec a) { return hn::SumOfLanes(Floats(), a); }
};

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

/// Folds `term(i, count)`, the vector of the `count` or more terms from i, into `total`'s lanes.
template <class Fold, class Term>
HWY_INLINE Vec fold_row(Vec total, int64_t length, const Term& term) {
  int64_t i = 0;
  if (length >= 2 * lanes) {
    Vec other = splat(Fold::identity);
    for (; i + 2 * lanes <= length; i += 2 * lanes) {
      total = Fold::apply(total, term(i, lanes));
      other = Fold::apply(other, term(i + lanes, lanes));
    }
    total = Fold::apply(total, other);
  }
  for (; i < length; i += lanes) {
    const Vec terms = term(i, length - i);
    total =
        Fold::apply(total, hn::IfThenElse(first_lanes(length - i), terms, splat(Fold::identity)));
  }
  return total;
}

template <class Fold, class Term>
HWY_INLINE Vec reduce_row(int64_t length, const Term& term) {
  return Fold::across(fold_row<Fold>(splat(Fold::identity), length, term));
}

template <class Term>
HWY_INLINE void write_row(float* out, int64_t length, const Term& term) {
  int64_t i = 0;
  for (; i + lanes <= length; i += lanes) store(term(i, lanes), out + i);
  if (i < length) store_first(term(i, length - i), out + i, length - i);
}

template <class Body>
HWY_INLINE void for_each_row(const void* raw, const Env& env, int64_t first, int64_t last,
                             const Body& body) {
  const auto& args = *static_cast<const RowArgs*>(raw);
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<2>& at) {
    const float* in = address(env, args.input) + at.offset[1];
    body(
        args, [in](int64_t i, int64_t count) { return load_first(in + i, count); },
        address(env, args.output) + at.offset[0]);
  });
}

template <class Fold>
Vec reduce_along(const ReduceArgs& args, const float* in) {
  const int64_t length = args.reduced.axes[0].extent;
  const int64_t stride = args.reduced.axes[0].stride[0];
  Vec total = splat(Fold::identity);
  Cursor<1> row(args.reduced, 0, 1);
  for (int64_t done = 0; done < args.count; done += length, row.next()) {
    const float* from = in + row.offset[0];
    total = fold_row<Fold>(total, length, [&](int64_t i, int64_t count) {
      if (stride == 1) return load_first(from + i, count);
      float gathered[lanes] = {};
      for (int64_t k = 0; k < least(count, lanes); ++k) gathered[k] = from[(i + k) * stride];
      return load(gathered);
    });
  }
  return Fold::across(total);
}

template <class Fold, int Vectors>
void reduce_across(const ReduceArgs& args, const float* in, float* out, int64_t columns,
                   Vec divisor) {
  const int64_t length = args.reduced.axes[0].extent;
  const int64_t stride = args.reduced.axes[0].stride[0];
  const int64_t width = Vectors == 1 ? columns : lanes;
  Vec totals[Vectors];
  HUNCH_UNROLL
  for (Vec& total : totals) total = splat(Fold::identity);
  Cursor<1> row(args.reduced, 0, 1);
  for (int64_t done = 0; done < args.count; done += length, row.next()) {
    for (int64_t i = 0; i < length; ++i) {
      HUNCH_UNROLL
      for (int j = 0; j < Vectors; ++j) {
        totals[j] =
            Fold::apply(totals[j], load_first(in + row.offset[0] + i * stride + j * lanes, width));
      }
    }
  }
  HUNCH_UNROLL
  for (int j = 0; j < Vectors; ++j)
    store_first(hn::Div(totals[j], divisor), out + j * lanes, width);
}

template <class Fold>
void reduce_units(const ReduceArgs& args, const Env& env, int64_t first, int64_t last) {
  constexpr int64_t block = reduce_block_vectors * lanes;
  const Vec divisor = splat(args.op == ReduceOp::mean ? static_cast<float>(args.count) : 1);
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<2>& at) {
    const float* in = address(env, args.input) + at.offset[1];
    float* out = address(env, args.output) + at.offset[0];
    if (args.columns < 0) {
      *out = hn::GetLane(hn::Div(reduce_along<Fold>(args, in), divisor));
      return;
    }
    const int64_t columns = args.columns - at.index[0] * block;
    if (columns >= block)
      return reduce_across<Fold, reduce_block_vectors>(args, in, out, block, divisor);
    for (int64_t j = 0; j < columns; j += lanes) {
      reduce_across<Fold, 1>(args, in + j, out + j, columns - j, divisor);
    }
  });
}

/// For softmax, which gets its NaN from the exponential.
struct Peak {
  static constexpr float identity = -infinity;
  static HWY_INLINE Vec apply(Vec a, Vec b) { return at_least(a, b); }
  static HWY_INLINE Vec across(Vec a) { return hn::MaxOfLanes(Floats(), a); }
};

}  // namespace

void run_reduce(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const ReduceArgs*>(raw);
  if (args.op == ReduceOp::max) return reduce_units<Largest>(args, env, first, last);
  if (args.op == ReduceOp::min) return reduce_units<Smallest>(args, env, first, last);
  reduce_units<Sum>(args, env, first, last);
}

void run_softmax(const void* raw, const Env& env, int64_t first, int64_t last) {
  for_each_row(raw, env, first, last, [](const RowArgs& args, const auto& in, float* out) {
    const int64_t length = args.length;
    const Vec peak = reduce_row<Peak>(length, in);
    const auto shifted = [&](int64_t i, int64_t count) { return hn::Sub(in(i, count), peak); };
    Vec last_power = zero();  // a partial vector would be slow to load again right after its store
    const Vec sum = reduce_row<Sum>(length, [&](int64_t i, int64_t count) {
      last_power = bounded_exp(shifted(i, count));
      if (count >= lanes) store(last_power, out + i);
      return last_power;
    });
    if (args.softmax.log) {
      const Vec offset = log(sum);
      write_row(out, length,
                [&](int64_t i, int64_t count) { return hn::Sub(shifted(i, count), offset); });
    } else {
      const Vec factor = hn::Div(splat(1), sum);
      write_row(out, length, [&](int64_t i, int64_t count) {
        return hn::Mul(count >= lanes ? load(out + i) : last_power, factor);
      });
    }
  });
}

void run_normalize(const void* raw, const Env& env, int64_t first, int64_t last) {
  for_each_row(raw, env, first, last, [](const RowArgs& args, const auto& in, float* out) {
    const int64_t length = args.length;
    const Vec size = splat(static_cast<float>(length));
    const Vec mean = args.normalize.center ? hn::Div(reduce_row<Sum>(length, in), size) : zero();
    const auto centered = [&](int64_t i, int64_t count) { return hn::Sub(in(i, count), mean); };
    const Vec squares = reduce_row<Sum>(length, [&](int64_t i, int64_t count) {
      return hn::Mul(centered(i, count), centered(i, count));
    });
    const Vec factor =
        splat(1 / sqrtf(hn::GetLane(hn::Div(squares, size)) + args.normalize.epsilon));
    write_row(out, length,
              [&](int64_t i, int64_t count) { return hn::Mul(centered(i, count), factor); });
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
