// The units of planar.h: which lines they compute, and where those are read and written.
#include "kernels/cpu/planar.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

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
    fill_planar_patch(args_, first_input(), groups_ * args_.group_inputs, block_, patch_);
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
    const int64_t lines = flat ? 1 : rows_;
    const ImageStrides& in = window_.data_strides;
    const ImageStrides from = in_place ? ImageStrides{0, in.channel, in.y * window_.y.stride}
                                       : ImageStrides{0, channel_size_, pitch};
    const float* const source = in_place ? first_input() + block_.y * from.y + block_.x : patch_;
    Line line = {
        .taps = in_place ? args_.input_offsets : args_.tap_offsets,
        .depth = depth,
        .most_running_terms = args_.group_inputs > 1 ? max_running_depth : max_running_taps,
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
        compute_lines(args_.op, line, args_.group_outputs);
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
  bool has_patch = env.resumes;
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
