// hunch ops
#include "hunch/layer_types.h"
#include "internal.h"
#include "tools/command/commands.h"
#include "tools/command/terminal.h"

namespace hunch::cli {
namespace {

std::string operand_text(const OperandInfo& operand) {
  const std::string name = operand.name + (operand.variadic ? "..." : "");
  return operand.optional ? text("[{}]", name) : name;
}

std::string attribute_text(const AttributeInfo& attribute) {
  if (attribute.default_value) {
    return text("{}={}", attribute.name, to_string(*attribute.default_value));
  }
  return attribute.required ? attribute.name : text("[{}]", attribute.name);
}

}  // namespace

int execute(const OpsCommand& /*command*/) {
  std::vector<TableRow> rows;
  for (const LayerTypeInfo* type : layer_types()) {
    rows.push_back({type->name, type->family,
                    text("{} -> {}", join(type->inputs, ", ", operand_text),
                         join(type->outputs, ", ", operand_text)),
                    join(type->attributes, " ", attribute_text)});
  }
  print_table("llll", std::move(rows));
  return exit_done;
}

}  // namespace hunch::cli
