// The StableHLO operators that PyTorch's exporter leaves where no built-in one fits: most pooling
// with padding or over three axes, and assignments at indices.
#include <algorithm>

#include "tflite/operation.h"
#include "tflite/operators.h"

namespace hunch::tflite {
namespace {

/// A list of at most two numbers for each axis.
Integers axis_list(const flatbuffers::Vector<int64_t>* stored, int64_t count = -1,
                   int64_t usual = 0) {
  if (count_of(stored) == 0 && count > 0) return Integers(static_cast<size_t>(count), usual);
  if (count_of(stored) > int64_t{2} * max_rank || (count >= 0 && count_of(stored) != count)) {
    fail(ErrorCode::invalid_model, "a list in its options cannot have {} entries",
         count_of(stored));
  }
  const Integers list = numbers_of(stored);
  if (std::ranges::any_of(list, [](int64_t n) { return n < INT32_MIN || n > INT32_MAX; })) {
    fail(ErrorCode::invalid_model, "its options cannot hold [{}]", join(list));
  }
  return list;
}

/// What a subgraph makes of two scalars, as a `reduction` of ONNX's scatters.
std::string combiner_of(const Operation& op, int64_t subgraph) {
  constexpr std::pair<std::string_view, std::string_view> known[] = {
      {"ADD", "add"},     {"MUL", "mul"},        {"MULTIPLY", "mul"},   {"MAXIMUM", "max"},
      {"MINIMUM", "min"}, {"LOGICAL_OR", "max"}, {"LOGICAL_AND", "min"}};
  const schema::Subgraph& body = op.file().subgraph(subgraph);
  if (count_of(body.operators()) == 0) return "none";
  const std::string name = op.file().name_of(item_of(body.operators(), 0, "operator")).name;
  for (const auto& [type, combiner] : known) {
    if (count_of(body.operators()) == 1 && (name == type || name == text("STABLEHLO_{}", type))) {
      return std::string(combiner);
    }
  }
  fail(ErrorCode::unsupported, "its body should be one sum, product, maximum or minimum");
}

/// With `gaps` elements between neighbours, and then the margins, which may be negative.
Term spread_and_pad(Term x, const Term& fill, const Integers& gaps, Integers before,
                    Integers after) {
  Graph& graph = *x.graph;
  for (int64_t axis = 0; axis < std::ssize(gaps); ++axis) {
    if (gaps[axis] == 0) continue;
    const Term shape = shape_of(x);
    x = compute("Pad", {unsqueeze(x, {axis + 1}), graph.list({0, gaps[axis]}), fill,
                        graph.list({axis + 1})});
    x = compute("Reshape", {x, concat({slice(shape, 0, 0, axis), graph.list({-1}),
                                       slice(shape, 0, axis + 1, INT64_MAX)},
                                      0)});
    after[axis] -= gaps[axis];
  }
  before.insert(before.end(), after.begin(), after.end());
  if (std::ranges::count(before, 0) == std::ssize(before)) return x;
  return compute("Pad", {x, graph.list(before), fill});
}

void convert_stablehlo_pad(Operation& op) {
  const auto& options = op.options<schema::StablehloPadOptions>();
  const Integers before = axis_list(options.before());
  op.set_output(spread_and_pad(op.input(0), reshape(op.input(1), {}),
                               axis_list(options.gaps(), std::ssize(before)), before,
                               axis_list(options.after(), std::ssize(before))));
}

/// Over the axes of `x` from the third on.
Term pool_by(const std::string& combiner, const Term& x, const Integers& kernel,
             Attributes attributes) {
  attributes.push_back({"kernel_shape", kernel});
  if (combiner == "max") return compute("MaxPool", {x}, attributes);
  if (combiner == "min") {
    return compute("Neg", {compute("MaxPool", {compute("Neg", {x})}, attributes)});
  }
  if (combiner != "add") fail(ErrorCode::unsupported, "its body should be a sum or an extreme");
  double count = 1;
  for (const int64_t extent : kernel) count *= static_cast<double>(extent);
  return compute("AveragePool", {x}, attributes) * like(x, count);
}

void convert_reduce_window(Operation& op) {
  const auto& options = op.options<schema::StablehloReduceWindowOptions>();
  const int64_t rank = std::ssize(axis_list(options.window()));
  const Integers margins = axis_list(options.margins(), 2 * rank);
  enum { window, strides, dilations, spreads, before, after };
  std::vector<Integers> lists = {axis_list(options.window()),
                                 axis_list(options.strides(), rank, 1),
                                 axis_list(options.dilations(), rank, 1),
                                 axis_list(options.spreads(), rank, 1),
                                 {},
                                 {}};
  for (size_t i = 0; i < margins.size(); ++i) lists[before + i % 2].push_back(margins[i]);
  for (int64_t& spread : lists[spreads]) --spread;

  // A pooling leaves its first two axes alone. Images have two such axes; others get new ones.
  const auto is_still = [&](int64_t axis) {
    return lists[window][axis] == 1 && lists[strides][axis] == 1;
  };
  Integers order = moved_axis(rank, 0, 0);
  if (rank > 2 && !is_still(1) && is_still(rank - 1)) order = moved_axis(rank, rank - 1, 1);
  const bool is_image = rank > 2 && is_still(order[0]) && is_still(order[1]);
  for (Integers& list : lists) {
    const Integers given = list;
    std::ranges::transform(order, list.begin(), [&](int64_t axis) { return given[axis]; });
  }
  const auto spatial = [&](int list) {
    return Integers(lists[list].begin() + (is_image ? 2 : 0), lists[list].end());
  };

  const Term x = op.input(0);
  const DataType type = is_floating_point(x.type) ? x.type : DataType::float64;
  const Term start = cast(reshape(op.input(1), {}), type);
  const std::string combiner = combiner_of(op, options.body_subgraph());
  Term y = spread_and_pad(transpose(cast(x, type), order), start, lists[spreads], lists[before],
                          lists[after]);
  y = pool_by(combiner, is_image ? y : unsqueeze(y, {0, 1}), spatial(window),
              {{"strides", spatial(strides)}, {"dilations", spatial(dilations)}});
  if (!is_image) y = compute("Squeeze", {y, op.graph().list({0, 1})});
  y = compute(combiner == "add" ? "Add" : combiner == "max" ? "Max" : "Min", {y, start});
  // As reals, stored integers would be quantised again.
  if (type != x.type) y = cast(compute("Round", {y}), x.type);
  op.set_output(transpose(y, inverse_of(order)));
}

/// How a gather's result, or a scatter's updates, lie in input 0: windows that start at the
/// coordinates in input 1.
class Windows {
 public:
  template <class Options>
  Windows(const Operation& op, const Options& options)
      : shape_(shape_of(op.input(0))),
        window_axes_(axis_list(options.window_axes())),
        dropped_axes_(axis_list(options.dropped_axes())),
        started_axes_(axis_list(options.started_axes())) {
    const int64_t rank = op.rank(1);
    const int64_t axis = options.coordinate_axis();
    starts_ = axis == rank ? unsqueeze(op.indices(1), {-1})
                           : transpose(op.indices(1), moved_axis(rank, axis, rank - 1));
    const int64_t count = rank - (axis == rank ? 0 : 1) + std::ssize(window_axes_);
    for (const int64_t other : moved_axis(std::max<int64_t>(count, 0), 0, 0)) {
      if (std::ranges::count(window_axes_, other) == 0) order_.push_back(other);
    }
    order_.insert(order_.end(), window_axes_.begin(), window_axes_.end());
    if (std::ssize(order_) != count ||
        !std::ranges::is_permutation(order_, moved_axis(count, 0, 0))) {
      fail(ErrorCode::invalid_model, "the window cannot have the axes [{}]", join(window_axes_));
    }
  }

