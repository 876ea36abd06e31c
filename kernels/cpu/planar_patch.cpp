// Fills the patches of planar.h.
#include "kernels/cpu/planar.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// Of the `size` pixels of a band, those from `begin` to `end` lie inside the input.
struct Inside {
  HWY_INLINE Inside(const WindowAxis& axis, int64_t start, int64_t size)
      : start(start), size(size) {
    const auto before = [&](int64_t edge) {
      const int64_t distance = most(edge - start, 0);
      return least(axis.stride == 1 ? distance : (distance + axis.stride - 1) / axis.stride, size);
    };
    begin = before(0);
    end = before(axis.input);
  }

  int64_t start;  // in the input
  int64_t size;
  int64_t begin;
  int64_t end;
};

/// One band of a patch, in each of its channels.
struct PatchBand {
  float* data;
  int64_t pitch;
  int64_t channel_size;
  int64_t channels;
  Inside rows;
  Inside columns;
  float padding;
};

/// Writes whole vectors from the start of each gap, so it comes before the pixels.
void fill_padding(const PatchBand& band) {
  const auto& [first, pitch, channel_size, channels, rows, columns, padding] = band;
  const bool has_sides = columns.begin > 0 || columns.end < columns.size;
  if (!has_sides && rows.begin == 0 && rows.end == rows.size) return;
  const auto fill = [value = splat(padding)](float* begin, const float* end) {
    for (; begin < end; begin += lanes) store(value, begin);
  };
  for (float* data = first; data < first + channels * channel_size; data += channel_size) {
    if (has_sides && pitch <= 4 * lanes) {
      fill(data, data + rows.size * pitch);
      continue;
    }
    fill(data, data + rows.begin * pitch);
    for (int64_t row = rows.begin; has_sides && row < rows.end; ++row) {
      fill(data + row * pitch, data + row * pitch + columns.begin);
      fill(data + row * pitch + columns.end, data + row * pitch + columns.size);
    }
    fill(data + rows.end * pitch, data + rows.size * pitch);
  }
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
/// For planes whose band takes every `Stride`th pixel. Masked loads bring the pixels and the
/// padding together, so that even a short row takes only a few instructions. `corner` is the offset
/// that the band's first pixel would have.
template <int Stride>
void fill_from_planes(const PatchBand& band, const float* image, int64_t corner,
                      const ImageStrides& from) {
  const Inside rows = band.rows;
  const Inside columns = band.columns;
  const int64_t pitch = band.pitch;
  const Vec padding = splat(band.padding);
  const auto each_row = [&](const auto& visit) {
    for (int64_t channel = 0; channel < band.channels; ++channel) {
      float* to = band.data + channel * band.channel_size + rows.begin * pitch;
      int64_t at = corner + channel * from.channel + rows.begin * from.y;
      for (int64_t left = rows.end - rows.begin; left > 0; --left, to += pitch, at += from.y) {
        visit(to, at);
      }
    }
  };
  const auto between = [](int64_t begin, int64_t end) {
    return hn::AndNot(first_lanes(most(begin, 0)), first_lanes(most(end, 0)));
  };
  const auto fill_edge = [&](int64_t x) {
    const int64_t begin = (columns.begin - x) * Stride;
    const int64_t end = (columns.end - 1 - x) * Stride + 1;
    const auto low = between(begin, end);
    const auto high = between(begin - lanes, end - lanes);
    const auto inside = between(columns.begin - x, columns.end - x);
    each_row([&](float* to, int64_t at) {
      // The address may lie outside the image, where pointers must not go.
      const auto* pixels = reinterpret_cast<const float*>(  // NOLINT(performance-no-int-to-ptr)
          reinterpret_cast<uintptr_t>(image) + static_cast<uintptr_t>(at + x * Stride) * 4);
      Vec value = hn::MaskedLoad(low, Floats(), pixels);
      if constexpr (Stride == 2) {
        value = hn::ConcatEven(Floats(), hn::MaskedLoad(high, Floats(), pixels + lanes), value);
      }
      store(hn::IfThenElse(inside, value, padding), to + x);
    });
  };
  const auto fill_rows = [&](int64_t begin, int64_t end) {
    for (int64_t channel = 0; begin < end && channel < band.channels; ++channel) {
      float* const data = band.data + channel * band.channel_size;
      for (int64_t i = begin * pitch; i < end * pitch; i += lanes) store(padding, data + i);
    }
  };

  // Whatever overhangs a row is written again afterwards.
  const int64_t first = round_up(columns.begin);
  const int64_t last = most((columns.end - (Stride - 1)) / lanes * lanes, first);
  fill_rows(0, rows.begin);
  for (int64_t x = round_up(columns.size) - lanes; x >= last; x -= lanes) fill_edge(x);
  if (first < last) {
    each_row([&](float* to, int64_t at) {
      for (int64_t x = first; x < last; x += lanes) {
        const float* const pixels = image + (at + x * Stride);
        store(Stride == 1 ? load(pixels)
                          : hn::ConcatEven(Floats(), load(pixels + lanes), load(pixels)),
              to + x);
      }
    });
  }
  for (int64_t x = first - lanes; x >= 0; x -= lanes) fill_edge(x);
  fill_rows(rows.end, rows.size);
}
#endif

void fill_band(const PatchBand& band, const float* image, int64_t corner,
               const ImageStrides& from) {
  const Inside& rows = band.rows;
  const Inside& columns = band.columns;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  if (from.x == 1) return fill_from_planes<1>(band, image, corner, from);
  if (from.x == 2 && (from.channel != 1 || band.channels == 1))
    return fill_from_planes<2>(band, image, corner, from);
#endif
  fill_padding(band);
  if (rows.begin == rows.end || columns.begin == columns.end) return;
  copy_pixels(band.data + rows.begin * band.pitch + columns.begin,
              {0, band.channel_size, band.pitch, 1},
              image + (corner + rows.begin * from.y + columns.begin * from.x), from, band.channels,
              rows.end - rows.begin, columns.end - columns.begin);
}

}  // namespace

