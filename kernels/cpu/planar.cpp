// Convolution and pooling with the vector along the pixels, which fills its lanes however few the
// channels are.
#include "kernels/cpu/channelwise.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// A run of pixels in some output channels of one group.
struct Line {
  const float* patch;
  const int64_t* taps;
  int64_t depth;
  const float* weights;
  int64_t weights_stride;
  /// A pool's `residual` holds the factors that make its sums averages.
  Finish finish;
  int64_t residual_stride;  // between channels
  float* output;
  int64_t output_stride;
  int64_t length;
  bool has_room;  // for whole tiles; otherwise the last overlaps the one before
};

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

/// For more terms than one running sum should take. The totals then pass through a window of one
/// tap, for its epilogue.
void compute_in_parts(ChannelOp op, const Line& line, int64_t channels) {
  constexpr int64_t width = planar_tile_pixels;
  constexpr int64_t part_size = 2 * max_running_terms;
  const Finish& finish = line.finish;
  for (int64_t i = 0; i < channels; ++i) {
    for (int64_t next = 0; next < line.length; next += width) {
      const int64_t x = line.has_room ? next : least(next, line.length - width);
      float sums[width];
      Total<Sum> totals[width / lanes];
      Line part = {.patch = line.patch + x, .output = sums, .length = width};
      for (int64_t k = 0; k < line.depth; k += part_size) {
        part.taps = line.taps + k;
        part.depth = least(part_size, line.depth - k);
        if (line.weights) part.weights = line.weights + i * line.depth + k;
        compute_channels(op, part, 1);
        for (int64_t j = 0; j < width; j += lanes) totals[j / lanes].add(load(sums + j));
      }
      for (int64_t j = 0; j < width; j += lanes) store(totals[j / lanes].value(), sums + j);
      constexpr int64_t only_tap = 0;
      constexpr float one = 1;
      const auto at = [](const float* from, int64_t k) { return from ? from + k : nullptr; };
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

/// Copies `channels` of `height` by `width` pixels, in the order in which the image has them.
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

/// Of the `size` pixels of a band, those from `begin` to `end` lie inside the input.
struct Inside {
  HWY_INLINE Inside(const WindowAxis& axis, int64_t start, int64_t size) : start(start) {
    const auto before = [&](int64_t edge) {
      const int64_t distance = most(edge - start, 0);
      return least(axis.stride == 1 ? distance : (distance + axis.stride - 1) / axis.stride, size);
    };
    begin = before(0);
    end = before(axis.input);
  }

  int64_t start;  // in the input
  int64_t begin;
  int64_t end;
};

class PlanarUnit {
 public:
  PlanarUnit(const PlanarArgs& args, const Env& env, const Cursor<1>& at)
      : args_(args),
        window_(args.window),
        env_(env),
        image_(at.index[4]),
        group_(at.index[args.group_loop] * args.group_block),
        groups_(least(args.group_block, args.groups - group_)),
        channel_size_(args.y_bands.count * args.x_bands.count * args.band_size),
        patch_(reinterpret_cast<float*>(env.scratch)) {
    const int64_t* const place = at.index + (args.group_loop == 1 ? 2 : 1);
    block_.x = place[0] * window_.x.block;
    block_.y = place[1] * window_.y.block;
    block_.width = least(window_.x.block, window_.x.output - block_.x);
    block_.height = least(window_.y.block, window_.y.output - block_.y);
    row_ = at.index[0] * args.unit_rows;
    rows_ = least(args.unit_rows, block_.height - row_);
  }

  bool is_empty() const { return rows_ <= 0; }

  void fill_patch() const {
    if (reads_in_place()) return;
    const ImageStrides& in = window_.data_strides;
    const WindowAxis& y = window_.y;
    const WindowAxis& x = window_.x;
    const int64_t channels = groups_ * args_.group_inputs;
    const float* const image = first_input();
    const int64_t height = block_.height + args_.y_bands.extra;
    const int64_t width = block_.width + args_.x_bands.extra;
    float* band = patch_;
    for (int64_t i = 0; i < args_.y_bands.count; ++i) {
      const Inside rows(y, block_.y * y.stride - y.pad_before + args_.y_bands.starts[i], height);
      for (int64_t j = 0; j < args_.x_bands.count; ++j, band += args_.band_size) {
        const Inside columns(x, block_.x * x.stride - x.pad_before + args_.x_bands.starts[j],
                             width);
        fill_padding(band, channels, rows, height, columns, width);
        if (rows.begin == rows.end || columns.begin == columns.end) continue;
        copy_pixels(band + rows.begin * args_.pitch + columns.begin,
                    {0, channel_size_, args_.pitch, 1},
                    image + (rows.start + rows.begin * y.stride) * in.y +
                        (columns.start + columns.begin * x.stride) * in.x,
                    {0, in.channel, in.y * y.stride, in.x * x.stride}, channels,
                    rows.end - rows.begin, columns.end - columns.begin);
      }
    }
  }

  void compute() const {
    const ImageStrides& out = window_.output_strides;
    const ImageStrides& added = window_.residual_strides;
    const int64_t pitch = args_.pitch;
    const int64_t channel = group_ * args_.group_outputs;
    const int64_t channels = groups_ * args_.group_outputs;
    const auto offset = [&](const ImageStrides& strides) {
      return image_ * strides.image + channel * strides.channel + (block_.y + row_) * strides.y +
             block_.x * strides.x;
    };
    float* const output = address(env_, window_.output) + offset(out);
    Finish finish = resolve(env_, window_.epilogue, channel, offset(added));

    // Narrow rows run on through the gaps between them, as one line.
    const int64_t flat_length = (rows_ - 1) * pitch + block_.width;
    const auto tiles = [](int64_t length) { return (length - 1) / planar_tile_pixels + 1; };
    const bool in_place = reads_in_place();
    const bool flat = !in_place && tiles(flat_length) * 5 < rows_ * tiles(block_.width) * 4;
    const bool direct = !flat && block_.width >= planar_tile_pixels && out.x == 1;
    const ImageStrides staged = {0, args_.sums_size, pitch, 1};
    float* const sums = patch_ + args_.patch_size;
    float* const others = sums + args_.group_block * args_.group_outputs * args_.sums_size;
    auto* const strips = reinterpret_cast<std::byte*>(others + (others - sums));
    ImageStrides other_strides = added;
    if (args_.op >= ChannelOp::average) {
      write_factors(others);
      finish.residual = others;
      other_strides = {0, 0, pitch, 1};
    } else if (finish.residual && !(direct && added.x == 1)) {
      copy_pixels(others, staged, finish.residual, added, channels, rows_, block_.width);
      finish.residual = others;
      other_strides = staged;
    }

    const ImageStrides& to = direct ? out : staged;
    float* const target = direct ? output : sums;
    const int64_t depth = args_.group_inputs * window_.y.kernel * window_.x.kernel;
    const float* const weights = address(env_, window_.weights);
    const bool is_long = args_.op != ChannelOp::max &&
                         depth > (args_.group_inputs > 1 ? max_running_depth : max_running_taps);
    const int64_t lines = flat ? 1 : rows_;
    const ImageStrides& in = window_.data_strides;
    const ImageStrides from = in_place ? ImageStrides{0, in.channel, in.y * window_.y.stride}
                                       : ImageStrides{0, channel_size_, pitch};
    const float* const source = in_place ? first_input() + block_.y * from.y + block_.x : patch_;
    Line line = {.taps = in_place ? args_.input_offsets : args_.tap_offsets,
                 .depth = depth,
                 .weights_stride = depth,
                 .finish = finish,
                 .residual_stride = other_strides.channel,
                 .output_stride = to.channel,
                 .length = flat ? flat_length : block_.width,
                 .has_room = !direct && !in_place};
    for (int64_t group = 0; group < groups_; ++group) {
      const int64_t first = group * args_.group_outputs;
      if (weights) line.weights = weights + (channel + first) * depth;
      if (finish.bias) line.finish.bias = finish.bias + first;
      if (finish.slope) line.finish.slope = finish.slope + first;
      for (int64_t row = 0; row < lines; ++row) {
        line.patch = source + group * args_.group_inputs * from.channel + (row_ + row) * from.y;
        line.output = target + first * to.channel + row * to.y;
        if (finish.residual) {
          line.finish.residual =
              finish.residual + first * other_strides.channel + row * other_strides.y;
        }
        (is_long ? compute_in_parts : compute_channels)(args_.op, line, args_.group_outputs);
      }
    }
    for (int64_t row = 0; window_.epilogue.program.size > 0 && row < lines; ++row) {
      apply_program(window_.epilogue.program, target + row * to.y, channels, line.length,
                    to.channel, strips);
    }
    if (!direct) copy_pixels(output, out, sums, staged, channels, rows_, block_.width);
  }

 private:
  bool reads_in_place() const { return args_.input_offsets && block_.width >= planar_tile_pixels; }

  const float* first_input() const {
    const ImageStrides& in = window_.data_strides;
    return address(env_, window_.data) + image_ * in.image +
           group_ * args_.group_inputs * in.channel;
  }

  /// Writes whole vectors from the start of each gap, so it comes before the pixels.
  void fill_padding(float* band, int64_t channels, const Inside& rows, int64_t height,
                    const Inside& columns, int64_t width) const {
    const bool has_sides = columns.begin > 0 || columns.end < width;
    if (!has_sides && rows.begin == 0 && rows.end == height) return;
    const Vec padding = splat(args_.op == ChannelOp::max ? -infinity : 0);
    const int64_t pitch = args_.pitch;
    const auto fill = [&](float* begin, const float* end) {
      for (; begin < end; begin += lanes) store(padding, begin);
    };
    for (; channels > 0; --channels, band += channel_size_) {
      if (has_sides && pitch <= 4 * lanes) {
        fill(band, band + height * pitch);
        continue;
      }
      fill(band, band + rows.begin * pitch);
      for (int64_t row = rows.begin; has_sides && row < rows.end; ++row) {
        fill(band + row * pitch, band + row * pitch + columns.begin);
        fill(band + row * pitch + columns.end, band + row * pitch + width);
      }
      fill(band + rows.end * pitch, band + height * pitch);
    }
  }

  void write_factors(float* factors) const {
    const WindowAxis& x = window_.x;
    const WindowAxis& y = window_.y;
    // The counts along x wait in the last row. Only those near the borders need working out.
    float* const counts = factors + (rows_ - 1) * args_.pitch;
    fill_floats(counts, splat(static_cast<float>(x.kernel)), block_.width);
    const auto note = [&](int64_t i) {
      const Taps taps = taps_of(x, block_.x + i);
      counts[i] = static_cast<float>(counted_taps(args_.op, x, taps));
      return taps.end - taps.begin < x.kernel;
    };
    int64_t begin = 0;
    while (begin < block_.width && note(begin)) ++begin;
    for (int64_t i = block_.width - 1; i > begin && note(i);) --i;
    for (int64_t row = 0; row < rows_; ++row) {
      const int64_t down = counted_taps(args_.op, y, taps_of(y, block_.y + row_ + row));
      for (int64_t i = 0; i < block_.width; i += lanes) {
        const Vec count = hn::Mul(load(counts + i), splat(static_cast<float>(down)));
        store_first(hn::Div(splat(1), count), factors + row * args_.pitch + i, block_.width - i);
      }
    }
  }

  const PlanarArgs& args_;
  const WindowArgs& window_;
  const Env& env_;
  int64_t image_;
  int64_t group_;
  int64_t groups_;
  int64_t channel_size_;
  float* patch_;
  PixelBlock block_;
  int64_t row_;  // in the block
  int64_t rows_;
};

}  // namespace

void run_planar(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const PlanarArgs*>(raw);
  bool has_patch = false;
  for_each_unit(args.window.tiling, args.loops, first, last, [&](const Cursor<1>& at) {
    const PlanarUnit unit(args, env, at);
    if (unit.is_empty()) return;
    if (!has_patch || at.index[0] == 0) unit.fill_patch();
    has_patch = true;
    unit.compute();
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