  /// The axes of the result or the updates, with those of the window last.
  const Integers& order() const { return order_; }
  const Integers& window_axes() const { return window_axes_; }
  int64_t rank() const { return std::ssize(window_axes_) + std::ssize(dropped_axes_); }

  /// The row-major place of each element in that order, or -1 if it is outside. `size(axis, i)` is
  /// the window's extent along an axis of input 0, which is the window's i-th unless i is -1.
  template <class Size>
  Term places(const Size& size, bool clamped) const {
    const Term zero = like(shape_, 0);
    const int64_t count = std::ssize(window_axes_);
    Term place = zero;
    Term outside;
    int64_t next = 0;
    for (int64_t axis = 0; axis < rank(); ++axis) {
      const Term extent = pick(shape_, 0, axis);
      const bool is_kept = std::ranges::count(dropped_axes_, axis) == 0;
      if (is_kept) check_index(next, count, "window axis");
      const Term length = size(axis, is_kept ? next : -1);
      Term at = start_along(axis);
      if (clamped) at = compute("Max", {compute("Min", {at, extent - length}), zero});
      if (is_kept) {
        Integers shape(static_cast<size_t>(count - next++), 1);
        shape[0] = -1;
        at = at + reshape(iota(length), shape);
      }
      place = place * extent + at;
      if (clamped) continue;
      const Term beyond = compute("Or", {at < zero, compute("GreaterOrEqual", {at, extent})});
      outside = outside ? compute("Or", {outside, beyond}) : beyond;
    }
    return outside ? select(outside, like(zero, -1), place) : place;
  }

