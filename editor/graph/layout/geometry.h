// Points and boxes in a graph's own units: pixels under a 16-pixel font, with y growing downwards.
#pragma once

#include <algorithm>

namespace hunch::editor::graph {

struct Point {
  float x = 0;
  float y = 0;

  Point operator+(Point other) const { return {x + other.x, y + other.y}; }
  Point operator-(Point other) const { return {x - other.x, y - other.y}; }
  Point operator*(float factor) const { return {x * factor, y * factor}; }
  bool operator==(const Point& other) const = default;
};

struct Box {
  Point min;
  Point max;

  float width() const { return max.x - min.x; }
  float height() const { return max.y - min.y; }
  Point center() const { return (min + max) * 0.5f; }
  bool contains(Point point) const { return overlaps({point, point}); }
  bool overlaps(const Box& other) const {
    return min.y < other.max.y && other.min.y < max.y && min.x < other.max.x && other.min.x < max.x;
  }
  Box grown(float margin) const {
    return {min - Point{margin, margin}, max + Point{margin, margin}};
  }
  Box joined(const Box& other) const {
    return {{std::min(min.x, other.min.x), std::min(min.y, other.min.y)},
            {std::max(max.x, other.max.x), std::max(max.y, other.max.y)}};
  }
};

/// The point at `t`, from 0 to 1, of the S-curve that leaves `from` and reaches `to` vertically.
inline Point on_bend(Point from, Point to, float t) {
  const float across = t * t * (3 - 2 * t);
  const float down = t * (1.5f + t * (t - 1.5f));
  return {from.x + (to.x - from.x) * across, from.y + (to.y - from.y) * down};
}

}  // namespace hunch::editor::graph
