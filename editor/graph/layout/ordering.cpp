// Orders each rank so that few links cross, by sweeping down and up with the median heuristic.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <tuple>

#include "editor/graph/layout/ranked_graph.h"

namespace hunch::editor::graph {
namespace {

// Visits of an item in a row, over all sweeps: about a tenth of a second.
constexpr int64_t sweep_work_limit = 16'000'000;
constexpr int64_t most_sweeps = 240;
constexpr int sweeps_per_start = 6;

class Sweeper {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): equal graphs get equal layouts
  explicit Sweeper(RankedGraph& graph)
      : graph_(graph), hint_(graph.items.size()), keys_(graph.items.size()) {
    std::iota(hint_.begin(), hint_.end(), 0);
    std::vector<int> growth(graph.ranks() + 1);
    for (const Item& item : graph.items) {
      ++growth[item.first_rank];
      --growth[item.last_rank + 1];
    }
    // What lies above a rank of one item cannot affect what lies below, so each such section keeps
    // its own best order.
    int section = 0;
    for (int rank = 0, width = 0; rank < graph.ranks(); ++rank) {
      width += growth[rank];
      sweep_work_ += width;
      section_.push_back(section);
      if (width == 1) ++section;
    }
    sweep_work_ += 40 * std::ssize(graph.items);
    best_.assign(section + 1, std::numeric_limits<int64_t>::max());
  }

  int64_t run() {
    const int64_t sweeps = std::clamp<int64_t>(sweep_work_limit / sweep_work_, 2, most_sweeps);
    int64_t crossings = 1;
    for (int i = 0; i < sweeps && crossings > 0; ++i) {
      sweep(i % 2 == 0, i > 0 && i % sweeps_per_start == 0);
      crossings = std::accumulate(best_.begin(), best_.end(), int64_t{0});
    }
    return crossings;
  }

 private:
  struct Pull {
    int item;
    int index;  // of its neighbour, in the row before
    int weight;
  };
  static constexpr float no_key = -1;

  void sweep(bool downwards, bool shuffle) {
    if (shuffle) {
      for (int& hint : hint_) hint = static_cast<int>(random_() % static_cast<unsigned>(hint + 3));
    }
    std::vector<int64_t> crossings(best_.size());
    std::vector<int> places(graph_.items.size());
    for (RowWalker walker(graph_, downwards); walker.advance();) {
      const int gap = walker.rank() - (downwards ? 1 : 0);
      const bool has_gap = gap >= 0 && gap < std::ssize(graph_.gaps);
      links_.clear();
      if (has_gap) links_ = graph_.gaps[gap];
      if (!downwards) {
        for (ItemLink& link : links_) std::swap(link.upper, link.lower);
      }
      set_keys(walker);
      walker.fill(merged_row(walker));
      if (has_gap) crossings[section_[gap + 1]] += count_crossings(walker);
      if (downwards) {
        for (const int item : walker.newcomers()) places[item] = walker.now(item).index;
      }
      // An item's last place in this sweep is where it enters the next.
      for (int index = 0; const int item : walker.row()) hint_[item] = index++;
    }
    if (!downwards) places = hint_;

    for (size_t i = 0; i < places.size(); ++i) {
      const int section = section_[graph_.items[i].first_rank];
      if (crossings[section] < best_[section]) graph_.items[i].place = places[i];
    }
    for (size_t i = 0; i < best_.size(); ++i) best_[i] = std::min(best_[i], crossings[i]);
  }

