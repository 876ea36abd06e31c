#include "layers/table.h"

#include <map>

#include "layers/families.h"

namespace hunch {
namespace {

/// Appends to `types` the element type that each operand names, or an empty one.
std::vector<OperandInfo> parse_operands(std::string_view list,
                                        std::vector<std::string_view>& types) {
  std::vector<OperandInfo> operands;
  while (!list.empty()) {
    std::string_view word = list.substr(0, list.find(' '));
    list.remove_prefix(std::min(list.size(), word.size() + 1));
    const size_t colon = word.find(':');
    types.push_back(colon == std::string_view::npos ? "" : word.substr(colon + 1));
    word = word.substr(0, colon);
    const bool variadic = word.ends_with("...");
    if (variadic) word.remove_suffix(3);
    const bool optional = word.ends_with('?');
    if (optional) word.remove_suffix(1);
    operands.push_back({std::string(word), optional, variadic});
  }
  return operands;
}

/// The first element type that `matches`, or undefined.
DataType find_data_type(const auto& matches) {
  for (uint8_t number = 1; number <= static_cast<uint8_t>(DataType::bfloat16); ++number) {
    const auto type = static_cast<DataType>(number);
    if (size_of(type) > 0 && matches(type)) return type;
  }
  return DataType::undefined;
}

struct Table {
  std::map<std::string_view, LayerType> types;
  std::vector<const LayerTypeInfo*> sorted;

  Table() {
    for (const Family& family : families) {
      for (LayerRow& row : family.rows()) {
        LayerType& type = types.emplace(row.name, LayerType{row.rules}).first->second;
        type.info = {row.name, family.name, parse_operands(row.inputs, type.input_types),
                     parse_operands(row.outputs, type.output_types), std::move(row.attributes)};
        if (type.shape == nullptr) type.shape = family.shape;
      }
    }
    for (const auto& [name, type] : types) sorted.push_back(&type.info);
  }
};

const Table& table() {
  static const Table instance;
  return instance;
}

}  // namespace

bool names_result_type(std::string_view attribute) {
  return attribute == "to" || attribute == "dtype" || attribute == "output_dtype" ||
         attribute == "output_datatype";
}

bool LayerType::is_typed(size_t input) const {
  if (input_types.empty()) return false;
  const size_t listed = std::min(input, input_types.size() - 1);
  return input_types[listed] == "T" || (listed == 0 && std::ranges::count(input_types, "T") == 0);
}

DataType LayerType::result_type(std::span<const Attribute> attributes,
                                std::span<const DataType> inputs) const {
  if (const std::string_view name = output_types[0]; !name.empty()) {
    return find_data_type([&](DataType type) { return to_string(type) == name; });
  }
  for (const AttributeInfo& attribute : info.attributes) {
    if (!names_result_type(attribute.name)) continue;
    const auto own = std::ranges::find(attributes, attribute.name, &Attribute::name);
    const auto value = own != attributes.end() ? own->value : attribute.default_value;
    const int64_t* number = value ? std::get_if<int64_t>(&*value) : nullptr;
    // An optional attribute of 0 leaves the type to the inputs.
    if (number == nullptr || (*number == 0 && !attribute.required)) continue;
    return find_data_type([&](DataType type) { return static_cast<int64_t>(type) == *number; });
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (is_typed(i) && inputs[i] != DataType::undefined) return inputs[i];
  }
  return DataType::undefined;
}

const LayerType* find_type(std::string_view name) {
  const auto found = table().types.find(name);
  return found == table().types.end() ? nullptr : &found->second;
}

ElementUse element_use(std::string_view name) {
  const LayerType* type = find_type(name);
  return type ? type->elements : ElementUse::computes;
}

std::span<const LayerTypeInfo* const> layer_types() { return table().sorted; }

const LayerTypeInfo* find_layer_type(std::string_view name) {
  const LayerType* type = find_type(name);
  return type ? &type->info : nullptr;
}

}  // namespace hunch
