// Gather, Scatter and the counting that their indices often start from. The indices of a line
// become offsets first, so that checking them and moving elements are each a tight loop.
#include <type_traits>

#include "kernels/cpu/copy.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

using Longs = hn::Repartition<int64_t, Floats>;
using IndexedCursor = Cursor<indexed_operands>;
constexpr int64_t long_lanes = lanes / 2;

/// Counts a negative index from the end. False if it lies outside the axis.
HWY_INLINE bool normalize_index(int64_t& index, int64_t extent) {
  if (HWY_LIKELY(static_cast<uint64_t>(index) < static_cast<uint64_t>(extent))) return true;
  if (index >= 0) return false;
  index += extent;
  return index >= 0;
}

/// Adds to `offsets` what `count` indices, `step` apart, contribute. False if one is out of range.
template <class Index>
bool add_offsets(int64_t* offsets, const Index* indices, int64_t step, int64_t count,
                 const IndexedArgs::Index& axis) {
  const int64_t extent = axis.extent;
  const int64_t stride = axis.stride;
  int64_t i = 0;
  // Vectors multiply only 32 bits by 32.
  if (lanes > 4 && step == 1 && extent <= INT32_MAX && stride >= 0 && stride <= INT32_MAX) {
    const Longs longs;
    const hn::Repartition<int32_t, Floats> halves;
    const auto extents = hn::Set(longs, extent);
    const auto strides = hn::Set(halves, static_cast<int32_t>(stride));
    auto signs = hn::Zero(longs);
    for (; i + long_lanes <= count; i += long_lanes) {
      hn::Vec<Longs> index;
      if constexpr (sizeof(Index) == 8) {
        index = hn::LoadU(longs, indices + i);
      } else {
        index = hn::PromoteTo(longs, hn::LoadU(hn::Rebind<Index, Longs>(), indices + i));
      }
      index = hn::Add(index, hn::And(hn::BroadcastSignBit(index), extents));
      signs = hn::Or3(signs, index, hn::Not(hn::Sub(index, extents)));
      const auto part = hn::MulEven(hn::BitCast(halves, index), strides);
      hn::StoreU(hn::Add(hn::LoadU(longs, offsets + i), part), longs, offsets + i);
    }
    if (!hn::AllFalse(longs, hn::Lt(signs, hn::Zero(longs)))) return false;
  }
  for (; i < count; ++i) {
    int64_t index = indices[i * step];
    if (!normalize_index(index, extent)) return false;
    offsets[i] += index * stride;
  }
  return true;
}

/// The places of one line of a unit in the indexed tensor, in bytes from the line's base.
bool find_offsets(int64_t* offsets, const IndexedArgs& args, const Env& env,
                  const IndexedCursor& at, int64_t line, int64_t count) {
  const int64_t* const steps = args.inner.axis.stride;
  const Longs longs;
  int64_t first[long_lanes];
  for (int64_t i = 0; i < long_lanes; ++i) first[i] = i * steps[1];
  auto places = hn::LoadU(longs, first);
  for (int64_t i = 0; i < count; i += long_lanes) {
    hn::StoreU(places, longs, offsets + i);
    places = hn::Add(places, hn::Set(longs, long_lanes * steps[1]));
  }
  for (int64_t j = 0; j < args.index_count; ++j) {
    const IndexedArgs::Index& axis = args.indices[j];
    const int64_t start = at.offset[2 + j] + line * args.outer.axis.stride[2 + j];
    const int64_t step = steps[2 + j];
    if (axis.wide
            ? add_offsets(offsets, address<int64_t>(env, axis.at) + start, step, count, axis)
            : add_offsets(offsets, address<int32_t>(env, axis.at) + start, step, count, axis)) {
      continue;
    }
    *env.fault = Fault::index_out_of_range;
    return false;
  }
  return true;
}

/// Runs of elements, which follow one another in one operand and lie at offsets in the other.
struct Line {
  std::byte* listed;
  std::byte* indexed;
  const int64_t* offsets;
  int64_t count;
  int64_t run;
};

using LineKernel = void (*)(const IndexedArgs& args, const Line& line);

