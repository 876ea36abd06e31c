// The layer types that this build can run, for tools that list or edit them.
#pragma once

#include "hunch/layer.h"

namespace hunch {

/// In the order of AttributeValue's alternatives.
enum class AttributeKind { integer, real, string, integers, reals, strings, tensor, subgraph };

struct AttributeInfo {
  std::string name;
  AttributeKind kind = AttributeKind::integer;
  bool required = false;
  std::optional<AttributeValue> default_value;
};

struct OperandInfo {
  std::string name;
  bool optional = false;
  bool variadic = false;  // stands for this operand and all after it
};

struct LayerTypeInfo {
  std::string name;
  std::string family;
  std::vector<OperandInfo> inputs;
  std::vector<OperandInfo> outputs;
  std::vector<AttributeInfo> attributes;
};

/// Sorted by name. Input, Output and Constant are not among them.
std::span<const LayerTypeInfo* const> layer_types();
/// Null if there is none.
const LayerTypeInfo* find_layer_type(std::string_view name);

}  // namespace hunch
