#include "tflite/operators.h"

#include <algorithm>

#include "hunch/custom_layer.h"
#include "tflite/custom_options.h"
#include "tflite/operation.h"

namespace hunch::tflite {
namespace {

void convert_to_stand_in(Operation& op, const OperatorName& name) {
  const std::span<const std::byte> options = op.file().custom_options_of(op.source());
  Attributes attributes = read_custom_options(op.file(), options);
  std::erase_if(attributes, [](const Attribute& a) { return a.name.starts_with("stand_in."); });
  if (!options.empty()) {
    const TensorView bytes(DataType::uint8, {std::ssize(options)}, options.data());
    attributes.push_back({"custom_options", unwrap(Tensor::copy_of(bytes))});
  }
  attributes.push_back({stand_in_type, name.name});
  attributes.push_back({stand_in_domain, name.custom ? "tflite.custom" : "tflite"});
  attributes.push_back({stand_in_version, op.file().code_of(op.source()).version()});

  Terms inputs;
  for (int i = 0; i < op.input_count(); ++i) inputs.push_back(op.has(i) ? op.input(i) : Term());
  std::vector<DataType> types;
  for (int i = 0; i < std::max(op.output_count(), 1); ++i) {
    types.push_back(op.output_descriptor(i).data_type());
  }
  op.set_outputs(op.graph().add("StandIn", inputs, attributes, types));
}

/// Converters join the names of all that they fused, with semicolons.
std::string_view first_output_name(const Operation& op) {
  const std::string_view name = op.output_count() > 0 ? text_of(op.output_tensor().name()) : "";
  op.file().spend(name.size());
  return name.substr(0, name.find(';'));
}

void convert_by_row(Operation& op, const OperatorRow& row) {
  if (row.kind == OperatorKind::moving && op.has_complex_input()) {
    op.choose_part(false);
    row.convert(op);
    op.choose_part(true);
  } else if (row.kind == OperatorKind::elementwise) {
    op.keep_layout(op.input_count());
  }
  row.convert(op);
}

}  // namespace

const OperatorRows& operator_rows() {
  static const OperatorRows rows = [] {
    OperatorRows all;
    for (const auto family :
         {control_operators, detection_operators, elementwise_operators, image_operators,
          indexing_operators, lstm_operators, product_operators, recurrent_operators,
          reduction_operators, shape_operators, signal_operators, stablehlo_operators}) {
      std::ranges::copy(family(), std::back_inserter(all));
    }
    std::ranges::sort(all, {}, &OperatorRow::name);
    return all;
  }();
  return rows;
}

const OperatorRow* find_operator(std::string_view name, bool custom) {
  const auto row = std::ranges::lower_bound(operator_rows(), name, {}, &OperatorRow::name);
  const bool found = row != operator_rows().end() && row->name == name;
  return found && (row->kind == OperatorKind::custom) == custom ? &*row : nullptr;
}

void convert_operator(Scope& scope, const schema::Operator& source, int64_t position) {
  const OperatorName name = scope.source().file.name_of(source);
  std::string_view output;
  const auto describe = [&] {
    return text("{} (operator {}{}{})", name.name, position, output.empty() ? "" : ", ", output);
  };
  with_context(describe, [&] {
    Operation op(scope, source);
    output = first_output_name(op);
    op.graph().set_stem(output.empty() ? text("{}_{}", name.name, position) : std::string(output));
    if (const OperatorRow* row = find_operator(name.name, name.custom)) {
      convert_by_row(op, *row);
    } else {
      convert_to_stand_in(op, name);
    }
    op.finish();
  });
}

}  // namespace hunch::tflite
