// 3x3 convolution by Winograd's F(4x4, 3x3), with 36 multiplications for 16 results instead of 144;
// and 2x2 convolution by F(3x3, 2x2), with 16 for 9 instead of 36.
#include "kernels/cpu/winograd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// A square of output pixels.
struct Square {
  int64_t image;
  int64_t top;
  int64_t left;

  HWY_INLINE void next(const WindowArgs& window, int side) {
    if ((left += side) < window.x.output) return;
    left = 0;
    if ((top += side) < window.y.output) return;
    top = 0;
    ++image;
  }
  HWY_INLINE int64_t offset(const ImageStrides& strides) const {
    return image * strides.image + top * strides.y + left * strides.x;
  }
};

template <class Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag tag, const float* block, const int64_t* offsets) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(tag, block + *offsets);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_quads(half, block, offsets + hn::MaxLanes(Tag()) / 8),
                       load_quads(half, block, offsets));
  }
}

/// Writes the square's channels to `to` for each point. Blocks have no padding, so those past the
/// last that is needed count as zero.
template <class Taps, bool AtBorder, bool Blocks>
void read_square(const WinogradArgs& args, const float* data, const Square& square, float* to) {
  const WindowArgs& window = args.window;
  const int64_t y_stride = window.data_strides.y * window.y.stride;
  const int64_t x_stride = window.data_strides.x * window.x.stride;
  const int64_t height = Blocks ? window.y.output + 1 : window.y.input;
  const int64_t full_width = Blocks ? window.x.output + 1 : window.x.input;
  const int64_t top = square.top - window.y.pad_before;
  const int64_t left = square.left - window.x.pad_before;
  const int64_t corner =
      square.image * window.data_strides.image + top * y_stride + left * x_stride;
  const int64_t point_size = args.inputs;
  const int64_t last_channel = args.inputs - lanes;
  for (int64_t next = 0; next < last_channel + lanes; next += lanes) {
    const int64_t channel = least(next, last_channel);
    Vec half[Taps::points][Taps::points];
    HUNCH_UNROLL
    for (int y = 0; y < Taps::points; ++y) {
      const int64_t row = corner + y * y_stride;
      const int64_t width = within(top + y, height) ? full_width : 0;
      Taps::transform_input(
          [&](int x) {
            if (AtBorder && !within(left + x, width)) return zero();
            const float* const pixel = data + (row + x * x_stride);
            return Blocks ? load_quads(Floats(), pixel, args.quad_offsets + channel / 4)
                          : load(pixel + channel);
          },
          [&](int x, Vec value) { half[x][y] = value; });
    }
    HUNCH_UNROLL
    for (int x = 0; x < Taps::points; ++x) {
      float* column = to + x * Taps::points * point_size + channel;
      Taps::transform_input([&](int y) { return half[x][y]; },
                            [&](int y, Vec value) { store(value, column + y * point_size); });
    }
  }
}

/// `Whole` is for columns that are whole vectors.
template <class Taps, bool Whole>
void write_square(const WinogradArgs& args, const float* from, const Finish& given, int64_t height,
                  int64_t width, int64_t columns, float* output) {
  const Finish finish = given;
  const ImageStrides out = args.window.output_strides;
  const ImageStrides& added = args.window.residual_strides;
  const int64_t point_size = args.column_block;
  const Vec low = splat(finish.clamps ? finish.low : -infinity);
  const Vec high = splat(finish.clamps ? finish.high : infinity);
  for (int64_t channel = 0; channel < columns; channel += lanes) {
    const int64_t count = Whole ? lanes : columns - channel;
    Vec half[Taps::side][Taps::points];
    HUNCH_UNROLL
    for (int x = 0; x < Taps::points; ++x) {
      const float* column = from + x * Taps::points * point_size + channel;
      HUNCH_KEEP_IN_REGISTER(column);
      Taps::transform_output([&](int y) { return load(column + y * point_size); },
                             [&](int y, Vec value) { half[y][x] = value; });
    }
    const Vec bias = finish.bias ? load(finish.bias + channel) : zero();
    for (int y = 0; y < height; ++y) {
      Vec line[Taps::side];
      Taps::transform_output([&](int x) { return half[y][x]; },
                             [&](int x, Vec value) { line[x] = hn::Add(value, bias); });
      if (finish.residual) {
        const float* const residual = finish.residual + y * added.y + channel;
        HUNCH_UNROLL
        for (int x = 0; x < Taps::side; ++x) {
          line[x] = hn::Add(line[x], load_first(residual + least(x, width - 1) * added.x, count));
        }
      }
      if (finish.slope) {
        HUNCH_UNROLL
        for (Vec& value : line) value = scale_negatives(value, load(finish.slope + channel));
      }
      float* const row = output + y * out.y + channel;
      HUNCH_UNROLL
      for (int x = 0; x < Taps::side; ++x) {
        if (x < width) store_first(at_most(at_least(line[x], low), high), row + x * out.x, count);
      }
    }
  }
}

