#include "backends/gpu/target.h"

#include <algorithm>

#include "backends/gpu/candidates.h"
#include "backends/gpu/tuning.h"

namespace hunch::opencl {
namespace {

const Candidates& all_candidates() {
  static const Candidates all = [] {
    Candidates joined;
    for (const auto family :
         {product_candidates, elementwise_candidates, indexing_candidates, row_candidates,
          selection_candidates, image_candidates, iterative_candidates, custom_candidates}) {
      std::ranges::copy(family(), std::back_inserter(joined));
    }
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
      if (sketch.buffer(value).type == DataType::float64 && !sketch.device->device.info().float64 &&
          !node.is(kernels::copy) && !node.is(kernels::gather)) {
        return true;
      }
    }
  }
  return node.is(kernels::map) && !takes(sketch, node.params<kernels::MapProgram>());
}

}  // namespace

Choice Target::choose(std::string problem, const std::vector<std::string>& variants) const {
  most_variants = std::max(most_variants, static_cast<int>(variants.size()));
  auto index = static_cast<size_t>(trial);
  if (trial < 0) {
    const std::optional<std::string> best = device.tuning().find(problem);
    index = static_cast<size_t>(std::ranges::find(variants, best.value_or("")) - variants.begin());
  }
  if (index >= variants.size()) index = 0;
  return {std::move(problem), variants.at(index), index};
}

const Candidate* find_candidate(Sketch& sketch, const Node& node) {
  if (!node.packed && is_beyond_device(sketch, node)) return nullptr;
  for (const Candidate& candidate : all_candidates()) {
    if (candidate.primitive != node.primitive) continue;
    // Only a candidate that packs can have packed it.
    if (!candidate.applies || (node.packed && candidate.pack) || candidate.applies(sketch, node)) {
      return &candidate;
    }
  }
  return nullptr;
}

bool takes(Sketch& sketch, const Node& node) { return find_candidate(sketch, node) != nullptr; }

bool takes(const Sketch& sketch, const kernels::MapProgram& program) {
  return sketch.device->device.info().float64 ||
         std::ranges::none_of(std::span(program.code, static_cast<size_t>(program.size)),
                              [](const auto& code) { return code.type == kernels::Element::f64; });
}

bool takes_epilogue(Sketch& sketch, const Node& node) {
  const Candidate* candidate = find_candidate(sketch, node);
  return candidate && candidate->has_epilogue;
}

void pack_nodes(Builder& builder, Nodes& nodes) {
  pack_each(builder.sketch(), nodes, [&](Node& node) {
    const Candidate* candidate = find_candidate(builder.sketch(), node);
    if (!candidate || !candidate->pack) return;
    candidate->pack(builder, node);
    node.packed = true;
  });
}

void halve_storage(Sketch& sketch, const Nodes& nodes) {
  if (!sketch.device->float16_storage) return;
  // Sums of squares, coordinates and the sums of quantised products need all their bits. So only
  // what a product of real weights makes is halved, and what another reads after Maps and copies.
  std::vector<bool> wanted(sketch.buffers.size());
  std::vector<bool> barred(sketch.buffers.size());
  const auto mark = [](std::vector<bool>& marks, const Value& value) {
    if (value) marks[static_cast<size_t>(value.buffer)] = true;
  };
  for (const Node& node : nodes) {
    const Candidate* candidate = find_candidate(sketch, node);
    const bool casts_bits = node.is(kernels::copy) && sketch.buffer(node.inputs[0]).type !=
                                                          sketch.buffer(node.outputs[0]).type;
    const bool product = candidate && candidate->has_epilogue;
    const bool exact = product && sketch.buffer(node.inputs[kernels::product_weights]).integral;
    if (!candidate || !candidate->converts || casts_bits || exact) {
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

}  // namespace hunch::opencl
