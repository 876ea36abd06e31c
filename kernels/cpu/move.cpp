// Copy, Gather, and the packing of weights.
#include "kernels/cpu/move_args.h"
#include "kernels/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

template <int Size>
void copy_elements(std::byte* target, const std::byte* source, const Plane& plane) {
  // Loop overhead is paid per line, so the longer axis goes inside when lines are very short.
  const bool swap = plane.inner.extent < 4 && plane.outer.extent > plane.inner.extent;
  const auto inner = swap ? plane.outer : plane.inner;
  const auto outer = swap ? plane.inner : plane.outer;
  for (int64_t j = 0; j < outer.extent; ++j) {
    std::byte* to = target + j * outer.stride[0] * Size;
    const std::byte* from = source + j * outer.stride[1] * Size;
    if (inner.stride[0] == 1 && inner.stride[1] == 1) {
      memcpy(to, from, static_cast<size_t>(inner.extent) * Size);
      continue;
    }
    for (int64_t i = 0; i < inner.extent; ++i) {
      memcpy(to + i * inner.stride[0] * Size, from + i * inner.stride[1] * Size, Size);
    }
  }
}

/// The target is contiguous along the inner axis and the source along the outer; both have at least
/// four elements. The last block of each overlaps the one before.
void transpose(float* target, const float* source, const Plane& plane) {
  const hn::FixedTag<float, 4> quad;
  const hn::FixedTag<uint64_t, 2> pairs;
  const int64_t to_stride = plane.outer.stride[0];
  const int64_t from_stride = plane.inner.stride[1];
  const int64_t inner = plane.inner.extent;
  const int64_t outer = plane.outer.extent;
  for (int64_t j = 0; j < outer; j += 4) {
    for (int64_t i = 0; i < inner; i += 4) {
      const float* from = source + least(i, inner - 4) * from_stride + least(j, outer - 4);
      float* to = target + least(j, outer - 4) * to_stride + least(i, inner - 4);
      const auto a = hn::LoadU(quad, from);
      const auto b = hn::LoadU(quad, from + from_stride);
      const auto c = hn::LoadU(quad, from + 2 * from_stride);
      const auto d = hn::LoadU(quad, from + 3 * from_stride);
      const auto ab_low = hn::BitCast(pairs, hn::InterleaveLower(quad, a, b));
      const auto ab_high = hn::BitCast(pairs, hn::InterleaveUpper(quad, a, b));
      const auto cd_low = hn::BitCast(pairs, hn::InterleaveLower(quad, c, d));
      const auto cd_high = hn::BitCast(pairs, hn::InterleaveUpper(quad, c, d));
      hn::StoreU(hn::BitCast(quad, hn::InterleaveLower(pairs, ab_low, cd_low)), quad, to);
      hn::StoreU(hn::BitCast(quad, hn::InterleaveUpper(pairs, ab_low, cd_low)), quad,
                 to + to_stride);
      hn::StoreU(hn::BitCast(quad, hn::InterleaveLower(pairs, ab_high, cd_high)), quad,
                 to + 2 * to_stride);
      hn::StoreU(hn::BitCast(quad, hn::InterleaveUpper(pairs, ab_high, cd_high)), quad,
                 to + 3 * to_stride);
    }
  }
}

/// Every second element, more than a vector of them. Reads nothing past the last one.
HWY_INLINE void copy_alternate(float* to, const float* from, int64_t count) {
  int64_t i = 0;
  for (; i + lanes < count; i += lanes) {
    store(hn::ConcatEven(Floats(), load(from + 2 * i + lanes), load(from + 2 * i)), to + i);
  }
  i = count - lanes;
  store(hn::ConcatOdd(Floats(), load(from + 2 * i + lanes - 1), load(from + 2 * i - 1)), to + i);
}

void copy_any(std::byte* target, const std::byte* source, const Plane& plane, int64_t size) {
  if (size == 1) return copy_elements<1>(target, source, plane);
  if (size == 2) return copy_elements<2>(target, source, plane);
  if (size == 8) return copy_elements<8>(target, source, plane);
  copy_plane(reinterpret_cast<float*>(target), reinterpret_cast<const float*>(source), plane);
}

}  // namespace

