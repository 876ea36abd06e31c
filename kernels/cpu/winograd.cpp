// 3x3 convolution by Winograd's F(4x4, 3x3), with 36 multiplications for 16 results instead of 144;
// or by F(2x2, 3x3), with 16 for 4; and 2x2 convolution by F(3x3, 2x2), with 16 for 9 instead
// of 36.
#include "kernels/cpu/winograd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// The energies of the four quarters of a square's inside, and of its sides.
struct Energies {
  HWY_INLINE Energies() : cores{zero(), zero(), zero(), zero()}, sides(zero()) {}  // as for Total
  Vec cores[4];
  Vec sides;
};

/// Transforms one vector of channels. `fetch(offset)` gives that of a pixel, and `has(y, x)` says
/// whether there is one.
template <class Taps, class Has, class Fetch>
HWY_INLINE void read_vector(const SquareInput& input, int64_t row, const Has& has,
                            const Fetch& fetch, const float* gains, Energies& energies, float* to,
                            int64_t point_size) {
  constexpr int last = Taps::points - 1;
  Vec half[Taps::points][Taps::points];
  Energies plain;
  HUNCH_UNROLL
  for (int y = 0; y < Taps::points; ++y, row += input.y_stride) {
    HUNCH_KEEP_IN_REGISTER(row);
    const int quarters = y * 2 / Taps::points * 2;
    Taps::transform_input(
        [&](int x) {
          if (!has(y, x)) return zero();
          const Vec value = fetch(row + x * input.x_stride);
          // A corner reaches only the result whose window holds it.
          const int borders = (x % last == 0) + (y % last == 0);
          Vec& energy = borders > 0 ? plain.sides : plain.cores[quarters + x * 2 / Taps::points];
          if (borders < 2) energy = hn::MulAdd(value, value, energy);
          return value;
        },
        [&](int x, Vec value) { half[x][y] = value; });
    if (y != last / 2 && y != last - 1) continue;
    HUNCH_UNROLL
    for (int i = quarters; i < quarters + 2; ++i) {
      energies.cores[i] = hn::MulAdd(plain.cores[i], load(gains), energies.cores[i]);
    }
  }
  energies.sides = hn::MulAdd(plain.sides, load(gains), energies.sides);
  HUNCH_UNROLL
  for (int x = 0; x < Taps::points; ++x) {
    float* column = to + x * Taps::points * point_size;
    HUNCH_KEEP_IN_REGISTER(column);
    Taps::transform_input([&](int y) { return half[x][y]; },
                          [&](int y, Vec value) { store(value, column + y * point_size); });
  }
}

HWY_INLINE bool are_contiguous(const int64_t* quads) {
  bool all = true;
  for (int64_t i = 1; i < lanes / 4; ++i) all = all && quads[i] == quads[0] + 4 * i;
  return all;
}

/// Writes the square's channels to `to` for each point, and returns whether it `is_even`.
template <class Taps, bool AtBorder, bool Blocks>
bool read_square(const WinogradArgs& args, const SquareInput& input, const float* gains,
                 const Square& square, float* to) {
  const float* const data = input.data;
  const int64_t point_size = args.input_point_size;
  const int64_t last_channel = args.inputs - lanes;
  const auto bits = [](int64_t begin, int64_t end) {
    return begin < end ? (1U << end) - (1U << begin) : 0;
  };
  const uint32_t rows = bits(input.top, input.bottom);
  const uint32_t columns = bits(input.left, input.right);
  // Without padding, the window of a square's first result is always there.
  const auto has = [&](int y, int x) {
    return !AtBorder ||
           (((Blocks && y < 2) || (rows >> y & 1)) && ((Blocks && x < 2) || (columns >> x & 1)));
  };
  Energies energies;
  for (int64_t next = 0; next < last_channel + lanes; next += lanes, to += vector_step) {
    const int64_t channel = least(next, last_channel);
    const int64_t* const quads = Blocks ? args.quad_offsets + channel / 4 : nullptr;
    if (!Blocks || are_contiguous(quads)) {
      const auto fetch = [&](int64_t offset) { return load(data + offset); };
      read_vector<Taps>(input, input.corner + (Blocks ? *quads : channel), has, fetch,
                        gains + channel, energies, to, point_size);
    } else {
      const auto fetch = [&](int64_t offset) { return load_quads(Floats(), data + offset, quads); };
      read_vector<Taps>(input, input.corner, has, fetch, gains + channel, energies, to, point_size);
    }
  }
  // The later cores are for the later half of the results, which may lie outside the output.
  static constexpr float empty[2][2][4] = {
      {{1, 1, 1, 1}, {1, infinity, 1, infinity}},
      {{1, 1, infinity, infinity}, {1, infinity, infinity, infinity}}};
  const int64_t half = (args.side + 1) / 2;
  const bool low = AtBorder && args.window.y.output - square.y.at <= half * args.window.y.dilation;
  const bool narrow =
      AtBorder && args.window.x.output - square.x.at <= half * args.window.x.dilation;
  return is_even(energies.cores, energies.sides, hn::LoadU(Quad(), empty[low][narrow]));
}

