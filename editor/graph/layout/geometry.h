// Points and boxes in a graph's own units: pixels under a 16-pixel font, with y growing downwards.
#pragma once

#include <algorithm>

namespace hunch::editor::graph {

struct Vec2 {
  float x = 0;
  float y = 0;

  Vec2 operator+(Vec2 other) const { return {x + other.x, y + other.y}; }
  Vec2 operator-(Vec2 other) const { return {x - other.x, y - other.y}; }
  Vec2 operator*(float factor) const { return {x * factor, y * factor}; }
  bool operator==(const Vec2& other) const = default;
};

struct Box {
  Vec2 min;
  Vec2 max;

  float width() const { return max.x - min.x; }
  float height() const { return max.y - min.y; }
  Vec2 center() const { return (min + max) * 0.5f; }
  bool contains(Vec2 point) const { return overlaps({point, point}); }
  bool overlaps(const Box& other) const {
    return min.y < other.max.y && other.min.y < max.y && min.x < other.max.x && other.min.x < max.x;
  }
  Box grown(float margin) const { return {min - Vec2{margin, margin}, max + Vec2{margin, margin}}; }
  Box joined(const Box& other) const {
    return {{std::min(min.x, other.min.x), std::min(min.y, other.min.y)},
            {std::max(max.x, other.max.x), std::max(max.y, other.max.y)}};
  }
};

/// The point at `t`, from 0 to 1, of the S-curve that leaves `from` and reaches `to` vertically.
inline Vec2 on_bend(Vec2 from, Vec2 to, float t) {
  const float across = t * t * (3 - 2 * t);
  const float down = t * (1.5f + t * (t - 1.5f));
  return {from.x + (to.x - from.x) * across, from.y + (to.y - from.y) * down};
}

}  // namespace hunch::editor::graph
