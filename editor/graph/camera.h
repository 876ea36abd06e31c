// Which part of a graph is on screen, and how large.
#pragma once

#include <cmath>
#include <optional>

#include "editor/graph/layout/geometry.h"

namespace hunch::editor::graph {

struct Viewpoint {
  Vec2 center;
  float zoom = 1;  // at 1, a card's title is as large as the window's text
};

class Camera {
 public:
  static constexpr float most_zoom = 2;

  Box screen;      // the canvas, in pixels
  float unit = 1;  // pixels for each of the graph's units, at a zoom of 1
  Box content;     // the graph's bounds, some of which always stay in view

  const Viewpoint& view() const { return view_; }
  /// Where a glide ends.
  const Viewpoint& goal() const { return goal_ ? *goal_ : view_; }
  bool gliding() const { return goal_.has_value(); }
  float scale() const { return view_.zoom * unit; }

  Vec2 to_screen(Vec2 point) const { return screen.center() + (point - view_.center) * scale(); }
  Box to_screen(const Box& box) const { return {to_screen(box.min), to_screen(box.max)}; }
  Vec2 to_graph(Vec2 pixel) const {
    return view_.center + (pixel - screen.center()) * (1 / scale());
  }
  Box visible() const { return {to_graph(screen.min), to_graph(screen.max)}; }

  /// Shows all of the content, at no more than full size.
  Viewpoint fitted() const;
  void jump(Viewpoint view);
  void glide(Viewpoint view) { goal_ = limited(view); }
  /// The point under `pixel` stays there.
  void zoom_about(Vec2 pixel, float factor);
  /// Glides to `box`, unless it can be read where it is.
  void reveal(const Box& box);
  void advance(float seconds);

 private:
  Viewpoint limited(Viewpoint view) const;

  Viewpoint view_;
  std::optional<Viewpoint> goal_;
};

/// Below this zoom, cards show only their types.
inline constexpr float detail_zoom = 0.6f;

}  // namespace hunch::editor::graph
