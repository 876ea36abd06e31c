#include "editor/graph/layout/ranked_graph.h"

namespace hunch::editor::graph {

RowWalker::RowWalker(const RankedGraph& graph, bool downwards)
    : graph_(graph),
      downwards_(downwards),
      rank_(downwards ? -1 : graph.ranks()),
      newcomers_(graph.ranks()),
      before_(graph.items.size()),
      now_(graph.items.size()) {
  for (int index = 0; const Item& item : graph.items) {
    newcomers_[downwards ? item.first_rank : item.last_rank].push_back(index++);
    exit_rank_.push_back(downwards ? item.last_rank : item.first_rank);
  }
}

bool RowWalker::advance() {
  stayers_.clear();
  for (int index = 0; const int item : row_) {
    const bool stays = exit_rank_[item] != rank_;
    before_[item] = {index++, 2 * static_cast<int>(stayers_.size()) + (stays ? 1 : 0)};
    if (stays) stayers_.push_back(item);
  }
  rank_ += downwards_ ? 1 : -1;
  return rank_ >= 0 && rank_ < graph_.ranks();
}

void RowWalker::fill(const std::vector<int>& row) {
  row_ = row;
  int passed = 0;
  for (int index = 0; const int item : row_) {
    const int stays = passed < std::ssize(stayers_) && stayers_[passed] == item ? 1 : 0;
    now_[item] = {index++, 2 * passed + stays};
    passed += stays;
  }
}

void RowWalker::fill_by_place() {
  std::vector<int> row(stayers_.size() + newcomers().size(), -1);
  for (const int item : newcomers()) row[graph_.items[item].place] = item;
  auto stayer = stayers_.begin();
  for (int& item : row) {
    if (item < 0) item = *stayer++;
  }
  fill(row);
}

}  // namespace hunch::editor::graph