void gather_line(const IndexedArgs& args, const Line& given) {
  const Line line = given;
  const int64_t step = args.inner.axis.stride[0];
  with_copier(line.run * args.size, [&](const auto& copy) {
    int64_t i = 0;
    // A copier without state moves a single piece, which is less work than the loop itself.
    if constexpr (std::is_empty_v<std::remove_cvref_t<decltype(copy)>>) {
      for (; i + 4 <= line.count; i += 4) {
        HUNCH_UNROLL
        for (int k = 0; k < 4; ++k)
          copy(line.listed + (i + k) * step, line.indexed + line.offsets[i + k]);
      }
    }
    for (; i < line.count; ++i) {
      copy(line.listed + i * step, line.indexed + line.offsets[i]);
    }
  });
}

void replace_line(const IndexedArgs& args, const Line& given) {
  const Line line = given;
  const int64_t step = args.inner.axis.stride[0];
  with_copier(line.run * args.size, [&](const auto& copy) {
    for (int64_t i = 0; i < line.count; ++i) {
      copy(line.indexed + line.offsets[i], line.listed + i * step);
    }
  });
}

/// Integers wrap, and NaN wins a comparison.
template <class T>
HWY_INLINE T combine(ScatterOp op, T old, T update) {
  using Wrapping = std::conditional_t<std::is_floating_point_v<T>, T, uint64_t>;
  const auto a = static_cast<Wrapping>(old);     // NOLINT(bugprone-signed-char-misuse)
  const auto b = static_cast<Wrapping>(update);  // NOLINT(bugprone-signed-char-misuse)
  if (op == ScatterOp::add) return static_cast<T>(a + b);
  if (op == ScatterOp::multiply) return static_cast<T>(a * b);
  if (old != old) return old;  // NOLINT(misc-redundant-expression)
  if (op == ScatterOp::max) return old > update ? old : update;
  return old < update ? old : update;
}

/// Combines the start of a run that is contiguous in both operands, and returns its length.
template <class T>
HWY_INLINE int64_t combine_vectors(T* to, const T* from, int64_t run, ScatterOp op) {
  const hn::CappedTag<T, lanes> tag;
  constexpr int64_t width = hn::MaxLanes(tag);
  constexpr bool is_real = std::is_floating_point_v<T>;
  if (!is_real && (lanes == 4 || op == ScatterOp::multiply)) return 0;
  const auto combined = [&](auto old, auto update) {
    auto result = hn::Add(old, update);
    if (op != ScatterOp::add) {
      auto stays = op == ScatterOp::max ? hn::Gt(old, update) : hn::Lt(old, update);
      if constexpr (is_real) stays = hn::Or(stays, hn::IsNaN(old));
      result = hn::IfThenElse(stays, old, update);
      if constexpr (is_real) result = op == ScatterOp::multiply ? hn::Mul(old, update) : result;
    }
    return result;
  };
  int64_t k = 0;
  for (; k + width <= run; k += width) {
    hn::StoreU(combined(hn::LoadU(tag, to + k), hn::LoadU(tag, from + k)), tag, to + k);
  }
  if constexpr (std::is_same_v<T, float> && lanes > 4) {
    if (const int64_t rest = run - k; rest >= 4) {
      store_first(combined(load_part(to + k, rest), load_part(from + k, rest)), to + k, rest);
      return run;
    }
  }
  return k;
}

/// Adds to every second float, as for windows with a stride of 2. Returns how many it added.
[[maybe_unused]] HWY_INLINE int64_t add_alternately(float* to, const float* from, int64_t run) {
  const hn::Repartition<uint32_t, Floats> words;
  const hn::Repartition<uint64_t, Floats> pairs;
  const hn::Half<Floats> half;
  int64_t k = 0;
  for (; k + long_lanes < run; k += long_lanes) {
    const auto bits = hn::BitCast(hn::Half<decltype(words)>(), hn::LoadU(half, from + k));
    const Vec old = load(to + 2 * k);
    store(hn::OddEven(old, hn::Add(old, hn::BitCast(Floats(), hn::PromoteTo(pairs, bits)))),
          to + 2 * k);
  }
  return k;
}

