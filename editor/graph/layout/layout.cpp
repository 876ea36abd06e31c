#include "editor/graph/layout/layout.h"

#include <cmath>
#include <tuple>

#include "editor/graph/layout/ranked_graph.h"
#include "editor/graph/layout/separation.h"

namespace hunch::editor::graph {
namespace {

constexpr float least_gap = 44;  // between ranks: room for a label and an arrow
constexpr float most_gap = 200;
constexpr float port_pitch = 16;
constexpr int64_t sifting_work_limit = 30'000'000;  // about a tenth of a second

class LayoutMaker {
 public:
  LayoutMaker(std::span<const Vec2> sizes, std::span<const LayoutEdge> edges)
      : sizes_(sizes), edges_(edges.begin(), edges.end()), leaving_(sizes.size()) {
    layout_.routes.resize(edges.size());
  }

  GraphLayout make() {
    break_cycles();
    rank_nodes();
    link_items(edge_priorities());
    arrange_items();
    stack_ranks();
    route_edges();
    return std::move(layout_);
  }

 private:
  // All the edges of one output.
  struct Net {
    std::vector<int> edges;  // the longest first
    int trunk = -1;
  };
  // Where edges meet the top or the bottom of a node.
  struct Anchor {
    int node;
    float pull;     // towards where its edges go
    bool straight;  // one of them wants the node's middle
    float* x;
  };

  int rank(int node) const { return graph_.items[node].first_rank; }
  int span(int edge) const { return rank(edges_[edge].to) - rank(edges_[edge].from); }
  int node_count() const { return static_cast<int>(sizes_.size()); }

  // Turns round the edges that close a cycle, and lists the nodes with each before its sources.
  void break_cycles() {
    for (int edge = 0; edge < std::ssize(edges_); ++edge) {
      if (edges_[edge].from != edges_[edge].to) leaving_[edges_[edge].from].push_back(edge);
    }
    enum State : char { fresh, open, closed };
    std::vector<State> states(sizes_.size(), fresh);
    std::vector<std::pair<int, size_t>> path;
    for (int root = 0; root < node_count(); ++root) {
      if (states[root] == fresh) path.emplace_back(root, 0);
      while (!path.empty()) {
        auto& [node, next] = path.back();
        states[node] = open;
        if (next == leaving_[node].size()) {
          states[node] = closed;
          bottom_up_.push_back(node);
          path.pop_back();
          continue;
        }
        const int edge = leaving_[node][next++];
        const int to = edges_[edge].to;
        layout_.routes[edge].reversed = states[to] == open;
        if (states[to] == fresh) path.emplace_back(to, 0);
      }
    }

    for (std::vector<int>& edges : leaving_) edges.clear();
    for (int edge = 0; edge < std::ssize(edges_); ++edge) {
      LayoutEdge& e = edges_[edge];
      if (layout_.routes[edge].reversed) e = {e.to, -1 - edge, e.from, true};
      if (e.from != e.to) leaving_[e.from].push_back(edge);
    }
  }

  // Makes the edges as short as they can be in all.
  void rank_nodes() {
    std::vector<int> sources(sizes_.size());
    for (const LayoutEdge& edge : edges_) ++sources[edge.to];
    std::vector<Separation> separations;
    for (const LayoutEdge& edge : edges_) {
      // A side branch stays in one piece, close under where it forks.
      if (edge.from == edge.to) continue;
      separations.push_back({edge.from, edge.to, 1, sources[edge.to] == 1 ? 3 : 2});
    }
    const std::vector<int64_t> ranks = separate(node_count(), separations);
    for (int node = 0; node < node_count(); ++node) {
      const auto rank = static_cast<int>(ranks[node]);
      graph_.items.push_back({rank, rank, std::max(sizes_[node].x, 1.0f)});
    }
    graph_.gaps.resize(static_cast<size_t>(std::ranges::max(ranks)));
  }

