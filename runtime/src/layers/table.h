// Finds a layer type's row among all the families.
#pragma once

#include "hunch/layer_types.h"
#include "layers/rules.h"

namespace hunch {

struct LayerType : LayerRules {
  LayerTypeInfo info;
  /// The element types that the row writes after its operands, such as "T" and "bool".
  std::vector<std::string_view> input_types;
  std::vector<std::string_view> output_types;

  /// Whether that input has the row's element type T.
  bool is_typed(size_t input) const;
  /// The element type of a layer's first output. Here and in `inputs`, undefined means not known.
  DataType result_type(std::span<const Attribute> attributes,
                       std::span<const DataType> inputs) const;
};

/// Whether an attribute of this name holds the element type of its layer's result.
bool names_result_type(std::string_view attribute);

/// Null if there is none.
const LayerType* find_type(std::string_view name);
/// Also takes a type that has no row, which counts as computing.
ElementUse element_use(std::string_view name);

}  // namespace hunch
