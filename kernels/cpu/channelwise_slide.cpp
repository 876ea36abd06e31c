// The commonest depthwise filters and maximum pools, in tiles of 2 x 4 pixels. Each input is loaded
// once for all the pixels of a row that it reaches, and two rows share most of their input in L1.
#include "kernels/cpu/channelwise.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

constexpr int tile_width = 4;

/// Pixels [begin, end) of one or two rows, which are at least a tile wide.
struct Band {
  const float* image;
  const float* weights;
  float* output;  // of the first row
  Finish finish;
  int64_t top;
  int64_t rows;
  int64_t begin;
  int64_t end;
};

/// How many of the clamp's to apply. What follows a residual or slope is left to `finish_band`.
HWY_NOINLINE int count_bounds(const Finish& finish) {
  return !finish.clamps || finish.residual || finish.slope ? 0 : finish.high < infinity ? 2 : 1;
}

#define HUNCH_EACH_SUM \
  HUNCH_UNROLL for (int r = 0; r < 2; ++r) HUNCH_UNROLL for (int i = 0; i < tile_width; ++i)

/// Only the outer `Width / 2` columns on each side of a tile may be padding. The last tile, and the
/// last vector of channels, overlap the ones before.
template <ChannelOp Operation, int Width, int Stride>
void slide(const ChannelwiseArgs& args, const Band& band) {
  constexpr bool filters = Operation == ChannelOp::multiply;
  constexpr int columns = (tile_width - 1) * Stride + Width;
  const WindowArgs& window = args.window;
  const WindowAxis& y = window.y;
  const int64_t step = window.data_strides.x;
  const int64_t row_step = window.data_strides.y;
  const int64_t tap_size = round_up(args.channels);
  const int64_t last_channel = args.channels - lanes;
  const int64_t output_step = window.output_strides.x;
  const float* const image = band.image;
  const int bounds = filters ? count_bounds(band.finish) : 0;

  // Bit 2 * k + r says whether row k of the window lies inside the image for output row r.
  uint64_t inside = 0;
  const int64_t origin = band.top * y.stride - y.pad_before;
  for (int64_t k = 0; k < y.kernel; ++k) {
    for (int64_t r = 0; r < band.rows; ++r) {
      const int64_t row = origin + r * y.stride + k * y.dilation;
      inside |= uint64_t{row >= 0 && row < y.input} << (2 * k + r);
    }
  }
  const int64_t next_tap_row = y.dilation * row_step;
  const int64_t second_row = y.stride * row_step;

  for (int64_t next = band.begin; next < band.end; next += tile_width) {
    const int64_t x = least(next, band.end - tile_width);
    const int64_t left = x * Stride - window.x.pad_before;
    const int64_t available = window.x.input - left;
    const int64_t corner = origin * row_step + left * step;
    for (int64_t vector = 0; vector < last_channel + lanes; vector += lanes) {
      const int64_t channel = least(vector, last_channel);
      const Vec start = !filters           ? splat(-infinity)
                        : band.finish.bias ? load(band.finish.bias + channel)
                                           : zero();
      Vec sums[2][tile_width];
      HUNCH_EACH_SUM sums[r][i] = start;
      const float* tap = filters ? band.weights + channel : nullptr;
      int64_t row = corner + channel;
      for (uint64_t rows = inside; rows != 0; rows >>= 2, row += next_tap_row) {
        Vec weights[Width];
        HUNCH_UNROLL
        for (int k = 0; filters && k < Width; ++k, tap += tap_size) {
          weights[k] = load(tap);
          HUNCH_KEEP_IN_REGISTER(tap);
        }
        HUNCH_UNROLL
        for (int r = 0; r < 2; ++r) {
          if (HWY_UNLIKELY((rows >> r & 1) == 0)) continue;
          int64_t at = row + r * second_row;
          HUNCH_UNROLL
          for (int column = 0; column < columns; ++column, at += step) {
            HUNCH_KEEP_IN_REGISTER(at);
            if (column < Width / 2 && HWY_UNLIKELY(left < -column)) continue;
            if (column >= columns - Width / 2 && HWY_UNLIKELY(available <= column)) continue;
            const Vec value = load(image + at);
            HUNCH_UNROLL
            for (int i = 0; i < tile_width; ++i) {
              const int k = column - i * Stride;
              if (k < 0 || k >= Width) continue;
              sums[r][i] =
                  filters ? accumulate(sums[r][i], value, weights[k]) : at_least(sums[r][i], value);
            }
          }
        }
      }
      if (bounds > 0) {
        HUNCH_EACH_SUM sums[r][i] = at_least(sums[r][i], splat(band.finish.low));
        if (bounds > 1) HUNCH_EACH_SUM sums[r][i] = at_most(sums[r][i], splat(band.finish.high));
      }
      float* const output = band.output + x * output_step + channel;
      HUNCH_UNROLL
      for (int i = 0; i < tile_width; ++i) store(sums[0][i], output + i * output_step);
      if (band.rows < 2) continue;
      float* const below = output + window.output_strides.y;
      HUNCH_UNROLL
      for (int i = 0; i < tile_width; ++i) store(sums[1][i], below + i * output_step);
    }
  }
}