  // The length of the longest path through each edge, which makes that path the main chain.
  std::vector<int> edge_priorities() const {
    std::vector<int> above(sizes_.size());
    std::vector<int> below(sizes_.size());
    for (const int node : bottom_up_) {
      for (const int edge : leaving_[node]) {
        if (!edges_[edge].minor) below[node] = std::max(below[node], below[edges_[edge].to] + 1);
      }
    }
    std::vector<int> priorities(edges_.size());
    for (auto node = bottom_up_.rbegin(); node != bottom_up_.rend(); ++node) {
      for (const int edge : leaving_[*node]) {
        if (edges_[edge].minor) continue;
        const int to = edges_[edge].to;
        above[to] = std::max(above[to], above[*node] + 1);
        priorities[edge] = above[*node] + 1 + below[to];
      }
    }
    return priorities;
  }

  void link_items(const std::vector<int>& priorities) {
    const int longest = priorities.empty() ? 0 : std::ranges::max(priorities);
    const auto link = [&](int gap, int upper, int lower, int edge) {
      // The main chain outweighs all else, so it never moves across a trunk.
      const int weight = edges_[edge].minor ? 2 : (priorities[edge] == longest ? 1000 : 4);
      graph_.gaps[gap].push_back(
          {upper, lower, weight + (span(edge) == 1 ? 1 : 0), priorities[edge]});
    };
    for (int node = 0; node < node_count(); ++node) {
      std::vector<int>& edges = leaving_[node];
      std::ranges::sort(edges, {},
                        [&](int e) { return std::tuple(edges_[e].output, -span(e), e); });
      for (size_t i = 0; i < edges.size(); ++i) {
        const LayoutEdge& edge = edges_[edges[i]];
        const bool starts_net = i == 0 || edge.output != edges_[edges[i - 1]].output;
        Net& net = starts_net ? nets_.emplace_back() : nets_.back();
        net.edges.push_back(edges[i]);
        if (span(edges[i]) == 1) {
          link(rank(node), node, edge.to, edges[i]);
          continue;
        }
        if (starts_net) {
          net.trunk = static_cast<int>(graph_.items.size());
          graph_.items.push_back({rank(node) + 1, rank(edge.to) - 1});
          link(rank(node), node, net.trunk, edges[i]);
        }
        link(rank(edge.to) - 1, net.trunk, edge.to, edges[i]);
      }
    }
  }

  void arrange_items() {
    layout_.crossings = order_items(graph_);
    place_items(graph_);
    // Placing makes new columns, which can be sifted again.
    for (int64_t work = sifting_work_limit; layout_.crossings > 0 && work > 0;
         work -= 400 * std::ssize(graph_.items)) {
      const int64_t saved = sift_columns(graph_, work);
      if (saved == 0) break;
      layout_.crossings -= saved;
      place_items(graph_);
    }
  }

  void stack_ranks() {
    std::vector<float> heights(graph_.ranks());
    for (int node = 0; node < node_count(); ++node) {
      heights[rank(node)] = std::max(heights[rank(node)], sizes_[node].y);
    }
    float y = 0;
    for (int rank = 0; rank < graph_.ranks(); ++rank) {
      tops_.push_back(y);
      bottoms_.push_back(y + heights[rank]);
      if (rank + 1 == graph_.ranks()) break;
      // Edges that go far sideways need height to stay apart.
      float reach = 0;
      for (const ItemLink& link : graph_.gaps[rank]) {
        reach = std::max(reach, std::abs(graph_.items[link.upper].x - graph_.items[link.lower].x));
      }
      y = bottoms_.back() +
          std::round(std::clamp(least_gap - 12 + reach / 12, least_gap, most_gap));
    }
    for (int node = 0; node < node_count(); ++node) {
      const Vec2 corner{graph_.items[node].x - sizes_[node].x / 2, tops_[rank(node)]};
      layout_.nodes.push_back({corner, corner + sizes_[node]});
    }
    layout_.bounds = layout_.nodes[0];
    for (const Box& box : layout_.nodes) layout_.bounds = layout_.bounds.joined(box);
  }