void copy_pixels(float* to, const ImageStrides& target, const float* from,
                 const ImageStrides& source, int64_t channels, int64_t height, int64_t width) {
  const Nest<2>::Axis along_x = {width, {target.x, source.x}};
  const Nest<2>::Axis along_y = {height, {target.y, source.y}};
  const Nest<2>::Axis across = {channels, {target.channel, source.channel}};
  const bool interleaves = channels > 1 && target.channel == 1;
  const bool planes = channels == 1 || (!interleaves && source.channel != 1 && height >= channels);
  const Plane plane = planes        ? Plane{along_x, along_y}
                      : interleaves ? Plane{across, along_x}
                                    : Plane{along_x, across};
  const Nest<2>::Axis& outer = planes ? across : along_y;
  for (int64_t i = 0; i < outer.extent; ++i) {
    copy_plane(to + i * outer.stride[0], from + i * outer.stride[1], plane);
  }
}

void fill_planar_patch(const PlanarArgs& args, const float* image, int64_t channels,
                       const PixelBlock& block, float* patch) {
  const ImageStrides& in = args.window.data_strides;
  const WindowAxis& y = args.window.y;
  const WindowAxis& x = args.window.x;
  const int64_t channel_size = args.y_bands.count * args.x_bands.count * args.band_size;
  const ImageStrides from = {0, in.channel, in.y * y.stride, in.x * x.stride};
  const auto inside = [](const WindowAxis& axis, const PlanarArgs::Bands& bands, int64_t band,
                         int64_t first, int64_t count) {
    return Inside(axis, first * axis.stride - axis.pad_before + bands.starts[band],
                  count + bands.extra);
  };
  for (int64_t i = 0; i < args.y_bands.count; ++i) {
    const Inside rows = inside(y, args.y_bands, i, block.y, block.height);
    for (int64_t j = 0; j < args.x_bands.count; ++j, patch += args.band_size) {
      const Inside columns = inside(x, args.x_bands, j, block.x, block.width);
      fill_band({patch, args.pitch, channel_size, channels, rows, columns,
                 args.op == ChannelOp::max ? -infinity : 0},
                image, rows.start * in.y + columns.start * in.x, from);
    }
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
