// Depthwise convolution and pooling of any shape: windows that keep channels apart, with a vector
// across them.
#include "kernels/cpu/channelwise.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// One row of the output. The last vector of channels overlaps the one before, so that all are
/// full.
template <ChannelOp Operation>
class Row {
 public:
  Row(const ChannelwiseArgs& args, const Env& env, int64_t image, int64_t y)
      : args_(args),
        window_(args.window),
        rows_(taps_of(window_.y, y)),
        last_channel_(args.channels - lanes),
        data_(address(env, window_.data) + image * window_.data_strides.image),
        weights_(address(env, window_.weights)),
        output_(address(env, window_.output) + image * window_.output_strides.image +
                y * window_.output_strides.y),
        finish_(resolve(env, window_.epilogue, 0,
                        image * window_.residual_strides.image + y * window_.residual_strides.y)) {}

  float* output() const { return output_; }

  /// Pixels [begin, end), of which those in [inner_begin, inner_end) have every tap inside. With a
  /// dilation, several neighbours near the border have the same taps too.
  void run(int64_t begin, int64_t end, int64_t inner_begin, int64_t inner_end) const {
    for (int64_t x = begin, last = 0; x < end; x = last) {
      const Taps columns = taps_of(window_.x, x);
      const auto is_alike = [&](int64_t other) {
        const Taps taps = taps_of(window_.x, other);
        return taps.begin == columns.begin && taps.end == columns.end;
      };
      last = x >= inner_begin && x < inner_end ? inner_end : x + 1;
      // Padding that an average counts can end among them.
      while (last < end && args_.op != ChannelOp::average_with_padding && window_.x.dilation > 1 &&
             is_alike(last))
        ++last;
      run_alike(x, last, columns);
    }
  }

 private:
  void run_alike(int64_t begin, int64_t end, const Taps& columns) const {
    int64_t x = begin;
    if (end - begin < 4) {
      for (; x < end; ++x) pixel(x);
      return;
    }
    for (; x + 8 <= end; x += 8) pixels<8>(x, columns);
    if (end - x > 4 && x > begin) return pixels<8>(end - 8, columns);
    for (; x < end; x += 4) pixels<4>(least(x, end - 4), columns);
  }

  /// Eight or four pixels side by side share each vector of weights.
  template <int Count>
  HWY_NOINLINE void pixels(int64_t x, const Taps& taps) const {
    const Taps columns = {x * window_.x.stride - window_.x.pad_before, taps.begin, taps.end};
    for (int64_t channel = 0; channel < args_.channels; channel += lanes) {
      compute<Count, true>(x, columns, least(channel, last_channel_));
    }
  }

  /// At the border each pixel has its own taps, so the independent sums go across channels.
  HWY_NOINLINE void pixel(int64_t x) const {
    const Taps columns = taps_of(window_.x, x);
    int64_t channel = 0;
    for (; args_.channels - channel > 2 * lanes; channel += 4 * lanes)
      compute<4, false>(x, columns, channel);
    if (channel < args_.channels) compute<2, false>(x, columns, channel);
  }

  float average_factor(const Taps& columns) const {
    return 1 / static_cast<float>(counted_taps(args_.op, window_.y, rows_) *
                                  counted_taps(args_.op, window_.x, columns));
  }

