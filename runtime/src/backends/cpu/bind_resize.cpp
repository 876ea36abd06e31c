// Resizing on the vector kernel.
#include <numeric>

#include "backends/cpu/candidates.h"
#include "backends/cpu/cut_loops.h"
#include "kernels/cpu/sample_args.h"

namespace hunch {
namespace {

using namespace kernels;

/// Only the vector kernels have it; see LookupArgs. Sizes: the number of channels.
const Primitive resize_lookups = {"resize_lookups", nullptr};

/// Packing adds these to the inputs of a narrow image.
enum LookupInput { resize_lookup_lanes = resize_row_weights + 1, resize_lookup_windows };

void bind_tap_table(Binder& binder, TapTable& table, const Value& indices, const Value& weights) {
  if (!indices) return;
  binder.set(table.indices, indices);
  binder.set(table.weights, weights);
  binder.set(table.count, indices.dim(1));
}

void bind_lookups(Binder& binder, const Node& node) {
  auto& args = binder.make<LookupArgs>();
  bind_tap_table(binder, args.taps, node.inputs[0], node.inputs[1]);
  binder.set(args.channels, node.sizes[0]);
  binder.set(args.length, node.sizes[0] * node.inputs[0].dim(0));
  binder.set(args.lookups, node.outputs[0]);
  binder.set(args.windows, node.outputs[1]);
  add_tiled_step(binder, "resize lookups", vector_kernels(binder.sketch()).resize_lookups, &args,
                 args.tiling, node.outputs[0].dim(0),
                 50 + 25 * static_cast<double>(args.taps.count));
}

constexpr NodeKernel lookups_kernel{&resize_lookups, bind_lookups};

void pack_resize(Builder& builder, Node& node) {
  const int64_t lanes = vector_kernels(builder.sketch()).lanes;
  Value& in = node.inputs[resize_data];
  const Dim channels = in.dim(-1);
  const bool narrow =
      channels.is_static() && channels < lanes && (in.dim(-2) * channels).planned() < INT32_MAX;
  const bool dense = in.dim(-2).is(1) || same(in.stride(-2), channels);
  if (!in.is_contiguous(-1) || (narrow && !dense)) in = hunch::copy(in);
  if (!narrow) return;

  node.joins_pixels = !channels.is(1);
  const Value indices = node.inputs[resize_column_indices];
  const Dim vectors = ceil_div(indices.dim(0) * channels, lanes);
  const Value lookups = builder.allocate(DataType::int32, {vectors, indices.dim(1), 2 * lanes});
  const Value windows = builder.allocate(DataType::int32, {vectors, indices.dim(1), 2});
  builder.emit({.primitive = &resize_lookups,
                .inputs = {indices, node.inputs[resize_column_weights]},
                .outputs = {lookups, windows},
                .sizes = {channels},
                .kernel = &lookups_kernel});
  node.inputs.insert(node.inputs.end(), {lookups, windows});
}

void bind_resizing(Binder& binder, const Node& node) {
  // Blended rows and their results stay in L1 together.
  constexpr int64_t row_floats = 6144;
  constexpr int64_t unit_floats = 32 << 10;
  const int64_t lanes = vector_kernels(binder.sketch()).lanes;
  const Value& in = node.inputs[resize_data];
  const Value& out = node.outputs[0];
  const bool narrow = node.inputs.size() > resize_lookup_lanes;
  const auto pixel_stride = [](const Value& v) {
    return v.dim(-2).is(1) ? v.dim(-1) : v.stride(-2);
  };
  auto& args = binder.make<ResizeArgs>();
  binder.set(args.target, out);
  binder.set(args.source, in);
  args.target_type = binder.element(out);
  args.source_type = binder.element(in);
  bind_tap_table(binder, args.row_taps, node.inputs[resize_row_indices],
                 node.inputs[resize_row_weights]);
  bind_tap_table(binder, args.column_taps, node.inputs[resize_column_indices],
                 node.inputs[resize_column_weights]);
  if (narrow) {
    binder.set(args.lookups, node.inputs[resize_lookup_lanes]);
    binder.set(args.windows, node.inputs[resize_lookup_windows]);
  }
  Dim end = 1;
  for (int axis = 0; axis < in.rank(); ++axis)
    end = end + (in.dim(axis) - 1) * max(in.stride(axis), 0);
  binder.set(args.source_end, end);
  binder.set(args.source_row, in.stride(-3));
  binder.set(args.source_pixel, pixel_stride(in));
  binder.set(args.target_pixel, pixel_stride(out));

  Loops loops = make_loops({out, in}, axis_range(0, out.rank() - 3));
  loops.insert(loops.begin(), {{out.dim(-1), {1, 1}},
                               narrow ? Loop{out.dim(-2) * out.dim(-1), {0, 0}}
                                      : Loop{out.dim(-2), {out.stride(-2), 0}},
                               {out.dim(-3), {out.stride(-3), 0}}});
  const int64_t channels =
      bind_cut(binder, args.channels, loops, 0, even_block(out.dim(-1).planned(), 512, lanes));
  const int64_t from = in.dim(-2).planned();
  const int64_t shrinking = from / std::max<int64_t>(out.dim(-2).planned(), 1) + 1;
  const int64_t at_once = narrow ? resize_rows : 1;
  const int64_t per_column = narrow ? 1 : channels;
  const int64_t floats =
      per_column * bind_cut(binder, args.columns, loops, 1,
                            even_block(loops[1].extent.planned(),
                                       row_floats / (at_once * per_column * shrinking),
                                       narrow ? std::lcm(lanes, channels) : 1));
  const int64_t work = floats * (shrinking * (args.row_taps.count + 1) + args.column_taps.count);
  const int64_t rows =
      bind_cut(binder, args.rows, loops, 2,
               even_block(out.dim(-3).planned(), 4 * unit_floats / std::max<int64_t>(work, 1),
                          work > 4 * unit_floats ? 1 : at_once));

  // At other sizes, a block of columns may read any part of a row.
  args.staging = std::min(rows, at_once) * (from * channels + lanes) + lanes;
  binder.need_scratch(static_cast<size_t>(args.staging + at_once * (floats + lanes)) *
                      sizeof(float));
  add_tiled_step(binder, "resize", vector_kernels(binder.sketch()).resize, &args, args.tiling,
                 bind_loops(binder, args.loops, loops),
                 50 + static_cast<double>(rows) * (10 + 0.05 * static_cast<double>(work)));
}

}  // namespace

// Its reference kernel works on plain arrays, and alone defines which pixel is the nearest.
const NodeKernel resize_taps_kernel = {&kernels::resize_taps, [](Binder& binder, const Node& node) {
                                         binder.bind_reference(node, "");
                                       }};
const NodeKernel resize_kernel = {&kernels::resize, bind_resizing, nullptr, pack_resize};

}  // namespace hunch
