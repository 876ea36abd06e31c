// The whole graph in a strip beside the canvas. It is a scroll bar too.
#pragma once

#include "editor/graph/painter.h"

namespace hunch::editor::graph {

class Minimap {
 public:
  /// Call it when the scene, its colours or the search have changed.
  void invalidate() { size_ = {}; }
  /// Returns the point of the graph that the user holds the mouse on.
  std::optional<Vec2> draw(const SceneFrame& picture, const Box& strip);

 private:
  struct Mark {
    Box box;  // from the strip's corner
    ImU32 color;
  };

  void rebuild(const SceneFrame& picture);
  Vec2 to_map(Vec2 point) const {
    return {offset_.x + point.x * scale_.x, offset_.y + point.y * scale_.y};
  }
  Box mark_box(const Box& box) const;

  Vec2 size_;
  Vec2 offset_;
  Vec2 scale_;  // networks are long and thin, so each axis has its own
  std::vector<Mark> marks_;
};

}  // namespace hunch::editor::graph