/// Tiles from `x` to `end` of a 3 x 3 filter with strides of 1, whose four rows of input are each
/// loaded once. The channels are whole vectors. A column of padding reads its neighbour, and is
/// masked.
template <bool AtBorder>
HWY_NOINLINE void filter_tiles(const ChannelwiseArgs& args, const Band& band,
                               const float* const (&sources)[4], int64_t x, int64_t end) {
  const WindowArgs& window = args.window;
  const int64_t step = window.data_strides.x;
  const int64_t channels = args.channels;
  const int64_t output_step = window.output_strides.x;
  const int64_t below = (band.rows - 1) * window.output_strides.y;
  const int bounds = count_bounds(band.finish);
  for (; x < end; x += tile_width) {
    const int64_t second = x - window.x.pad_before + 1;
    const bool has_first = !AtBorder || second > 0;
    const bool has_last = !AtBorder || second + tile_width < window.x.input;
    const int64_t first = has_first ? -step : 0;
    const int64_t last = has_last ? tile_width * step : 0;
    alignas(sizeof(Vec)) int32_t masks[2][lanes];
    for (int i = 0; AtBorder && i < lanes; ++i) {
      masks[0][i] = -int32_t{has_first};
      masks[1][i] = -int32_t{has_last};
    }
    float* output = band.output + x * output_step;
    for (int64_t channel = 0; channel < channels; channel += lanes, output += lanes) {
      const Vec bias = band.finish.bias ? load(band.finish.bias + channel) : zero();
      Vec sums[2][tile_width];
      HUNCH_EACH_SUM sums[r][i] = bias;
      Vec weights[3][3];
      const float* tap = band.weights + channel;
      HUNCH_UNROLL
      for (int y = 0; y < 4; ++y) {
        HUNCH_UNROLL
        for (int k = 0; k < 3 && y < 3; ++k) weights[y][k] = load(tap + k * channels);
        if (y < 2) tap += 3 * channels;
        HUNCH_KEEP_IN_REGISTER(tap);
        const float* row = sources[y] + second * step + channel;
        HUNCH_KEEP_IN_REGISTER(row);
        HUNCH_UNROLL
        for (int column = 0; column < tile_width + 2; ++column) {
          Vec value = load(row + (column == 0           ? first
                                  : column > tile_width ? last
                                                        : (column - 1) * step));
          if (AtBorder && (column == 0 || column > tile_width)) {
            value = hn::And(value, load(reinterpret_cast<const float*>(masks[column != 0])));
          }
          HUNCH_EACH_SUM {
            if (y < r || y - r > 2 || column < i || column - i > 2) continue;
            sums[r][i] = accumulate(sums[r][i], value, weights[y - r][column - i]);
          }
        }
      }
      if (bounds > 0) {
        HUNCH_EACH_SUM sums[r][i] = at_least(sums[r][i], splat(band.finish.low));
        if (bounds > 1) HUNCH_EACH_SUM sums[r][i] = at_most(sums[r][i], splat(band.finish.high));
      }
      // Without a second row, the first is stored over it.
      HUNCH_UNROLL
      for (int r = 1; r >= 0; --r) {
        float* to = output + r * below;
        HUNCH_KEEP_IN_REGISTER(to);
        HUNCH_UNROLL
        for (int i = 0; i < tile_width; ++i) store(sums[r][i], to + i * output_step);
      }
    }
  }
}

#undef HUNCH_EACH_SUM

