// Cuts an integer convolution, product or pooling into units, and lays out their patch.
#include <algorithm>
#include <cmath>

#include "backends/cpu/candidates.h"
#include "backends/cpu/narrow/integer_window.h"
#include "backends/cpu/narrow/panels.h"

namespace hunch {
namespace {

using namespace kernels;

constexpr double integer_products_per_ns = 72;
/// A patch of this many int16 stays in L1 beside the sums and a panel of weights.
constexpr int64_t cached_patch = 6144;
/// Fewer pixels would not hide fetching the weights, however large their patch.
constexpr int64_t fewest_pixels = 36;
/// Their sums take 12 KB with AVX2.
constexpr int64_t most_pixels = 192;

bool is_dense(const IntegerWindowParams& params) { return params.op <= IntegerOp::byte_product; }

/// Sets the bands for the axis's block, and returns the length of one.
int64_t choose_bands(PatchAxis& axis) {
  const int64_t band = (axis.block - 1) * axis.stride + 1;
  const int64_t span = (axis.kernel - 1) * axis.dilation + 1;
  const bool banded = axis.kernel * band < band + span - 1;
  axis.bands = banded ? axis.kernel : 1;
  axis.span = banded ? 1 : span;
  return band + axis.span - 1;
}

/// For blocks of about `pixels`, with `pitch` numbers to a pixel. Returns the size of a plane,
/// which is only right if it is not huge.
double lay_out_plane(IntegerWindowArgs& args, int64_t pixels, int64_t pitch) {
  PatchAxis& y = args.y;
  PatchAxis& x = args.x;
  // Square blocks share the most input, but short rows are slow to widen and to write.
  const int64_t rows = y.kernel > y.stride ? std::clamp<int64_t>(pixels / 24, 1, 6) : 1;
  const int64_t width = std::max<int64_t>(x.output, 1);
  const int64_t wanted = pixels / std::clamp<int64_t>(y.output, 1, rows);
  x.block = std::min(even_block(width, wanted, wanted >= 6 ? 6 : 1), width);
  y.block = even_block(y.output, pixels / x.block, 1);
  const int64_t lengths[] = {choose_bands(y), choose_bands(x)};
  const double size = static_cast<double>(y.bands * lengths[0]) *
                      static_cast<double>(x.bands * lengths[1]) * static_cast<double>(pitch);
  if (size > INT32_MAX) return size;
  x.patch_stride = pitch;
  x.band_stride = lengths[1] * pitch;
  y.patch_stride = x.bands * x.band_stride;
  y.band_stride = lengths[0] * y.patch_stride;
  args.plane_size = y.bands * y.band_stride;
  return size;
}

/// Blocks shrink until their patch is of a fair size. That of one pixel is as large as its window.
void lay_out_integer_patch(IntegerWindowArgs& args, const IntegerWindowParams& params,
                           int64_t depth, int64_t width) {
  const bool dense = is_dense(params);
  args.planes = params.planar ? params.channels : 1;
  args.channels = dense ? params.channels / args.planes : width;
  const auto affordable = static_cast<int64_t>(tile_ns * integer_products_per_ns) / (depth * width);
  // Results of four bytes are written panel by panel, so their block should stay in L1.
  const bool words = args.epilogue.type == Element::f32 || args.epilogue.type == Element::i32;
  const int64_t largest = dense && words
                              ? std::clamp<int64_t>(cached_patch / params.columns, 48, most_pixels)
                              : most_pixels;
  for (int64_t pixels = std::clamp<int64_t>(affordable, 6, largest);; pixels = pixels * 3 / 4) {
    const double size =
        lay_out_plane(args, pixels, args.channels) * static_cast<double>(args.planes);
    const int64_t limit = pixels > fewest_pixels ? cached_patch : 16 * cached_patch;
    if (size <= static_cast<double>(limit) || pixels == 1) break;
  }
  // The last taps of a run are filled up with whatever follows them, under weights of zero.
  args.patch_bytes = ((args.planes * args.plane_size + 3) * 2 + 63) / 64 * 64;
}

void list_taps(Binder& binder, IntegerWindowArgs& args, const IntegerWindowParams& params) {
  const auto step = [](const PatchAxis& axis) {
    return axis.bands > 1 ? axis.band_stride : axis.dilation * axis.patch_stride;
  };
  const bool dense = is_dense(params);
  const int64_t channels = dense ? args.channels : 1;
  std::vector<int32_t> taps;
  int64_t count = 0;
  for (int64_t plane = 0; plane < args.planes; ++plane) {
    for (int64_t ky = 0; ky < params.y.kernel; ++ky) {
      for (int64_t kx = 0; kx < params.x.kernel; ++kx) {
        const int64_t corner = plane * args.plane_size + ky * step(args.y) + kx * step(args.x);
        for (int64_t c = 0; c < channels; ++c, ++count) {
          if (!dense || count % params.run % params.together == 0) {
            taps.push_back(static_cast<int32_t>(corner + c));
          }
        }
      }
    }
  }
  if (!dense && taps.size() % 2 != 0) taps.push_back(taps.back());
  const auto table = binder.make_array<int32_t>(taps.size());
  std::ranges::copy(taps, table.begin());
  args.taps = table.data();
  args.tap_count = std::ssize(taps);
}

/// Binds the axes y and x, and returns the loops around them.
Loops bind_pixels(Binder& binder, IntegerWindowArgs& args, const Node& node, Dim (&blocks_of)[2]) {
  const auto& params = node.params<IntegerWindowParams>();
  const Value& data = node.inputs[integer_data];
  const Value& out = node.outputs[0];
  Value zero = node.inputs[integer_zero];
  zero.shape = out.shape;
  zero.strides.resize(zero.shape.size());
  const auto bind = [&](PatchAxis& axis, const IntegerWindowParams::Axis& window, const Loop& loop,
                        Dim input, Dim pad) {
    axis.kernel = window.kernel;
    axis.stride = window.stride;
    axis.dilation = window.dilation;
    binder.set(axis.input, input);
    binder.set(axis.output, loop.extent);
    binder.set(axis.pad_before, pad);
    binder.set(axis.data_stride, loop.strides[0]);
    binder.set(axis.zero_stride, loop.strides[1]);
    binder.set(axis.output_stride, loop.strides[2]);
    return loop.extent;
  };
  if (!params.has_window) {
    Value matrices = out;
    matrices.strides.assign(params.matrix_strides, params.matrix_strides + out.rank());
    Loops loops = row_loops({data, zero, matrices, out});
    for (Loop& loop : loops) std::swap(loop.strides[2], loop.strides[3]);
    // The pixels of a unit share their weights.
    const auto others = std::ranges::stable_partition(
        loops, [](const Loop& loop) { return loop.strides[3].is(0); });
    const auto shared = static_cast<size_t>(others.begin() - loops.begin());
    loops.insert(others.begin(), 2 - std::min<size_t>(shared, 2), {1, {0, 0, 0, 0}});
    blocks_of[0] = bind(args.y, params.y, loops[1], loops[1].extent, 0);
    blocks_of[1] = bind(args.x, params.x, loops[0], loops[0].extent, 0);
    return {loops.begin() + 2, loops.end()};
  }
  const auto along = [&](int axis) {
    return Loop{out.dim(axis), {data.stride(axis), zero.stride(axis), out.stride(axis)}};
  };
  blocks_of[0] = bind(args.y, params.y, along(2), data.dim(2), node.sizes[0]);
  blocks_of[1] = bind(args.x, params.x, along(3), data.dim(3), node.sizes[1]);
  Loop groups = along(1);
  groups.strides.push_back(node.inputs[integer_scales].count() / out.dim(1));
  return {groups, along(0)};
}

void bind_integer_window(Binder& binder, const Node& node) {
  const auto& params = node.params<IntegerWindowParams>();
  const Value& data = node.inputs[integer_data];
  const Value& weights = node.inputs[integer_weights];
  auto& args = binder.make<IntegerWindowArgs>();
  args.op = params.op;
  args.byte_products = vector_kernels(binder.sketch()).byte_products;
  if (args.byte_products == ByteProducts::octets && params.together < 8) {
    args.byte_products = ByteProducts::quads;
  }
  args.data_type = binder.element(data);
  if (weights) args.weights_type = binder.element(weights);
  binder.set(args.data, data);
  binder.set(args.zero, node.inputs[integer_zero]);
  binder.set(args.weights, weights);
  binder.set(args.weight_sums, node.inputs[integer_weight_sums]);
  binder.set(args.output, node.outputs[0]);
  binder.set(args.channel_stride, data.stride(-1));
  args.epilogue = {.type = binder.element(node.outputs[0]),
                   .low = params.low,
                   .high = params.high,
                   .encoding = params.encoding};
  binder.set(args.epilogue.offsets, node.inputs[integer_offsets]);
  binder.set(args.epilogue.scales, node.inputs[integer_scales]);
  binder.set(args.epilogue.biases, node.inputs[integer_biases]);
  if (const Value& factors = node.inputs[integer_factors]) {
    binder.set(args.epilogue.factors, factors);
    args.epilogue.has_column_factors = !factors.dim(0).is(1);
  }
  Dim extents[2];
  Loops loops = bind_pixels(binder, args, node, extents);

  // Without a sum over channels, each tap is fetched for itself, and costs as much as two.
  const bool dense = is_dense(params);
  const int64_t depth = params.y.kernel * params.x.kernel * (dense ? params.channels : 2);
  const int64_t width = panel_width(binder.sketch());
  lay_out_integer_patch(args, params, depth, width);
  list_taps(binder, args, params);
  const int64_t pixels = args.y.block * args.x.block;
  binder.need_scratch(static_cast<size_t>(args.patch_bytes + pixels * (width + 1) * 4));

  const double panel_ns =
      20 + static_cast<double>((pixels + 2) * (depth + 12) * width) / integer_products_per_ns;
  args.columns = params.columns;
  args.column_block = even_block(args.columns, std::llround(tile_ns / panel_ns) * width, width);
  loops.insert(loops.begin(), {{ceil_div(args.columns, args.column_block)},
                               {ceil_div(extents[1], args.x.block)},
                               {ceil_div(extents[0], args.y.block)}});
  const char* name = params.op == IntegerOp::max ? "integer pool"
                     : !dense                    ? "integer depthwise"
                     : params.has_window         ? "integer conv"
                                                 : "integer gemm";
  const int64_t panels = args.column_block / width;
  add_tiled_step(binder, name, vector_kernels(binder.sketch()).integer_window, &args, args.tiling,
                 bind_loops(binder, args.loops, loops), panel_ns * static_cast<double>(panels));
}

}  // namespace

const NodeKernel integer_window_kernel = {nullptr, bind_integer_window};

}  // namespace hunch
