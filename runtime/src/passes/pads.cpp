// Folds a constant Pad into the `pads` of the Conv or pool that reads it, where that is exact.
#include <algorithm>
#include <limits>

#include "passes/passes.h"

namespace hunch {
namespace {

using Integers = std::vector<int64_t>;

// Larger ones are left to the planner to judge, so that sums here cannot overflow.
bool is_plain_pad(int64_t pad) { return pad >= 0 && pad <= std::numeric_limits<int32_t>::max(); }

bool all_equal(const Integers& values, int64_t wanted) {
  return std::ranges::all_of(values, [&](int64_t value) { return value == wanted; });
}

// Empty if not known.
Integers kernel_shape(const Layer& layer) {
  const Tensor* weights = stored_weights(layer, 1);
  if (weights == nullptr || weights->shape().rank() < 3) {
    return attribute_or<Integers>(layer, "kernel_shape", {});
  }
  return {weights->shape().begin() + 2, weights->shape().end()};
}

// The axes that `pad` lists, or else all of them.
std::optional<Integers> padded_axes(const Layer& pad, int64_t rank) {
  Integers axes;
  if (source_of(pad, 3) == nullptr) {
    for (int64_t axis = 0; axis < rank; ++axis) axes.push_back(axis);
    return axes;
  }
  const Tensor* listed = constant_input(pad, 3);
  if (listed == nullptr || listed->shape().rank() != 1 || listed->count() > rank) return {};
  for (const int32_t axis : listed->as_if<int32_t>()) axes.push_back(axis);
  for (const int64_t axis : listed->as_if<int64_t>()) axes.push_back(axis);
  if (!are_distinct_axes(axes, rank)) return std::nullopt;
  for (int64_t& axis : axes) axis += axis < 0 ? rank : 0;
  return axes;
}

// `pads`, as Conv holds them, plus those of `pad`. Nothing if it crops, or pads batch or channels.
std::optional<Integers> add_pads(Integers pads, const Layer& pad) {
  const size_t spatial = pads.size() / 2;
  const auto amounts = constant_integers(pad, 1);
  const auto axes = padded_axes(pad, static_cast<int64_t>(spatial) + 2);
  if (!amounts || !axes || axes->empty() || amounts->size() != 2 * axes->size()) return {};
  for (size_t i = 0; i < amounts->size(); ++i) {
    const int64_t amount = (*amounts)[i];
    const auto axis = static_cast<size_t>((*axes)[i % axes->size()]);
    if (!is_plain_pad(amount) || (axis < 2 && amount != 0)) return std::nullopt;
    if (axis >= 2) pads[axis - 2 + (i < axes->size() ? 0 : spatial)] += amount;
  }
  return pads;
}

// Also seen through a cast to the type of the data, which leaves 0 and the least value what they
// are.
const Tensor* fill_of(const Layer& pad) {
  const Layer& source = source_of(pad, 2)->layer();
  const bool is_cast = source.type() == "CastLike" && !is_preserved(source) &&
                       source_of(source, 1) == source_of(pad, 0);
  return is_cast ? constant_input(source, 0) : constant_input(pad, 2);
}

bool fills_with_zero(const Layer& pad) {
  if (source_of(pad, 2) == nullptr) return true;
  const Tensor* value = fill_of(pad);
  return value != nullptr && value->count() == 1 &&
         std::ranges::all_of(value->bytes(), [](std::byte each) { return each == std::byte{0}; });
}

// Whether the fill never exceeds an element of the input.
bool fills_with_least(const Layer& pad) {
  if (fills_with_zero(pad)) return source_of(pad, 0)->layer().type() == "Relu";
  const Tensor* value = fill_of(pad);
  return value != nullptr && value->as_if<float>().size() == 1 &&
         value->as_if<float>()[0] == -std::numeric_limits<float>::infinity();
}

bool pool_is_unchanged(const Layer& pool, const Layer& pad, const Integers& old_pads,
                       const Integers& new_pads) {
  // Pools treat windows that hold no input specially: ceil_mode drops them, and they have no
  // maximum.
  if (attribute_or<int64_t>(pool, "ceil_mode", 0) != 0 ||
      !all_equal(attribute_or<Integers>(pool, "dilations", {}), 1)) {
    return false;
  }
  const Integers kernel = kernel_shape(pool);
  for (size_t i = 0; i < new_pads.size(); ++i) {
    if (new_pads[i] >= kernel[i % kernel.size()]) return false;
  }
  if (pool.type() == "MaxPool") return fills_with_least(pad) && only_first_output_is_read(pool);
  // A mean cannot count some of its padding and skip the rest.
  return fills_with_zero(pad) && (pool.type() == "LpPool" || all_equal(old_pads, 0) ||
                                  attribute_or<int64_t>(pool, "count_include_pad", 0) != 0);
}

}  // namespace

bool fold_pad(Rewriter& rewriter, Layer& layer) {
  Layer* pad = producer_of(layer, 0);
  if (pad == nullptr || pad->type() != "Pad") return false;
  const std::string& type = layer.type();
  if (type != "Conv" && type != "AveragePool" && type != "MaxPool" && type != "LpPool")
    return false;
  if (attribute_or<std::string>(*pad, "mode", "constant") != "constant") return false;

  const size_t spatial = kernel_shape(layer).size();
  const Integers old_pads = attribute_or(layer, "pads", Integers(2 * spatial));
  const auto auto_pad = attribute_or<std::string>(layer, "auto_pad", "NOTSET");
  if (spatial == 0 || spatial + 2 > max_rank || old_pads.size() != 2 * spatial ||
      !std::ranges::all_of(old_pads, is_plain_pad) ||
      (auto_pad != "NOTSET" && (auto_pad != "VALID" || !all_equal(old_pads, 0)))) {
    return false;
  }
  std::optional<Integers> pads = add_pads(old_pads, *pad);
  if (!pads) return false;
  if (type == "Conv" ? !fills_with_zero(*pad) : !pool_is_unchanged(layer, *pad, old_pads, *pads)) {
    return false;
  }

  if (type == "AveragePool") layer.set_attribute("count_include_pad", int64_t{1});
  layer.set_attribute("pads", std::move(*pads));
  layer.remove_attribute("auto_pad");
  layer.absorb(*pad);
  rewriter.rewire(layer, 0, *pad->input(0).source());
  return true;
}

}  // namespace hunch
