// What a layer type's row gives beside its signature: the lowering, and the claims that passes and
// importers rely on without lowering. A test holds each claim to the lowering.
#pragma once

#include <algorithm>

#include "hunch/layer.h"

namespace hunch {

class Lowering;

template <class T>
T attribute_or(const Layer& layer, std::string_view name, const T& fallback) {
  const T* value = layer.attribute<T>(name);
  return value != nullptr ? *value : fallback;
}

/// What is known of a tensor's shape at every size of the model's inputs.
struct KnownShape {
  int64_t rank = -1;  // negative if it is not known
  /// Only extents above 1 count as known, since broadcasting may change the others.
  int64_t first_extent = 0;
  int64_t last_extent = 0;
  /// The elements, if the tensor is a constant int64 vector such as a list of axes.
  std::optional<std::span<const int64_t>> list;
};

/// Has an entry for each input of the layer's row, even one that the layer leaves out.
using KnownShapes = std::span<const KnownShape>;

/// Gives the shape of a layer's first output, and of the others if they are variadic. A rule may
/// assume that its layer is valid, but must not crash on one that is not.
using ShapeRule = KnownShape (*)(const Layer& layer, KnownShapes inputs);

inline KnownShape shape_of_first(const Layer& /*layer*/, KnownShapes inputs) {
  return {inputs[0].rank, inputs[0].first_extent, inputs[0].last_extent};
}

inline KnownShape rank_of_first(const Layer& /*layer*/, KnownShapes inputs) {
  return {inputs[0].rank};
}

/// All the inputs are broadcast to one shape.
inline KnownShape shape_of_all(const Layer& /*layer*/, KnownShapes inputs) {
  KnownShape all = {inputs[0].rank, inputs.size() == 1 ? inputs[0].first_extent : 0};
  for (const KnownShape& input : inputs) {
    all.rank = std::min(all.rank, input.rank) < 0 ? -1 : std::max(all.rank, input.rank);
    all.last_extent = std::max(all.last_extent, input.last_extent);
  }
  return all;
}

/// What a layer does with the elements of its inputs of type T.
enum class ElementUse : uint8_t {
  computes,
  picks,       // each element of the first output is one of them
  rearranges,  // the outputs hold each of them once, and nothing else
  ignores      // only shapes are read
};

/// A row that gives a lowering alone has the shape rule of its family, if there is one.
struct LayerRules {
  template <class Lower>
  LayerRules(Lower lower, ShapeRule shape = nullptr, ElementUse elements = ElementUse::computes)
      : lower(lower), shape(shape), elements(elements) {}

  void (*lower)(Lowering& lowering);
  ShapeRule shape;
  ElementUse elements;
};

}  // namespace hunch
