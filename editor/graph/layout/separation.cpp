#include "editor/graph/layout/separation.h"

#include <algorithm>
#include <limits>
#include <queue>
#include <tuple>
#include <utility>

namespace hunch::editor::graph {
namespace {

// Visits of an arc: about a tenth of a second.
constexpr int64_t simplex_work_limit = 20'000'000;

// Keeps a spanning forest of tight arcs, and slides subtrees for as long as that lowers the cost.
class Simplex {
 public:
  Simplex(int count, std::span<const Separation> arcs)
      : arcs_(arcs), nodes_(count), in_tree_(arcs.size()) {
    for (int arc = 0; arc < std::ssize(arcs); ++arc) {
      nodes_[arcs[arc].low].arcs.push_back(arc);
      nodes_[arcs[arc].high].arcs.push_back(arc);
      nodes_[arcs[arc].low].slope -= arcs[arc].weight;
      nodes_[arcs[arc].high].slope += arcs[arc].weight;
    }
  }

  std::vector<int64_t> solve() {
    const int count = static_cast<int>(nodes_.size());
    pack_low();
    for (int node = 0; node < count; ++node) {
      if (nodes_[node].root < 0) grow_tree(node);
    }
    for (int node = 0, idle = 0; idle < count && work_ < simplex_work_limit;
         node = (node + 1) % count, ++work_) {
      idle = slide(node) ? 0 : idle + 1;
    }

    std::vector<int64_t> lowest(count, std::numeric_limits<int64_t>::max());
    for (const TreeNode& node : nodes_) lowest[node.root] = std::min(lowest[node.root], node.x);
    std::vector<int64_t> positions;
    positions.reserve(count);
    for (const TreeNode& node : nodes_) positions.push_back(node.x - lowest[node.root]);
    return positions;
  }

 private:
  struct TreeNode {
    std::vector<int> arcs;
    int64_t x = 0;
    int64_t slope = 0;  // what moving its whole subtree up by one adds to the cost
    int size = 1;       // of its subtree
    int root = -1;
    int parent_arc = -1;
    int visit = 0;
  };

  int across(int arc, int node) const { return arcs_[arc].low + arcs_[arc].high - node; }
  int parent(int node) const { return across(nodes_[node].parent_arc, node); }
  int64_t slack(int arc) const {
    return nodes_[arcs_[arc].high].x - nodes_[arcs_[arc].low].x - arcs_[arc].distance;
  }

  void pack_low() {
    std::vector<int> waiting(nodes_.size());
    for (const Separation& arc : arcs_) ++waiting[arc.high];
    std::vector<int> ready;
    for (int node = 0; node < std::ssize(nodes_); ++node) {
      if (waiting[node] == 0) ready.push_back(node);
    }
    while (!ready.empty()) {
      const int node = ready.back();
      ready.pop_back();
      for (const int arc : nodes_[node].arcs) {
        const int high = arcs_[arc].high;
        if (high == node) continue;
        nodes_[high].x = std::max(nodes_[high].x, nodes_[node].x + arcs_[arc].distance);
        if (--waiting[high] == 0) ready.push_back(high);
      }
    }
  }

  // Moves the tree so far to the nearest node outside it, again and again. Its nodes are stored
  // less `offset`, so that a move costs nothing.
  void grow_tree(int root) {
    using Entry = std::tuple<int64_t, int64_t, int>;  // stored slack, -weight, arc
    using Heap = std::priority_queue<Entry, std::vector<Entry>, std::greater<>>;
    Heap upward;
    Heap downward;
    int64_t offset = 0;
    std::vector<int> members;
    const auto join = [&](int node) {
      members.push_back(node);
      nodes_[node].root = root;
      nodes_[node].x -= offset;
      for (const int arc : nodes_[node].arcs) {
        if (nodes_[across(arc, node)].root >= 0) continue;
        (arcs_[arc].low == node ? upward : downward).emplace(slack(arc), -arcs_[arc].weight, arc);
      }
    };
    const auto nearest = [&](Heap& heap, int64_t correction) -> Entry {
      for (; !heap.empty(); heap.pop()) {
        const auto [stored, weight, arc] = heap.top();
        if (nodes_[arcs_[arc].low].root < 0 || nodes_[arcs_[arc].high].root < 0) {
          return {stored + correction, weight, arc};
        }
      }
      return {std::numeric_limits<int64_t>::max(), 0, -1};
    };

    for (join(root);;) {
      const Entry up = nearest(upward, -offset);
      const Entry down = nearest(downward, offset);
      const auto [distance, weight, arc] = std::min(up, down);
      if (arc < 0) break;
      offset += up < down ? distance : -distance;
      const int node = up < down ? arcs_[arc].high : arcs_[arc].low;
      in_tree_[arc] = true;
      nodes_[node].parent_arc = arc;
      join(node);
    }
    for (size_t i = members.size() - 1; i > 0; --i) {
      nodes_[parent(members[i])].size += nodes_[members[i]].size;
      nodes_[parent(members[i])].slope += nodes_[members[i]].slope;
    }
  }

