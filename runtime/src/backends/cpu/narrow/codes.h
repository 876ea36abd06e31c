// Reads the Maps of one operation that lowering makes, to find the stored numbers behind a value.
#pragma once

#include "ir/ops.h"
#include "kernels/cpu/narrow_args.h"
#include "plan/rewrite.h"

namespace hunch {

/// An operand of a Map: a view of the Map's shape, or else a number.
struct MapTerm {
  Value values;
  double number = 0;
};

/// result = op(a, b), computed in `type`.
struct MapOperation {
  Op op;
  kernels::Element type;
  MapTerm a;
  MapTerm b;
  Value result;
};

/// Nothing unless `node` is a Map of one operation on one or two operands.
std::optional<MapOperation> operation_of(const Node& node);

/// Whether two views of one shape have the same strides.
bool same_layout(const Value& a, const Value& b);

/// The axes along which a view's elements differ.
std::vector<int> varying_axes(const Value& value);

/// The elements along the one axis on which a constant varies; for any other value, none.
std::vector<double> axis_numbers(const Value& values);

/// A scale or zero point.
struct CodeParameter {
  MapTerm term;
  Value whole;  // the result of the Map that applies it
  Value view;   // the part of that which was asked about

  /// If it is one constant.
  std::optional<double> number() const;
  /// For a `view` [groups, columns, depth...], if it is a constant that is the same at every depth.
  std::optional<std::vector<double>> per_column(int64_t count) const;
};

/// A value as (codes - zero) * scale.
struct Coded {
  Value codes;  // stored as `stored`
  DataType stored = DataType::undefined;
  CodeParameter zero;
  CodeParameter scale = {.term = {.number = 1}};

  bool is_bytes() const { return stored == DataType::int8 || stored == DataType::uint8; }
};

/// Nothing unless `value` was widened from int8, uint8 or float16. To look behind values that are
/// not constant, give the running nodes.
std::optional<Coded> find_codes(Value value, const Nodes* nodes = nullptr, Uses* uses = nullptr);

/// Whether any of the plan's buffers holds int8, uint8 or float16.
bool has_narrow_buffers(const Sketch& sketch);

/// A MatMul's weights as [1, columns, depth], if all its matrices share them and they are constant.
Value shared_weights(const Node& matmul);

/// Rounds to steps around `zero`, between the real numbers `low` and `high`, in codes of `type`.
/// Nothing unless `zero` is such a code.
std::optional<kernels::Encoding> make_encoding(kernels::Element type, double zero, double low,
                                               double high);

}  // namespace hunch