 private:
  /// With an axis of 1 for each of the window's.
  Term start_along(int64_t axis) const {
    const auto found = std::ranges::find(started_axes_, axis);
    if (found == started_axes_.end()) return like(shape_, 0);
    Term start = pick(starts_, -1, found - started_axes_.begin());
    for (size_t i = 0; i < window_axes_.size(); ++i) start = unsqueeze(start, {-1});
    return start;
  }

  Term shape_;
  Term starts_;  // with the coordinates last
  Integers window_axes_, dropped_axes_, started_axes_, order_;
};

void convert_stablehlo_gather(Operation& op) {
  const auto& options = op.options<schema::StablehloGatherOptions>();
  const Windows windows(op, options);
  const Integers sizes = axis_list(options.sizes(), windows.rank());
  const Term places =
      windows.places([&](int64_t axis, int64_t) { return op.graph().scalar(sizes[axis]); }, true);
  op.set_output(transpose(compute("Gather", {reshape(op.input(0), {-1}), places}),
                          inverse_of(windows.order())));
}

void convert_stablehlo_scatter(Operation& op) {
  const auto& options = op.options<schema::StablehloScatterOptions>();
  const Windows windows(op, options);
  const Term x = op.input(0);
  const Term updates = op.input(2);
  const auto size = [&](int64_t, int64_t i) {
    return i < 0 ? Term() : extent_of(updates, windows.window_axes()[i]);
  };
  // What falls outside goes to one more element, which is then cut off.
  const Term all = compute("Pad", {reshape(x, {-1}), op.graph().list({0, 1})});
  const Term places = reshape(windows.places(size, false), {-1});
  const Term y =
      compute("ScatterElements", {all, places, reshape(transpose(updates, windows.order()), {-1})},
              {{"reduction", combiner_of(op, options.body_subgraph())}});
  op.set_output(compute("Reshape", {slice(y, 0, 0, -1), shape_of(x)}, {{"allowzero", 1}}));
}

}  // namespace

OperatorRows stablehlo_operators() {
  return {
      {"STABLEHLO_GATHER", convert_stablehlo_gather},
      {"STABLEHLO_PAD", convert_stablehlo_pad},
      {"STABLEHLO_REDUCE_WINDOW", convert_reduce_window},
      {"STABLEHLO_SCATTER", convert_stablehlo_scatter},
  };
}

}  // namespace hunch::tflite
