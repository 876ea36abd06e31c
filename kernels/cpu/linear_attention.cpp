// Linear attention, with vectors along the columns of a head's state, which never mix.
#include "kernels/cpu/matrix_args.h"
#include "kernels/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

using enum LinearAttentionArgs::Operand;

/// Takes `Vectors` of the columns, from `column` on, through one token.
template <int Vectors>
HWY_INLINE void attend(const LinearAttentionArgs& args, float* const* at, int64_t column) {
  const auto& views = args.views;
  const int64_t count = Vectors == 1 ? args.columns - column : lanes;
  const int64_t depth = args.depth;
  const int64_t pitch = views[state].strides[2];
  const auto each_vector = [](const auto& visit) {
    HUNCH_UNROLL
    for (int j = 0; j < Vectors; ++j) visit(j);
  };
  const auto row = [pitch, first = at[state] + column](int64_t i, int j) {
    return first + i * pitch + j * lanes;
  };
  const auto key = [from = at[keys], step = views[keys].strides[3]](int64_t i) {
    return splat(from[i * step]);
  };
  const auto fading = [from = at[decay], step = views[decay].strides[3]](int64_t i) {
    return splat(from[i * step]);
  };

  Vec value[Vectors];
  each_vector([&](int j) { value[j] = load_first(at[values] + column + j * lanes, count); });
  if (at[beta]) {
    for (int64_t i = 0; i < depth; ++i) {
      const Vec weight = hn::Mul(key(i), fading(i));
      each_vector(
          [&](int j) { value[j] = hn::NegMulAdd(weight, load_first(row(i, j), count), value[j]); });
    }
    each_vector([&](int j) { value[j] = hn::Mul(value[j], splat(*at[beta])); });
  }
  for (int64_t i = 0; i < depth; ++i) {
    each_vector([&, kept = fading(i), weight = key(i)](int j) {
      store_first(hn::MulAdd(weight, value[j], hn::Mul(load_first(row(i, j), count), kept)),
                  row(i, j), count);
    });
  }
  for (int64_t query = 0; query < args.group; ++query) {
    const float* const weights = at[queries] + query * views[queries].strides[3];
    Vec sums[Vectors];
    each_vector([&](int j) { sums[j] = zero(); });
    for (int64_t i = 0; i < depth; ++i) {
      const Vec weight = splat(weights[i * views[queries].strides[4]]);
      each_vector(
          [&](int j) { sums[j] = hn::MulAdd(weight, load_first(row(i, j), count), sums[j]); });
    }
    float* const to = at[result] + query * views[result].strides[3] + column;
    each_vector(
        [&](int j) { store_first(hn::Mul(sums[j], splat(args.scale)), to + j * lanes, count); });
  }
}

}  // namespace

void run_linear_attention(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const LinearAttentionArgs*>(raw);
  const auto& views = args.views;
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<1>& unit) {
    const int64_t token = unit.index[0] - 1;
    float* at[operand_count];
    for (int k = 0; k < operand_count; ++k) {
      const int64_t* const strides = views[k].strides;
      const bool has_tokens = k != past && k != state;
      at[k] = address(env, views[k].at);
      if (!at[k] || (has_tokens && token < 0)) continue;
      at[k] += unit.index[2] * strides[0] + unit.index[1] * strides[has_tokens ? 2 : 1] +
               (has_tokens ? token * strides[1] : 0);
    }
    if (token < 0) {
      return copy_plane(at[state], at[past],
                        {{args.columns, {1, views[past].strides[3]}},
                         {args.depth, {views[state].strides[2], views[past].strides[2]}}});
    }
    int64_t column = 0;
    for (; column + 4 * lanes <= args.columns; column += 4 * lanes) attend<4>(args, at, column);
    for (; column < args.columns; column += lanes) attend<1>(args, at, column);
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
