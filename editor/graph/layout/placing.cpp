// Gives ordered items their horizontal positions. Links are made straight in order of priority,
// which joins items into rigid columns; the columns are then pulled together by the other links.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "editor/graph/layout/ranked_graph.h"
#include "editor/graph/layout/separation.h"

namespace hunch::editor::graph {
namespace {

float room_between(const Item& a, const Item& b) {
  if (a.width == 0 && b.width == 0) return 12;
  return (a.width + b.width) / 2 + (a.width == 0 || b.width == 0 ? 20.0f : 24.0f);
}

// How far each link is from the middle of those that share its `end`, given where they lead.
template <class Index>
void add_eccentricity(const std::vector<ItemLink>& links, int ItemLink::*end, Index far_index,
                      std::vector<int>& eccentricity) {
  std::vector<int> order(links.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](int i) { return std::tuple(links[i].*end, far_index(links[i]), i); });
  for (int first = 0, last = 0; first < std::ssize(order); first = ++last) {
    while (last + 1 < std::ssize(order) &&
           links[order[last + 1]].*end == links[order[first]].*end) {
      ++last;
    }
    for (int i = first; i <= last; ++i) eccentricity[order[i]] += std::abs(2 * i - first - last);
  }
}

// The links of the gap above the walker's row that can all be straight at once.
std::vector<ItemLink> straight_links(const std::vector<ItemLink>& links, const RowWalker& walker) {
  const auto start = [&](const ItemLink& link) { return walker.before(link.upper).index; };
  const auto end = [&](const ItemLink& link) { return walker.now(link.lower).index; };
  std::vector<int> eccentricity(links.size());
  add_eccentricity(links, &ItemLink::upper, end, eccentricity);
  add_eccentricity(links, &ItemLink::lower, start, eccentricity);
  std::vector<int> order(links.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int i) {
    return std::tuple(-links[i].priority, eccentricity[i], start(links[i]), end(links[i]));
  });

  std::vector<ItemLink> straight;
  std::map<int, int> taken;  // from start to end
  for (const int i : order) {
    const ItemLink& link = links[i];
    if (walker.before(link.upper).lane != walker.now(link.lower).lane) continue;
    const auto right = taken.lower_bound(start(link));
    if (right != taken.end() && (right->first == start(link) || right->second <= end(link)))
      continue;
    if (right != taken.begin() && std::prev(right)->second >= end(link)) continue;
    taken.emplace_hint(right, start(link), end(link));
    straight.push_back(link);
  }
  return straight;
}

}  // namespace

void place_items(RankedGraph& graph) {
  std::vector<int> column(graph.items.size(), -1);
  std::vector<int> right_neighbor(graph.items.size(), -1);
  std::map<std::pair<int, int>, float> room;
  int variables = 0;
  for (RowWalker walker(graph, true); walker.advance();) {
    walker.fill_by_place();
    if (walker.rank() > 0) {
      for (const ItemLink& link : straight_links(graph.gaps[walker.rank() - 1], walker)) {
        column[link.lower] = column[link.upper];
      }
    }
    for (const int item : walker.newcomers()) {
      if (column[item] < 0) column[item] = variables++;
    }
    const std::vector<int>& row = walker.row();
    for (size_t i = 1; i < row.size(); ++i) {
      const int left = row[i - 1];
      if (right_neighbor[left] == row[i]) continue;
      right_neighbor[left] = row[i];
      float& needed = room[{column[left], column[row[i]]}];
      needed = std::max(needed, room_between(graph.items[left], graph.items[row[i]]));
    }
  }

  std::map<std::pair<int, int>, int64_t> pulls;
  for (const std::vector<ItemLink>& gap : graph.gaps) {
    for (const ItemLink& link : gap) {
      if (column[link.upper] == column[link.lower]) continue;
      pulls[std::minmax(column[link.upper], column[link.lower])] += link.weight;
    }
  }
  std::vector<Separation> separations;
  for (const auto& [pair, distance] : room) {
    // Between neighbours, the direction of a pull is known.
    const auto pull = pulls.extract(std::minmax(pair.first, pair.second));
    separations.push_back({pair.first, pair.second, static_cast<int64_t>(std::ceil(distance)),
                           pull ? pull.mapped() : 0});
  }
  // Otherwise |a - b| is the least (a - c) + (b - c) for a variable c to the left of both.
  for (const auto& [pair, weight] : pulls) {
    separations.push_back({variables, pair.first, 0, weight});
    separations.push_back({variables++, pair.second, 0, weight});
  }

  const std::vector<int64_t> x = separate(variables, separations);
  for (size_t i = 0; i < column.size(); ++i) {
    graph.items[i].column = column[i];
    graph.items[i].x = static_cast<float>(x[column[i]]);
  }
}

}  // namespace hunch::editor::graph
