// Copy. The strides of a block choose one of a few movers, which see only bytes.
#include "kernels/cpu/copy.h"

#include "kernels/cpu/quads.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

using Axis = Nest<2>::Axis;
using Mover = void (*)(std::byte* target, const std::byte* source, const ByteBlock& block);

/// Emulated vectors shuffle lane by lane, which is no faster than moving single elements.
constexpr bool has_shuffles = HWY_TARGET != HWY_EMU128 && HWY_TARGET != HWY_SCALAR;

/// The start of the piece of `width` after the one at `start`. The last piece overlaps the one
/// before, and is followed by `extent`.
HWY_INLINE int64_t next_piece(int64_t start, int64_t width, int64_t extent) {
  return start + width >= extent ? extent : least(start + width, extent - width);
}

/// Takes any block.
void move_elements(std::byte* target, const std::byte* source, const ByteBlock& block) {
  const Axis inner = block.inner;
  const Axis outer = block.outer;
  with_copier(block.size, [&](const auto& copy) {
    for (int64_t j = 0; j < outer.extent; ++j) {
      std::byte* to = target + j * outer.stride[0];
      const std::byte* from = source + j * outer.stride[1];
      for (int64_t i = 0; i < inner.extent; ++i) {
        copy(to + i * inner.stride[0], from + i * inner.stride[1]);
      }
    }
  });
}

/// Each line of the target repeats one element, and has at least `Piece` bytes.
template <class T, int Piece>
void fill_lines(std::byte* target, const std::byte* source, const ByteBlock& block) {
  const hn::FixedTag<T, Piece / sizeof(T)> tag;
  const hn::FixedTag<uint8_t, Piece> bytes;
  const Axis outer = block.outer;
  const int64_t last = block.inner.extent * block.size - Piece;
  for (int64_t j = 0; j < outer.extent; ++j) {
    T element;
    memcpy(&element, source + j * outer.stride[1], sizeof element);
    const auto repeated = hn::BitCast(bytes, hn::Set(tag, element));
    auto* const to = reinterpret_cast<uint8_t*>(target + j * outer.stride[0]);
    for (int64_t i = 0; i < last; i += Piece) hn::StoreU(repeated, bytes, to + i);
    hn::StoreU(repeated, bytes, to + last);
  }
}

/// The lines of the source run backwards, and have at least 16 bytes.
void reverse_lines(std::byte* target, const std::byte* source, const ByteBlock& block) {
  const hn::FixedTag<uint8_t, 16> bytes;
  const auto order =
      hn::Xor(hn::Iota(bytes, 0), hn::Set(bytes, static_cast<uint8_t>(16 - block.size)));
  const Axis outer = block.outer;
  const int64_t last = block.inner.extent * block.size - 16;
  source += block.size - 16;
  for (int64_t j = 0; j < outer.extent; ++j) {
    auto* const to = reinterpret_cast<uint8_t*>(target + j * outer.stride[0]);
    const auto* const from = reinterpret_cast<const uint8_t*>(source + j * outer.stride[1]);
    const auto reverse = [&](int64_t i) {
      hn::StoreU(hn::TableLookupBytes(hn::LoadU(bytes, from - i), order), bytes, to + i);
    };
    for (int64_t i = 0; i < last; i += 16) reverse(i);
    reverse(last);
  }
}

/// Interleaving takes this many elements of each line at a time. Bytes stop at half of the widest
/// vector, so that short lines qualify too.
template <class T>
constexpr int64_t line_width = most(lanes, least(vector_bytes, 32) / sizeof(T));

template <class T>
using LineTag = hn::FixedTag<T, line_width<T>>;

/// `Lines` lines of the source, along the outer axis, into a target without gaps.
template <class T, int Lines>
HWY_NOINLINE void interleave(std::byte* target, const std::byte* source, const ByteBlock& block) {
  const LineTag<T> tag;
  const int64_t count = block.outer.extent;
  const int64_t pitch = block.inner.stride[1];
  for (int64_t i = 0; i < count; i += line_width<T>) {
    const int64_t at = least(i, count - line_width<T>);
    const auto line = [&](int k) {
      return hn::LoadU(tag, reinterpret_cast<const T*>(source + k * pitch) + at);
    };
    T* const to = reinterpret_cast<T*>(target) + at * Lines;
    if constexpr (Lines == 2) hn::StoreInterleaved2(line(0), line(1), tag, to);
    if constexpr (Lines == 3) hn::StoreInterleaved3(line(0), line(1), line(2), tag, to);
    if constexpr (Lines == 4) hn::StoreInterleaved4(line(0), line(1), line(2), line(3), tag, to);
  }
}

