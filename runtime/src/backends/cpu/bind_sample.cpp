// Sampling and RoiAlign on the vector kernels.
#include <algorithm>

#include "backends/cpu/candidates.h"
#include "backends/cpu/cut_loops.h"
#include "kernels/cpu/sample_args.h"

namespace hunch {
namespace {

using namespace kernels;

/// Agents may all sample one image.
Value distinct_images(const Value& data) { return without_repeats(data, data.rank() - 1); }

/// Whether reading `taps` pixels of planar `data` takes longer than interleaving all of it first. A
/// tap costs about as much as moving four elements does.
bool pays_to_interleave(const Value& data, double taps) {
  return !data.dim(1).is(1) && 4 * taps * static_cast<double>(data.dim(1).planned()) >
                                   static_cast<double>(distinct_images(data).count().planned());
}

/// A copy of an image with its channels last, after which `slack` more floats can be read.
Value interleaved(const Value& data, int64_t slack = 0) {
  const Value last = move_axis(distinct_images(data), 1, data.rank() - 1);
  const Value room = data.builder->allocate(data.type, {last.count() + slack});
  const Value pixels = split_axis(slice(room, 0, 0, last.count()), 0, last.shape);
  copy_into(last, pixels);
  return broadcast_to(move_axis(pixels, data.rank() - 1, 1), data.shape);
}

int64_t sampled_taps(const Node& node) {
  int64_t taps = 1;
  for (int axis = 2; axis < node.inputs[0].rank(); ++axis) {
    taps *= taps_of(node.params<SampleParams>().filter);
  }
  return taps;
}

bool sample_applies(Sketch& sketch, const Node& node) {
  const Value& data = node.inputs[0];
  const auto fits = [](Dim extent) { return extent.planned() <= max_sampled_extent; };
  return is_float(sketch, node) && sketch.buffer(node.inputs[1]).type == DataType::float32 &&
         data.rank() - 2 <= max_sampled_axes &&
         std::all_of(data.shape.begin() + 2, data.shape.end(), fits) &&
         data.count().planned() < max_sampled_offset;
}

void bind_sampling(Binder& binder, const Node& node, bool in_quads) {
  // Sums that wait to be transposed stay in L1.
  constexpr int64_t unit_floats = 4096;
  const int64_t lanes = vector_kernels(binder.sketch()).lanes;
  const Value& out = node.outputs[0];
  const Value& data = node.inputs[0];
  const Value& places = node.inputs[1];
  const Value mask = node.inputs.size() > 2 ? node.inputs[2] : Value();
  // Removing a copy may have put the image into a far larger buffer.
  if (binder.sketch().buffer(data).count.planned() >= max_sampled_offset) {
    return binder.bind_reference(node, "reference ");
  }
  auto& args = binder.make<SampleArgs>();
  binder.set(args.target, out);
  binder.set(args.data, data);
  binder.set(args.places, places);
  binder.set(args.mask, mask);
  args.params = node.params<SampleParams>();
  args.lanes = in_quads                                     ? SampleLanes::quads
               : !data.dim(1).is(1) && data.stride(1).is(1) ? SampleLanes::channels
                                                            : SampleLanes::places;
  for (int axis = 2; axis < data.rank(); ++axis) {
    bind_axis(binder, args.axes[args.rank++], {data.dim(axis), {data.stride(axis)}});
  }
  binder.set(args.pixels, product(std::span(data.shape).subspan(2)));
  binder.set(args.coordinate_stride, places.stride(-1));

  Value first_channel = out;
  first_channel.shape.erase(first_channel.shape.begin() + 1);
  first_channel.strides.erase(first_channel.strides.begin() + 1);
  Value images = first_channel;
  std::ranges::fill(images.strides, 0);
  images.strides[0] = data.stride(0);
  const std::vector<Value> operands = {first_channel, images, places, mask};
  Loops loops = make_loops(operands, axis_range(1, first_channel.rank()));
  // The line is the longest, but the others go inside it: a window's taps read neighbouring pixels.
  const auto longest =
      std::ranges::max_element(loops, {}, [](const Loop& loop) { return loop.extent.planned(); });
  std::rotate(longest, longest + 1, loops.end());
  loops.insert(loops.begin(), {out.dim(1), {out.stride(1), data.stride(1), 0, 0}});
  loops.push_back(make_loops(operands, {0})[0]);

  const int64_t channels =
      bind_cut(binder, args.channels, loops, 0,
               std::min(even_block(out.dim(1).planned(), max_sampled_channels, lanes),
                        max_sampled_channels));
  const int64_t width = (channels + 3) / 4 * 4;
  const size_t line = loops.size() - 2;
  const int64_t count =
      bind_cut(binder, args.line, loops, line,
               even_block(loops[line].extent.planned(), unit_floats / width, lanes));
  binder.need_scratch(static_cast<size_t>(args.line.block * (args.rank + 1 + width)) *
                      sizeof(float));
  const double tap_ns =
      0.8 + static_cast<double>(channels) * (args.lanes == SampleLanes::places ? 0.6 : 0.06);
  add_tiled_step(binder, "sample", vector_kernels(binder.sketch()).sample, &args, args.tiling,
                 bind_loops(binder, args.loops, loops),
                 50 + static_cast<double>(count * sampled_taps(node)) * tap_ns);
}

constexpr NodeKernel quad_sample_kernel = {
    &sample, [](Binder& binder, const Node& node) { bind_sampling(binder, node, true); }};

void pack_sample(Builder& builder, Node& node) {
  Value& data = node.inputs[0];
  const Value& places = node.inputs[1];
  const Dim channels = data.dim(1);
  const bool few =
      channels.is_static() && channels > 1 && channels < vector_kernels(builder.sketch()).lanes;
  const int64_t slack = few ? -channels.planned() & 3 : 0;
  const bool backwards =
      std::ranges::any_of(data.strides, [](Dim stride) { return stride.planned() < 0; });
  const int64_t samples = places.count().planned() / places.dim(-1).planned();
  const auto taps = static_cast<double>(samples * sampled_taps(node));
  const bool ready = data.stride(1).is(1) && slack == 0;
  const bool copies = backwards || (!ready && pays_to_interleave(data, taps));
  if (copies) data = interleaved(data, slack);
  if (few && (ready || copies)) node.kernel = &quad_sample_kernel;
}

bool roi_applies(Sketch& sketch, const Node& node) {
  const DataType images = sketch.buffer(node.inputs[2]).type;
  return is_float(sketch, node) && (images == DataType::int64 || images == DataType::int32);
}

/// Of a bin along one axis. Without a ratio, a region is taken to be half as long as the image.
int64_t bin_taps(const Node& node, int axis) {
  const int64_t samples = node.params<RoiParams>().samples;
  return samples > 0
             ? 2 * samples
             : node.inputs[0].dim(axis).planned() / node.outputs[0].dim(axis).planned() / 2 + 2;
}

void pack_roi_align(Builder& /*builder*/, Node& node) {
  Value& data = node.inputs[0];
  const Value& out = node.outputs[0];
  const double taps = static_cast<double>((out.dim(0) * out.dim(2) * out.dim(3)).planned()) *
                      static_cast<double>(bin_taps(node, 2) * bin_taps(node, 3));
  if (out.stride(1).is(1) && !data.stride(1).is(1) && pays_to_interleave(data, taps))
    data = interleaved(data);
}

void bind_roi_bins(Binder& binder, const Node& node) {
  const Value& data = node.inputs[0];
  const Value& out = node.outputs[0];
  auto& args = binder.make<RoiArgs>();
  binder.set(args.target, out);
  binder.set(args.data, data);
  binder.set(args.regions, node.inputs[1]);
  binder.set(args.images, node.inputs[2]);
  args.wide_images = binder.element(node.inputs[2]) == Element::i64;
  args.params = node.params<RoiParams>();
  for (int axis = 0; axis < 2; ++axis)
    binder.set(args.region_strides[axis], node.inputs[1].stride(axis));
  binder.set(args.image_stride, node.inputs[2].stride(0));
  for (int axis = 0; axis < 4; ++axis) {
    bind_axis(binder, args.data_axes[axis], {data.dim(axis), {data.stride(axis)}});
    bind_axis(binder, args.target_axes[axis], {out.dim(axis), {out.stride(axis)}});
  }
  // Without a ratio a bin has one sample, or they lie over half a pixel apart. Each has two taps.
  const int64_t columns = out.dim(3).planned();
  const int64_t extent = max(data.dim(2), data.dim(3)).planned();
  args.capacity =
      2 * (args.params.samples > 0 ? columns * args.params.samples : columns + 2 * extent + 4);
  binder.need_scratch(static_cast<size_t>(columns) * sizeof(BinTaps) +
                      static_cast<size_t>(2 * args.capacity) * sizeof(BinTap));
  const double channel_ns = data.stride(1).is(1) && out.stride(1).is(1) ? 0.06 : 0.6;
  const double bin_ns = 10 + static_cast<double>(bin_taps(node, 2) * bin_taps(node, 3)) *
                                 (0.5 + channel_ns * static_cast<double>(out.dim(1).planned()));
  add_tiled_step(
      binder, "roi_align", vector_kernels(binder.sketch()).roi_align, &args, args.tiling,
      out.dim(0) * out.dim(2) * out.dim(3), 10 + bin_ns,
      static_cast<double>(columns) * bin_ns > tile_ns ? 1 : std::max<int64_t>(columns, 1));
}

}  // namespace

const NodeKernel sample_kernel = {
    &kernels::sample, [](Binder& binder, const Node& node) { bind_sampling(binder, node, false); },
    sample_applies, pack_sample};
const NodeKernel roi_align_kernel = {&kernels::roi_align, bind_roi_bins, roi_applies,
                                     pack_roi_align};

}  // namespace hunch