  // Spreads each node's ports in the order of their edges, so that these don't cross.
  void spread(std::vector<Anchor>& ports) const {
    std::ranges::stable_sort(ports, {}, [](const Anchor& p) { return std::pair(p.node, p.pull); });
    for (int first = 0, last = 0; first < std::ssize(ports); first = ++last) {
      const int node = ports[first].node;
      while (last + 1 < std::ssize(ports) && ports[last + 1].node == node) ++last;
      float middle = static_cast<float>(first + last) / 2;
      for (int i = last; i >= first; --i) {
        if (ports[i].straight) middle = static_cast<float>(i);
      }
      const float most =
          std::max({middle - static_cast<float>(first), static_cast<float>(last) - middle, 1.0f});
      const float pitch = std::min(port_pitch, 0.4f * sizes_[node].x / most);
      for (int i = first; i <= last; ++i) {
        *ports[i].x = graph_.items[node].x + (static_cast<float>(i) - middle) * pitch;
      }
    }
  }

  void route_edges() {
    std::vector<float> starts(nets_.size());
    std::vector<float> ends(edges_.size());
    std::vector<Anchor> outputs;
    std::vector<Anchor> inputs;
    for (size_t i = 0; i < nets_.size(); ++i) {
      const Net& net = nets_[i];
      const int from = edges_[net.edges[0]].from;
      Anchor& output = outputs.emplace_back(Anchor{from, 0, false, &starts[i]});
      for (const int edge : net.edges) {
        const int to = edges_[edge].to;
        const float next = graph_.items[span(edge) == 1 ? to : net.trunk].x;
        output.pull += next / static_cast<float>(net.edges.size());
        output.straight = output.straight || next == graph_.items[from].x;
      }
    }
    spread(outputs);
    for (size_t i = 0; i < nets_.size(); ++i) {
      for (const int edge : nets_[i].edges) {
        const int to = edges_[edge].to;
        const float previous = span(edge) == 1 ? starts[i] : graph_.items[nets_[i].trunk].x;
        inputs.push_back({to, previous, previous == graph_.items[to].x, &ends[edge]});
      }
    }
    spread(inputs);
    for (size_t i = 0; i < nets_.size(); ++i) {
      for (const int edge : nets_[i].edges) route(nets_[i], edge, starts[i], ends[edge]);
    }
  }

  void route(const Net& net, int edge, float start, float end) {
    const int from = edges_[edge].from;
    const int to = edges_[edge].to;
    Route& route = layout_.routes[edge];
    const auto add = [&](float x, float y) { route.points[route.count++] = {x, y}; };
    add(start, layout_.nodes[from].max.y);
    add(start, bottoms_[rank(from)]);
    if (span(edge) > 1) {
      add(graph_.items[net.trunk].x, tops_[rank(from) + 1]);
      add(graph_.items[net.trunk].x, bottoms_[rank(to) - 1]);
    }
    if (edge != net.edges[0]) route.own_from = route.count - 1;
    add(end, tops_[rank(to)]);
    route.bounds = {route.points[0], route.points[0]};
    for (const Vec2 point : route.way()) route.bounds = route.bounds.joined({point, point});
    layout_.bounds = layout_.bounds.joined(route.bounds);
  }

  std::span<const Vec2> sizes_;
  std::vector<LayoutEdge> edges_;
  std::vector<std::vector<int>> leaving_;  // each node's edges
  std::vector<int> bottom_up_;
  std::vector<Net> nets_;
  RankedGraph graph_;  // its first items are the nodes
  std::vector<float> tops_, bottoms_;
  GraphLayout layout_;
};

}  // namespace

GraphLayout lay_out(std::span<const Vec2> sizes, std::span<const LayoutEdge> edges) {
  return sizes.empty() ? GraphLayout() : LayoutMaker(sizes, edges).make();
}

}  // namespace hunch::editor::graph
