// Where Winograd's squares lie in the output, and what lies under them.
#pragma once

#include "kernels/cpu/simd.h"
#include "kernels/cpu/window_args.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

/// How many pixels, a dilation apart, lie within `distance`. It may stop counting at a square's
/// six.
HWY_INLINE int64_t pixels_within(const WindowAxis& axis, int64_t distance) {
  distance = most(distance, 0);
  if (distance == 0 || axis.dilation == 1) return distance;
  return distance > 6 * axis.dilation ? 6 : (distance + axis.dilation - 1) / axis.dilation;
}

/// Where a square begins along one axis. Its pixels lie a dilation apart, so those that begin
/// within one dilation of each other interleave.
struct SquareStart {
  /// From the square's number along the axis and those before it, which it leaves in `index`.
  HWY_INLINE SquareStart(const WindowAxis& axis, int64_t side, int64_t& index) {
    const int64_t period = side * axis.dilation;
    const int64_t count =
        axis.output / period * axis.dilation + least(axis.output % period, axis.dilation);
    phase = index % count % axis.dilation;
    at = index % count / axis.dilation * period + phase;
    index /= count;
  }

  /// False if it has gone back to the first.
  HWY_INLINE bool next(const WindowAxis& axis, int64_t side) {
    ++at;
    if (++phase == axis.dilation) {
      phase = 0;
      at += (side - 1) * axis.dilation;
    }
    if (at < axis.output) return true;
    at = phase = 0;
    return false;
  }

  int64_t at;
  int64_t phase;
};

/// A square of output pixels, `height` by `args.side`.
struct Square {
  HWY_INLINE Square(const WinogradArgs& args, int64_t index)
      : height(args.taps_y > 1 ? args.side : 1),
        x(args.window.x, args.side, index),
        y(args.window.y, height, index),
        image(index) {}

  HWY_INLINE void next(const WinogradArgs& args) {
    if (!x.next(args.window.x, args.side) && !y.next(args.window.y, height)) ++image;
  }
  HWY_INLINE int64_t offset(const ImageStrides& strides) const {
    return image * strides.image + y.at * strides.y + x.at * strides.x;
  }

  int64_t height;
  SquareStart x;
  SquareStart y;
  int64_t image;
};

/// Where the pixels under a square lie. Those outside [top, bottom) and [left, right) are padding.
struct SquareInput {
  const float* data;
  int64_t corner;
  int64_t y_stride;
  int64_t x_stride;
  int64_t top;
  int64_t bottom;
  int64_t left;
  int64_t right;
};

/// What lies under one piece of the window. Blocks have no padding, so those past the last that is
/// needed count as zero.
HWY_INLINE SquareInput locate(const WinogradArgs& args, const float* data, const Square& square,
                              int64_t piece) {
  const WindowAxis& y = args.window.y;
  const WindowAxis& x = args.window.x;
  const ImageStrides& in = args.window.data_strides;
  const int64_t top = square.y.at - y.pad_before + args.piece_starts[2 * piece] * y.dilation;
  const int64_t left = square.x.at - x.pad_before + args.piece_starts[2 * piece + 1] * x.dilation;
  const auto end = [&](const WindowAxis& axis, int64_t start, int64_t points) {
    return least(pixels_within(axis, (args.quad_offsets ? axis.output + 1 : axis.input) - start),
                 points);
  };
  return {.data = data,
          .corner = square.image * in.image + top * y.stride * in.y + left * x.stride * in.x,
          .y_stride = y.stride * y.dilation * in.y,
          .x_stride = x.stride * x.dilation * in.x,
          .top = pixels_within(y, -top),
          .bottom = end(y, top, square.height + args.taps_y - 1),
          .left = pixels_within(x, -left),
          .right = end(x, left, args.side + args.taps_x - 1)};
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
