// Operators that combine or order the elements along axes.
#include <algorithm>

#include "tflite/operation.h"
#include "tflite/operators.h"

namespace hunch::tflite {
namespace {

void reduce_along(Operation& op, const char* type) {
  const bool keeps_axes = op.options<schema::ReducerOptions>().keep_dims();
  Term axes = op.list(1);
  Integers listed;
  if (axes.is_constant() && op.rank(0) > 0) {
    // The file may name an axis twice.
    for (const int64_t axis : integers_of(axes)) listed.push_back(op.normalized_axis(0, axis));
    std::ranges::sort(listed);
    listed.erase(std::unique(listed.begin(), listed.end()), listed.end());
    if (keeps_axes && op.keep_layout(1)) {
      for (int64_t& axis : listed) axis = op.axis_of(axis);
    }
    axes = op.graph().list(listed);
  }
  Attributes attributes = {{"keepdims", keeps_axes ? 1 : 0}};
  if (listed.empty()) attributes.push_back({"noop_with_empty_axes", 1});
  op.set_output(compute(type, {op.real(0), axes}, attributes));
}

void find_extreme(Operation& op, const char* type) {
  op.set_output(compute(type, {op.input(0)}, {{"axis", op.integer(1)}, {"keepdims", 0}}));
}

void convert_top_k(Operation& op) {
  const Term x = op.input(0);
  op.set_outputs(op.graph().add("TopK", {x, op.list(1)}, {}, {x.type, DataType::int64}));
}

void convert_cumsum(Operation& op) {
  const auto& options = op.options<schema::CumsumOptions>();
  op.set_output(compute(
      "CumSum", {op.real(0), op.indices(1)},
      {{"exclusive", options.exclusive() ? 1 : 0}, {"reverse", options.reverse() ? 1 : 0}}));
}

void convert_softmax(Operation& op) {
  const float beta = op.options<schema::SoftmaxOptions>().beta();
  const Term x = op.real(0);
  op.set_output(compute("Softmax", {beta == 1 ? x : x * like(x, beta)}));
}

void convert_l2_normalization(Operation& op) {
  constexpr double least_length = 1e-6;
  const Term x = op.real(0);
  const Term length = compute("ReduceL2", {x, op.graph().list({-1})});
  op.set_output(x / compute("Max", {length, like(x, least_length)}),
                op.options<schema::L2NormOptions>().activation());
}

}  // namespace

OperatorRows reduction_operators() {
  return {
      {"ARG_MAX", [](Operation& op) { find_extreme(op, "ArgMax"); }},
      {"ARG_MIN", [](Operation& op) { find_extreme(op, "ArgMin"); }},
      {"CUMSUM", convert_cumsum},
      {"L2_NORMALIZATION", convert_l2_normalization},
      {"LOG_SOFTMAX", [](Operation& op) { op.set_output(compute("LogSoftmax", {op.real(0)})); }},
      {"MEAN", [](Operation& op) { reduce_along(op, "ReduceMean"); }},
      {"REDUCE_ALL", [](Operation& op) { reduce_along(op, "ReduceMin"); }},
      {"REDUCE_ANY", [](Operation& op) { reduce_along(op, "ReduceMax"); }},
      {"REDUCE_MAX", [](Operation& op) { reduce_along(op, "ReduceMax"); }},
      {"REDUCE_MIN", [](Operation& op) { reduce_along(op, "ReduceMin"); }},
      {"REDUCE_PROD", [](Operation& op) { reduce_along(op, "ReduceProd"); }},
      {"SOFTMAX", convert_softmax},
      {"SUM", [](Operation& op) { reduce_along(op, "ReduceSum"); }},
      {"TOPK_V2", convert_top_k},
  };
}

}  // namespace hunch::tflite
