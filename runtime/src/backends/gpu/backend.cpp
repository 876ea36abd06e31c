#include "backends/gpu/backend.h"

#include <algorithm>

#include "backends/gpu/candidates.h"
#include "backends/gpu/tuning.h"
#include "plan/denormals.h"
#include "plan/quantization.h"

namespace hunch::gpu {
namespace {

const Candidates& all_candidates() {
  static const Candidates all = [] {
    Candidates joined;
    for (const auto family :
         {product_candidates, elementwise_candidates, indexing_candidates, row_candidates,
          selection_candidates, image_candidates, iterative_candidates, custom_candidates}) {
      std::ranges::copy(family(), std::back_inserter(joined));
    }
    for (NodeKernel& kernel : joined) kernel.on_device = true;
    return joined;
  }();
  return all;
}

/// What no kernel can do, whatever its primitive.
bool is_beyond_device(Sketch& sketch, const Node& node) {
  // Kernels get sizes as int, and add padding and strides to coordinates.
  const auto is_too_long = [](Dim size) { return std::abs(size.planned()) > INT32_MAX / 2; };
  if (std::ranges::any_of(node.sizes, is_too_long)) return true;
  for (const auto* values : {&node.inputs, &node.outputs}) {
    for (const Value& value : *values) {
      if (!value) continue;
      if (std::ranges::any_of(value.shape, is_too_long)) return true;
      // A broadcast view can be far larger than its buffer.
      if (value.count().planned() > INT32_MAX - 4096) return true;
      // Copies only move bits.
      if (sketch.buffer(value).type == DataType::float64 &&
          !backend_of(sketch).device.info().float64 && !node.is(kernels::copy) &&
          !node.is(kernels::gather)) {
        return true;
      }
    }
  }
  return node.is(kernels::map) && !sketch.backend->is_fast(node.params<kernels::MapProgram>());
}

/// Stores the buffers around products as float16.
void halve_storage(Sketch& sketch, const Nodes& nodes) {
  // Sums of squares, coordinates and the sums of quantised products need all their bits. So only
  // what a product of real weights makes is halved, and what another reads after Maps and copies.
  std::vector<bool> wanted(sketch.buffers.size());
  std::vector<bool> barred(sketch.buffers.size());
  const auto mark = [](std::vector<bool>& marks, const Value& value) {
    if (value) marks[static_cast<size_t>(value.buffer)] = true;
  };
  for (const Node& node : nodes) {
    const bool casts_bits = node.is(kernels::copy) && sketch.buffer(node.inputs[0]).type !=
                                                          sketch.buffer(node.outputs[0]).type;
    const bool product = node.kernel->has_epilogue;
    const bool exact = product && sketch.buffer(node.inputs[kernels::product_weights]).integral;
    if (!node.kernel->converts || casts_bits || exact) {
      for (const Value& value : node.inputs) mark(barred, value);
      for (const Value& value : node.outputs) mark(barred, value);
    } else if (product && sketch.buffer(node.inputs[kernels::product_weights]).is_constant()) {
      mark(wanted, node.inputs[kernels::product_data]);
      mark(wanted, node.outputs[0]);
    }
  }
  for (size_t i = 0; i < sketch.buffers.size(); ++i) {
    Buffer& buffer = sketch.buffers[i];
    if (wanted[i] && !barred[i] && buffer.kind == Buffer::Kind::temporary &&
        !buffer.is_constant() && buffer.type == DataType::float32) {
      buffer.type = DataType::float16;
    }
  }
}

}  // namespace

Allocator GpuBackend::tensor_allocator(const Allocator& /*usual*/) const {
  return device.pinned_allocator();
}

Choice GpuBackend::choose(std::string problem, const std::vector<std::string>& variants) const {
  most_variants = std::max(most_variants, static_cast<int>(variants.size()));
  auto index = static_cast<size_t>(trial);
  if (trial < 0) {
    const std::optional<std::string> best = device.tuning().find(problem);
    index = static_cast<size_t>(std::ranges::find(variants, best.value_or("")) - variants.begin());
  }
  if (index >= variants.size()) index = 0;
  return {std::move(problem), variants.at(index), index};
}

const NodeKernel& GpuBackend::find_kernel(Sketch& sketch, const Node& node) const {
  if (is_beyond_device(sketch, node)) return host_kernel(sketch, node);
  for (const NodeKernel& kernel : all_candidates()) {
    if (node.is(*kernel.primitive) && (!kernel.applies || kernel.applies(sketch, node))) {
      return kernel;
    }
  }
  return host_kernel(sketch, node);
}

bool GpuBackend::is_fast(const kernels::MapProgram& program) const {
  return device.info().float64 ||
         std::ranges::none_of(program.instructions(),
                              [](const auto& code) { return code.type == kernels::Element::f64; });
}

void GpuBackend::rewrite(Builder& builder, Nodes& nodes) const {
  Sketch& sketch = builder.sketch();
  expand_quantization(builder, nodes);
  fuse_elementwise(sketch, nodes);
  find_denormal_uses(sketch, nodes);
  pack_nodes(builder, nodes);
  remove_copies(sketch, nodes);
  for (Node& node : nodes) node.kernel = &kernel_for(sketch, node);
  if (float16_storage) halve_storage(sketch, nodes);
}

}  // namespace hunch::gpu
