// What a Loop collects from its passes.
#pragma once

#include "plan/cell.h"

namespace hunch {

/// Copies `slice` to the last place along the first axis of `all`, whose shape already counts it.
/// The maximum of that axis is then all that there is room for.
void append_last(Held& all, const Held& slice, const Allocator& allocator, Chores& chores);

/// A sequence that is only appended to. While its elements are alike they are one tensor, so that
/// one plan can read any number of them.
class GrowingList {
 public:
  void start(const Cell& initial) { cell_.borrow(initial); }
  void append(const Cell& added, const Allocator& allocator, Chores& chores);
  const Cell& cell() const { return cell_; }

 private:
  void append(const Held& item, const Allocator& allocator, Chores& chores);
  void take_apart();

  Cell cell_;
  Held stack_;
};

}  // namespace hunch
