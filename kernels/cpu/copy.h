// Copies of small blocks, for the kernels that move elements of any size.
#pragma once

#include "kernels/cpu/move_args.h"
#include "kernels/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

inline constexpr int64_t vector_bytes = lanes * 4;

/// Touches no byte of the target outside the block. It may read between the source's elements.
void copy_block(std::byte* target, const std::byte* source, ByteBlock block);

/// The first index of `cut` in the unit at `cursor`.
template <int N>
HWY_INLINE int64_t start_at(const CutAxis<N>& cut, const Cursor<N>& cursor) {
  return cursor.index[cut.loop] * cut.block;
}

/// How many indices of `cut` the unit at `cursor` has.
template <int N>
HWY_INLINE int64_t length_at(const CutAxis<N>& cut, const Cursor<N>& cursor) {
  return least(cut.block, cut.axis.extent - start_at(cut, cursor));
}

template <int Size>
HWY_INLINE void copy_piece(std::byte* to, const std::byte* from) {
  if constexpr (Size >= 16) {
    const hn::FixedTag<uint8_t, Size> tag;
    hn::StoreU(hn::LoadU(tag, reinterpret_cast<const uint8_t*>(from)), tag,
               reinterpret_cast<uint8_t*>(to));
  } else {
    memcpy(to, from, Size);
  }
}

/// Calls `loop(copy)` once, where `copy(to, from)` is the fastest way to move `size` bytes. A size
/// between two powers of two takes two pieces that overlap.
template <int Piece = 1, class Loop>
HWY_INLINE void with_copier(int64_t size, const Loop& loop) {
  // The C library is as fast from here on, and knows the processor's ways with long copies.
  constexpr int64_t long_run = 2048;
  if constexpr (Piece == vector_bytes) {
    loop([size](std::byte* to, const std::byte* from) {
      if (size >= long_run) return static_cast<void>(memcpy(to, from, static_cast<size_t>(size)));
      for (int64_t i = 0; i < size - Piece; i += Piece) copy_piece<Piece>(to + i, from + i);
      copy_piece<Piece>(to + size - Piece, from + size - Piece);
    });
  } else if (size >= 2 * Piece) {
    with_copier<2 * Piece>(size, loop);
  } else if (Piece == 1 || (Piece <= 16 && size == Piece)) {
    loop([](std::byte* to, const std::byte* from) { copy_piece<Piece>(to, from); });
  } else {
    loop([rest = size - Piece](std::byte* to, const std::byte* from) {
      copy_piece<Piece>(to, from);
      copy_piece<Piece>(to + rest, from + rest);
    });
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