template <class Taps, bool Full>
void write_square(const WinogradArgs& args, const float* from, const SquareOutput& output) {
  const RowWriter<Taps::side, Full> writer(args.window, output);
  const int64_t row_step = args.window.y.dilation * args.window.output_strides.y;
  const int64_t residual_step = args.window.y.dilation * args.window.residual_strides.y;
  const int64_t point_size = args.product_point_size;
  const int64_t height = Full ? Taps::side : output.height;
  const int64_t columns = output.columns;
  for (int64_t channel = 0; channel < columns; channel += lanes, from += vector_step) {
    Vec half[Taps::side][Taps::points];
    HUNCH_UNROLL
    for (int x = 0; x < Taps::points; ++x) {
      const float* column = from + x * Taps::points * point_size;
      HUNCH_KEEP_IN_REGISTER(column);
      Taps::transform_output([&](int y) { return load(column + y * point_size); },
                             [&](int y, Vec value) { half[y][x] = value; });
    }
    const Vec bias = writer.bias(channel);
    const auto write_row = [&](int y) {
      Vec line[Taps::side];
      Taps::transform_output([&](int x) { return half[y][x]; },
                             [&](int x, Vec value) { line[x] = hn::Add(value, bias); });
      writer.write(line, channel, y * row_step, y * residual_step);
    };
    // The smaller square fits the registers.
    if constexpr (Full && Taps::points == TwoTaps::points) {
      HUNCH_UNROLL
      for (int y = 0; y < Taps::side; ++y) write_row(y);
    } else {
      for (int y = 0; y < height; ++y) write_row(y);
    }
  }
}

template <class Taps>
HWY_NOINLINE void read_squares(const WinogradArgs& args, const Env& env, Square square,
                               int64_t count, const WinogradScratch& scratch) {
  const bool blocks = args.quad_offsets != nullptr;
  constexpr bool strides = Taps::side == TwoTaps::side;
  const auto read_inner =
      blocks ? read_square<Taps, false, strides> : read_square<Taps, false, false>;
  const auto read_outer =
      blocks ? read_square<Taps, true, strides> : read_square<Taps, true, false>;
  const float* const data = address(env, args.window.data);
  const float* const gains = address(env, args.gains);
  for (int64_t i = 0; i < count; ++i, square.next(args)) {
    bool even = true;
    for (int64_t piece = 0; piece < args.pieces; ++piece) {
      const SquareInput input = locate(args, data, square, piece);
      const bool inside =
          input.top + input.left == 0 && input.bottom + input.right == 2 * Taps::points;
      even &= (inside ? read_inner : read_outer)(
          args, input, gains + piece * args.inputs, square,
          scratch.inputs(i) + piece * round_up(args.inputs) * square_group);
    }
    scratch.spoiled[i] = even ? Spoiled() : find_spoiled(args, env, square);
  }
}

