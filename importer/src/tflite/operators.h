// The table of supported operators. Each is one row in its family's file.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace hunch::tflite {

class Operation;
class Scope;
namespace schema {
struct Operator;
}

enum class OperatorKind {
  plain,
  elementwise,  // works in any layout that all its inputs share
  moving,       // only moves elements, and so treats each part of a complex tensor alike
  custom,       // not one of TensorFlow Lite's built-in operators
};

struct OperatorRow {
  std::string_view name;
  void (*convert)(Operation& op);
  OperatorKind kind = OperatorKind::plain;
};

using OperatorRows = std::vector<OperatorRow>;

OperatorRows control_operators();
OperatorRows detection_operators();
OperatorRows elementwise_operators();
OperatorRows image_operators();
OperatorRows indexing_operators();
OperatorRows lstm_operators();
OperatorRows product_operators();
OperatorRows recurrent_operators();
OperatorRows reduction_operators();
OperatorRows shape_operators();
OperatorRows signal_operators();
OperatorRows stablehlo_operators();

/// Sorted by name.
const OperatorRows& operator_rows();
/// Null if there is none.
const OperatorRow* find_operator(std::string_view name, bool custom);

/// Adds the layers of the subgraph's operator number `position`, or a StandIn if it has no row.
void convert_operator(Scope& scope, const schema::Operator& source, int64_t position);

}  // namespace hunch::tflite