template <class T>
void combine_line(const IndexedArgs& args, const Line& given) {
  constexpr int64_t size = sizeof(T);
  const Line line = given;
  const ScatterOp op = args.op;
  const int64_t step = args.inner.axis.stride[0] / size;
  const int64_t from_step = args.run.axis.stride[0] / size;
  const int64_t to_step = args.run.axis.stride[1] / size;
  const auto target = [&](int64_t i) {
    return reinterpret_cast<T*>(line.indexed + line.offsets[i]);
  };
  const T* const updates = reinterpret_cast<const T*>(line.listed);
  // Adding is by far the commonest, and is spared a choice for each element.
  if (line.run == 1 && op == ScatterOp::add) {
    for (int64_t i = 0; i < line.count; ++i)
      *target(i) = combine(ScatterOp::add, *target(i), updates[i * step]);
    return;
  }
  for (int64_t i = 0; i < line.count; ++i) {
    T* const to = target(i);
    const T* const from = updates + i * step;
    int64_t k = to_step == 1 && from_step == 1 ? combine_vectors(to, from, line.run, op) : 0;
    const auto finish = [&](ScatterOp how) {
      for (; k < line.run; ++k)
        to[k * to_step] = combine(how, to[k * to_step], from[k * from_step]);
    };
    if constexpr (std::is_same_v<T, float> && lanes > 4) {
      if (op == ScatterOp::add && to_step == 2 && from_step == 1)
        k = add_alternately(to, from, line.run);
    }
    op == ScatterOp::add ? finish(ScatterOp::add) : finish(op);
  }
}

LineKernel scatter_kernel_for(const IndexedArgs& args) {
  if (args.op == ScatterOp::replace) return replace_line;
  switch (args.type) {
    case Element::f32:
      return combine_line<float>;
    case Element::f64:
      return combine_line<double>;
    case Element::i64:
    case Element::u64:
      return combine_line<int64_t>;
    case Element::i32:
    case Element::u32:
      return combine_line<int32_t>;
    case Element::i8:
      return combine_line<int8_t>;
    default:
      return combine_line<uint8_t>;
  }
}

/// Takes any unit. Each function for a unit returns false if an index is out of range.
HWY_NOINLINE bool move_lines(const IndexedArgs& args, const Env& env, const IndexedCursor& at,
                             LineKernel kernel) {
  auto* const listed = address<std::byte>(env, args.listed) + at.offset[0];
  auto* const indexed = address<std::byte>(env, args.indexed) + at.offset[1];
  const int64_t* const pitches = args.outer.axis.stride;
  const int64_t count = length_at(args.inner, at);
  alignas(64) int64_t offsets[max_indexed_line + long_lanes];
  for (int64_t line = 0, lines = length_at(args.outer, at); line < lines; ++line) {
    const bool known = line > 0 && args.lines_share_indices;
    if (!known && !find_offsets(offsets, args, env, at, line, count)) return false;
    kernel(args, {listed + line * pitches[0], indexed + line * pitches[1], offsets, count,
                  length_at(args.run, at)});
  }
  return true;
}

bool gather_unit(const IndexedArgs& args, const Env& env, const IndexedCursor& at) {
  const int64_t count = length_at(args.inner, at);
  const int64_t run_bytes = length_at(args.run, at) * args.size;
  constexpr int64_t short_line = 12;
  if (!args.lines_share_indices || count >= short_line || count * run_bytes > 64)
    return move_lines(args, env, at, gather_line);
  // A line too short to be worth a call is copied an index at a time, across all lines.
  int64_t offsets[short_line + long_lanes];
  if (!find_offsets(offsets, args, env, at, 0, count)) return false;
  const int64_t* const pitches = args.outer.axis.stride;
  for (int64_t i = 0; i < count; ++i) {
    copy_block(address<std::byte>(env, args.listed) + at.offset[0] + i * args.inner.axis.stride[0],
               address<std::byte>(env, args.indexed) + at.offset[1] + offsets[i],
               {run_bytes, {length_at(args.outer, at), {pitches[0], pitches[1]}}, {1, {0, 0}}});
  }
  return true;
}

bool scatter_unit(const IndexedArgs& args, const Env& env, const IndexedCursor& at) {
  return move_lines(args, env, at, scatter_kernel_for(args));
}

/// A unit of single elements that each have one index of their own, so that offsets would serve
/// once.
template <int Size, class Index>
bool pick_elements(const IndexedArgs& args, const Env& env, const IndexedCursor& at) {
  const int64_t extent = args.indices[0].extent;
  const int64_t stride = args.indices[0].stride;
  const int64_t* const pitches = args.outer.axis.stride;
  const int64_t steps[] = {args.inner.axis.stride[0], args.inner.axis.stride[1],
                           args.inner.axis.stride[2]};
  const int64_t count = length_at(args.inner, at);
  std::byte* to = address<std::byte>(env, args.listed) + at.offset[0];
  const std::byte* from = address<std::byte>(env, args.indexed) + at.offset[1];
  const Index* indices = address<Index>(env, args.indices[0].at) + at.offset[2];
  for (int64_t lines = length_at(args.outer, at); lines > 0; --lines) {
    for (int64_t i = 0; i < count; ++i) {
      int64_t index = indices[i * steps[2]];
      if (!normalize_index(index, extent)) return false;
      copy_piece<Size>(to + i * steps[0], from + i * steps[1] + index * stride);
    }
    to += pitches[0];
    from += pitches[1];
    indices += pitches[2];
  }
  return true;
}

