// Lays the temporary buffers out in one block, reusing the place of each once it is dead.
#include <algorithm>
#include <numeric>

#include "plan/placement.h"
#include "plan/plan.h"
#include "plan/rewrite.h"

namespace hunch {
namespace {

/// The first and the last node during which a buffer must keep its elements.
std::pair<int, int> lifetime(const Nodes& nodes, const std::vector<int>& writers,
                             const std::vector<int>& readers) {
  const auto node = [&](int index) -> const Node& { return nodes[static_cast<size_t>(index)]; };
  int first = writers.front();
  int last = std::max(writers.back(), readers.empty() ? 0 : readers.back());
  // Among nodes that run in rounds, only what one round both writes and uses up is free sooner.
  if (node(first).runs_with(node(last)) && !readers.empty() && first < readers.front()) {
    return {first, last};
  }
  while (first > 0 && node(first).runs_with(node(first - 1))) --first;
  while (last + 1 < std::ssize(nodes) && node(last).runs_with(node(last + 1))) ++last;
  return {first, last};
}

}  // namespace

ArenaLayout lay_out_arena(Sketch& sketch, const Nodes& nodes, size_t page_bytes) {
  const Uses uses(sketch, nodes);
  std::vector<size_t> placed;
  for (size_t i = 0; i < sketch.buffers.size(); ++i) {
    Buffer& buffer = sketch.buffers[i];
    if (buffer.kind != Buffer::Kind::temporary || buffer.is_constant()) continue;
    buffer.slot = Plan::arena_slot;
    if (uses.written[i].empty()) continue;
    const std::vector<const Layer*>& layers = nodes[static_cast<size_t>(uses.written[i][0])].layers;
    sketch.layer = layers.empty() ? nullptr : layers[0];
    guard_at_most(buffer.count, buffer.count.planned());
    placed.push_back(i);
  }
  sketch.layer = nullptr;
  std::vector<std::pair<int, int>> lives(sketch.buffers.size());
  for (const size_t i : placed) lives[i] = lifetime(nodes, uses.written[i], uses.read[i]);
  std::ranges::stable_sort(placed, {}, [&](size_t i) { return lives[i].first; });

  // `alive` first holds each node's change, which may wrap below zero.
  ArenaLayout layout{.alive = std::vector<size_t>(nodes.size() + 1)};
  std::vector<Tenant> tenants;
  tenants.reserve(placed.size());
  for (const size_t i : placed) {
    const size_t bytes = sketch.buffers[i].planned_bytes();
    const auto [first, last] = lives[i];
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
