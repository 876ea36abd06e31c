// Lays the temporary buffers out in one block, reusing the place of each once it is dead.
#include <algorithm>
#include <numeric>

#include "plan/placement.h"
#include "plan/plan.h"
#include "plan/rewrite.h"

namespace hunch {

ArenaLayout lay_out_arena(Sketch& sketch, const Nodes& nodes, size_t page_bytes) {
  const Uses uses(sketch, nodes);
  std::vector<size_t> placed;
  for (size_t i = 0; i < sketch.buffers.size(); ++i) {
    Buffer& buffer = sketch.buffers[i];
    if (buffer.kind != Buffer::Kind::temporary || buffer.is_constant()) continue;
    buffer.slot = Plan::arena_slot;
    if (uses.written[i].empty()) continue;
    guard_at_most(buffer.count, buffer.count.planned());
    placed.push_back(i);
  }
  std::ranges::stable_sort(placed, {}, [&](size_t i) { return uses.written[i].front(); });

  // `alive` first holds each node's change, which may wrap below zero.
  ArenaLayout layout{.alive = std::vector<size_t>(nodes.size() + 1)};
  std::vector<Tenant> tenants;
  tenants.reserve(placed.size());
  for (const size_t i : placed) {
    const size_t bytes = sketch.buffers[i].planned_bytes();
    const int first = uses.written[i].front();
    const int last =
        std::max(uses.written[i].back(), uses.read[i].empty() ? 0 : uses.read[i].back());
    tenants.push_back({aligned_size(bytes), first, last});
    layout.alive[static_cast<size_t>(first)] += bytes;
    layout.alive[static_cast<size_t>(last) + 1] -= bytes;
  }
  layout.alive.pop_back();
  std::partial_sum(layout.alive.begin(), layout.alive.end(), layout.alive.begin());

  layout.bytes = place_tenants(tenants, page_bytes);
  for (size_t k = 0; k < placed.size(); ++k) {
    sketch.buffers[placed[k]].offset = static_cast<int64_t>(tenants[k].offset);
  }
  return layout;
}

}  // namespace hunch
