// What the kernels share that work on blocks of rows, with a vector along a row or across several.
#pragma once

#include "kernels/cpu/copy.h"
#include "kernels/cpu/reduce_args.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

/// How many rows the unit at `at` has.
HWY_INLINE int64_t rows_at(const RowBlocks& blocks, const Cursor<2>& at) {
  return least(blocks.block, blocks.rows.extent - at.index[0] * blocks.block);
}

/// `count` rows of `length` elements of `size` bytes, as they lie in a tensor. Side by side,
/// element i of each is in line i, and the lines are whole vectors.
struct Rows {
  int64_t size;
  int64_t count;
  int64_t stride;
  int64_t length;
  int64_t step;

  HWY_INLINE int64_t line_bytes() const {
    return (count * size + vector_bytes - 1) / vector_bytes * vector_bytes;
  }

  /// While a kernel reads `lines`, fetching this many bytes further on brings in the block after
  /// the next of rows, if they have no gaps. The processor would start on those only when the copy
  /// asks.
  HWY_INLINE uintptr_t coming_block(const void* lines, const void* rows) const {
    if (step != 1 || stride != length) return 0;
    return reinterpret_cast<uintptr_t>(rows) + static_cast<uintptr_t>(2 * count * length * size) -
           reinterpret_cast<uintptr_t>(lines);
  }

  /// Zeros fill the lines up.
  HWY_INLINE void to_lines(void* lines, const void* rows) const {
    const int64_t pitch = line_bytes();
    for (int64_t i = 1; count * size < pitch && i <= length; ++i) {
      store(zero(), static_cast<float*>(lines) + i * pitch / 4 - lanes);
    }
    copy_block(static_cast<std::byte*>(lines), static_cast<const std::byte*>(rows),
               {size, {count, {size, stride * size}}, {length, {pitch, step * size}}});
  }

  HWY_INLINE void from_lines(const void* lines, void* rows) const {
    copy_block(static_cast<std::byte*>(rows), static_cast<const std::byte*>(lines),
               {size, {count, {stride * size, size}}, {length, {step * size, line_bytes()}}});
  }
};

HWY_INLINE void fetch(const void* place, uintptr_t ahead) {
  prefetch(reinterpret_cast<uintptr_t>(place) + ahead);
}

template <class D>
inline constexpr int64_t lanes_of = hn::MaxLanes(D());

/// `load_first` for any type.
template <class D>
HWY_INLINE hn::Vec<D> load_some(D d, const hn::TFromD<D>* from, int64_t count) {
  if (count >= lanes_of<D>) return hn::LoadU(d, from);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  if constexpr (sizeof(*from) >= 4 || HWY_TARGET < HWY_AVX2) {
    return hn::MaskedLoad(hn::FirstN(d, static_cast<size_t>(count)), d, from);
  }
#endif
  hn::TFromD<D> part[lanes_of<D>] = {};
  if constexpr (lanes_of<D> <= 4) {
    HUNCH_UNROLL
    for (int64_t i = 0; i < lanes_of<D> - 1; ++i) {
      if (i < count) part[i] = from[i];
    }
  } else {
    memcpy(part, from, static_cast<size_t>(count) * sizeof(*from));
  }
  return hn::LoadU(d, part);
}

/// The same from a type that may be narrower than the lanes.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_widened(D d, const T* from, int64_t count) {
  if constexpr (sizeof(T) == sizeof(hn::TFromD<D>)) {
    return load_some(d, from, count);
  } else {
    return hn::PromoteTo(d, load_some(hn::Rebind<T, D>(), from, count));
  }
}

/// `vectors` holds one for each of `rows`. Joins the lanes of each with `join(a, b)`, always in one
/// order, and leaves the results together at the front. For many rows that takes one join each.
template <class T, class Join>
HWY_NOINLINE void join_lanes(T* vectors, int64_t rows, const Join& join) {
  const hn::ScalableTag<T> d;
  constexpr int64_t width = lanes_of<hn::ScalableTag<T>>;
  int64_t left = width;
  for (; left > 1 && rows > 1; left /= 2, rows = (rows + 1) / 2) {
    for (int64_t i = 0; i < rows; i += 2) {
      const auto a = hn::LoadU(d, vectors + i * width);
      const auto b = hn::LoadU(d, vectors + least(i + 1, rows - 1) * width);
      hn::StoreU(join(hn::ConcatEven(d, b, a), hn::ConcatOdd(d, b, a)), d, vectors + i / 2 * width);
    }
  }
  if (rows != 1) return;
  auto last = hn::LoadU(d, vectors);
  for (; left > 1; left /= 2)
    last = join(hn::ConcatEven(d, last, last), hn::ConcatOdd(d, last, last));
  hn::StoreU(last, d, vectors);
}

struct Plus {
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    return hn::Add(a, b);
  }
};

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