  // Moves the subtree of `top` away from its parent until another arc is tight, if that pays.
  bool slide(int top) {
    const int leaving = nodes_[top].parent_arc;
    if (leaving < 0) return false;
    const int direction = arcs_[leaving].high == top ? 1 : -1;
    if (nodes_[top].slope * direction >= 0) return false;

    // Moving all the rest the other way does the same, so take the smaller side.
    const bool own_side = 2 * nodes_[top].size <= nodes_[nodes_[top].root].size;
    const bool rises = own_side == (direction > 0);
    in_tree_[leaving] = false;
    collect_side(own_side ? top : parent(top));
    int entering = -1;
    for (const int node : side_) {
      for (const int arc : nodes_[node].arcs) {
        const bool blocks = (arcs_[arc].low == node) == rises;
        if (!blocks || nodes_[across(arc, node)].visit == visit_) continue;
        if (entering < 0 || slack(arc) < slack(entering)) entering = arc;
      }
    }
    const int64_t shift = rises ? slack(entering) : -slack(entering);
    for (const int node : side_) nodes_[node].x += shift;
    in_tree_[entering] = true;
    hang(top, direction > 0 ? arcs_[entering].low : arcs_[entering].high, entering);
    return true;
  }

  void collect_side(int start) {
    side_.assign(1, start);
    nodes_[start].visit = ++visit_;
    for (size_t i = 0; i < side_.size(); ++i) {
      const int node = side_[i];
      work_ += 2 * std::ssize(nodes_[node].arcs);
      for (const int arc : nodes_[node].arcs) {
        TreeNode& next = nodes_[across(arc, node)];
        if (!in_tree_[arc] || next.visit == visit_) continue;
        next.visit = visit_;
        side_.push_back(across(arc, node));
      }
    }
  }

  // Hangs the subtree of `top` from `arc`, which meets it at `inner`.
  void hang(int top, int inner, int arc) {
    const int size = nodes_[top].size;
    const int64_t slope = nodes_[top].slope;
    // Of two nodes, the one with the smaller subtree is not above the other.
    for (int loser = parent(top), winner = across(arc, inner); loser != winner; ++work_) {
      const int sign = nodes_[loser].size < nodes_[winner].size ? -1 : 1;
      int& node = sign < 0 ? loser : winner;
      nodes_[node].size += sign * size;
      nodes_[node].slope += sign * slope;
      node = parent(node);
    }
    int size_below = 0;
    int64_t slope_below = 0;
    for (int node = inner;; node = across(arc, node), ++work_) {
      size_below = std::exchange(nodes_[node].size, size - size_below);
      slope_below = std::exchange(nodes_[node].slope, slope - slope_below);
      std::swap(nodes_[node].parent_arc, arc);
      if (node == top) break;
    }
  }

  std::span<const Separation> arcs_;
  std::vector<TreeNode> nodes_;
  std::vector<char> in_tree_;
  std::vector<int> side_;
  int visit_ = 0;
  int64_t work_ = 0;
};

}  // namespace

std::vector<int64_t> separate(int variables, std::span<const Separation> separations) {
  return Simplex(variables, separations).solve();
}

}  // namespace hunch::editor::graph
