// Rotary embeddings, whose pairs are neighbours or lie in the two halves of a row.
#include "kernels/cpu/move_args.h"
#include "kernels/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// A row of at least a vector of pairs, whose angles are contiguous.
template <bool Neighbours, class Tag>
HWY_INLINE void rotate_vectors(Tag tag, float* to, const float* from, const float* cosines,
                               const float* sines, const RotateArgs& args) {
  constexpr int64_t width = hn::MaxLanes(Tag());
  const int64_t pairs = args.row.extent;
  const int64_t second[] = {args.second[0], args.second[1]};
  for (int64_t next = 0; next < pairs; next += width) {
    const int64_t i = least(next, pairs - width);
    hn::Vec<Tag> a;
    hn::Vec<Tag> b;
    if constexpr (Neighbours) {
      hn::LoadInterleaved2(tag, from + 2 * i, a, b);
    } else {
      a = hn::LoadU(tag, from + i);
      b = hn::LoadU(tag, from + second[1] + i);
    }
    const auto cos = hn::LoadU(tag, cosines + i);
    const auto sin = hn::LoadU(tag, sines + i);
    const auto p = hn::Sub(hn::Mul(a, cos), hn::Mul(b, sin));
    const auto q = hn::Add(hn::Mul(b, cos), hn::Mul(a, sin));
    if constexpr (Neighbours) {
      hn::StoreInterleaved2(p, q, tag, to + 2 * i);
    } else {
      hn::StoreU(p, tag, to + i);
      hn::StoreU(q, tag, to + second[0] + i);
    }
  }
}

}  // namespace

void run_rotate(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const RotateArgs*>(raw);
  const int64_t* const steps = args.row.stride;
  const bool dense = args.row.extent >= 4 && steps[0] == steps[1] && steps[2] == 1 && steps[3] == 1;
  const bool halves = dense && steps[0] == 1;
  const bool neighbours = dense && steps[0] == 2 && args.second[0] == 1 && args.second[1] == 1;
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<4>& at) {
    float* const to = address(env, args.operands[0]) + at.offset[0];
    const float* const from = address(env, args.operands[1]) + at.offset[1];
    const float* const cos = address(env, args.operands[2]) + at.offset[2];
    const float* const sin = address(env, args.operands[3]) + at.offset[3];
    const auto in_vectors = [&](auto tag) {
      halves ? rotate_vectors<false>(tag, to, from, cos, sin, args)
             : rotate_vectors<true>(tag, to, from, cos, sin, args);
    };
    if (halves || neighbours) {
      return args.row.extent >= lanes ? in_vectors(Floats()) : in_vectors(hn::FixedTag<float, 4>());
    }
    for (int64_t i = 0; i < args.row.extent; ++i) {
      const float a = from[i * steps[1]];
      const float b = from[i * steps[1] + args.second[1]];
      to[i * steps[0]] = a * cos[i * steps[2]] - b * sin[i * steps[3]];
      to[i * steps[0] + args.second[0]] = b * cos[i * steps[2]] + a * sin[i * steps[3]];
    }
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
