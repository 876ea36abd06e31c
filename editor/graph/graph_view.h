// A Dear ImGui widget that shows a model as a graph, with its own toolbar.
//
//   graph.set_model(model);
//   // every frame, inside a window
//   graph.select(selected_id);
//   if (graph.draw()) selected_id = graph.selection().layer_id;
//
// Use it from the thread that runs ImGui. It lays out and optimises on threads of its own.
#pragma once

#include <memory>
#include <string_view>

#include "editor/graph/decorations.h"
#include "editor/graph/layout/geometry.h"
#include "hunch/model.h"

namespace hunch::editor {

struct GraphSelection {
  /// In the source model. Inside a subgraph it is the layer that holds it; in the optimised graph,
  /// the source layer that the shown one stands for, if there is one. A click on a weight selects
  /// its Constant layer.
  std::optional<uint32_t> layer_id;
  /// Which of that layer's outputs; a click on an edge chooses it.
  int output = 0;
  /// The layer that was clicked, if it is not `layer_id` itself: one of a subgraph or of the
  /// optimised model. Keeps its model alive.
  std::shared_ptr<const Layer> shown;
};

class GraphView {
 public:
  GraphView();
  /// Waits for its threads.
  ~GraphView();

  /// Shows a clone of `model`, from its start.
  void set_model(const Model& model);
  /// Shows a new version of the same model, and keeps the zoom, the place and the subgraph.
  void reload_model(const Model& model);
  /// Takes time in proportion to the layers, so call it only when there is news.
  void set_decorations(GraphDecorations decorations);

  /// Fills the rest of the current window. Returns whether the user changed the selection.
  bool draw();
  /// A layout or a glide is under way: keep calling `draw`, even without input.
  bool busy() const;

  const GraphSelection& selection() const;
  /// Does nothing if that layer is selected already. Otherwise brings it into view.
  void select(std::optional<uint32_t> layer_id);

  ColorMode color_mode() const;
  void set_color_mode(ColorMode mode);
  bool shows_optimized() const;
  void show_optimized(bool on);

  /// For the application's menus and shortcuts. With the canvas focused, F fits, 1 zooms to full
  /// size, + and - zoom, the arrows walk along edges, Enter and Backspace enter and leave a
  /// subgraph, and / searches.
  void fit();
  void focus_search();

  /// Where the latest `draw` put things, in ImGui's screen coordinates, for scripts that drive the
  /// window. The controls are "search", "fit", "minimap", "source", "optimized", "color" and
  /// "canvas". A layer's point is the middle of its heading, or of its row if it is a weight.
  using ScreenPoint = graph::Vec2;
  std::optional<ScreenPoint> locate_control(std::string_view name) const;
  std::optional<ScreenPoint> locate_layer(uint32_t layer_id) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hunch::editor
