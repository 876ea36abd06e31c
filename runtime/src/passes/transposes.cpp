// Turns a Transpose of a Transpose into one, or none.
#include <algorithm>
#include <numeric>

#include "passes/passes.h"

namespace hunch {
namespace {

using Permutation = std::vector<int64_t>;

// Nothing if `perm` is not a permutation of `rank` axes. Without one, Transpose reverses them.
std::optional<Permutation> checked(const Permutation* perm, size_t rank) {
  Permutation reversed(rank);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  if (perm == nullptr) return reversed;
  return std::ranges::is_permutation(*perm, reversed) ? std::optional(*perm) : std::nullopt;
}

// Empty if two reversals cancel at any rank.
std::optional<Permutation> compose(const Layer& first, const Layer& second) {
  const auto* first_perm = first.attribute<Permutation>("perm");
  const auto* second_perm = second.attribute<Permutation>("perm");
  if (first_perm == nullptr && second_perm == nullptr) return Permutation();
  const size_t rank = (first_perm != nullptr ? first_perm : second_perm)->size();
  if (rank == 0 || rank > max_rank) return std::nullopt;
  const std::optional<Permutation> inner = checked(first_perm, rank);
  std::optional<Permutation> outer = checked(second_perm, rank);
  if (!inner || !outer) return std::nullopt;
  for (int64_t& axis : *outer) axis = (*inner)[static_cast<size_t>(axis)];
  return outer;
}

}  // namespace

bool merge_transposes(Rewriter& rewriter, Layer& layer) {
  if (layer.type() != "Transpose") return false;
  Layer* first = producer_of(layer, 0);
  if (first == nullptr || first->type() != "Transpose") return false;
  std::optional<Permutation> perm = compose(*first, layer);
  if (!perm) return false;
  OutputSlot& origin = *first->input(0).source();
  const bool first_goes = has_one_reader(*first);
  // A listed order that moves nothing is left to `remove_identity`, which checks the rank.
  if (perm->empty()) {
    if (first_goes) origin.layer().absorb(*first);
    rewriter.bypass(layer, origin);
  } else if (first_goes) {
    first->set_attribute("perm", std::move(*perm));
    rewriter.merge_into(layer, first->output());
  } else {
    layer.set_attribute("perm", std::move(*perm));
    rewriter.rewire(layer, 0, origin);
  }
  return true;
}

}  // namespace hunch