/// Each line of the target takes every `Step`th element, more than `line_width` of them. Lines that
/// are neighbours in the source share their loads.
template <class T, int Step>
HWY_NOINLINE void deinterleave(std::byte* target, const std::byte* source, const ByteBlock& block) {
  const LineTag<T> tag;
  const Axis outer = block.outer;
  const int64_t lines = outer.stride[1] == sizeof(T) && outer.extent <= Step ? outer.extent : 1;
  // What follows the last element may lie outside the tensor.
  const int64_t count = block.inner.extent - (lines < Step ? 1 : 0);
  for (int64_t j = 0; j < outer.extent; j += lines) {
    std::byte* const to = target + j * outer.stride[0];
    const T* const from = reinterpret_cast<const T*>(source + j * outer.stride[1]);
    const auto line = [&](int64_t k) { return reinterpret_cast<T*>(to + k * outer.stride[0]); };
    for (int64_t i = 0; i < count; i += line_width<T>) {
      const int64_t at = least(i, count - line_width<T>);
      hn::Vec<LineTag<T>> v[4];
      if constexpr (Step == 2) hn::LoadInterleaved2(tag, from + at * 2, v[0], v[1]);
      if constexpr (Step == 3) hn::LoadInterleaved3(tag, from + at * 3, v[0], v[1], v[2]);
      if constexpr (Step == 4) hn::LoadInterleaved4(tag, from + at * 4, v[0], v[1], v[2], v[3]);
      HUNCH_UNROLL
      for (int k = 0; k < Step; ++k) {
        if (k == 0 || k < lines) hn::StoreU(v[k], tag, line(k) + at);
      }
    }
    if (lines == Step) continue;
    for (int64_t k = 0; k < lines; ++k) memcpy(line(k) + count, from + count * Step + k, sizeof(T));
  }
}

template <int Width>
HWY_INLINE void store_quads(hn::Vec<WordTag<Width>> words, std::byte* to, int64_t pitch) {
  if constexpr (Width == 4) {
    store_words<4>(words, to);
  } else {
    const WordTag<Width / 2> half;
    store_quads<Width / 2>(hn::LowerHalf(half, words), to, pitch);
    store_quads<Width / 2>(hn::UpperHalf(half, words), to + Width / 8 * pitch, pitch);
  }
}

/// Transposes a whole square of words in registers.
template <int Width>
HWY_INLINE void transpose_square(hn::Vec<WordTag<Width>>* v) {
  const WordTag<Width> tag;
  HUNCH_UNROLL
  for (int k = 0; k < Width; k += 4) transpose_quads<Width>(v + k);
  if constexpr (Width == 16) {
    HUNCH_UNROLL
    for (int k = 0; k < 12; ++k) {
      if (k & 4) continue;
      const auto even = hn::OddEvenBlocks(hn::SwapAdjacentBlocks(v[k + 4]), v[k]);
      v[k + 4] = hn::OddEvenBlocks(v[k + 4], hn::SwapAdjacentBlocks(v[k]));
      v[k] = even;
    }
  }
  if constexpr (Width >= 8) {
    HUNCH_UNROLL
    for (int k = 0; k < Width / 2; ++k) {
      const auto lower = hn::ConcatLowerLower(tag, v[k + Width / 2], v[k]);
      v[k + Width / 2] = hn::ConcatUpperUpper(tag, v[k + Width / 2], v[k]);
      v[k] = lower;
    }
  }
}

/// Words, in pieces of `Inner` x `Outer`. The target is contiguous along the inner axis and the
/// source along the outer. The side with the shorter lines is read or written in quads.
template <int Inner, int Outer>
HWY_NOINLINE void transpose_words(std::byte* target, const std::byte* source,
                                  const ByteBlock& block) {
  constexpr int width = Inner < Outer ? Outer : Inner;
  constexpr int count = Inner < Outer ? Inner : Outer;
  const int64_t inner = block.inner.extent;
  const int64_t outer = block.outer.extent;
  const int64_t to_pitch = block.outer.stride[0];
  const int64_t from_pitch = block.inner.stride[1];
  const auto transpose = [&](int64_t i, int64_t j) {
    const std::byte* from = source + i * from_pitch + j * 4;
    std::byte* to = target + j * to_pitch + i * 4;
    hn::Vec<WordTag<width>> v[count];
    HUNCH_UNROLL
    for (int k = 0; k < count; ++k) {
      v[k] = Outer < Inner
                 ? load_quads<width>([&](int quad) { return from + 4 * quad * from_pitch; })
                 : load_words<width>(from);
      if (k + 1 < count) from += from_pitch;
      HUNCH_KEEP_IN_REGISTER(from);
    }
    if constexpr (Inner == Outer) transpose_square<width>(v);
    if constexpr (Inner != Outer) transpose_quads<width>(v);
    HUNCH_UNROLL
    for (int k = 0; k < count; ++k) {
      if (Outer == 4 && k >= 2 && k >= outer) break;
      Inner < Outer ? store_quads<width>(v[k], to, 4 * to_pitch) : store_words<width>(v[k], to);
      if (k + 1 < count) to += to_pitch;
      HUNCH_KEEP_IN_REGISTER(to);
    }
  };
  for (int64_t j = 0; j < outer; j = next_piece(j, Outer, outer)) {
    for (int64_t i = 0; i < inner; i = next_piece(i, Inner, inner)) transpose(i, j);
  }
}

