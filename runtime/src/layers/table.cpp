#include "layers/table.h"

#include <map>

#include "layers/families.h"

namespace hunch {
namespace {

std::vector<OperandInfo> parse_operands(std::string_view list) {
  std::vector<OperandInfo> operands;
  while (!list.empty()) {
    std::string_view word = list.substr(0, list.find(' '));
    list.remove_prefix(std::min(list.size(), word.size() + 1));
    const bool variadic = word.ends_with("...");
    if (variadic) word.remove_suffix(3);
    const bool optional = word.ends_with('?');
    if (optional) word.remove_suffix(1);
    operands.push_back({std::string(word), optional, variadic});
  }
  return operands;
}

struct Table {
  std::map<std::string_view, LayerType> types;
  std::vector<const LayerTypeInfo*> sorted;

  Table() {
    for (const Family& family : families) {
      for (LayerRow& row : family.rows()) {
        types[row.name] = {{row.name, family.name, parse_operands(row.inputs),
                            parse_operands(row.outputs), std::move(row.attributes)},
                           row.lower};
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

const LayerType* find_type(std::string_view name) {
  const auto found = table().types.find(name);
  return found == table().types.end() ? nullptr : &found->second;
}

std::span<const LayerTypeInfo* const> layer_types() { return table().sorted; }

const LayerTypeInfo* find_layer_type(std::string_view name) {
  const LayerType* type = find_type(name);
  return type ? &type->info : nullptr;
}

}  // namespace hunch