template <class Taps>
void read_squares(const WinogradArgs& args, const Env& env, Square square, int64_t count,
                  float* to) {
  const WindowArgs& window = args.window;
  const bool blocks = args.quad_offsets != nullptr;
  const auto inside = [&](const WindowAxis& axis, int64_t start) {
    const int64_t extent = blocks ? axis.output + 1 : axis.input;
    return start >= axis.pad_before && start - axis.pad_before + Taps::points <= extent;
  };
  constexpr bool strides = Taps::side == TwoTaps::side;
  const auto read_inner =
      blocks ? read_square<Taps, false, strides> : read_square<Taps, false, false>;
  const auto read_outer =
      blocks ? read_square<Taps, true, strides> : read_square<Taps, true, false>;
  for (int64_t i = 0; i < count; ++i, square.next(window, Taps::side)) {
    const auto read =
        inside(window.y, square.top) && inside(window.x, square.left) ? read_inner : read_outer;
    read(args, address(env, window.data), square, to + i * args.input_square_size);
  }
}

template <class Taps>
void write_squares(const WinogradArgs& args, const Env& env, Square square, int64_t count,
                   int64_t column, int64_t columns, const float* from, std::byte* strips) {
  const WindowArgs& window = args.window;
  const ImageStrides& out = window.output_strides;
  int64_t waiting = 0;  // pixels to the left that the program has yet to see
  for (int64_t i = 0; i < count; ++i, square.next(window, Taps::side)) {
    const int64_t height = least(Taps::side, window.y.output - square.top);
    const int64_t width = least(Taps::side, window.x.output - square.left);
    const Finish finish =
        resolve(env, window.epilogue, column, square.offset(window.residual_strides) + column);
    float* output = address(env, window.output) + square.offset(out) + column;
    const bool whole = columns % lanes == 0;
    (whole ? write_square<Taps, true>
           : write_square<Taps, false>)(args, from + i * args.output_square_size, finish, height,
                                        width, columns, output);

    if (window.epilogue.program.size == 0) continue;
    if (i + 1 < count && square.left + Taps::side < window.x.output) {
      waiting += Taps::side;
      continue;
    }
    for (int64_t y = 0; y < height; ++y) {
      apply_program(window.epilogue.program, output + y * out.y - waiting * out.x, waiting + width,
                    columns, out.x, strips);
    }
    waiting = 0;
  }
}

template <class Taps>
void run_squares(const WinogradArgs& args, const Env& env, int64_t first, int64_t last) {
  const WindowArgs& window = args.window;
  auto* const inputs = reinterpret_cast<float*>(env.scratch);
  float* const products = inputs + args.square_block * args.input_square_size;
  auto* const strips =
      reinterpret_cast<std::byte*>(products + args.square_block * args.output_square_size);
  const int64_t across = (window.x.output + Taps::side - 1) / Taps::side;
  const int64_t down = (window.y.output + Taps::side - 1) / Taps::side;

  int64_t transformed = -1;
  for_each_unit(window.tiling, args.loops, first, last, [&](const Cursor<1>& at) {
    const int64_t column = at.index[0] * args.column_block;
    const int64_t columns = least(args.column_block, args.outputs - column);
    const int64_t start = at.index[1] * args.square_block;
    const int64_t count = least(args.square_block, args.squares - start);
    const Square square = {start / across / down, start / across % down * Taps::side,
                           start % across * Taps::side};
    if (transformed != start) read_squares<Taps>(args, env, square, count, inputs);
    transformed = start;
    multiply_matrices(args, env, Taps::points * Taps::points, inputs, count, column, columns,
                      products);
    write_squares<Taps>(args, env, square, count, column, columns, products, strips);
  });
}

}  // namespace

void run_winograd(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const WinogradArgs*>(raw);
  (args.window.x.kernel == 3 ? run_squares<ThreeTaps> : run_squares<TwoTaps>)(args, env, first,
                                                                              last);
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