/// Transposes elements of one or two bytes as words, each of which holds neighbours along the
/// shorter axis. The longer has at least `line_width` elements.
[[maybe_unused]] void transpose_narrow(std::byte* target, const std::byte* source,
                                       const ByteBlock& block) {
  const int64_t size = block.size;
  const int64_t group = size == 1 ? 4 : 2;
  const int64_t shortest = size == 1 ? line_width<uint8_t> : line_width<uint16_t>;
  const Mover join = size == 1 ? interleave<uint8_t, 4> : interleave<uint16_t, 2>;
  const Mover part = size == 1 ? deinterleave<uint8_t, 4> : deinterleave<uint16_t, 2>;
  constexpr int64_t max_groups = 16;
  constexpr int64_t pitch = 512;
  alignas(64) std::byte words[max_groups * pitch];
  const bool joins = block.inner.extent <= block.outer.extent;
  const Axis across = joins ? block.inner : block.outer;
  const Axis along = joins ? block.outer : block.inner;
  for (int64_t start = 0, count = 0; start < along.extent; start += count) {
    start = least(start, along.extent - shortest);
    count = least(pitch / 4, along.extent - start);
    for (int64_t i = 0, groups = 0; i < across.extent; i += groups * group) {
      i = least(i, across.extent - group);
      groups = least(max_groups, (across.extent - i) / group);
      std::byte* const to = target + start * along.stride[0] + i * across.stride[0];
      const std::byte* const from = source + start * along.stride[1] + i * across.stride[1];
      if (joins) {
        const ByteBlock lines = {size, {group, {size, across.stride[1]}}, {count, {4, size}}};
        for (int64_t k = 0; k < groups; ++k) {
          join(words + k * pitch, from + k * group * across.stride[1], lines);
        }
        copy_block(to, words, {4, {groups, {4, pitch}}, {count, {along.stride[0], 4}}});
      } else {
        copy_block(words, from, {4, {count, {4, along.stride[1]}}, {groups, {pitch, 4}}});
        const ByteBlock lines = {size, {count, {size, 4}}, {group, {across.stride[0], size}}};
        for (int64_t k = 0; k < groups; ++k) {
          part(to + k * group * across.stride[0], words + k * pitch, lines);
        }
      }
    }
  }
}

/// Two or three words of each of more than `lanes` pixels. Whole quads are read, except for the
/// last pixel's.
void transpose_few(std::byte* target, const std::byte* source, const ByteBlock& block) {
  ByteBlock part = block;
  const int64_t last = --part.inner.extent;
  transpose_words<lanes, 4>(target, source, part);
  part.inner.extent = 1;
  move_elements(target + last * 4, source + last * block.inner.stride[1], part);
}

Mover word_transposer(const ByteBlock& block) {
  const bool long_source_lines = block.outer.extent >= lanes;
  if (block.inner.extent < lanes) {
    return long_source_lines ? transpose_words<4, lanes> : transpose_words<4, 4>;
  }
  // Writing only four lines at a time is faster, if the source's lines stay in L1 until their next
  // quads are read.
  const bool collide = block.inner.stride[1] % colliding_pitch == 0;
  return long_source_lines && collide ? transpose_words<lanes, lanes> : transpose_words<lanes, 4>;
}

/// For a block whose target is contiguous along the inner axis. Null if no vectors help.
template <class T>
HWY_INLINE Mover line_mover(const ByteBlock& block) {
  constexpr int64_t size = sizeof(T);
  const int64_t inner = block.inner.extent;
  const int64_t outer = block.outer.extent;
  const int64_t step = block.inner.stride[1];
  const bool transposes = block.outer.stride[1] == size;
  if constexpr (has_shuffles && size < 8) {
    if (transposes && block.outer.stride[0] == inner * size && outer >= line_width<T>) {
      if (inner == 2) return interleave<T, 2>;
      if (inner == 3) return interleave<T, 3>;
      if (inner == 4) return interleave<T, 4>;
    }
    if (inner > line_width<T>) {
      if (step == 2 * size) return deinterleave<T, 2>;
      if (step == 3 * size) return deinterleave<T, 3>;
      if (step == 4 * size) return deinterleave<T, 4>;
    }
  }
  if (step == 0 && inner * size >= vector_bytes) return fill_lines<T, vector_bytes>;
  if (step == 0 && inner * size >= 16) return fill_lines<T, 16>;
  if (has_shuffles && step == -size && inner * size >= 16) return reverse_lines;
  if (size == 4 && transposes && outer > 1 && outer < 4 && inner > lanes && step >= 16)
    return transpose_few;
  if (!transposes || inner < 4 || outer < 4) return nullptr;
  if constexpr (has_shuffles && size < 4) {
    if (most(inner, outer) >= line_width<T>) return transpose_narrow;
  }
  return size == 4 ? word_transposer(block) : nullptr;
}

