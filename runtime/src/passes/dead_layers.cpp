// Removes the layers that no output and no preserved layer depends on.
#include <algorithm>

#include "passes/passes.h"

namespace hunch {

bool remove_dead_layers(Rewriter& rewriter) {
  std::vector<uint32_t> ids = rewriter.sorted_ids();
  std::ranges::reverse(ids);
  bool changed = false;
  for (const uint32_t id : ids) {
    Layer* layer = rewriter.model().find_layer(id);
    if (layer != nullptr) changed |= rewriter.remove_if_dead(*layer);
  }
  return changed;
}

}  // namespace hunch
