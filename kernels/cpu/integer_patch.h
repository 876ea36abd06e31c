// Copies the input under a block of output pixels, with its padding, into an integer kernel's
// patch.
#pragma once

#include "kernels/cpu/narrow_simd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

/// What the loops over one panel share.
struct Panel {
  const int16_t* patch;
  const int32_t* corners;  // of each pixel's window in the patch
  const int32_t* taps;
  const int32_t* taps_end;
  int32_t* sums;
};

HWY_INLINE ShortVec load_shorts(const int16_t* from) { return hn::LoadU(Shorts(), from); }
template <class T>
HWY_INLINE ShortVec load_shorts(const T* from) {
  return hn::PromoteTo(Shorts(), hn::LoadU(hn::Rebind<T, Shorts>(), from));
}

/// Makes a patch of int16, less the zero point.
template <class T>
struct Widening {
  using From = T;
  using To = int16_t;
  static constexpr To padding = 0;
  To zero_point;

  HWY_INLINE To one(From code) const { return static_cast<To>(code - zero_point); }
  template <size_t Size>
  HWY_INLINE void vector(const From* from, To* to) const {
    const hn::FixedTag<To, Size> wide;
    const auto codes = hn::PromoteTo(wide, hn::LoadU(hn::FixedTag<From, Size>(), from));
    hn::StoreU(hn::Sub(codes, hn::Set(wide, zero_point)), wide, to);
  }
};

/// Makes a patch of bytes.
struct Flipping {
  using From = uint8_t;
  using To = uint8_t;
  To padding;
  To flip;

  HWY_INLINE To one(From code) const { return static_cast<To>(code ^ flip); }
  template <size_t Size>
  HWY_INLINE void vector(const From* from, To* to) const {
    const hn::FixedTag<To, Size> tag;
    hn::StoreU(hn::Xor(hn::LoadU(tag, from), hn::Set(tag, flip)), tag, to);
  }
};

constexpr int64_t shortest_vector = 8;

/// As `convert_runs`, for contiguous runs of at least `shortest_vector` elements. It takes the
/// widest vector that fits, and the last one of a run overlaps the one before.
template <int64_t Size, class Convert>
HWY_INLINE void convert_vectors(const Convert convert, typename Convert::To* to, int64_t to_pitch,
                                const typename Convert::From* from, int64_t from_pitch,
                                int64_t runs, int64_t length) {
  if constexpr (Size > shortest_vector) {
    if (length < Size) {
      return convert_vectors<Size / 2>(convert, to, to_pitch, from, from_pitch, runs, length);
    }
  }
  if (length == Size) {
    HUNCH_UNROLL_BY_FOUR
    for (int64_t run = 0; run < runs; ++run) {
      convert.template vector<Size>(from + run * from_pitch, to + run * to_pitch);
    }
    return;
  }
  const int64_t last = length - Size;
  for (int64_t run = 0; run < runs; ++run) {
    const auto* source = from + run * from_pitch;
    auto* target = to + run * to_pitch;
    for (int64_t i = 0; i < last; i += Size) convert.template vector<Size>(source + i, target + i);
    convert.template vector<Size>(source + last, target + last);
  }
}

/// Converts `runs` runs of `length` elements, which lie `from_pitch` and `to_pitch` apart.
template <class Convert>
HWY_INLINE void convert_runs(const Convert convert, typename Convert::To* to, int64_t to_pitch,
                             const typename Convert::From* from, int64_t from_pitch, int64_t runs,
                             int64_t length, int64_t stride) {
  if (stride == 1 && to_pitch == length && from_pitch == length) {
    length *= runs;
    runs = 1;
  }
  if (stride == 1 && length >= shortest_vector) {
    return convert_vectors<panel_width>(convert, to, to_pitch, from, from_pitch, runs, length);
  }
  for (int64_t i = 0; i < length; ++i) {
    for (int64_t run = 0; run < runs; ++run) {
      to[run * to_pitch + i] = convert.one(from[run * from_pitch + i * stride]);
    }
  }
}

template <class T>
HWY_INLINE void pad(T* to, T value, int64_t count) {
  const hn::Rebind<T, Shorts> tag;
  int64_t i = 0;
  for (; i + panel_width <= count; i += panel_width) hn::StoreU(hn::Set(tag, value), tag, to + i);
  for (; i < count; ++i) {
    HUNCH_KEEP_IN_REGISTER(i);  // a call to memset takes longer than these few
    to[i] = value;
  }
}

/// `data` is at the image's first pixel, and a plane takes `channels` from there.
template <class Convert>
HWY_NOINLINE void fill_patch(const IntegerWindowArgs& args, const PixelBlock& block,
                             const Convert convert, const void* data, int64_t channels,
                             void* patch) {
  const PatchAxis& y = args.y;
  const PatchAxis& x = args.x;
  const int64_t rows = (block.height - 1) * y.stride + y.span;
  const int64_t pixels = (block.width - 1) * x.stride + x.span;
  const int64_t pitch = x.patch_stride;
  const int64_t channel_stride = channels == 1 ? 1 : args.channel_stride;
  for (int64_t x_band = 0; x_band < x.bands; ++x_band) {
    const int64_t left = block.x * x.stride - x.pad_before + x_band * x.dilation;
    const int64_t begin = least(most(-left, 0), pixels);
    const int64_t end = least(x.input - left, pixels);
    for (int64_t plane = 0; plane < args.planes; ++plane) {
      for (int64_t y_band = 0; y_band < y.bands; ++y_band) {
        const int64_t top = block.y * y.stride - y.pad_before + y_band * y.dilation;
        auto* line = static_cast<typename Convert::To*>(patch) + plane * args.plane_size +
                     y_band * y.band_stride + x_band * x.band_stride;
        for (int64_t row = top; row < top + rows; ++row, line += y.patch_stride) {
          const bool inside = row >= 0 && row < y.input && begin < end;
          pad(line, convert.padding, (inside ? begin : pixels) * pitch);
          if (!inside) continue;
          const int64_t offset =
              plane * args.channel_stride + row * y.data_stride + (left + begin) * x.data_stride;
          convert_runs(convert, line + begin * pitch, pitch,
                       static_cast<const typename Convert::From*>(data) + offset, x.data_stride,
                       end - begin, channels, channel_stride);
          pad(line + end * pitch, convert.padding, (pixels - end) * pitch);
        }
      }
    }
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