/// Rewrites a block that is not empty into the form that its mover expects.
HWY_NOINLINE Mover choose_mover(ByteBlock& block) {
  Axis& inner = block.inner;
  Axis& outer = block.outer;
  const auto swap_axes = [&] {
    const Axis other = inner;
    inner = outer;
    outer = other;
  };
  if (inner.extent == 1 || (inner.stride[0] != block.size && outer.stride[0] == block.size)) {
    swap_axes();
  }
  while (inner.stride[0] == block.size && inner.stride[1] == block.size) {
    block.size *= inner.extent;
    inner = outer;
    outer = {1, {0, 0}};
  }
  Mover mover = nullptr;
  if (inner.stride[0] == block.size) {
    if (block.size == 4) mover = line_mover<uint32_t>(block);
    if (block.size == 1) mover = line_mover<uint8_t>(block);
    if (block.size == 2) mover = line_mover<uint16_t>(block);
    if (block.size == 8) mover = line_mover<uint64_t>(block);
  }
  if (mover) return mover;
  // Loop overhead is paid per line, so the longer axis goes inside when lines are very short.
  const bool too_short =
      inner.extent * block.size < 32 && inner.extent < 8 && outer.extent > inner.extent;
  // Source lines that would evict each other are read one at a time.
  const bool collide = outer.stride[1] == block.size && outer.extent >= 8 && inner.stride[1] != 0 &&
                       inner.stride[1] % colliding_pitch == 0 &&
                       outer.stride[0] % colliding_pitch != 0;
  if (too_short || collide) swap_axes();
  return move_elements;
}

HWY_NOINLINE void copy_tiles(const CopyArgs& args, const Env& env, int64_t first, int64_t last) {
  if (first == last) return;
  auto* const target = address<std::byte>(env, args.target);
  const auto* const source = address<std::byte>(env, args.source);
  ByteBlock block = {};
  Mover mover = nullptr;
  int64_t chosen_for[2] = {};
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<2>& at) {
    const auto part = [&](const CutAxis<2>& cut) {
      return Axis{length_at(cut, at), {cut.axis.stride[0], cut.axis.stride[1]}};
    };
    const Axis inner = part(args.inner);
    const Axis outer = part(args.outer);
    const Axis layers = part(args.layers);
    if (!mover || inner.extent != chosen_for[0] || outer.extent != chosen_for[1]) {
      chosen_for[0] = inner.extent;
      chosen_for[1] = outer.extent;
      block = {args.size, inner, outer};
      mover = choose_mover(block);
    }
    const Axis stacks = part(args.stacks);
    for (int64_t j = 0; j < stacks.extent; ++j) {
      std::byte* const to = target + at.offset[0] + j * stacks.stride[0];
      const std::byte* const from = source + at.offset[1] + j * stacks.stride[1];
      for (int64_t k = 0; k < layers.extent; ++k)
        mover(to + k * layers.stride[0], from + k * layers.stride[1], block);
    }
  });
}

}  // namespace

void copy_block(std::byte* target, const std::byte* source, ByteBlock block) {
  if (block.inner.extent > 0 && block.outer.extent > 0) choose_mover(block)(target, source, block);
}

void copy_plane(float* target, const float* source, const Plane& plane) {
  const auto in_bytes = [](const Axis& axis) {
    return Axis{axis.extent, {axis.stride[0] * 4, axis.stride[1] * 4}};
  };
  copy_block(reinterpret_cast<std::byte*>(target), reinterpret_cast<const std::byte*>(source),
             {4, in_bytes(plane.inner), in_bytes(plane.outer)});
}

void run_copy(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto* const copies = static_cast<const CopyArgs*>(raw);
  if (copies->joined == 0) return copy_tiles(*copies, env, first, last);
  for (int64_t tile = first; tile < last; ++tile) {
    for (int64_t k = 0; k < copies->joined; ++k) {
      const int64_t units = copies[k].tiling.units;
      copy_tiles(copies[k], env, tile * units / copies->shares,
                 (tile + 1) * units / copies->shares);
    }
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
