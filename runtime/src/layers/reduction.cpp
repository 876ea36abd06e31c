// Layers that combine the elements along axes.
#include <cmath>

#include "kernels/rare_primitives.h"
#include "layers/families.h"
#include "layers/operands.h"

namespace hunch {
namespace {

using kernels::ReduceOp;

/// The axes that a Reduce layer names.
struct Reduction {
  std::vector<int> axes;
  bool keep_dims;

  Value operator()(const Value& x, ReduceOp op = ReduceOp::sum) const {
    return axes.empty() ? x : reduce(x, op, axes, keep_dims);
  }
};

template <ReduceOp op>
Value plain(const Value& x, const Reduction& over) {
  return over(x, op);
}

Value sum_abs(const Value& x, const Reduction& over) { return over(map(Op::abs, x)); }
Value sum_square(const Value& x, const Reduction& over) { return over(x * x); }
Value length(const Value& x, const Reduction& over) { return map(Op::sqrt, over(x * x)); }
Value log_sum(const Value& x, const Reduction& over) { return map(Op::log, over(x)); }

Value log_sum_exp(const Value& x, const Reduction& over) {
  if (over.axes.empty()) return x;
  const Value top = reduce(x, ReduceOp::max, over.axes, true);
  // Subtracting an infinite maximum would give NaN.
  const Value shift = select(map(Op::less, map(Op::abs, top), HUGE_VAL), top, like(x, 0));
  const Value sum = over(map(Op::exp, x - shift));
  return map(Op::log, sum) + reshape(shift, sum.shape);
}

using Formula = Value (*)(const Value& x, const Reduction& over);

/// For formulas that only floating-point types can compute.
template <Formula formula>
Value through_reals(const Value& x, const Reduction& over) {
  if (is_floating_point(x.type)) return formula(x, over);
  return cast(formula(cast(x, DataType::float64), over), x.type);
}

template <Formula formula, Types types = Types::numbers>
void lower_reduce(Lowering& l) {
  const Value x = typed_input(l, 0, types);
  std::vector<int> axes = normalize_axes(integers_input(l, 1, "axes"), x.rank());
  if (axes.empty() && !l.flag("noop_with_empty_axes")) axes = all_axes(x.rank());
  l.set_output(formula(x, {axes, l.flag("keepdims")}));
}

KnownShape reduced_shape(const Layer& layer, KnownShapes inputs) {
  return {attribute_or<int64_t>(layer, "keepdims", 1) != 0 ? inputs[0].rank : -1};
}

LayerRow reduce_row(const char* name, void (*lower)(Lowering&)) {
  return {name,
          "data axes?",
          "reduced",
          {integer_attribute("keepdims", 1), integer_attribute("noop_with_empty_axes", 0)},
          {lower, reduced_shape}};
}

int axis_attribute(const Lowering& l) {
  return normalize_axis(l.integer("axis"), l.input(0).rank());
}

template <ReduceOp first, ReduceOp last>
void lower_arg(Lowering& l) {
  const Value x = typed_input(l, 0, Types::numbers);
  const int axis = axis_attribute(l);
  require(x.dim(axis) > 0, "axis {} is empty", axis);
  l.set_output(reduce(x, l.flag("select_last_index") ? last : first, {axis}, l.flag("keepdims")));
}

LayerRow arg_row(const char* name, void (*lower)(Lowering&)) {
  return {name,
          "data",
          "reduced:int64",
          {integer_attribute("axis", 0), integer_attribute("keepdims", 1),
           integer_attribute("select_last_index", 0)},
          lower};
}

LayerRow softmax_row(const char* name, void (*lower)(Lowering&)) {
  return {name, "input", "output", {integer_attribute("axis", -1)}, {lower, shape_of_first}};
}

template <bool log>
void lower_softmax(Lowering& l) {
  l.set_output(softmax(typed_input(l, 0, Types::reals), axis_attribute(l), log));
}

void lower_hardmax(Lowering& l) {
  const Value x = typed_input(l, 0, Types::reals);
  const int axis = axis_attribute(l);
  const Value best = reduce(x, ReduceOp::first_max, {axis}, false);
  l.set_output(cast(compare_with_positions(Op::equal, best, axis, x.dim(axis)), x.type));
}

template <bool multiply>
void lower_scan(Lowering& l) {
  Builder& builder = l.builder();
  const Value x = widen_integers(typed_input(l, 0, Types::numbers));
  const int axis =
      normalize_axis(builder.integer(scalar_input(l, 1, Types::integers, "axis")), x.rank());
  const Value y = builder.allocate(x.type, x.shape, order_like(x));
  builder.emit(
      {.primitive = &kernels::scan,
       .inputs = {move_axis(x, axis, x.rank() - 1)},
       .outputs = {move_axis(y, axis, x.rank() - 1), builder.allocate(DataType::int64, {})},
       .units = x.count()},
      kernels::ScanParams{multiply, l.flag("exclusive"), l.flag("reverse")});
  l.set_output(cast(y, l.input(0).type));
}

LayerRow scan_row(const char* name, void (*lower)(Lowering&)) {
  return {name,
          "x axis",
          "y",
          {integer_attribute("exclusive", 0), integer_attribute("reverse", 0)},
          lower};
}

}  // namespace

LayerRows reduction_layers() {
  return {
      arg_row("ArgMax", lower_arg<ReduceOp::first_max, ReduceOp::last_max>),
      arg_row("ArgMin", lower_arg<ReduceOp::first_min, ReduceOp::last_min>),
      scan_row("CumProd", lower_scan<true>),
      scan_row("CumSum", lower_scan<false>),
      softmax_row("Hardmax", lower_hardmax),
      softmax_row("LogSoftmax", lower_softmax<true>),
      reduce_row("ReduceL1", lower_reduce<sum_abs>),
      reduce_row("ReduceL2", lower_reduce<through_reals<length>>),
      reduce_row("ReduceLogSum", lower_reduce<through_reals<log_sum>>),
      reduce_row("ReduceLogSumExp", lower_reduce<through_reals<log_sum_exp>>),
      reduce_row("ReduceMax", lower_reduce<plain<ReduceOp::max>, Types::any>),
      reduce_row("ReduceMean", lower_reduce<plain<ReduceOp::mean>>),
      reduce_row("ReduceMin", lower_reduce<plain<ReduceOp::min>, Types::any>),
      reduce_row("ReduceProd", lower_reduce<plain<ReduceOp::product>>),
      reduce_row("ReduceSum", lower_reduce<plain<ReduceOp::sum>>),
      reduce_row("ReduceSumSquare", lower_reduce<sum_square>),
      softmax_row("Softmax", lower_softmax<false>),
  };
}

}  // namespace hunch
