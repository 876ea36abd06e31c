// What all vector kernels build on. These sources are compiled once for each instruction set, into
// the namespace that HUNCH_TARGET names.
//
// They must use no inline function from outside that namespace, the standard library's included:
// the linker keeps one copy of such a function, and might hand an AVX2 one to an older processor.
#pragma once

// A game's own flags, such as -march=native, must not widen a target.
#define HUNCH_WIDER_THAN_AVX2 (HWY_AVX2 - 1)  // Highway gives better targets lower bits
#if HUNCH_LANES == 4
#define HWY_DISABLED_TARGETS \
  (HUNCH_WIDER_THAN_AVX2 | HWY_AVX2 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#elif HUNCH_LANES == 8
#define HWY_DISABLED_TARGETS HUNCH_WIDER_THAN_AVX2
#endif

#include <hwy/highway.h>
#include <string.h>  // NOLINT(modernize-deprecated-headers)

#include <limits>

#include "kernels/cpu/args.h"

#if defined(__GNUC__)
#define HUNCH_UNROLL _Pragma("GCC unroll 24")
#define HUNCH_UNROLL_BY_FOUR _Pragma("GCC unroll 4")
// Stops the compiler from trading one running address for many precomputed ones, which spill.
#define HUNCH_KEEP_IN_REGISTER(variable) asm("" : "+r"(variable))
#else
#define HUNCH_UNROLL
#define HUNCH_UNROLL_BY_FOUR
#define HUNCH_KEEP_IN_REGISTER(variable)
#endif

// Goes over the `Rows` of a register tile. It is unrolled in full, so that sums stay in registers.
#define HUNCH_EACH_ROW HUNCH_UNROLL for (int i = 0; i < Rows; ++i)

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vec = hn::Vec<Floats>;
inline constexpr int64_t lanes = hn::MaxLanes(Floats());
static_assert(lanes >= 4 && lanes <= max_lanes && !HWY_HAVE_SCALABLE);

inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

constexpr int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
constexpr int64_t most(int64_t a, int64_t b) { return a < b ? b : a; }
constexpr int64_t round_up(int64_t count) { return (count + lanes - 1) / lanes * lanes; }

HWY_INLINE Vec splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vec zero() { return hn::Zero(Floats()); }
HWY_INLINE Vec load(const float* from) { return hn::LoadU(Floats(), from); }
/// sum + a * b, in place and with all three in registers. Left to itself, GCC loads an operand
/// again for each use, and moves sums between registers until they spill.
HWY_INLINE Vec accumulate(Vec sum, Vec a, Vec b) {
#if defined(__GNUC__) && HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#else
  return hn::MulAdd(a, b, sum);
#endif
}
HWY_INLINE void store(Vec value, float* to) { hn::StoreU(value, Floats(), to); }
HWY_INLINE auto first_lanes(int64_t count) {
  return hn::FirstN(Floats(), static_cast<size_t>(least(count, lanes)));
}

/// Touches only the first `count` floats, which are less than a vector; other lanes are zero.
HWY_INLINE Vec load_part(const float* from, int64_t count) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return hn::MaskedLoad(first_lanes(count), Floats(), from);
#else
  float part[lanes] = {};
  HUNCH_UNROLL
  for (int64_t i = 0; i < lanes - 1; ++i) {
    if (i < count) part[i] = from[i];
  }
  return load(part);
#endif
}

HWY_INLINE Vec load_first(const float* from, int64_t count) {
  return count >= lanes ? load(from) : load_part(from, count);
}

/// In halves, since a masked store is slow on AMD's processors.
template <class Tag>
HWY_INLINE void store_part(hn::Vec<Tag> value, Tag, float* to, int64_t count) {
  if constexpr (hn::MaxLanes(Tag()) > 1) {
    const hn::Half<Tag> half;
    constexpr int64_t size = hn::MaxLanes(hn::Half<Tag>());
    auto rest = hn::LowerHalf(half, value);
    if (count & size) {
      hn::StoreU(rest, half, to);
      rest = hn::UpperHalf(half, value);
      to += size;
    }
    store_part(rest, half, to, count);
  }
}

