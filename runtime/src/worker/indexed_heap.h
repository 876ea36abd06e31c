// A priority queue from which any item can be taken out, and which allocates only in `reserve`.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace hunch {

/// The lowest key is on top. Each item keeps its place in `places[which]`, which is -1 while it is
/// not in the heap.
template <class Item>
class IndexedHeap {
 public:
  using Key = std::array<int64_t, 4>;

  explicit IndexedHeap(size_t which) : which_(which) {}

  void reserve(size_t count) { nodes_.reserve(std::bit_ceil(count)); }
  size_t size() const { return nodes_.size(); }
  bool empty() const { return nodes_.empty(); }
  const Key& top_key() const { return nodes_[0].key; }

  /// Does nothing if the item is there already.
  void push(Item& item, const Key& key) {
    if (item.places[which_] >= 0) return;
    nodes_.emplace_back();
    settle(nodes_.size() - 1, {key, &item});
  }

  Item& pop() {
    Item& item = *nodes_[0].item;
    erase(item);
    return item;
  }

  void erase(Item& item) {
    if (item.places[which_] < 0) return;
    const auto hole = static_cast<size_t>(std::exchange(item.places[which_], -1));
    const Node last = nodes_.back();
    nodes_.pop_back();
    if (hole < nodes_.size()) settle(hole, last);
  }

 private:
  /// Fewer levels mean fewer nodes that a run has pushed out of the cache.
  static constexpr size_t children = 4;

  struct Node {
    Key key;
    Item* item;
  };

  void put(size_t place, const Node& node) {
    nodes_[place] = node;
    node.item->places[which_] = static_cast<int>(place);
  }

  void settle(size_t hole, const Node& node) {
    while (hole > 0 && node.key < nodes_[(hole - 1) / children].key) {
      put(hole, nodes_[(hole - 1) / children]);
      hole = (hole - 1) / children;
    }
    for (size_t first = 0; (first = hole * children + 1) < nodes_.size();) {
      size_t least = first;
      for (size_t i = first + 1; i < std::min(first + children, nodes_.size()); ++i) {
        if (nodes_[i].key < nodes_[least].key) least = i;
      }
      if (!(nodes_[least].key < node.key)) break;
      put(std::exchange(hole, least), nodes_[least]);
    }
    put(hole, node);
  }

  size_t which_;
  std::vector<Node> nodes_;
};

}  // namespace hunch