void filter_three_by_three(const ChannelwiseArgs& args, const Band& band) {
  const WindowArgs& window = args.window;
  const int64_t top = band.top - window.y.pad_before;
  if (top < 0 || top + band.rows + 2 > window.y.input) {
    return slide<ChannelOp::multiply, 3, 1>(args, band);
  }
  const float* sources[4];
  for (int64_t y = 0; y < 4; ++y) {
    sources[y] = band.image + (top + least(y, band.rows + 1)) * window.data_strides.y;
  }
  int64_t x = band.begin;
  const auto border_tile = [&] {
    const int64_t start = least(x, band.end - tile_width);
    filter_tiles<true>(args, band, sources, start, start + 1);
    x += tile_width;
  };
  if (x < window.x.pad_before) border_tile();
  const int64_t inner_end = least(window.x.input + window.x.pad_before - 2, band.end);
  const int64_t end = x + most(inner_end - x, 0) / tile_width * tile_width;
  filter_tiles<false>(args, band, sources, x, end);
  for (x = end; x < band.end;) border_tile();
}

void finish_band(const ChannelwiseArgs& args, const Band& band, std::byte* scratch) {
  const WindowArgs& window = args.window;
  const Finish finish = band.finish;
  const int64_t channels = args.channels;
  const int64_t step = window.output_strides.x;
  for (int64_t r = 0; r < band.rows; ++r) {
    float* const row = band.output + r * window.output_strides.y;
    for (int64_t x = band.begin; (finish.residual || finish.slope) && x < band.end; ++x) {
      const int64_t residual = r * window.residual_strides.y + x * window.residual_strides.x;
      for (int64_t channel = 0; channel < channels; channel += lanes) {
        float* const at = row + x * step + channel;
        const int64_t count = channels - channel;
        store_first(finish(load_first(at, count), residual, channel, count), at, count);
      }
    }
    if (window.epilogue.program.size == 0) continue;
    apply_program(window.epilogue.program, row + band.begin * step, band.end - band.begin, channels,
                  step, scratch);
  }
}

using Slider = void (*)(const ChannelwiseArgs&, const Band&);

Slider find_slider(const ChannelwiseArgs& args) {
  const WindowAxis& x = args.window.x;
  const int64_t overhang = (x.output - 1) * x.stride + x.kernel - x.pad_before - x.input;
  if (x.output < tile_width || x.dilation != 1 || most(x.pad_before, overhang) > x.kernel / 2 ||
      args.window.y.kernel > 32) {
    return nullptr;
  }
  const auto is = [&](ChannelOp op, int64_t width, int64_t stride) {
    return args.op == op && x.kernel == width && x.stride == stride;
  };
  using enum ChannelOp;
  const WindowAxis& y = args.window.y;
  if (is(multiply, 3, 1) && y.kernel == 3 && y.stride == 1 && y.dilation == 1 &&
      args.channels % lanes == 0) {
    return filter_three_by_three;
  }
  if (is(multiply, 3, 1)) return slide<multiply, 3, 1>;
  if (is(multiply, 3, 2)) return slide<multiply, 3, 2>;
  if (is(multiply, 5, 1)) return slide<multiply, 5, 1>;
  if (is(multiply, 5, 2)) return slide<multiply, 5, 2>;
  if (is(multiply, 7, 1)) return slide<multiply, 7, 1>;
  if (is(max, 2, 2)) return slide<max, 2, 2>;
  if (is(max, 3, 2)) return slide<max, 3, 2>;
  return nullptr;
}

}  // namespace

bool slide_window(const ChannelwiseArgs& args, const Env& env, int64_t first, int64_t last) {
  const Slider slider = find_slider(args);
  if (!slider) return false;
  const WindowArgs& window = args.window;
  for_each_unit(window.tiling, args.loops, first, last, [&](const Cursor<1>& at) {
    // A last block that is narrower than a tile joins the one before.
    const int64_t begin = at.index[0] * window.x.block;
    const int64_t rest = window.x.output - begin;
    if (rest < tile_width) return;
    const int64_t end =
        rest - window.x.block < tile_width ? window.x.output : begin + window.x.block;
    const int64_t bottom = least((at.index[1] + 1) * window.y.block, window.y.output);
    for (int64_t y = at.index[1] * window.y.block; y < bottom; y += 2) {
      const auto offset = [&](const ImageStrides& strides) {
        return at.index[2] * strides.image + y * strides.y;
      };
      const Band band = {address(env, window.data) + at.index[2] * window.data_strides.image,
                         address(env, window.weights),
                         address(env, window.output) + offset(window.output_strides),
                         resolve(env, window.epilogue, 0, offset(window.residual_strides)),
                         y,
                         least(2, bottom - y),
                         begin,
                         end};
      slider(args, band);
      finish_band(args, band, env.scratch);
    }
  });
  return true;
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