HWY_INLINE void store_first(Vec value, float* to, int64_t count) {
  count >= lanes ? store(value, to) : store_part(value, Floats(), to, count);
}

/// These keep a NaN in `value`.
HWY_INLINE Vec at_least(Vec value, Vec low) {
#if HWY_ARCH_X86 && HWY_TARGET < HWY_EMU128
  return hn::Max(low, value);
#else
  return hn::IfThenElse(hn::Lt(value, low), low, value);
#endif
}
HWY_INLINE Vec at_most(Vec value, Vec high) {
#if HWY_ARCH_X86 && HWY_TARGET < HWY_EMU128
  return hn::Min(high, value);
#else
  return hn::IfThenElse(hn::Gt(value, high), high, value);
#endif
}

/// These keep a NaN in either.
HWY_INLINE Vec larger(Vec a, Vec b) { return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b)); }
HWY_INLINE Vec smaller(Vec a, Vec b) { return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b)); }

HWY_INLINE Vec scale_negatives(Vec value, Vec slope) {
  return hn::IfThenElse(hn::Lt(value, zero()), hn::Mul(value, slope), value);
}

HWY_INLINE void copy_floats(float* to, const float* from, int64_t count) {
  if (count < lanes) return store_first(load_first(from, count), to, count);
  for (int64_t i = 0; i < count - lanes; i += lanes) store(load(from + i), to + i);
  store(load(from + count - lanes), to + count - lanes);
}

HWY_INLINE void fill_floats(float* to, Vec value, int64_t count) {
  if (count < lanes) return store_first(value, to, count);
  for (int64_t i = 0; i < count - lanes; i += lanes) store(value, to + i);
  store(value, to + count - lanes);
}

/// Any address will do, even one that is not mapped.
HWY_INLINE void prefetch([[maybe_unused]] uintptr_t address) {
#if defined(__GNUC__)
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
#elif HWY_ARCH_X86 && HWY_TARGET < HWY_EMU128
  _mm_prefetch(reinterpret_cast<const char*>(address), _MM_HINT_T0);
#endif
}

/// Null for an absent operand.
template <class T = float>
HWY_INLINE T* address(const Env& env, const Ref& ref) {
  return ref.slot < 0 ? nullptr : reinterpret_cast<T*>(env.slots[ref.slot] + ref.offset);
}

/// A place in a Nest, from loop `first` outwards.
template <int N>
struct Cursor {
  HWY_INLINE Cursor(const Nest<N>& loops, int64_t position, int64_t first = 0)
      : loops(loops), first(first) {
    for (int64_t axis = first; axis < loops.rank; ++axis) {
      index[axis] = 0;
      if (position == 0) continue;
      const auto& loop = loops.axes[axis];
      index[axis] = position < loop.extent ? position : position % loop.extent;
      position = position < loop.extent ? 0 : position / loop.extent;
      for (int k = 0; k < N; ++k) offset[k] += index[axis] * loop.stride[k];
    }
  }

  HWY_INLINE void next() {
    for (int64_t axis = first; axis < loops.rank; ++axis) {
      const auto& loop = loops.axes[axis];
      const bool wraps = ++index[axis] == loop.extent;
      HUNCH_UNROLL
      for (int k = 0; k < N; ++k)
        offset[k] += wraps ? (1 - loop.extent) * loop.stride[k] : loop.stride[k];
      if (!wraps) return;
      index[axis] = 0;
    }
  }

  const Nest<N>& loops;
  int64_t first;
  int64_t offset[N] = {};
  int64_t index[max_dims + 2];
};

/// Calls `visit(cursor)` for each unit of tiles [first, last).
template <int N, class Visit>
HWY_INLINE void for_each_unit(const Tiling& tiling, const Nest<N>& loops, int64_t first,
                              int64_t last, const Visit& visit) {
  const int64_t begin = first * tiling.per_tile;
  const int64_t end = least(last * tiling.per_tile, tiling.units);
  Cursor<N> cursor(loops, begin);
  for (int64_t unit = begin; unit < end; ++unit, cursor.next()) visit(cursor);
}

/// Copies four-byte elements.
void copy_plane(float* target, const float* source, const Plane& plane);

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
