// Pooling, resizing and sampling.
#include "backends/gpu/bind/division.h"
#include "kernels/reference/sample.h"

namespace hunch::gpu {
namespace {

void bind_pool(Binder& binder, const Node& node) {
  const auto& [window, op] = node.params<kernels::PoolParams>();
  const Value& x = node.inputs[0];
  const Value& y = node.outputs[0];
  const Value places = node.outputs.size() > 1 ? node.outputs[1] : Value();
  const auto rank = static_cast<int>(window.rank);
  Launch launch(binder, "pool", {"arithmetic", "runs", "pool"});
  launch.input("x", x);
  launch.output("y", y);
  launch.output("places", places);
  launch.number("op", static_cast<int>(op));
  define_each(launch, "EACH_AXIS", "", static_cast<size_t>(rank));

  // Besides the operands' offsets, the loops give each window's place along each axis.
  std::vector<std::string> names{"y", "x", "places"};
  const auto loop_over = [&](int axis) {
    Loop loop{y.dim(axis),
              {y.stride(axis), axis < 2 ? x.stride(axis) : 0, places ? places.stride(axis) : 0}};
    loop.strides.resize(static_cast<size_t>(3 + rank), 0);
    return loop;
  };
  Loops loops{loop_over(1)};
  Dim place_stride = 1;
  double taps = 1;
  for (int axis = rank; axis-- > 0;) {
    loops.push_back(loop_over(2 + axis));
    loops.back().strides[names.size()] = window.stride[axis];
    names.push_back(text("at{}", axis));
    launch.number(text("extent{}", axis), x.dim(2 + axis));
    launch.number(text("x_stride{}", axis), x.stride(2 + axis));
    launch.number(text("place_stride{}", axis), place_stride);
    launch.number(text("taps{}", axis), window.kernel[axis]);
    launch.number(text("dilation{}", axis), window.dilation[axis]);
    launch.number(text("before{}", axis), node.sizes[static_cast<size_t>(axis)]);
    launch.number(text("after{}", axis), node.sizes[static_cast<size_t>(rank) + axis]);
    place_stride = place_stride * x.dim(2 + axis);
    taps *= static_cast<double>(window.kernel[axis]);
  }
  loops.push_back(loop_over(0));
  const int width = places ? 1 : run_width(binder.sketch());
  launch.run_items(split_into_runs(launch, loops, names, width), 60 + 4 * width * taps);
}

void bind_resize_taps(Binder& binder, const Node& node) {
  const auto& params = node.params<kernels::ResizeParams>();
  const Dim taps = node.outputs[0].dim(1);
  Launch launch(binder, "resize_taps", {"filter", "resize_taps"});
  strided_output(launch, "indices", node.outputs[0]);
  strided_output(launch, "weights", node.outputs[1]);
  strided_output(launch, "outside", node.outputs[2]);
  define_real(
      launch, backend_of(binder.sketch()).device.info().float64,
      {{"scale", params.scale}, {"roi_start", params.roi_start}, {"roi_end", params.roi_end}});
  launch.real("cubic_a", params.cubic_a);
  launch.number("filter", static_cast<int>(params.filter));
  launch.number("coordinates", static_cast<int>(params.coordinates));
  launch.number("rounding", static_cast<int>(params.rounding));
  launch.number("arithmetic", static_cast<int>(params.arithmetic));
  launch.real("scale_step", params.step);
  launch.number("antialias", params.antialias);
  launch.number("exclude_outside", params.exclude_outside);
  launch.number("from", node.sizes[0]);
  launch.number("numerator", node.sizes[2]);
  launch.number("denominator", node.sizes[3]);
  launch.number("taps", taps);
  launch.run_items(node.sizes[1], 200.0 * static_cast<double>(taps.planned()));
}

void bind_resample(Binder& binder, const Node& node) {
  const auto axis = static_cast<size_t>(node.params<int64_t>());
  const Value& y = node.outputs[0];
  // All as views of the result's shape.
  std::vector<Value> views{y, node.inputs[0], node.inputs[1], node.inputs[2]};
  views[1].strides[axis] = 0;
  for (Value& table : std::span(views).subspan(2)) {
    const Dim stride = table.stride(0);
    table.strides.assign(y.shape.size(), 0);
    table.strides[axis] = stride;
  }
  for (Value& view : views) view.shape = y.shape;
  const Loops loops = make_loops(views, axis_range(0, y.rank()));
  const int width = loops[0].strides[2].is(0) ? run_width(binder.sketch()) : 1;
  const Dim taps = node.inputs[1].dim(1);

  Launch launch(binder, "resample", {"runs", "resample"});
  launch.input("x", node.inputs[0]);
  strided_input(launch, "indices", node.inputs[1]);
  strided_input(launch, "weights", node.inputs[2]);
  launch.output("y", y);
  launch.number("x_axis_stride", node.inputs[0].strides[axis]);
  launch.number("taps", taps);
  launch.run_items(split_into_runs(launch, loops, {"y", "x", "indices", "weights"}, width),
                   30 + (10.0 + 4 * width) * static_cast<double>(taps.planned()));
}

void bind_sample(Binder& binder, const Node& node) {
  constexpr int channels = 8;
  const auto& params = node.params<kernels::SampleParams>();
  const Value& x = node.inputs[0];
  const Value& places = node.inputs[1];
  const Value& y = node.outputs[0];
  const int taps = taps_of(params.filter);
  Launch launch(binder, "sample", {"filter", "sample"});
  launch.input("x", x);
  launch.input("places", places);
  launch.output("y", y);
  // Blended integers are truncated, so their last digits count.
  const bool blends_integers = taps > 1 && !is_floating_point(x.type);
  define_real(launch, x.type == DataType::float64 || places.type == DataType::float64 ||
                          (blends_integers && backend_of(binder.sketch()).device.info().float64));
  launch.define("TAPS", taps);
  launch.define("CHANNELS", channels);
  launch.number("outside", static_cast<int>(params.outside));
  launch.number("units", static_cast<int>(params.units));
  launch.number("channels", x.dim(1));
  launch.number("x_step", x.stride(1));
  launch.number("y_step", y.stride(1));
  launch.number("places_step", places.stride(-1));
  define_each(launch, "EACH_AXIS", "", x.shape.size() - 2);
  double operations = 8 * channels;
  for (int axis = 2; axis < x.rank(); ++axis) {
    launch.number(text("extent{}", axis - 2), x.dim(axis));
    launch.number(text("x_stride{}", axis - 2), x.stride(axis));
    operations *= taps;
  }
  Loops loops = make_loops({y, insert_axis(places, 1), {}, {}}, axis_range(2, y.rank()));
  loops.push_back(in_blocks({x.dim(1), {y.stride(1), 0, x.stride(1), 1}}, channels));
  loops.push_back({x.dim(0), {y.stride(0), places.stride(0), x.stride(0), 0}});
  launch.run_items(launch.loops("all", padded_loops(loops), {"y", "places", "x", "channel"}),
                   100 + operations);
}

void bind_roi_align(Binder& binder, const Node& node) {
  const auto& params = node.params<kernels::RoiParams>();
  const Value& x = node.inputs[0];
  const Value& y = node.outputs[0];
  Launch launch(binder, "roi_align", {"arithmetic", "roi_align"});
  strided_input(launch, "x", x);
  strided_input(launch, "regions", node.inputs[1]);
  strided_input(launch, "images", node.inputs[2]);
  launch.output("y", y);
  launch.number("batch", x.dim(0));
  launch.number("height", x.dim(2));
  launch.number("width", x.dim(3));
  launch.real("scale", params.scale);
  launch.number("samples", params.samples);
  launch.number("takes_max", params.max);
  launch.number("half_pixel", params.half_pixel);
  launch.can_fault();
  Loops loops;
  for (int axis = 4; axis-- > 0;) loops.push_back({y.dim(axis), {y.stride(axis)}});
  launch.run_items(launch.loops("all", loops, {"y"}),
                   100 + 4 * static_cast<double>(node.unit_cost));
}

}  // namespace

Candidates image_candidates() {
  return {{.primitive = &kernels::pool, .bind = bind_pool, .converts = true},
          {&kernels::resize_taps, bind_resize_taps},
          {.primitive = &kernels::resample, .bind = bind_resample, .converts = true},
          {&kernels::sample, bind_sample},
          {&kernels::roi_align, bind_roi_align}};
}

}  // namespace hunch::gpu