  template <int Count, bool AcrossPixels>
  HWY_INLINE void compute(int64_t x, const Taps& columns, int64_t first_channel) const {
    const ImageStrides& in = window_.data_strides;
    const int64_t pixel_step = AcrossPixels ? window_.x.stride * in.x : 0;
    const auto channel = [&](int i) {
      return AcrossPixels ? first_channel : least(first_channel + i * lanes, last_channel_);
    };
    Vec sums[Count];
    HUNCH_UNROLL
    for (int i = 0; i < Count; ++i) {
      sums[i] = Operation == ChannelOp::max ? splat(-infinity)
                : finish_.bias              ? load(finish_.bias + channel(i))
                                            : zero();
    }
    const int64_t tap_size = round_up(args_.channels);
    const int64_t tap_step = window_.x.dilation * in.x;
    for (int64_t ky = rows_.begin; ky < rows_.end; ++ky) {
      int64_t at = (rows_.origin + ky * window_.y.dilation) * in.y + columns.origin * in.x +
                   columns.begin * tap_step;
      int64_t tap = (ky * window_.x.kernel + columns.begin) * tap_size;
      for (int64_t left = columns.end - columns.begin; left > 0;
           --left, at += tap_step, tap += tap_size) {
        const float* source = data_ + at + (AcrossPixels ? first_channel : 0);
        HUNCH_UNROLL
        for (int i = 0; i < Count; ++i) {
          const Vec value = load(source + (AcrossPixels ? i * pixel_step : channel(i)));
          if constexpr (Operation == ChannelOp::multiply) {
            sums[i] = hn::MulAdd(value, load(weights_ + tap + channel(i)), sums[i]);
          } else {
            sums[i] =
                Operation == ChannelOp::max ? at_least(sums[i], value) : hn::Add(sums[i], value);
          }
        }
      }
    }

    const auto pixel_of = [&](int i) { return AcrossPixels ? x + i : x; };
    if constexpr (Operation == ChannelOp::sum) {
      const Vec factor = splat(average_factor(columns));
      HUNCH_UNROLL
      for (int i = 0; i < Count; ++i) sums[i] = hn::Mul(sums[i], factor);
    } else if constexpr (Operation == ChannelOp::multiply) {
      const Finish finish = finish_;
      if (finish.residual || finish.slope) {
        HUNCH_UNROLL
        for (int i = 0; i < Count; ++i) {
          sums[i] = finish(sums[i], pixel_of(i) * window_.residual_strides.x, channel(i), lanes);
        }
      } else if (finish.clamps) {
        HUNCH_UNROLL
        for (int i = 0; i < Count; ++i) {
          sums[i] = at_most(at_least(sums[i], splat(finish.low)), splat(finish.high));
        }
      }
    }
    float* const output = output_;
    const int64_t output_step = window_.output_strides.x;
    const int64_t last_channel = last_channel_;
    HUNCH_UNROLL
    for (int i = 0; i < Count; ++i) {
      const int64_t lane =
          AcrossPixels ? first_channel : least(first_channel + i * lanes, last_channel);
      store(sums[i], output + pixel_of(i) * output_step + lane);
    }
  }

  const ChannelwiseArgs& args_;
  const WindowArgs& window_;
  Taps rows_;
  int64_t last_channel_;
  const float* data_;
  const float* weights_;
  float* output_;
  Finish finish_;
};

template <ChannelOp Operation>
void run_units(const ChannelwiseArgs& args, const Env& env, int64_t first, int64_t last) {
  const WindowArgs& window = args.window;
  const WindowAxis& x = window.x;
  const int64_t reach = x.input + x.pad_before - (x.kernel - 1) * x.dilation - 1;
  const int64_t inner_begin = (most(x.pad_before, 0) + x.stride - 1) / x.stride;
  const int64_t inner_end = reach < 0 ? 0 : reach / x.stride + 1;
  for_each_unit(window.tiling, args.loops, first, last, [&](const Cursor<1>& at) {
    const int64_t begin = at.index[0] * x.block;
    const int64_t end = least(begin + x.block, x.output);
    const int64_t top = at.index[1] * window.y.block;
    for (int64_t y = top; y < least(top + window.y.block, window.y.output); ++y) {
      const Row<Operation> row(args, env, at.index[2], y);
      row.run(begin, end, most(inner_begin, begin), least(inner_end, end));
      if (window.epilogue.program.size == 0) continue;
      apply_program(window.epilogue.program, row.output() + begin * window.output_strides.x,
                    end - begin, args.channels, window.output_strides.x, env.scratch);
    }
  });
}

}  // namespace

void run_channelwise(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const ChannelwiseArgs*>(raw);
  if (slide_window(args, env, first, last)) return;
  if (args.op == ChannelOp::multiply) return run_units<ChannelOp::multiply>(args, env, first, last);
  if (args.op == ChannelOp::max) return run_units<ChannelOp::max>(args, env, first, last);
  run_units<ChannelOp::sum>(args, env, first, last);
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