/// A unit that reorders short rows of words alike, as the channels of pixels. The rows of both
/// operands are contiguous, and each lane is looked up in every vector of its row.
bool reorder_rows(const IndexedArgs& args, const Env& env, const IndexedCursor& at) {
  const hn::Repartition<int32_t, Floats> words;
  const int64_t extent = args.indices[0].extent;
  const int64_t count = length_at(args.inner, at);
  alignas(64) int64_t offsets[max_indexed_line + long_lanes];
  alignas(64) int32_t places[max_indexed_line];
  if (!find_offsets(offsets, args, env, at, 0, count)) return false;
  for (int64_t i = 0; i < round_up(count); ++i)
    places[i] = i < count ? static_cast<int32_t>(offsets[i] / 4) : 0;
  for (int64_t line = 0, lines = length_at(args.outer, at); line < lines; ++line) {
    const int64_t* const pitches = args.outer.axis.stride;
    auto* const to = reinterpret_cast<float*>(address<std::byte>(env, args.listed) + at.offset[0] +
                                              line * pitches[0]);
    const auto* const from = reinterpret_cast<float*>(address<std::byte>(env, args.indexed) +
                                                      at.offset[1] + line * pitches[1]);
    for (int64_t i = 0; i < count; i += lanes) {
      auto rest = hn::Load(words, places + i);
      const auto order = hn::IndicesFromVec(Floats(), hn::And(rest, hn::Set(words, lanes - 1)));
      Vec values = zero();
      for (int64_t k = 0; k < extent; k += lanes, rest = hn::Sub(rest, hn::Set(words, lanes))) {
        const auto found = hn::RebindMask(Floats(), hn::Lt(rest, hn::Zero(words)));
        values = hn::IfThenElse(found, values,
                                hn::TableLookupLanes(load_first(from + k, extent - k), order));
      }
      store_first(values, to + i, count - i);
    }
  }
  return true;
}

using UnitKernel = bool (*)(const IndexedArgs& args, const Env& env, const IndexedCursor& at);

UnitKernel gather_kernel_for(const IndexedArgs& args) {
  const IndexedArgs::Index& index = args.indices[0];
  const auto& [count, steps] = args.inner.axis;
  if (lanes > 4 && args.index_count == 1 && args.run.axis.extent == 1) {
    if (args.lines_share_indices && args.outer.axis.extent > 1) {
      const bool dense = args.size == 4 && index.stride == 4 && steps[0] == 4 && steps[1] == 0;
      if (dense && index.extent <= lanes * least(count, lanes) / 2) return reorder_rows;
    } else if (count < 64 || steps[2] != 1) {  // else vectors check the indices faster
      if (args.size == 4) return index.wide ? pick_elements<4, int64_t> : pick_elements<4, int32_t>;
      if (args.size == 2 && index.wide) return pick_elements<2, int64_t>;
    }
  }
  return gather_unit;
}

HWY_NOINLINE void run_units(const IndexedArgs& args, const Env& env, int64_t first, int64_t last,
                            UnitKernel kernel) {
  for_each_unit(args.tiling, args.loops, first, last, [&](const IndexedCursor& at) {
    if (!kernel(args, env, at)) *env.fault = Fault::index_out_of_range;
  });
}

}  // namespace

void run_gather(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const IndexedArgs*>(raw);
  run_units(args, env, first, last, gather_kernel_for(args));
}

void run_scatter(const void* raw, const Env& env, int64_t first, int64_t last) {
  run_units(*static_cast<const IndexedArgs*>(raw), env, first, last, scatter_unit);
}

void run_iota(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const IotaArgs*>(raw);
  auto* const target = address<int64_t>(env, args.target);
  const int64_t end = least(last * args.tiling.per_tile, args.tiling.units);
  int64_t i = first * args.tiling.per_tile;
  auto numbers = hn::Iota(Longs(), i);
  for (; i + long_lanes <= end; i += long_lanes) {
    hn::StoreU(numbers, Longs(), target + i);
    numbers = hn::Add(numbers, hn::Set(Longs(), long_lanes));
  }
  for (; i < end; ++i) target[i] = i;
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
