// 3x3 convolution by Winograd's F(4x4, 3x3): 36 multiplications for 16 results instead of 144.
#include "kernels/cpu/winograd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// A square of 4 x 4 output pixels.
struct Square {
  int64_t image;
  int64_t top;
  int64_t left;

  HWY_INLINE void next(const WindowArgs& window) {
    if ((left += 4) < window.x.output) return;
    left = 0;
    if ((top += 4) < window.y.output) return;
    top = 0;
    ++image;
  }
  HWY_INLINE int64_t offset(const ImageStrides& strides) const {
    return image * strides.image + top * strides.y + left * strides.x;
  }
};

/// Writes the square's channels to `to` in each of the 36 matrices.
template <bool AtBorder>
void read_square(const WinogradArgs& args, const float* data, const Square& square, float* to) {
  const WindowArgs& window = args.window;
  const int64_t y_stride = window.data_strides.y;
  const int64_t x_stride = window.data_strides.x;
  const int64_t top = square.top - window.y.pad_before;
  const int64_t left = square.left - window.x.pad_before;
  const int64_t corner = Square{square.image, top, left}.offset(window.data_strides);
  const int64_t point_size = args.inputs;
  const int64_t last_channel = args.inputs - lanes;
  for (int64_t next = 0; next < last_channel + lanes; next += lanes) {
    const int64_t channel = least(next, last_channel);
    Vec half[6][6];
    for (int y = 0; y < 6; ++y) {
      const int64_t row = corner + y * y_stride + channel;
      const int64_t width = within(top + y, window.y.input) ? window.x.input : 0;
      transform_input(
          [&](int x) {
            return AtBorder && !within(left + x, width) ? zero()
                                                        : load(data + (row + x * x_stride));
          },
          [&](int x, Vec value) { half[x][y] = value; });
    }
    for (int x = 0; x < 6; ++x) {
      float* column = to + x * 6 * point_size + channel;
      transform_input([&](int y) { return half[x][y]; },
                      [&](int y, Vec value) { store(value, column + y * point_size); });
    }
  }
}

/// `Plain` is for a square that lies wholly inside, in whole vectors, with no residual or slope.
template <bool Plain>
void write_square(const WinogradArgs& args, const float* from, const Finish& given, int64_t height,
                  int64_t width, int64_t columns, float* output) {
  const Finish finish = given;
  const ImageStrides out = args.window.output_strides;
  const ImageStrides& added = args.window.residual_strides;
  const int64_t point_size = args.column_block;
  const Vec low = splat(finish.clamps ? finish.low : -infinity);
  const Vec high = splat(finish.clamps ? finish.high : infinity);
  for (int64_t channel = 0; channel < columns; channel += lanes) {
    Vec half[4][6];
    for (int x = 0; x < 6; ++x) {
      const float* column = from + x * 6 * point_size + channel;
      transform_output([&](int y) { return load(column + y * point_size); },
                       [&](int y, Vec value) { half[y][x] = value; });
    }
    const Vec bias = finish.bias ? load(finish.bias + channel) : zero();
    for (int y = 0; y < height; ++y) {
      float* row = output + y * out.y + channel;
      Vec line[4];
      transform_output([&](int x) { return half[y][x]; },
                       [&](int x, Vec value) {
                         line[x] = hn::Add(value, bias);
                         if constexpr (Plain)
                           store(at_most(at_least(line[x], low), high), row + x * out.x);
                       });
      for (int x = 0; !Plain && x < width; ++x) {
        store_first(finish(line[x], y * added.y + x * added.x, channel, columns - channel),
                    row + x * out.x, columns - channel);
      }
    }
  }
}

void read_squares(const WinogradArgs& args, const Env& env, Square square, int64_t count,
                  float* to) {
  const WindowArgs& window = args.window;
  const auto inside = [](const WindowAxis& axis, int64_t start) {
    return start >= axis.pad_before && start - axis.pad_before + 6 <= axis.input;
  };
  for (int64_t i = 0; i < count; ++i, square.next(window)) {
    const auto read = inside(window.y, square.top) && inside(window.x, square.left)
                          ? read_square<false>
                          : read_square<true>;
    read(args, address(env, window.data), square, to + i * args.input_square_size);
  }
}

void write_squares(const WinogradArgs& args, const Env& env, Square square, int64_t count,
                   int64_t column, int64_t columns, const float* from, std::byte* strips) {
  const WindowArgs& window = args.window;
  const ImageStrides& out = window.output_strides;
  int64_t waiting = 0;  // pixels to the left that the program has yet to see
  for (int64_t i = 0; i < count; ++i, square.next(window)) {
    const int64_t height = least(4, window.y.output - square.top);
    const int64_t width = least(4, window.x.output - square.left);
    const Finish finish =
        resolve(env, window.epilogue, column, square.offset(window.residual_strides) + column);
    float* output = address(env, window.output) + square.offset(out) + column;
    const bool plain = width == 4 && columns % lanes == 0 && !finish.residual && !finish.slope;
    (plain ? write_square<true> : write_square<false>)(args, from + i * args.output_square_size,
                                                       finish, height, width, columns, output);

    if (window.epilogue.program.size == 0) continue;
    if (i + 1 < count && square.left + 4 < window.x.output) {
      waiting += 4;
      continue;
    }
    for (int64_t y = 0; y < height; ++y) {
      apply_program(window.epilogue.program, output + y * out.y - waiting * out.x, waiting + width,
                    columns, out.x, strips);
    }
    waiting = 0;
  }
}

}  // namespace

void run_winograd(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const WinogradArgs*>(raw);
  const WindowArgs& window = args.window;
  auto* const inputs = reinterpret_cast<float*>(env.scratch);
  float* const products = inputs + args.square_block * args.input_square_size;
  auto* const strips =
      reinterpret_cast<std::byte*>(products + args.square_block * args.output_square_size);
  const int64_t across = (window.x.output + 3) / 4;
  const int64_t down = (window.y.output + 3) / 4;

  int64_t transformed = -1;
  for_each_unit(window.tiling, args.loops, first, last, [&](const Cursor<1>& at) {
    const int64_t column = at.index[0] * args.column_block;
    const int64_t columns = least(args.column_block, args.outputs - column);
    const int64_t start = at.index[1] * args.square_block;
    const int64_t count = least(args.square_block, args.squares - start);
    const Square square = {start / across / down, start / across % down * 4, start % across * 4};
    if (transformed != start) read_squares(args, env, square, count, inputs);
    transformed = start;
    multiply_matrices(args, env, 36, inputs, count, column, columns, products);
    write_squares(args, env, square, count, column, columns, products, strips);
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
