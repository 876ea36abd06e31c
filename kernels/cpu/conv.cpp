// Convolution as a matrix product whose rows are output pixels, read through tables of offsets.
#include "kernels/cpu/product.h"
#include "kernels/cpu/window_args.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// Fills `width` pixels of a patch row from input row `y`, starting at input column `x`.
void fill_patch_row(const ConvArgs& args, const float* image, int64_t y, int64_t x, int64_t width,
                    float* row) {
  const WindowArgs& window = args.window;
  const ImageStrides& from = window.data_strides;
  const ImageStrides& to = args.patch_strides;
  const int64_t channels = args.group_inputs;
  const bool inside = y >= 0 && y < window.y.input;
  const int64_t begin = inside ? least(most(-x, 0), width) : width;
  const int64_t end = most(least(window.x.input - x, width), begin);
  const bool planar = to.x == 1;
  for (int64_t plane = 0; plane < (planar ? channels : 1); ++plane) {
    float* line = row + plane * to.channel;
    if (begin > 0) fill_floats(line, zero(), begin * to.x);
    if (end < width) fill_floats(line + end * to.x, zero(), (width - end) * to.x);
  }
  if (begin == end) return;

  const float* source = image + y * from.y + (x + begin) * from.x;
  if (from.channel == 1 && from.x == channels && !planar) {
    return copy_floats(row + begin * channels, source, (end - begin) * channels);
  }
  const Nest<2>::Axis along_x = {end - begin, {to.x, from.x}};
  const Nest<2>::Axis along_channels = {channels, {to.channel, from.channel}};
  copy_plane(row + begin * to.x, source,
             planar ? Plane{along_x, along_channels} : Plane{along_channels, along_x});
}

void fill_patch(const ConvArgs& args, const float* image, const PixelBlock& pixels, float* patch) {
  const WindowAxis& y = args.window.y;
  const WindowAxis& x = args.window.x;
  const int64_t width = (pixels.width - 1) * x.stride + (x.kernel - 1) * x.dilation + 1;
  const int64_t height =
      (pixels.height - 1) * y.stride + (args.banded ? 0 : (y.kernel - 1) * y.dilation) + 1;
  for (int64_t band = 0; band < (args.banded ? y.kernel : 1); ++band) {
    for (int64_t row = 0; row < height; ++row) {
      fill_patch_row(args, image, pixels.y * y.stride - y.pad_before + band * y.dilation + row,
                     pixels.x * x.stride - x.pad_before, width,
                     patch + (band * args.band_rows + row) * args.patch_strides.y);
    }
  }
}

}  // namespace

void run_conv(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const ConvArgs*>(raw);
  const WindowArgs& window = args.window;
  const WindowAxis& y = window.y;
  const WindowAxis& x = window.x;
  const ImageStrides& out = window.output_strides;
  const ImageStrides& added = window.residual_strides;
  const int64_t depth = y.kernel * x.kernel * args.group_inputs;

  auto* const patch = reinterpret_cast<float*>(env.scratch);
  auto* const corners = reinterpret_cast<int64_t*>(patch + args.patch_size);
  auto* const strips = reinterpret_cast<std::byte*>(corners + round_up(y.block * x.block));
  const int64_t block_width = least(x.block, x.output);
  const int64_t column_step = x.stride * args.patch_strides.x;
  for (int64_t row = 0; row < y.block; ++row) {
    const int64_t start = row * y.stride * args.patch_strides.y;
    for (int64_t column = 0; column < block_width; ++column) {
      corners[row * block_width + column] = start + column * column_step;
    }
  }
  // Rows that follow one another in the output make one product.
  const bool joined = out.y == x.output * out.x && added.y == x.output * added.x;

  // Neighbouring units that differ only in their columns share the patch.
  const bool columns_first =
      args.loop_places[ConvArgs::loop_columns] == 0 || (x.output <= x.block && y.output <= y.block);
  bool follows = env.resumes;
  for_each_unit(window.tiling, args.loops, first, last, [&](const Cursor<1>& at) {
    const auto index = [&](ConvArgs::Loop loop) { return at.index[args.loop_places[loop]]; };
    const int64_t top = index(ConvArgs::loop_y) * y.block;
    const int64_t left = index(ConvArgs::loop_x) * x.block;
    const PixelBlock pixels = {top, left, least(y.block, y.output - top),
                               least(x.block, x.output - left)};
    const int64_t group = index(ConvArgs::loop_group);
    const int64_t image = index(ConvArgs::loop_image);
    const int64_t column = index(ConvArgs::loop_columns) * args.column_block;

    const ImageStrides& in = window.data_strides;
    const float* data =
        address(env, window.data) + image * in.image + group * args.group_inputs * in.channel;
    const int64_t start = left * x.stride - x.pad_before;
    const int64_t end = start + (pixels.width - 1) * x.stride + (x.kernel - 1) * x.dilation + 1;
    if (args.in_place || (args.mirrors_input && start >= 0 && end <= x.input)) {
      data += (top * y.stride - y.pad_before) * in.y + start * in.x;
    } else {
      if (!follows || !columns_first || column == 0) fill_patch(args, data, pixels, patch);
      follows = true;
      data = patch;
    }

    const int64_t packed_column = group * round_up(args.group_outputs) + column;
    const int64_t rows_at_once = joined ? pixels.height : 1;
    for (int64_t row = 0; row < pixels.height; row += rows_at_once) {
      const auto offset = [&](const ImageStrides& strides) {
        return image * strides.image + (top + row) * strides.y + left * strides.x +
               group * args.group_outputs + column;
      };
      const Product product = {
          .data = data,
          .row_offsets = corners + row * block_width,
          .depth_offsets = args.tap_offsets,
          .weights = address(env, window.weights) + packed_column * depth,
          .rows = rows_at_once * pixels.width,
          .columns = least(args.column_block, args.group_outputs - column),
          .depth = depth,
          .output = address(env, window.output) + offset(out),
          .output_stride = out.x,
          .residual_stride = added.x,
          .finish = resolve(env, window.epilogue, packed_column, offset(added)),
          .next_weights = args.streams_weights ? 2 * lanes * depth : 0};
      args.dot_run ? multiply_as_dots(product, args.dot_run) : multiply(product);
      if (window.epilogue.program.size == 0) continue;
      apply_program(window.epilogue.program, product.output, product.rows, product.columns, out.x,
                    strips);
    }
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
