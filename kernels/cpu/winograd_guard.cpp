#include "kernels/cpu/winograd_guard.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

constexpr int64_t max_points = 6;

/// Calls `visit(x, channel, vector)` over the pixels of row `y`. The last vector of channels
/// overlaps the one before.
template <class Visit>
HWY_INLINE void for_each_vector(const WinogradArgs& args, const SquareInput& input, int64_t y,
                                const Visit& visit) {
  const int64_t row = input.corner + y * input.y_stride;
  const int64_t last_channel = args.inputs - lanes;
  const auto walk = [&](const auto& fetch) {
    for (int64_t next = 0; next < last_channel + lanes; next += lanes) {
      const int64_t channel = least(next, last_channel);
      HUNCH_UNROLL
      for (int64_t x = 0; x < max_points; ++x) {
        if (x < input.left || x >= input.right) continue;
        visit(x, channel, fetch(input.data + (row + x * input.x_stride), channel));
      }
    }
  };
  if (!args.quad_offsets) {
    return walk([](const float* pixel, int64_t channel) { return load(pixel + channel); });
  }
  walk([&](const float* block, int64_t channel) {
    return load_quads(Floats(), block, args.quad_offsets + channel / 4);
  });
}

void fill_square_patch(const WinogradArgs& args, const float* data, const Square& square,
                       float* patch) {
  const int64_t points = args.side + args.taps_x - 1;
  const int64_t pixel_size = args.pieces * args.inputs;
  fill_floats(patch, zero(), (args.taps_y == 1 ? 1 : points) * points * pixel_size);
  for (int64_t piece = 0; piece < args.pieces; ++piece, patch += args.inputs) {
    const SquareInput input = locate(args, data, square, piece);
    for (int64_t y = input.top; y < input.bottom; ++y) {
      for_each_vector(args, input, y, [&](int64_t x, int64_t channel, Vec value) {
        store(value, patch + (y * points + x) * pixel_size + channel);
      });
    }
  }
}

Spoiled find_spoiled_in_piece(const WinogradArgs& args, const float* gains,
                              const SquareInput& input) {
  const Quad quad;
  // For each row, the energy of the taps from each of the first four pixels on.
  hn::Vec<Quad> rows[max_points];
  for (auto& row : rows) row = hn::Zero(quad);
  Vec all = zero();
  for (int64_t y = input.top; y < input.bottom; ++y) {
    Vec pixels[max_points];
    HUNCH_UNROLL
    for (Vec& energy : pixels) energy = zero();
    for_each_vector(args, input, y, [&](int64_t x, int64_t channel, Vec value) {
      pixels[x] = hn::MulAdd(hn::Mul(value, value), load(gains + channel), pixels[x]);
    });
    HUNCH_UNROLL
    for (const Vec& energy : pixels) all = hn::Add(all, energy);
    const auto from = [&](int x) {
      const Vec two = hn::Add(pixels[x], pixels[x + 1]);
      return args.taps_x == 2 ? two : hn::Add(two, pixels[x + 2]);
    };
    rows[y] = totals(from(0), from(1), from(2), from(3));
  }

  const auto whole = hn::SumOfLanes(quad, fold_to_quad(Floats(), all));
  const auto bits = [&](hn::Mask<Quad> mask, int64_t y) {
    uint8_t bytes[8];
    hn::StoreMaskBits(quad, mask, bytes);
    return static_cast<uint16_t>((bytes[0] & ((1 << args.side) - 1)) << (4 * y));
  };
  Spoiled spoiled;
  for (int64_t y = 0; y < (args.taps_y == 1 ? 1 : args.side); ++y) {
    auto windows = rows[y];
    for (int64_t tap = 1; tap < args.taps_y; ++tap) windows = hn::Add(windows, rows[y + tap]);
    // An infinity or NaN anywhere fails this for every window.
    const auto sound = hn::Lt(whole, hn::Mul(windows, hn::Set(quad, max_energy_ratio)));
    spoiled.results |= bits(hn::Not(sound), y);
    spoiled.empty |= bits(hn::Eq(windows, hn::Zero(quad)), y);
  }
  // A window may hold the huge input under a weight of zero, so its neighbours go too.
  if (spoiled.results != spoiled.empty) spoiled.results = UINT16_MAX;
  return spoiled;
}

}  // namespace

Spoiled find_spoiled(const WinogradArgs& args, const Env& env, const Square& square) {
  for (int64_t piece = 0; piece < args.pieces; ++piece) {
    const Spoiled spoiled =
        find_spoiled_in_piece(args, address(env, args.gains) + piece * args.inputs,
                              locate(args, address(env, args.window.data), square, piece));
    // A window that is empty in one piece may not be in the others.
    if (spoiled.results != 0) return args.pieces > 1 ? Spoiled{.results = UINT16_MAX} : spoiled;
  }
  return {};
}

void repair(const WinogradArgs& args, const Env& env, Spoiled spoiled, const Square& square,
            const SquareOutput& output, float* patch) {
  const WindowArgs& window = args.window;
  const int64_t depth = args.direct_depth;
  const int64_t pixel_size = args.pieces * args.inputs;
  const int64_t step = window.x.dilation * window.output_strides.x;
  const int64_t residual_step = window.x.dilation * window.residual_strides.x;
  const int64_t corners[] = {0, pixel_size, 2 * pixel_size, 3 * pixel_size};
  bool has_patch = false;
  for (int64_t y = 0; y < output.height; ++y) {
    const auto kind = [&](int64_t x) {
      return (spoiled.results >> (4 * y + x) & 1) + (spoiled.empty >> (4 * y + x) & 1) * 2;
    };
    // Neighbours of one kind make one product, which for empty windows has no terms.
    for (int64_t x = 0, end = 0; x < output.width; x = end) {
      while (end < output.width && kind(end) == kind(x)) ++end;
      if (kind(x) == 0) continue;
      const bool empty = kind(x) > 1;
      if (!empty && !has_patch) fill_square_patch(args, address(env, window.data), square, patch);
      has_patch = has_patch || !empty;
      Finish finish = output.finish;
      if (finish.residual)
        finish.residual += y * window.y.dilation * window.residual_strides.y + x * residual_step;
      multiply({.data = patch + (y * (args.side + args.taps_x - 1) + x) * pixel_size,
                .row_offsets = corners,
                .depth_offsets = args.tap_offsets,
                .weights = address(env, args.direct_weights) + output.column * depth,
                .rows = end - x,
                .columns = output.columns,
                .depth = empty ? 0 : depth,
                .output = output.data + y * window.y.dilation * window.output_strides.y + x * step,
                .output_stride = step,
                .residual_stride = residual_step,
                .finish = finish});
    }
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
