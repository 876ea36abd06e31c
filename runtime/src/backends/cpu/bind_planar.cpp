// Conv and Pool with the vector along the pixels.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "backends/cpu/windows.h"

namespace hunch {
namespace {

using namespace kernels;

/// A patch should stay in L1, but may take a part of L2 so that less of it is its rim.
constexpr int64_t wanted_patch_floats = 6'000;
constexpr int64_t most_patch_floats = 48'000;

/// An axis's bands, and for each tap its band and its place in that.
struct BandLayout {
  std::vector<int64_t> starts;
  std::vector<std::pair<int64_t, int64_t>> taps;
  int64_t extra = 0;

  /// A tap joins a band unless a whole `block` of pixels would lie between it and the tap before.
  BandLayout(const Axis& axis, int64_t block) {
    const int64_t period = axis.stride / std::gcd(axis.stride, axis.dilation);
    const int64_t step = period * axis.dilation / axis.stride;
    for (int64_t k = 0; k < axis.kernel; ++k) {
      if (k < period || step > block) {
        taps.emplace_back(std::ssize(starts), 0);
        starts.push_back(k * axis.dilation);
      } else {
        taps.emplace_back(k % period, k / period * step);
        extra = taps.back().second;
      }
    }
  }

  int64_t count() const { return std::ssize(starts); }
  PlanarArgs::Bands bind(Binder& binder) const {
    const auto table = binder.make_array<int64_t>(starts.size());
    std::ranges::copy(starts, table.begin());
    return {count(), table.data(), extra};
  }
};

int64_t whole_vectors(int64_t floats) { return (floats + max_lanes - 1) / max_lanes * max_lanes; }

/// Of one vector of pixels, for each term. With one channel, loading the pixels takes the time.
double term_cycles(double channels) { return std::max(0.6 * channels, 0.9); }

/// Sets the sizes of blocks and of the patch. Returns the bands along y and x.
std::array<BandLayout, 2> cut_blocks(PlanarArgs& args, const Node& node) {
  const auto [y, x] = axes_of(node);
  WindowArgs& window = args.window;
  const int64_t height = std::max<int64_t>(window.y.output, 1);
  const int64_t width = std::max<int64_t>(window.x.output, 1);
  // Interleaved channels are transposed a vector at a time.
  const int64_t fewest = window.data_strides.channel == 1     ? args.group_inputs
                         : window.output_strides.channel == 1 ? args.group_outputs
                                                              : max_lanes;
  args.group_block = even_block(args.groups, 1, 1 + (max_lanes - 1) / fewest);
  args.group_block = std::min(args.group_block, std::max<int64_t>(args.groups, 1));
  const int64_t channels = args.group_block * args.group_inputs;

  constexpr int64_t usual_rows = 8;
  BandLayout down(y, std::min(height, usual_rows));
  // Narrow rows are computed as one line, whose last tile should be a small part of it.
  const int64_t line_rows = width < planar_tile_pixels ? 4 * planar_tile_pixels / width : 2;
  const int64_t least_rows = std::min(height, std::max(4 * down.extra, line_rows)) + down.extra;
  const int64_t planes = channels * down.count() * std::min(x.stride, x.kernel);
  const int64_t wanted = std::clamp<int64_t>(most_patch_floats / (planes * least_rows),
                                             planar_tile_pixels, height > 1 ? 512 : 1024);
  window.x.block = std::min(even_block(width, wanted, planar_tile_pixels), width);
  BandLayout across(x, window.x.block);
  args.pitch = window.x.block + across.extra;
  if (window.x.block >= planar_tile_pixels) args.pitch = whole_vectors(args.pitch);

  const int64_t row_floats = channels * down.count() * across.count() * args.pitch;
  const int64_t rows = std::max(wanted_patch_floats / row_floats,
                                std::min(least_rows, most_patch_floats / row_floats));
  window.y.block = even_block(height, rows - down.extra, 1);
  const int64_t band_floats = (window.y.block + down.extra) * args.pitch;
  if (window.y.block == height && window.x.block == width) {
    const int64_t more = wanted_patch_floats / (row_floats * (height + down.extra));
    args.group_block = std::min(even_block(args.groups, more * args.group_block, args.group_block),
                                std::max<int64_t>(args.groups, 1));
  }
  // An odd number of cache lines keeps the channels out of each other's cache sets.
  args.band_size = whole_vectors(band_floats + max_lanes) | max_lanes;
  args.patch_size =
      args.group_block * args.group_inputs * down.count() * across.count() * args.band_size +
      planar_tile_pixels;
  return {down, across};
}

/// From `wanted` to twice that, the rows of a unit at which a block takes the fewest tiles.
int64_t choose_unit_rows(const PlanarArgs& args, int64_t wanted) {
  const int64_t height = args.window.y.block;
  const int64_t width = args.window.x.block;
  wanted = even_block(height, std::max(wanted, 2 * planar_tile_pixels / args.pitch), 1);
  if (width >= planar_tile_pixels) return wanted;
  const auto tiles = [&](int64_t rows) {
    return rows == 0 ? 0 : ((rows - 1) * args.pitch + width - 1) / planar_tile_pixels + 1;
  };
  return std::ranges::min(
      std::views::iota(wanted, std::min(2 * wanted, height) + 1), {},
      [&](int64_t rows) { return height / rows * tiles(rows) + tiles(height % rows); });
}

bool reads_in_place(const Node& node) {
  const auto [y, x] = axes_of(node);
  const auto is_unpadded = [](const Axis& axis) {
    return axis.pad_before.is(0) && axis.stays_inside();
  };
  return node.inputs[0].stride(-1).is(1) && x.stride == 1 && is_unpadded(y) && is_unpadded(x);
}

const int64_t* make_input_offsets(Binder& binder, const Node& node, int64_t depth) {
  const auto [y, x] = axes_of(node);
  const Value& data = node.inputs[0];
  const auto offsets = binder.make_array<int64_t>(static_cast<size_t>(depth));
  for (int64_t i = 0; int64_t & offset : offsets) {
    const int64_t row = i / x.kernel;
    binder.set(offset, data.stride(1) * (row / y.kernel) +
                           data.stride(-2) * (row % y.kernel * y.dilation) +
                           i % x.kernel * x.dilation);
    ++i;
  }
  return offsets.data();
}

void bind_planar(Binder& binder, const Node& node) {
  const auto [y, x] = axes_of(node);
  const Value& out = node.outputs[0];
  const bool pools = node.is(kernels::pool);
  auto& args = binder.make<PlanarArgs>();
  WindowArgs& window = args.window;
  const size_t strips = bind_window(binder, window, node, 1, 1);
  const Dim groups = pools ? out.dim(1) : node.inputs[product_weights].dim(0).pin();
  binder.set(args.groups, groups);
  args.op = operation_of(node);
  args.group_inputs = pools ? 1 : node.inputs[0].dim(1).pin() / args.groups;
  args.group_outputs = pools ? 1 : out.dim(1).pin() / args.groups;
  const auto [down, across] = cut_blocks(args, node);
  args.y_bands = down.bind(binder);
  args.x_bands = across.bind(binder);

  const int64_t depth = args.group_inputs * y.kernel * x.kernel;
  const auto offsets = binder.make_array<int64_t>(static_cast<size_t>(depth));
  auto offset = offsets.begin();
  for (int64_t channel = 0; channel < args.group_inputs; ++channel) {
    for (const auto& [y_band, row] : down.taps) {
      for (const auto& [x_band, column] : across.taps) {
        const int64_t band = (channel * down.count() + y_band) * across.count() + x_band;
        *offset++ = band * args.band_size + row * args.pitch + column;
      }
    }
  }
  args.tap_offsets = offsets.data();
  if (reads_in_place(node)) args.input_offsets = make_input_offsets(binder, node, depth);

  const KernelSet& kernels = vector_kernels(binder.sketch());
  const auto outputs = static_cast<double>(args.group_outputs);
  const double pixel_ns =
      term_cycles(outputs) * static_cast<double>(depth) / static_cast<double>(3 * kernels.lanes) +
      0.1 * static_cast<double>(args.group_inputs * down.count() * across.count()) +
      outputs * (0.1 + (node.epilogue ? program_ns(node.epilogue->program) : 0));
  const double row_ns = pixel_ns * static_cast<double>(args.group_block * args.pitch);
  args.unit_rows = choose_unit_rows(args, std::llround(tile_ns / 2 / row_ns));
  args.sums_size = whole_vectors(args.unit_rows * args.pitch + planar_tile_pixels) | max_lanes;
  const int64_t floats =
      args.patch_size + 2 * args.group_block * args.group_outputs * args.sums_size;
  binder.need_scratch(static_cast<size_t>(floats) * sizeof(float) + strips);

  Loops loops = {{ceil_div(window.y.block, args.unit_rows)},
                 {ceil_div(x.output, window.x.block)},
                 {ceil_div(y.output, window.y.block)},
                 {out.dim(0)}};
  args.group_loop = window.data_strides.x == 1 && window.output_strides.x == 1 ? 3 : 1;
  loops.insert(loops.begin() + args.group_loop, {ceil_div(groups, args.group_block)});
  add_tiled_step(binder, pools ? planar_method.pool_name : planar_method.conv_name, kernels.planar,
                 &args, window.tiling, bind_loops(binder, args.loops, loops),
                 row_ns * static_cast<double>(args.unit_rows));
}

constexpr NodeKernel planar_kernel{.bind = bind_planar, .band_rows = 1};

std::optional<double> planar_cycles(const WindowSizes& sizes, const Node& node) {
  const auto [y, x] = axes_of(node);
  const auto height = static_cast<double>(std::max<int64_t>(y.output.planned(), 1));
  const auto width = static_cast<double>(std::max<int64_t>(x.output.planned(), 1));
  const auto rim = static_cast<double>(BandLayout(x, x.output.planned()).extra);
  const double tile = 4 * sizes.lanes;
  const double covered =
      std::min(std::ceil((height * (width + rim) - rim) / tile), height * std::ceil(width / tile)) *
      tile / (height * width);
  // A row shorter than a vector is copied as slowly as a whole one.
  const double copied = std::ceil(width / sizes.lanes) * sizes.lanes / width;
  const auto copy_cycles = [&](bool planar) {
    return copied * (planar ? 1.5 : transpose_cycles + 1.5);
  };
  return sizes.groups / sizes.lanes *
             (covered * (term_cycles(sizes.outputs) * sizes.inputs * sizes.taps + sizes.outputs) +
              1.3 * sizes.inputs * sizes.strides *
                  (sizes.scattered_data ? sizes.lanes : copy_cycles(sizes.planar_data)) +
              sizes.outputs * copy_cycles(sizes.planar_output)) +
         (40 * sizes.groups + 200) / (height * width);
}

void pack_planar(Builder& builder, Node& node) {
  node.kernel = &planar_kernel;
  if (node.is(kernels::pool)) return;
  Value& weights = node.inputs[product_weights];
  for (const Dim extent : weights.shape) extent.pin();
  weights = hunch::copy(weights);
  builder.sketch().buffer(weights).packed = true;
  pack_epilogue(node, 1);
}

}  // namespace

const WindowMethod planar_method = {"planar conv", "planar pool", planar_cycles, pack_planar, true};

}  // namespace hunch