void copy_plane(float* target, const float* source, const Plane& plane) {
  const int64_t count = plane.inner.extent;
  const int64_t stride = plane.inner.stride[1];
  const auto each_line = [&, outer = plane.outer](const auto& copy_line) {
    for (int64_t j = 0; j < outer.extent; ++j) {
      copy_line(target + j * outer.stride[0], source + j * outer.stride[1]);
    }
  };
  if (plane.inner.stride[0] == 1 && stride == 1 && count == 2) {
    return each_line([](float* to, const float* from) { memcpy(to, from, 2 * sizeof(float)); });
  }
  if (plane.inner.stride[0] == 1 && stride == 1 && count == 4) {
    return each_line([](float* to, const float* from) { memcpy(to, from, 4 * sizeof(float)); });
  }
  if (plane.inner.stride[0] == 1 && count >= 4) {
    if (stride == 1) {
      return each_line([&](float* to, const float* from) { copy_floats(to, from, count); });
    }
    if (stride == 0) {
      return each_line([&](float* to, const float* from) { fill_floats(to, splat(*from), count); });
    }
    if (stride == 2 && count > lanes) {
      return each_line([&](float* to, const float* from) { copy_alternate(to, from, count); });
    }
    if (plane.outer.stride[1] == 1 && plane.outer.extent >= 4)
      return transpose(target, source, plane);
  }
  copy_elements<4>(reinterpret_cast<std::byte*>(target), reinterpret_cast<const std::byte*>(source),
                   plane);
}

void run_copy(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const CopyArgs*>(raw);
  auto* const target = address<std::byte>(env, args.target);
  const auto* const source = address<std::byte>(env, args.source);
  const int64_t size = args.element_size;
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<2>& at) {
    Plane block = args.plane;
    block.inner.extent =
        least(args.inner_block, block.inner.extent - at.index[0] * args.inner_block);
    block.outer.extent =
        least(args.outer_block, block.outer.extent - at.index[1] * args.outer_block);
    copy_any(target + at.offset[0] * size, source + at.offset[1] * size, block, size);
  });
}

void run_gather(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const GatherArgs*>(raw);
  auto* const target = address<std::byte>(env, args.target);
  const auto* const source = address<std::byte>(env, args.source);
  const int64_t size = args.element_size;
  for_each_unit(args.tiling, args.loops, first, last, [&](const auto& at) {
    int64_t offset = at.offset[1];
    for (int64_t j = 0; j < args.index_count; ++j) {
      const GatherArgs::Index& axis = args.indices[j];
      const int64_t index = axis.wide ? address<int64_t>(env, axis.at)[at.offset[2 + j]]
                                      : address<int32_t>(env, axis.at)[at.offset[2 + j]];
      if (index < -axis.extent || index >= axis.extent) {
        *env.fault = Fault::index_out_of_range;
        return;
      }
      offset += (index < 0 ? index + axis.extent : index) * axis.stride;
    }
    if (args.run * size == 4) {
      memcpy(target + at.offset[0] * size, source + offset * size, 4);
    } else {
      memcpy(target + at.offset[0] * size, source + offset * size,
             static_cast<size_t>(args.run * size));
    }
  });
}

void run_pack(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const PackArgs*>(raw);
  if (args.depth == 0) return;
  float* panel = address(env, args.target) + first * args.tiling.per_tile * args.depth * lanes;
  const float* const source = address(env, args.source);
  const auto run = args.depth_loops.axes[0];
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<1>& at) {
    const int64_t columns = least(lanes, args.columns - at.index[0] * lanes);
    if (columns < lanes) fill_floats(panel, zero(), args.depth * lanes);
    const Plane plane = {{columns, {1, args.column_stride}}, {run.extent, {lanes, run.stride[0]}}};
    Cursor<1> rows(args.depth_loops, 0, 1);
    for (int64_t k = 0; k < args.depth; k += run.extent, rows.next()) {
      copy_plane(panel + k * lanes, source + at.offset[0] + rows.offset[0], plane);
    }
    panel += args.depth * lanes;
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
