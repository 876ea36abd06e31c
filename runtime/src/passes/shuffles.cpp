// Recognises a channel shuffle: a Reshape that splits an axis, a Transpose that swaps the halves,
// and a Reshape that joins them.
#include <algorithm>

#include "base/failure.h"
#include "passes/passes.h"
#include "passes/pattern.h"

namespace hunch {
namespace {

using Integers = std::vector<int64_t>;

/// The first of two neighbouring axes, if `perm` swaps them and does nothing else; else 0.
size_t swapped_axis(const Integers& perm) {
  Integers order(perm.size());
  for (size_t i = 0; i < order.size(); ++i) order[i] = static_cast<int64_t>(i);
  const auto axis = static_cast<size_t>(std::ranges::mismatch(perm, order).in1 - perm.begin());
  if (axis + 1 >= perm.size()) return 0;
  std::swap(order[axis], order[axis + 1]);
  return perm == order ? axis : 0;
}

/// A constant target shape of positive extents, but for one -1 and a leading 0 that keeps the
/// batch. Empty for any other.
Integers plain_shape(const Layer& reshape) {
  const auto shape = constant_integers(reshape, 1);
  if (!shape || shape->empty() || shape->size() > max_rank || std::ranges::count(*shape, -1) > 1) {
    return {};
  }
  const bool keeps_batch = (*shape)[0] == 0 && attribute_or<int64_t>(reshape, "allowzero", 0) == 0;
  const auto is_plain = [](int64_t size) { return size == -1 || (size > 0 && size <= INT32_MAX); };
  if (!std::ranges::all_of(shape->subspan(keeps_batch ? 1 : 0), is_plain)) return {};
  return {shape->begin(), shape->end()};
}

}  // namespace

bool fuse_channel_shuffle(Rewriter& rewriter, Layer& layer) {
  static const Pattern split = apply("Reshape", {tensor("x"), tensor("")}).named("split");
  static const Pattern pattern =
      apply("Reshape", {apply("Transpose", {split}).named("swap"), tensor("")});
  const std::optional<Match> match = find_match(pattern, layer);
  if (!match) return false;
  const auto perm = attribute_or<Integers>(match->layer("swap"), "perm", {});
  const size_t axis = swapped_axis(perm);
  Integers shape = plain_shape(match->layer("split"));
  if (axis == 0 || shape.size() != perm.size()) return false;
  const int64_t groups = shape[axis];
  const int64_t members = shape[axis + 1];
  if (groups < 2 || members == 1) return false;
  shape[axis + 1] = members == -1 ? -1 : groups * members;
  shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));

  const auto agrees = [](int64_t have, int64_t want) { return want <= 0 || want == have; };
  if (!std::ranges::equal(shape, plain_shape(layer), agrees) ||
      rewriter.known(*match->slot("x")).shape.rank != std::ssize(shape)) {
    return false;
  }
  // Nothing proves that the input has this shape already, so a Reshape stays. It is only a view.
  Model& model = rewriter.model();
  OutputSlot& target =
      model.add_constant({}, unwrap(Tensor::copy_of({shape.data(), {std::ssize(shape)}})));
  Layer& reshape = *unwrap(model.add_layer("Reshape", {}, {match->slot("x"), &target}));
  match->replace(rewriter, "ChannelShuffle", {&reshape.output()})
      .set_attribute("axis", static_cast<int64_t>(axis))
      .set_attribute("group", groups);
  return true;
}

}  // namespace hunch
