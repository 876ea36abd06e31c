// Lays out a directed graph in ranks, from top to bottom. Knows nothing of models or of ImGui.
//
// The steps are Sugiyama's: rank, order, place, route. All the long edges of one output share a
// vertical trunk, which is one item however many ranks it passes, so memory stays linear.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "editor/graph/layout/geometry.h"

namespace hunch::editor::graph {

struct LayoutEdge {
  int from = 0;
  int output = 0;  // edges of one output of one node start at one point
  int to = 0;
  bool minor = false;  // bends so that other edges can be straight
};

/// An edge's way down: each point is joined to the next by `on_bend`. Bends lie between the ranks.
struct Route {
  std::array<Vec2, 5> points{};
  int count = 0;  // 0 for an edge from a node to itself
  /// The way before this point lies under that of another edge.
  int own_from = 0;
  /// The edge closes a cycle, so the points lead from its end to its start.
  bool reversed = false;
  Box bounds;

  std::span<const Vec2> way() const { return {points.data(), static_cast<size_t>(count)}; }
};

struct GraphLayout {
  std::vector<Box> nodes;
  std::vector<Route> routes;
  Box bounds;
  int64_t crossings = 0;
};

/// Equal graphs get equal layouts. Work is bounded: a huge graph gets a rougher layout.
GraphLayout lay_out(std::span<const Vec2> sizes, std::span<const LayoutEdge> edges);

}  // namespace hunch::editor::graph
