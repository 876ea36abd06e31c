// A model's layers in running order, with a cell for each tensor. Holds pointers into the model.
#pragma once

#include <unordered_map>

#include "hunch/model.h"

namespace hunch {

struct GraphIndex {
  /// Throws on a cycle.
  explicit GraphIndex(const Model& model);

  int size() const { return static_cast<int>(layers.size()); }
  int cell(const OutputSlot& slot) const { return first_cell.at(&slot.layer()) + slot.index(); }
  /// The graph's results have cells of their own, after all others.
  int result_cell(size_t output) const { return static_cast<int>(last_read.size() + output); }
  size_t cell_count() const { return last_read.size() + outputs.size(); }

  std::vector<const Layer*> layers;  // without Input, Output and Constant
  std::vector<const OutputSlot*> inputs;
  std::vector<const OutputSlot*> outputs;  // one that its owner sets to null is not computed
  std::unordered_map<const Layer*, int> first_cell;
  /// For each cell, the position of its last reader: `size()` for an output, -1 for none.
  std::vector<int> last_read;
};

}  // namespace hunch
