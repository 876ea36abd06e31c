#include "editor/graph/layout/layout.h"

#include <doctest/doctest.h>

#include <map>
#include <set>

#include "editor/graph/layout/separation.h"
#include "editor/graph/scene.h"
#include "large_models.h"
#include "support/net.h"

namespace hunch::editor::graph {
namespace {

using Edges = std::vector<LayoutEdge>;

GraphLayout lay_out_equal(int nodes, const Edges& edges) {
  return lay_out(std::vector<Vec2>(nodes, {100, 30}), edges);
}

// Counts the faults of each kind, so that a large graph makes few assertions.
void check_sound(const GraphLayout& layout, const Edges& edges) {
  std::map<float, std::vector<Box>> ranks;
  for (const Box& box : layout.nodes) ranks[box.min.y].push_back(box);
  int overlaps = 0;
  float bottom = -1;
  for (auto& [top, boxes] : ranks) {
    std::ranges::sort(boxes, {}, [](const Box& box) { return box.min.x; });
    overlaps += top <= bottom;
    for (size_t i = 0; i < boxes.size(); ++i) {
      overlaps += i > 0 && boxes[i].min.x <= boxes[i - 1].max.x;
      bottom = std::max(bottom, boxes[i].max.y);
    }
  }
  CHECK(overlaps == 0);

  int loose_ends = 0;
  int upward = 0;
  int through_nodes = 0;
  for (size_t i = 0; i < edges.size(); ++i) {
    const Route& route = layout.routes[i];
    if (edges[i].from == edges[i].to) continue;
    REQUIRE(route.count >= 2);
    const Box& from = layout.nodes[route.reversed ? edges[i].to : edges[i].from];
    const Box& to = layout.nodes[route.reversed ? edges[i].from : edges[i].to];
    const Vec2 start = route.way().front();
    const Vec2 end = route.way().back();
    loose_ends += start.y != from.max.y || start.x <= from.min.x || start.x >= from.max.x;
    loose_ends += end.y != to.min.y || end.x <= to.min.x || end.x >= to.max.x;
    for (int k = 0; k + 1 < route.count; ++k) {
      const Vec2 a = route.points[k];
      const Vec2 b = route.points[k + 1];
      upward += b.y < a.y;
      // A bend stays inside the box of its ends.
      const Box piece = Box{a, a}.joined({b, b});
      for (auto rank = std::prev(ranks.upper_bound(a.y)); rank != ranks.end() && rank->first < b.y;
           ++rank) {
        for (const Box& box : rank->second) through_nodes += box.overlaps(piece);
      }
    }
  }
  CHECK(loose_ends == 0);
  CHECK(upward == 0);
  CHECK(through_nodes == 0);
}

// From the drawn lines alone, with each node shrunk to a point across.
int64_t crossings_of(const GraphLayout& layout, const Edges& edges) {
  std::set<float> tops;
  for (const Box& box : layout.nodes) tops.insert(box.min.y);
  std::map<float, std::vector<std::pair<float, float>>> gaps;  // by the top of the rank below
  for (size_t i = 0; i < edges.size(); ++i) {
    const Route& route = layout.routes[i];
    const Box& from = layout.nodes[edges[i].from];
    const Box& to = layout.nodes[edges[i].to];
    for (auto top = tops.upper_bound(from.min.y); top != tops.end() && *top <= to.min.y; ++top) {
      const bool last = *top == to.min.y;
      if (!last && route.own_from > 0) continue;
      gaps[*top].emplace_back(*std::prev(top) == from.min.y ? from.center().x : route.points[2].x,
                              last ? to.center().x : route.points[2].x);
    }
  }
  int64_t crossings = 0;
  for (const auto& [top, lines] : gaps) {
    for (const auto& a : lines) {
      for (const auto& b : lines) crossings += a.first < b.first && a.second > b.second;
    }
  }
  return crossings;
}

TEST_CASE("separations are met at the least cost") {
  constexpr int count = 4;
  constexpr int range = 7;
  for (uint64_t seed = 0; seed < 150; ++seed) {
    test::Dice dice(seed);
    std::vector<Separation> separations;
    for (int i = 0; i < 6; ++i) {
      const auto low = static_cast<int>(dice.between(0, count - 2));
      separations.push_back({low, static_cast<int>(dice.between(low + 1, count - 1)),
                             dice.between(0, 2), dice.between(0, 4)});
    }
    const auto cost = [&](const std::vector<int64_t>& x) {
      int64_t sum = 0;
      for (const Separation& s : separations) {
        if (x[s.high] - x[s.low] < s.distance) return INT64_MAX;
        sum += s.weight * (x[s.high] - x[s.low]);
      }
      return sum;
    };
    int64_t least = INT64_MAX;
    std::vector<int64_t> x(count);
    for (int code = 0; code < range * range * range * range; ++code) {
      for (int i = 0, rest = code; i < count; ++i, rest /= range) x[i] = rest % range;
      least = std::min(least, cost(x));
    }
    CAPTURE(seed);
    CHECK(cost(separate(count, separations)) == least);
  }
}

TEST_CASE("graphs with nothing to arrange") {
  CHECK(lay_out({}, {}).nodes.empty());
  CHECK(lay_out_equal(1, {}).bounds.width() == 100);
  check_sound(lay_out_equal(5, {}), {});
}

TEST_CASE("the main chain is straight, and a skip goes round it") {
  const Edges edges{{0, 0, 4}, {0, 0, 1}, {1, 0, 2}, {2, 0, 3}, {3, 0, 4}, {4, 0, 5}, {1, 0, 6}};
  const GraphLayout layout = lay_out_equal(7, edges);
  check_sound(layout, edges);
  CHECK(layout.crossings == 0);
  for (int node = 1; node <= 5; ++node) CHECK(layout.nodes[node].min.x == layout.nodes[0].min.x);
  for (int edge = 1; edge <= 5; ++edge) CHECK(layout.routes[edge].bounds.width() == 0);
}

TEST_CASE("minor edges bend, even if they are the longer way") {
  const Edges edges{{0, 0, 3}, {0, 0, 1, true}, {1, 0, 2, true}, {2, 0, 3, true}};
  CHECK(lay_out_equal(4, edges).routes[0].bounds.width() == 0);
}

TEST_CASE("an input sits just above its reader") {
  const Edges edges{{0, 0, 1}, {1, 0, 2}, {2, 0, 3}, {4, 0, 5}, {5, 0, 3}};
  const GraphLayout layout = lay_out_equal(6, edges);
  CHECK(layout.nodes[5].min.y == layout.nodes[2].min.y);
  CHECK(layout.nodes[4].min.y == layout.nodes[1].min.y);
}

TEST_CASE("only the crossings that cannot be avoided are left") {
  CHECK(lay_out_equal(4, {{0, 0, 2}, {0, 0, 3}, {1, 0, 2}, {1, 0, 3}}).crossings == 1);
  CHECK(lay_out_equal(6, {{0, 0, 5}, {1, 0, 4}, {2, 0, 3}, {1, 0, 5}}).crossings == 0);
  for (uint64_t seed = 0; seed < 20; ++seed) {
    test::Dice dice(seed);
    Edges forks;
    Edges joins;
    for (int node = 1; node < 60; ++node) {
      const auto parent = static_cast<int>(dice.between(0, node - 1));
      forks.push_back({parent, 0, node});
      joins.push_back({node, 0, parent});
    }
    CHECK(crossings_of(lay_out_equal(60, forks), forks) == 0);
    CHECK(crossings_of(lay_out_equal(60, joins), joins) == 0);
  }
}

TEST_CASE("skips that overlap take different sides of the chain") {
  Edges edges;
  for (int node = 0; node < 100; ++node) edges.push_back({node, 0, node + 1});
  for (int node = 0; node + 6 <= 100; node += 4) edges.push_back({node, 0, node + 6});
  const GraphLayout layout = lay_out_equal(101, edges);
  CHECK(crossings_of(layout, edges) == 0);
  CHECK(layout.nodes[0].min.x == layout.nodes[100].min.x);
}

TEST_CASE("random graphs are sound, and report the crossings that they have") {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    test::Dice dice(seed);
    const auto count = static_cast<int>(dice.between(2, 50));
    const bool cyclic = seed % 4 == 0;
    std::vector<Vec2> sizes;
    Edges edges;
    for (int node = 0; node < count; ++node) {
      sizes.push_back({static_cast<float>(2 * dice.between(20, 150)),
                       static_cast<float>(dice.between(20, 120))});
      for (int64_t i = node == 0 ? 0 : dice.between(0, 3); i > 0; --i) {
        const int64_t first = dice.one_in(4) ? 0 : std::max(node - 4, 0);
        edges.push_back({static_cast<int>(dice.between(first, cyclic ? count - 1 : node - 1)),
                         dice.pick({0, 0, 0, 1}), node, dice.one_in(8)});
      }
    }
    const GraphLayout layout = lay_out(sizes, edges);
    check_sound(layout, edges);
    if (cyclic) continue;
    CHECK(std::ranges::none_of(layout.routes, &Route::reversed));
    CHECK(layout.crossings == crossings_of(layout, edges));
  }
}

TEST_CASE("graphs of 5,000 layers are sound") {
  for (const auto& [form, name] : test::all_forms) {
    INFO(std::string(name));
    const Scene scene = make_scene({std::make_shared<const Model>(test::large_model(form, 5000))});
    REQUIRE(scene.cards.size() == 5002);
    check_sound(scene.layout, scene.wires);
    if (form == test::Form::random_skips || form == test::Form::parallel) continue;
    CHECK(scene.layout.crossings == 0);
    const float middle = scene.layout.nodes[0].center().x;
    CHECK(std::ranges::all_of(scene.layout.nodes,
                              [&](const Box& box) { return box.center().x == middle; }));
  }
}

}  // namespace
}  // namespace hunch::editor::graph
