// The arithmetic of planar.h.
#include "kernels/cpu/planar.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

constexpr int most_tile_channels = 6;

/// As many as leave registers for the vectors of pixels and one weight.
constexpr int tile_vectors(int channels) {
  constexpr int registers = lanes == 16 || HWY_ARCH_ARM_A64 ? 32 : 16;
  const int fitting = channels == 1 ? 8 : (registers - 1) / (channels + 1);
  return static_cast<int>(
      least(fitting > 4 && fitting < 8 ? 4 : least(fitting, 8), planar_tile_pixels / lanes));
}

#define HUNCH_EACH_VECTOR HUNCH_UNROLL for (int j = 0; j < vectors; ++j)
#define HUNCH_EACH_SUM HUNCH_EACH_ROW HUNCH_EACH_VECTOR

template <ChannelOp Operation, int Rows>
void compute_line(const Line& line) {
  constexpr int vectors = tile_vectors(Rows);
  constexpr int64_t width = vectors * lanes;
  const Finish& finish = line.finish;
  const int64_t depth = line.depth;
  for (int64_t next = 0; next < line.length; next += width) {
    const int64_t x = line.has_room ? next : least(next, line.length - width);
    Vec sums[Rows][vectors];
    HUNCH_EACH_SUM {
      sums[i][j] = splat(Operation == ChannelOp::max ? -infinity
                         : finish.bias               ? finish.bias[i]
                                                     : 0);
    }
    const float* const corner = line.patch + x;
    for (int64_t k = 0; k < depth; ++k) {
      const float* from = corner + line.taps[k];
      HUNCH_KEEP_IN_REGISTER(from);
      Vec values[vectors];
      HUNCH_EACH_VECTOR values[j] = load(from + j * lanes);
      HUNCH_EACH_SUM {
        if constexpr (Operation == ChannelOp::max) {
          sums[i][j] = at_least(sums[i][j], values[j]);
        } else if constexpr (Operation == ChannelOp::sum) {
          sums[i][j] = hn::Add(sums[i][j], values[j]);
        } else {
          const Vec weight = splat(line.weights[i * line.weights_stride + k]);
          sums[i][j] = Rows == 1 ? hn::MulAdd(weight, values[j], sums[i][j])
                                 : accumulate(sums[i][j], weight, values[j]);
        }
      }
    }
    if (finish.residual) {
      HUNCH_EACH_SUM {
        const Vec other = load(finish.residual + i * line.residual_stride + x + j * lanes);
        sums[i][j] =
            Operation == ChannelOp::sum ? hn::Mul(sums[i][j], other) : hn::Add(sums[i][j], other);
      }
    }
    if (Operation == ChannelOp::multiply && finish.slope) {
      HUNCH_EACH_SUM sums[i][j] = scale_negatives(sums[i][j], splat(finish.slope[i]));
    }
    if (Operation == ChannelOp::multiply && finish.clamps) {
      HUNCH_EACH_SUM {
        sums[i][j] = at_most(at_least(sums[i][j], splat(finish.low)), splat(finish.high));
      }
    }
    float* const output = line.output + x;
    const int64_t stride = line.output_stride;
    HUNCH_EACH_SUM store(sums[i][j], output + i * stride + j * lanes);
  }
}

#undef HUNCH_EACH_SUM
#undef HUNCH_EACH_VECTOR

/// Takes `channels` in tiles of about equal height.
void compute_channels(ChannelOp op, const Line& whole, int64_t channels) {
  using enum ChannelOp;
  if (op != multiply) return (op == max ? compute_line<max, 1> : compute_line<sum, 1>)(whole);
  constexpr decltype(&compute_line<max, 1>) tiles[most_tile_channels] = {
      compute_line<multiply, 1>, compute_line<multiply, 2>, compute_line<multiply, 3>,
      compute_line<multiply, 4>, compute_line<multiply, 5>, compute_line<multiply, 6>};
  if (channels <= most_tile_channels) return tiles[channels - 1](whole);
  Line line = whole;
  for (int64_t left = (channels + most_tile_channels - 1) / most_tile_channels; left > 1; --left) {
    const int64_t taken = channels / left;
    tiles[taken - 1](line);
    channels -= taken;
    line.weights += taken * line.weights_stride;
    line.output += taken * line.output_stride;
    if (line.finish.bias) line.finish.bias += taken;
    if (line.finish.slope) line.finish.slope += taken;
    if (line.finish.residual) line.finish.residual += taken * line.residual_stride;
  }
  tiles[channels - 1](line);
}

/// For more terms than one running sum should take, in at most a tile of channels. The totals then
/// pass through a window of one tap, for its epilogue.
void compute_in_parts(ChannelOp op, const Line& line, int64_t first, int64_t channels) {
  constexpr int64_t width = planar_tile_pixels;
  const int64_t part_size = line.most_running_terms / 8;
  const Finish& finish = line.finish;
  const auto at = [](const float* from, int64_t k) { return from ? from + k : nullptr; };
  for (int64_t next = 0; next < line.length; next += width) {
    const int64_t x = line.has_room ? next : least(next, line.length - width);
    float sums[most_tile_channels * width];
    Total<Sum> totals[most_tile_channels][width / lanes];
    Line part = {.patch = line.patch + x,
                 .weights_stride = line.weights_stride,
                 .output = sums,
                 .output_stride = width,
                 .length = width};
    for (int64_t k = 0; k < line.depth; k += part_size) {
      part.taps = line.taps + k;
      part.depth = least(part_size, line.depth - k);
      part.weights = at(line.weights, first * line.weights_stride + k);
      compute_channels(op, part, channels);
      for (int64_t i = 0; i < channels; ++i) {
        for (int64_t j = 0; j < width; j += lanes)
          totals[i][j / lanes].add(load(sums + i * width + j));
      }
    }
    for (int64_t i = first; i < first + channels; ++i) {
      for (int64_t j = 0; j < width; j += lanes)
        store(totals[i - first][j / lanes].value(), sums + j);
      constexpr int64_t only_tap = 0;
      constexpr float one = 1;
      compute_channels(op,
                       {.patch = sums,
                        .taps = &only_tap,
                        .depth = 1,
                        .weights = &one,
                        .finish = {at(finish.bias, i), at(finish.slope, i),
                                   at(finish.residual, i * line.residual_stride + x), finish.clamps,
                                   finish.low, finish.high},
                        .output = line.output + i * line.output_stride + x,
                        .length = width},
                       1);
    }
  }
}

}  // namespace

void compute_lines(ChannelOp op, const Line& line, int64_t channels) {
  if (op == ChannelOp::max || line.depth <= line.most_running_terms) {
    return compute_channels(op, line, channels);
  }
  for (int64_t first = 0; first < channels; first += most_tile_channels) {
    compute_in_parts(op, line, first, least(most_tile_channels, channels - first));
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
