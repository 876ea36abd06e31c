// Draws a scene, and what floats over it, into the current ImGui window.
#pragma once

#include "editor/graph/camera.h"
#include "editor/graph/coloring.h"

namespace hunch::editor::graph {

inline ImVec2 vec(Vec2 point) { return {point.x, point.y}; }
inline Vec2 point_of(ImVec2 vector) { return {vector.x, vector.y}; }

/// All that a frame shows.
struct SceneFrame {
  const Scene& scene;
  const Coloring& coloring;
  const GraphDecorations& decorations;
  const Camera& camera;
  std::optional<Spot> selected;
  std::optional<Spot> hovered;
  std::optional<int> hovered_wire;
  /// For each card, whether the search found it. Empty without a search.
  const std::vector<bool>& found;
  /// The user is at the search field, so the canvas dims what was not found, as the minimap does.
  bool searching = false;

  /// The shape of a card's output: what runs have shown, or else what the model declares.
  std::string shape_of(int card, int output) const;
};

/// Takes time in proportion to what is in view, but for a comparison for each card and wire.
void paint_graph(const SceneFrame& picture);
/// Draws the legend on one line.
void paint_legend(const Coloring& coloring, const Box& strip);
/// Shows the tooltip of the hovered card, row or wire.
void show_tooltip(const SceneFrame& picture);

}  // namespace hunch::editor::graph
