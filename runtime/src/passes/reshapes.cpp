// Shortens chains of Reshape, Flatten, Squeeze and Unsqueeze. A layer that may be wrong for its
// input stays, so that planning refuses it as it does without the optimiser.
#include <algorithm>

#include "base/failure.h"
#include "passes/passes.h"

namespace hunch {
namespace {

/// What a Reshape asks of its input, if that is only a number of elements.
struct Demand {
  std::vector<int64_t> shape;
  int64_t count = 0;
  bool or_multiple = false;  // an extent is -1
};

std::optional<Demand> demand_of(const Layer& layer) {
  if (layer.type() != "Reshape") return std::nullopt;
  const auto shape = constant_integers(layer, 1);
  if (!shape) return std::nullopt;
  Shape known(*shape);
  const auto inferred = std::ranges::find(known, -1) - known.begin();
  const bool infers = inferred < known.rank();
  if (infers) known[static_cast<int>(inferred)] = 1;
  if (known.count() <= 0) return std::nullopt;  // a 0 copies an extent
  return Demand{{shape->begin(), shape->end()}, known.count(), infers};
}

/// Whether this is a Flatten, Squeeze or Unsqueeze that suits every input that it can get.
bool cannot_fail(const Rewriter& rewriter, const Layer& layer) {
  if (layer.type() == "Squeeze") return source_of(layer, 1) == nullptr;
  if (layer.type() != "Flatten" && layer.type() != "Unsqueeze") return false;
  const int64_t rank = rewriter.known(*source_of(layer, 0)).shape.rank;
  if (layer.type() == "Flatten") {
    const auto axis = attribute_or<int64_t>(layer, "axis", 1);
    return axis == 0 || (rank >= 0 && axis >= -rank && axis <= rank);
  }
  const auto axes = constant_integers(layer, 1);
  return rank >= 0 && axes && std::ssize(*axes) <= max_rank &&
         are_distinct_axes(*axes, rank + std::ssize(*axes));
}

// Both types count axes in the tensor of higher rank, so equal lists name the same axes.
bool is_undone_by(const Layer& unsqueeze, const Layer& squeeze) {
  if (unsqueeze.type() != "Unsqueeze" || squeeze.type() != "Squeeze") return false;
  const auto added = constant_integers(unsqueeze, 1);
  const auto dropped = constant_integers(squeeze, 1);
  return added && dropped && !added->empty() && std::ranges::equal(*added, *dropped);
}

/// The shape of one Reshape that takes exactly the inputs that these two take in a row.
std::optional<std::vector<int64_t>> joint_shape(const Demand& first, Demand second) {
  if (first.or_multiple) {
    return second.count % first.count == 0 ? std::optional(second.shape) : std::nullopt;
  }
  if (second.or_multiple ? first.count % second.count != 0 : first.count != second.count) {
    return std::nullopt;
  }
  std::ranges::replace(second.shape, -1, first.count / second.count);
  return second.shape;
}

}  // namespace

bool merge_reshapes(Rewriter& rewriter, Layer& layer) {
  Layer* first = producer_of(layer, 0);
  if (first == nullptr) return false;
  const std::optional<Demand> demand = demand_of(layer);
  if (!demand && !is_undone_by(*first, layer)) return false;
  const bool first_goes = has_one_reader(*first);
  if (cannot_fail(rewriter, *first)) {
    OutputSlot& origin = *first->input(0).source();
    if (first_goes) (demand ? layer : origin.layer()).absorb(*first);
    demand ? rewriter.rewire(layer, 0, origin) : rewriter.bypass(layer, origin);
    return true;
  }

  const std::optional<Demand> earlier = demand_of(*first);
  const auto shape = demand && earlier ? joint_shape(*earlier, *demand) : std::nullopt;
  if (!shape) return false;
  if (*shape != demand->shape) {
    const Tensor list = unwrap(Tensor::copy_of({shape->data(), {std::ssize(*shape)}}));
    rewriter.rewire(layer, 1, rewriter.model().add_constant({}, list));
  }
  if (first_goes) {
    // Keeping the first of a chain spares copying the list of absorbed names at each step.
    rewriter.rewire(*first, 1, *layer.input(1).source());
    rewriter.merge_into(layer, first->output());
  } else {
    rewriter.rewire(layer, 0, *first->input(0).source());
  }
  return true;
}

}  // namespace hunch
