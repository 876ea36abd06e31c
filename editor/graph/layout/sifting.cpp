// Moves one whole column at a time to where it causes the fewest crossings. Sweeps cannot do that:
// they see one rank at a time, and so never take a long trunk over to the other side of a chain.
#include <algorithm>
#include <numeric>
#include <tuple>

#include "editor/graph/layout/ranked_graph.h"

namespace hunch::editor::graph {
namespace {

class Sifter {
 public:
  Sifter(RankedGraph& graph, int64_t& work) : graph_(graph), work_(work) {
    for (int index = 0; const Item& item : graph.items) {
      if (item.column >= std::ssize(members_)) members_.resize(item.column + 1);
      members_[item.column].push_back(index++);
      if (item.first_rank < item.last_rank) trunks_.push_back(item);
    }
    order_.resize(members_.size());
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](int c) { return graph.items[members_[c][0]].x; });
    index_.resize(members_.size());
  }

  // Returns the crossings saved. With `afresh`, a first pass goes from the top and heeds only the
  // columns that it has been through, which can undo what no single move can.
  int64_t improve(bool afresh) {
    int64_t saved = afresh ? pass(true) : 0;
    while (const int64_t more = pass(false)) saved += more;
    return saved;
  }

  void set_places() {
    number_columns();
    const auto index = [&](int item) { return index_[graph_.items[item].column]; };
    std::vector<int> row;
    for (RowWalker walker(graph_, true); walker.advance(); walker.fill(row)) {
      std::vector<int> newcomers = walker.newcomers();
      std::ranges::sort(newcomers, {}, index);
      row.clear();
      std::ranges::merge(walker.stayers(), newcomers, std::back_inserter(row), {}, index, index);
      for (int place = 0; place < std::ssize(row); ++place) {
        Item& item = graph_.items[row[place]];
        if (item.first_rank == walker.rank()) item.place = place;
      }
    }
  }

 private:
  // A line across a gap, by the columns of its ends.
  struct Line {
    int upper;
    int lower;
  };

  Line line_of(const ItemLink& link) const {
    return {graph_.items[link.upper].column, graph_.items[link.lower].column};
  }
  bool moves(Line line) const { return line.upper == moving_ || line.lower == moving_; }
  void number_columns() {
    for (int i = 0; i < std::ssize(order_); ++i) index_[order_[i]] = i;
  }

  int64_t pass(bool afresh) {
    int64_t saved = 0;
    for (moving_ = 0; moving_ < std::ssize(members_) && work_ > 0; ++moving_) saved += sift(afresh);
    return saved;
  }

  // Returns the crossings saved. Slot n is to the right of n other columns.
  int64_t sift(bool afresh) {
    const auto home = std::ranges::find(order_, moving_) - order_.begin();
    order_.erase(order_.begin() + home);
    number_columns();
    costs_.assign(members_.size() + 1, 0);
    early_costs_ = costs_;
    work_ -= 2 * std::ssize(members_);

    int first = graph_.ranks();
    int last = 0;
    for (const int item : members_[moving_]) {
      first = std::min(first, graph_.items[item].first_rank);
      last = std::max(last, graph_.items[item].last_rank);
    }
    const int end = std::min(last + 1, graph_.ranks() - 1);
    for (int gap = std::max(first - 1, 0); gap < end; ++gap) add_links_in(gap);
    for (const int item : members_[moving_]) {
      for (int gap = graph_.items[item].first_rank; gap < graph_.items[item].last_rank; ++gap) {
        for (const ItemLink& link : graph_.gaps[gap]) {
          if (!moves(line_of(link))) add_pair({moving_, moving_}, line_of(link));
        }
      }
    }

    std::partial_sum(costs_.begin(), costs_.end(), costs_.begin());
    std::partial_sum(early_costs_.begin(), early_costs_.end(), early_costs_.begin());
    const auto rating = [&](auto slot) {
      return std::tuple(afresh ? early_costs_[slot] : 0, costs_[slot], std::abs(slot - home));
    };
    auto best = home;
    // Once the work is spent, the costs are incomplete.
    for (int slot = 0; slot < std::ssize(members_) && work_ > 0; ++slot) {
      if (rating(slot) < rating(best)) best = slot;
    }
    order_.insert(order_.begin() + best, moving_);
    return costs_[home] - costs_[best];
  }

  void add_links_in(int gap) {
    const std::vector<ItemLink>& links = graph_.gaps[gap];
    work_ -= std::ssize(links);
    for (size_t i = 0; i < links.size() && work_ > 0; ++i) {
      const Line line = line_of(links[i]);
      if (!moves(line)) continue;
      for (size_t k = 0; k < links.size(); ++k) {
        if (k > i || !moves(line_of(links[k]))) add_pair(line, line_of(links[k]));
      }
      if (line.upper == line.lower) continue;
      work_ -= std::ssize(trunks_) / 4;
      for (const Item& trunk : trunks_) {
        if (trunk.first_rank > gap || trunk.last_rank <= gap) continue;
        add_pair(line, {trunk.column, trunk.column});
      }
    }
  }

  // Adds to `costs_`, as differences from slot to slot, where two lines cross.
  void add_pair(Line a, Line b) {
    work_ -= 4;
    const auto crossed = [&](int slot) {
      const auto x = [&](int column) {
        return column == moving_ ? 2 * slot : 2 * index_[column] + 1;
      };
      return int64_t{x(a.upper) - x(b.upper)} * (x(a.lower) - x(b.lower)) < 0 ? 1 : 0;
    };
    const auto passing = [&](int p, int q) {
      return (p == moving_) == (q == moving_) ? 0 : index_[p == moving_ ? q : p] + 1;
    };
    const int above = passing(a.upper, b.upper);
    const int below = passing(a.lower, b.lower);
    const bool early = std::max({a.upper, a.lower, b.upper, b.lower}) == moving_;
    for (const int slot : {above, below == above ? 0 : below}) {
      if (slot == 0) continue;
      const int change = crossed(slot) - crossed(slot - 1);
      costs_[slot] += change;
      if (early) early_costs_[slot] += change;
    }
  }

  RankedGraph& graph_;
  int64_t& work_;
  std::vector<std::vector<int>> members_;  // of each column
  std::vector<Item> trunks_;
  std::vector<int> order_;  // the columns, from left to right
  std::vector<int> index_;  // of each column in that
  int moving_ = 0;
  std::vector<int64_t> costs_;
  std::vector<int64_t> early_costs_;  // against the columns before it, which start no lower
};

}  // namespace

int64_t sift_columns(RankedGraph& graph, int64_t& work) {
  Sifter plain(graph, work);
  Sifter fresh(graph, work);
  const int64_t plain_saved = plain.improve(false);
  const int64_t fresh_saved = fresh.improve(true);
  const int64_t saved = std::max(plain_saved, fresh_saved);
  if (saved > 0) (saved == plain_saved ? plain : fresh).set_places();
  return saved;
}

}  // namespace hunch::editor::graph