  // A newcomer's key is the weighted median of its neighbours in the row before.
  void set_keys(const RowWalker& walker) {
    for (const int item : walker.newcomers()) keys_[item] = no_key;
    pulls_.clear();
    for (const ItemLink& link : links_) {
      pulls_.push_back({link.lower, walker.before(link.upper).index, link.weight});
    }
    std::ranges::sort(pulls_, {},
                      [](const Pull& pull) { return std::pair(pull.item, pull.index); });
    for (size_t first = 0, end = 0; first < pulls_.size(); first = end) {
      int64_t total = 0;
      double mean = 0;
      for (; end < pulls_.size() && pulls_[end].item == pulls_[first].item; ++end) {
        total += pulls_[end].weight;
        mean += static_cast<double>(pulls_[end].weight) * pulls_[end].index;
      }
      mean /= static_cast<double>(total);
      size_t middle = first;
      int64_t passed = pulls_[middle].weight;
      while (2 * passed < total) passed += pulls_[++middle].weight;
      const double median = 2 * passed == total
                                ? (pulls_[middle].index + pulls_[middle + 1].index) / 2.0
                                : pulls_[middle].index;
      // Of two items with one median, each goes to the side that its other neighbours are on.
      const double lean = (mean - median) / (1 + std::abs(mean - median)) / 4;
      keys_[pulls_[first].item] = static_cast<float>(median + lean);
    }
  }

  const std::vector<int>& merged_row(const RowWalker& walker) {
    keyed_.clear();
    loose_.clear();
    for (const int item : walker.newcomers()) {
      (keys_[item] == no_key ? loose_ : keyed_).push_back(item);
    }
    std::ranges::sort(keyed_, {}, [&](int i) { return std::tuple(keys_[i], hint_[i], i); });
    std::ranges::sort(loose_, {}, [&](int i) { return std::pair(hint_[i], i); });

    // An item without neighbours in the row before stays where it was, as does one in a tie.
    row_.clear();
    auto stayer = walker.stayers().begin();
    auto keyed = keyed_.begin();
    auto loose = loose_.begin();
    const auto keyed_is_next = [&] {
      if (stayer == walker.stayers().end()) return true;
      const auto rival = static_cast<float>(walker.before(*stayer).index);
      return keys_[*keyed] == rival ? hint_[*keyed] <= std::ssize(row_) : keys_[*keyed] < rival;
    };
    while (stayer != walker.stayers().end() || keyed != keyed_.end()) {
      if (loose != loose_.end() && hint_[*loose] <= std::ssize(row_)) {
        row_.push_back(*loose++);
      } else {
        row_.push_back(keyed != keyed_.end() && keyed_is_next() ? *keyed++ : *stayer++);
      }
    }
    row_.insert(row_.end(), loose, loose_.end());
    return row_;
  }

  int64_t count_crossings(const RowWalker& walker) {
    int64_t crossings = 0;
    ends_.clear();
    for (const ItemLink& link : links_) {
      crossings += trunks_between(walker.before(link.upper), walker.now(link.lower));
      ends_.emplace_back(walker.before(link.upper).index, walker.now(link.lower).index);
    }
    if (ends_.size() < 2) return crossings;
    // A Fenwick tree counts the links that start further left and end further right.
    std::ranges::sort(ends_);
    const int width = static_cast<int>(walker.row().size());
    tree_.assign(width + 1, 0);
    for (const auto& [start, end] : ends_) {
      for (int i = width - end - 1; i > 0; i -= i & -i) crossings += tree_[i];
      for (int i = width - end; i <= width; i += i & -i) ++tree_[i];
    }
    return crossings;
  }

  RankedGraph& graph_;
  std::vector<int> section_;   // of each rank, and of the gap above it
  std::vector<int64_t> best_;  // each section's fewest crossings so far
  int64_t sweep_work_ = 1;
  std::vector<int> hint_;
  std::vector<float> keys_;
  std::minstd_rand random_;

  // Kept from row to row only for their memory.
  std::vector<ItemLink> links_;  // with `upper` in the row before
  std::vector<Pull> pulls_;
  std::vector<int> keyed_, loose_, row_, tree_;
  std::vector<std::pair<int, int>> ends_;
};

}  // namespace

int64_t order_items(RankedGraph& graph) { return Sweeper(graph).run(); }

}  // namespace hunch::editor::graph
