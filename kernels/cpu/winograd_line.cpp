// Convolution with three taps along one axis, at any dilation, by Winograd's F(4, 3).
#include "kernels/cpu/winograd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// Four output pixels of a row, a dilation apart. Those that begin within one dilation of each
/// other interleave.
class Quartet {
 public:
  HWY_INLINE Quartet(const WindowArgs& window, int64_t index) : window_(window) {
    const int64_t dilation = window.x.dilation;
    const int64_t width = window.x.output;
    const int64_t in_row =
        width / (4 * dilation) * dilation + least(width % (4 * dilation), dilation);
    image_ = index / in_row / window.y.output;
    y_ = index / in_row % window.y.output;
    phase_ = index % in_row % dilation;
    x_ = index % in_row / dilation * 4 * dilation + phase_;
  }

  HWY_INLINE void next() {
    ++x_;
    if (++phase_ == window_.x.dilation) {
      phase_ = 0;
      x_ += 3 * window_.x.dilation;
    }
    if (x_ < window_.x.output) return;
    x_ = phase_ = 0;
    if (++y_ < window_.y.output) return;
    y_ = 0;
    ++image_;
  }
  HWY_INLINE int64_t x() const { return x_; }
  HWY_INLINE int64_t offset(const ImageStrides& strides) const {
    return image_ * strides.image + y_ * strides.y + x_ * strides.x;
  }

 private:
  const WindowArgs& window_;
  int64_t image_;
  int64_t y_;
  int64_t x_;
  int64_t phase_;
};

void read_quartet(const WinogradArgs& args, const float* data, const Quartet& quartet, float* to) {
  const WindowAxis& x = args.window.x;
  const ImageStrides& in = args.window.data_strides;
  const int64_t first = quartet.offset(in) - x.pad_before * in.x;
  const int64_t step = x.dilation * in.x;
  const int64_t point_size = args.inputs;
  const int64_t last_channel = args.inputs - lanes;
  bool inside[6];
  for (int i = 0; i < 6; ++i)
    inside[i] = within(quartet.x() - x.pad_before + i * x.dilation, x.input);
  for (int64_t next = 0; next < last_channel + lanes; next += lanes) {
    const int64_t channel = least(next, last_channel);
    ThreeTaps::transform_input(
        [&](int i) { return inside[i] ? load(data + (first + i * step + channel)) : zero(); },
        [&](int i, Vec value) { store(value, to + i * point_size + channel); });
  }
}

void write_quartet(const WinogradArgs& args, const Env& env, const Quartet& quartet, int64_t column,
                   int64_t columns, const float* from, std::byte* strips) {
  const WindowArgs& window = args.window;
  const int64_t dilation = window.x.dilation;
  const int64_t count = least(4, (window.x.output - quartet.x() + dilation - 1) / dilation);
  const int64_t step = dilation * window.output_strides.x;
  const int64_t residual_step = dilation * window.residual_strides.x;
  const int64_t point_size = args.column_block;
  const Finish finish =
      resolve(env, window.epilogue, column, quartet.offset(window.residual_strides) + column);
  float* const output =
      address(env, window.output) + quartet.offset(window.output_strides) + column;
  for (int64_t channel = 0; channel < columns; channel += lanes) {
    const Vec bias = finish.bias ? load(finish.bias + channel) : zero();
    ThreeTaps::transform_output(
        [&](int i) { return load(from + i * point_size + channel); },
        [&](int i, Vec value) {
          if (i >= count) return;
          store_first(finish(hn::Add(value, bias), i * residual_step, channel, columns - channel),
                      output + i * step + channel, columns - channel);
        });
  }
  if (window.epilogue.program.size == 0) return;
  apply_program(window.epilogue.program, output, count, columns, step, strips);
}

}  // namespace

void run_line_winograd(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const WinogradArgs*>(raw);
  auto* const inputs = reinterpret_cast<float*>(env.scratch);
  float* const products = inputs + args.square_block * args.input_square_size;
  auto* const strips =
      reinterpret_cast<std::byte*>(products + args.square_block * args.output_square_size);

  int64_t transformed = -1;
  for_each_unit(args.window.tiling, args.loops, first, last, [&](const Cursor<1>& at) {
    const int64_t column = at.index[0] * args.column_block;
    const int64_t columns = least(args.column_block, args.outputs - column);
    const int64_t start = at.index[1] * args.square_block;
    const int64_t count = least(args.square_block, args.squares - start);
    Quartet written(args.window, start);
    Quartet read = written;
    for (int64_t i = 0; transformed != start && i < count; ++i, read.next()) {
      read_quartet(args, address(env, args.window.data), read, inputs + i * args.input_square_size);
    }
    transformed = start;
    multiply_matrices(args, env, 6, inputs, count, column, columns, products);
    for (int64_t i = 0; i < count; ++i, written.next()) {
      write_quartet(args, env, written, column, columns, products + i * args.output_square_size,
                    strips);
    }
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
