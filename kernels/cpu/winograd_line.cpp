// Convolution with three or more taps along one axis, at any dilation, by Winograd's F(4, 3).
#include "kernels/cpu/winograd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// Transforms each piece of a quartet's inputs, and returns whether together they are `is_even`.
template <bool AtBorder>
HWY_INLINE bool read_quartet(const WinogradArgs& args, const float* data, const float* gains,
                             const Square& quartet, float* to) {
  const WindowAxis& x = args.window.x;
  const ImageStrides& in = args.window.data_strides;
  const int64_t first = quartet.offset(in) - x.pad_before * in.x;
  const int64_t step = x.dilation * in.x;
  const int64_t point_size = args.input_point_size;
  const int64_t channels = args.inputs;
  // The first and the last pixel each reach only the result whose window holds them.
  Vec cores[2] = {zero(), zero()};
  for (int64_t piece = 0; piece < args.pieces; ++piece, gains += channels) {
    const SquareInput input = AtBorder ? locate(args, data, quartet, piece) : SquareInput();
    const int64_t corner = first + args.piece_starts[2 * piece + 1] * step;
    for (int64_t next = 0; next < channels; next += lanes, to += vector_step) {
      const int64_t channel = least(next, channels - lanes);
      Vec core[2] = {zero(), zero()};
      ThreeTaps::transform_input(
          [&](int i) {
            if (AtBorder && (i < input.left || i >= input.right)) return zero();
            const Vec value = load(data + (corner + i * step + channel));
            if (i % 5 != 0) core[i / 3] = hn::MulAdd(value, value, core[i / 3]);
            return value;
          },
          [&](int i, Vec value) { store(value, to + i * point_size); });
      const Vec gain = load(gains + channel);
      cores[0] = hn::MulAdd(core[0], gain, cores[0]);
      cores[1] = hn::MulAdd(core[1], gain, cores[1]);
    }
  }
  return is_even({cores[0], cores[1], cores[0], cores[1]}, zero(), hn::Set(Quad(), 1));
}

void read_quartets(const WinogradArgs& args, const Env& env, Square quartet, int64_t count,
                   const WinogradScratch& scratch) {
  const WindowAxis& x = args.window.x;
  const float* const data = address(env, args.window.data);
  const float* const gains = address(env, args.gains);
  const int64_t last_inside = x.input + x.pad_before - (x.kernel + 2) * x.dilation - 1;
  for (int64_t i = 0; i < count; ++i, quartet.next(args)) {
    const bool even = quartet.x.at >= x.pad_before && quartet.x.at <= last_inside
                          ? read_quartet<false>(args, data, gains, quartet, scratch.inputs(i))
                          : read_quartet<true>(args, data, gains, quartet, scratch.inputs(i));
    scratch.spoiled[i] = even ? Spoiled() : find_spoiled(args, env, quartet);
  }
}

template <bool Full>
HWY_INLINE void write_quartet(const WinogradArgs& args, const float* from,
                              const SquareOutput& output) {
  const RowWriter<4, Full> writer(args.window, output);
  const int64_t point_size = args.product_point_size;
  const int64_t columns = output.columns;
  for (int64_t channel = 0; channel < columns; channel += lanes, from += vector_step) {
    const Vec bias = writer.bias(channel);
    Vec line[4];
    ThreeTaps::transform_output([&](int i) { return load(from + i * point_size); },
                                [&](int i, Vec value) { line[i] = hn::Add(value, bias); });
    writer.write(line, channel, 0, 0);
  }
}

void write_quartets(const WinogradArgs& args, const Env& env, Square quartet, int64_t count,
                    int64_t column, int64_t columns, const WinogradScratch& scratch) {
  const WindowArgs& window = args.window;
  const int64_t dilation = window.x.dilation;
  float* const first_output = address(env, window.output) + column;
  SquareOutput to = {.height = 1,
                     .column = column,
                     .columns = columns,
                     .finish = resolve(env, window.epilogue, column, column)};
  const float* const first_residual = to.finish.residual;
  int64_t waiting = 0;
  for (int64_t i = 0; i < count; ++i, quartet.next(args)) {
    to.data = first_output + quartet.offset(window.output_strides);
    to.width = least(pixels_within(window.x, window.x.output - quartet.x.at), 4);
    if (first_residual)
      to.finish.residual = first_residual + quartet.offset(window.residual_strides);
    const float* const from = scratch.products(i);
    to.width == 4 && columns % lanes == 0 ? write_quartet<true>(args, from, to)
                                          : write_quartet<false>(args, from, to);
    const Spoiled spoiled = scratch.spoiled[i];
    if (HWY_UNLIKELY(spoiled.results)) {
      repair(args, env, spoiled, quartet, to, scratch.patch);
    }
    if (window.epilogue.program.size == 0) continue;
    // Without a dilation, the program takes the quartets of a row together.
    if (dilation == 1 && i + 1 < count && quartet.x.at + 4 < window.x.output) {
      waiting += 4;
      continue;
    }
    apply_program(window.epilogue.program, to.data - waiting * window.output_strides.x,
                  waiting + to.width, columns, dilation * window.output_strides.x, scratch.strips);
    waiting = 0;
  }
}

}  // namespace

void run_line_winograd(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const WinogradArgs*>(raw);
  const WinogradScratch scratch(args, env, ThreeTaps::points);

  bool follows = env.resumes;  // another unit
  for_each_unit(args.window.tiling, args.loops, first, last, [&](const Cursor<1>& at) {
    const int64_t column = at.index[0] * args.column_block;
    const int64_t columns = least(args.column_block, args.outputs - column);
    const int64_t start = at.index[1] * args.square_block;
    const int64_t count = least(args.square_block, args.squares - start);
    const Square quartet(args, start);
    if (!follows || column == 0) read_quartets(args, env, quartet, count, scratch);
    follows = true;
    RowFetcher ahead;
    scratch.multiply(address(env, args.window.weights), count, column, columns, ahead);
    write_quartets(args, env, quartet, count, column, columns, scratch);
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