template <class Taps>
void write_squares(const WinogradArgs& args, const Env& env, Square square, int64_t count,
                   int64_t column, int64_t columns, const WinogradScratch& scratch) {
  const WindowArgs& window = args.window;
  const ImageStrides& out = window.output_strides;
  const auto write_part = write_square<Taps, false>;
  const auto write_full = columns % lanes == 0 ? write_square<Taps, true> : write_part;
  float* const first_output = address(env, window.output) + column;
  SquareOutput to = {.column = column,
                     .columns = columns,
                     .finish = resolve(env, window.epilogue, column, column)};
  const float* const first_residual = to.finish.residual;
  int64_t waiting = 0;  // pixels to the left that the program has yet to see
  for (int64_t i = 0; i < count; ++i, square.next(args)) {
    to.data = first_output + square.offset(out);
    to.height = least(Taps::side, pixels_within(window.y, window.y.output - square.y.at));
    to.width = least(Taps::side, pixels_within(window.x, window.x.output - square.x.at));
    if (first_residual)
      to.finish.residual = first_residual + square.offset(window.residual_strides);
    const auto write = to.height + to.width == 2 * Taps::side ? write_full : write_part;
    write(args, scratch.products(i), to);
    const Spoiled spoiled = scratch.spoiled[i];
    if (HWY_UNLIKELY(spoiled.results)) {
      repair(args, env, spoiled, square, to, scratch.patch);
    }

    if (window.epilogue.program.size == 0) continue;
    if (i + 1 < count && window.x.dilation == 1 && square.x.at + Taps::side < window.x.output) {
      waiting += Taps::side;
      continue;
    }
    for (int64_t y = 0; y < to.height; ++y) {
      apply_program(window.epilogue.program,
                    to.data + y * window.y.dilation * out.y - waiting * out.x, waiting + to.width,
                    columns, window.x.dilation * out.x, scratch.strips);
    }
    waiting = 0;
  }
}

/// Lists the results and residuals of `count` squares, and the inputs of as many after them.
HWY_NOINLINE void list_rows(const WinogradArgs& args, const Env& env, Square square, int64_t count,
                            RowFetcher& ahead) {
  const WindowArgs& window = args.window;
  const int64_t side = args.side;
  const auto add = [&](const Ref& image, const ImageStrides& strides, int64_t channels,
                       int64_t offset, int64_t height, int64_t width) {
    // Wide gaps between the pixels would be fetched too.
    if (image.slot < 0 || strides.x > 2 * channels) return;
    for (int64_t y = 0; y < height; ++y) {
      ahead.add(address(env, image), square.offset(strides) + offset + y * strides.y,
                width * strides.x);
    }
  };
  for (int64_t done = 0; done < 2 * count;) {
    const int64_t in_row = least((window.x.output - square.x.at + side - 1) / side,
                                 (done < count ? count : 2 * count) - done);
    const ImageStrides& in = window.data_strides;
    if (done < count) {
      add(window.output, window.output_strides, args.outputs, 0, side, in_row * side);
      add(window.epilogue.residual, window.residual_strides, args.outputs, 0, side, in_row * side);
    } else if (!args.quad_offsets) {
      add(window.data, in, args.inputs, -window.y.pad_before * in.y, side + window.y.kernel - 1,
          in_row * side + 1);
    }
    done += in_row;
    square.x.at += (in_row - 1) * side;
    square.next(args);
  }
}

template <class Taps>
void run_squares(const WinogradArgs& args, const Env& env, int64_t first, int64_t last) {
  const WindowArgs& window = args.window;
  const WinogradScratch scratch(args, env, Taps::points * Taps::points);

  bool follows = env.resumes;  // another unit
  for_each_unit(window.tiling, args.loops, first, last, [&](const Cursor<1>& at) {
    const int64_t column = at.index[0] * args.column_block;
    const int64_t columns = least(args.column_block, args.outputs - column);
    const int64_t start = at.index[1] * args.square_block;
    const int64_t count = least(args.square_block, args.squares - start);
    const Square square(args, start);
    if (!follows || column == 0)
      read_squares<typename Taps::Input>(args, env, square, count, scratch);
    follows = true;
    RowFetcher ahead;
    if (args.fetches_pixels && column == 0) list_rows(args, env, square, count, ahead);
    scratch.multiply(address(env, window.weights), count, column, columns, ahead);
    write_squares<Taps>(args, env, square, count, column, columns, scratch);
  });
}

}  // namespace

void run_winograd(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const WinogradArgs*>(raw);
  constexpr decltype(&run_squares<TwoTaps>) by_side[] = {
      run_squares<ThreeTapsInPairs>, run_squares<TwoTaps>, run_squares<ThreeTaps>};
  by_side[args.side - 2](args, env, first, last);
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
