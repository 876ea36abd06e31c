// Which method computes a Conv or Pool.
#include <algorithm>
#include <cmath>

#include "backends/cpu/windows.h"

namespace hunch {
namespace {

using namespace kernels;

constexpr const WindowMethod* window_methods[] = {&pointwise_method,   &direct_method,
                                                  &winograd_method,    &small_winograd_method,
                                                  &channelwise_method, &planar_method};

/// Of the patch under a single pixel. Only absurd windows exceed it.
constexpr double max_patch_floats = 1 << 22;

WindowSizes sizes_of(Sketch& sketch, const Node& node) {
  const auto [y, x] = axes_of(node);
  const auto number = [](Dim size) { return static_cast<double>(size.planned()); };
  const Value& data = node.inputs[0];
  const Value& out = node.outputs[0];
  const double groups =
      number(node.is(kernels::pool) ? out.dim(1) : node.inputs[product_weights].dim(0));
  return {.lanes = number(vector_kernels(sketch).lanes),
          .groups = groups,
          .inputs = number(node.inputs[0].dim(1)) / groups,
          .outputs = number(out.dim(1)) / groups,
          .taps = number(y.kernel * x.kernel),
          .pixels = std::max(
              number(out.dim(0) / agents_in(out)) * number(y.output) * number(x.output), 1.0),
          .strides = number(std::min(y.stride, y.kernel) * std::min(x.stride, x.kernel)),
          .planar_data = data.stride(-1).is(1),
          .scattered_data = !data.stride(-1).is(1) && !data.is_contiguous(1),
          .planar_output = !out.is_contiguous(1) || out.stride(-1).is(1)};
}

const WindowMethod& choose_method(Sketch& sketch, const Node& node) {
  const WindowSizes sizes = sizes_of(sketch, node);
  const std::string& forced = static_cast<const CpuBackend&>(*sketch.backend).forced_method;
  const WindowMethod* best = &planar_method;
  std::pair least = {true, HUGE_VAL};
  for (const WindowMethod* method : window_methods) {
    const char* name = node.is(kernels::pool) ? method->pool_name : method->conv_name;
    std::optional<double> cycles = name ? method->cycles(sizes, node) : std::nullopt;
    if (!cycles) continue;
    if (!method->takes_any_layout && !node.outputs[0].is_contiguous(1)) {
      *cycles += (transpose_cycles + 1) * sizes.groups * sizes.outputs / sizes.lanes;
    }
    if (const std::pair rank = {name != forced, *cycles}; rank < least) {
      least = rank;
      best = method;
    }
  }
  return *best;
}

/// One long row fills the vectors of a narrow image, and lets Winograd's method for rows take a
/// column of taps. Other methods would copy all that lies between those.
void try_long_rows(Sketch& sketch, Node& node) {
  const int64_t rank = window_of(node).rank;
  if (!node.is(kernels::conv) || rank < 2) return;
  Node joined = node;
  if (!join_last_axes(joined)) return;
  if (window_of(joined).kernel[rank - 2] == 1 ||
      (rank == 2 && &choose_method(sketch, joined) == &winograd_method)) {
    node = std::move(joined);
    try_long_rows(sketch, node);
  }
}

/// Whether each short row of the result would be a product of its own, and read many weights for a
/// few pixels, as in a phase of a small ConvTranspose.
bool has_short_rows_apart(const Node& node) {
  const Value& out = node.outputs[0];
  const auto [y, x] = axes_of(node);
  return y.output.planned() > 1 && x.output.planned() < 12 &&
         node.inputs[product_weights].dim(2).planned() * y.kernel * x.kernel >= 32 &&
         !same(out.stride(2), out.stride(3) * x.output);
}

bool window_applies(Sketch& sketch, const Node& node) {
  if (!is_float(sketch, node) || node.outputs.size() != 1 || node.inputs[0].count().is(0)) {
    return false;
  }
  const Window& window = window_of(node);
  auto patch = static_cast<double>(
      node.is(kernels::pool) ? 1 : node.inputs[product_weights].dim(2).planned());
  for (int axis = 0; axis < window.rank; ++axis) {
    const int64_t spread = axis + 1 == window.rank ? window.dilation[axis] : 1;
    patch *= static_cast<double>(window.kernel[axis] * spread + window.stride[axis]);
  }
  return patch <= max_patch_floats;
}

}  // namespace

double fetch_cycles(const WindowSizes& sizes, double vectors) {
  const double lines = vectors * sizes.lanes / 16;
  return lines * (lines > 20'000 ? 9 : lines > 1'500 ? 4 : 2);
}

void follow_with_copy(Builder& builder, Node& node, const Value& source, const Value& target) {
  Node copy = {.primitive = &kernels::copy,
               .inputs = {source},
               .outputs = {target},
               .units = target.count(),
               .layers = node.layers};
  builder.emit(std::exchange(node, std::move(copy)));
}

void pack_window(Builder& builder, Node& node) {
  try_long_rows(builder.sketch(), node);
  if (split_window(builder, node)) return;
  const WindowMethod& method = choose_method(builder.sketch(), node);
  if (method.takes_any_layout) return method.pack(builder, node);
  if (node.is(kernels::conv)) make_channels_contiguous(node.inputs[product_residual]);
  const Value target = node.outputs[0];
  if (target.is_contiguous(1) && (&method != &direct_method || !has_short_rows_apart(node))) {
    return method.pack(builder, node);
  }
  const Value image = node.outputs[0] = builder.allocate_image(target.type, target.shape);
  method.pack(builder, node);
  follow_with_copy(builder, node, image, target);
}

const NodeKernel conv_kernel = {.primitive = &kernels::conv,
                                .applies = window_applies,
                                .pack = pack_window,
                                .has_epilogue = true};
const NodeKernel pool_kernel = {
    .primitive = &kernels::pool, .applies = window_applies, .pack = pack_window};

}  // namespace hunch
