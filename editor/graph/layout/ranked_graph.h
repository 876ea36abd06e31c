// What the steps of a layout share: a graph whose links all join neighbouring ranks.
#pragma once

#include <cstdint>
#include <vector>

namespace hunch::editor::graph {

/// A node, which is in one rank, or a trunk, which may pass many. Trunks never cross each other.
struct Item {
  int first_rank = 0;
  int last_rank = 0;
  float width = 0;  // 0 for a trunk
  /// Its index in the row of its first rank. That fixes all rows, without storing them.
  int place = 0;
  int column = 0;  // shared by items that straight links join
  float x = 0;     // of its middle
};

struct ItemLink {
  int upper = 0;
  int lower = 0;
  int weight = 1;    // how much its length counts
  int priority = 0;  // of two links that cannot both be straight, the higher is
};

struct RankedGraph {
  std::vector<Item> items;
  /// For each rank but the last, the links from it to the next.
  std::vector<std::vector<ItemLink>> gaps;

  int ranks() const { return static_cast<int>(gaps.size()) + 1; }
};

/// Sets each item's `place`, and returns the number of crossings.
int64_t order_items(RankedGraph& graph);
/// Sets each item's `column` and `x`, given its `place`.
void place_items(RankedGraph& graph);
/// Improves the `place`s of placed items, and returns the number of crossings saved. Takes its
/// steps from `work`, and stops when that is spent.
int64_t sift_columns(RankedGraph& graph, int64_t& work);

/// Where an item is in a row: its index, and where that is among the trunks that span a gap beside
/// the row: 2 n after n of them, or 2 n + 1 if it is the next one itself.
struct RowSpot {
  int index = 0;
  int lane = 0;
};

/// How many of a gap's trunks a link between these two spots crosses.
inline int trunks_between(RowSpot a, RowSpot b) {
  if (a.lane == b.lane) return 0;
  return a.lane < b.lane ? b.lane / 2 - (a.lane + 1) / 2 : a.lane / 2 - (b.lane + 1) / 2;
}

/// Goes through a graph's rows, one after another, in time proportional to their lengths.
class RowWalker {
 public:
  RowWalker(const RankedGraph& graph, bool downwards);

  /// Moves to the next rank, if there is one. Then call `fill`.
  bool advance();
  int rank() const { return rank_; }
  /// The items that are in this row and were not in the one before.
  const std::vector<int>& newcomers() const { return newcomers_[rank_]; }
  /// The trunks that were, in order.
  const std::vector<int>& stayers() const { return stayers_; }
  /// Sets this rank's row: the newcomers, among the stayers.
  void fill(const std::vector<int>& row);
  /// Fills the row by the items' places. Only for walking downwards.
  void fill_by_place();

  const std::vector<int>& row() const { return row_; }
  /// An item's spot in the row before, and in this one.
  RowSpot before(int item) const { return before_[item]; }
  RowSpot now(int item) const { return now_[item]; }

 private:
  const RankedGraph& graph_;
  bool downwards_;
  int rank_;
  std::vector<std::vector<int>> newcomers_;
  std::vector<int> exit_rank_;
  std::vector<int> row_;
  std::vector<int> stayers_;
  std::vector<RowSpot> before_;
  std::vector<RowSpot> now_;
};

}  // namespace hunch::editor::graph
