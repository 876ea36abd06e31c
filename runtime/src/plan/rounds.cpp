#include "plan/rounds.h"

#include <algorithm>

namespace hunch {

void Rounds::collect(const DimTape& tape, std::span<const Patch> patches) {
  dependents_ = tape.dependents_of(counter_);
  for (const Patch& patch : patches) {
    if (std::ranges::binary_search(dependents_.entries, patch.entry)) patches_.push_back(patch);
  }
}

bool Rounds::hold(DimTape& tape) const {
  bool all = true;
  for (int64_t round = count(tape); round-- > 0;) {
    all = tape.count(dependents_, round) && tape.keeps_guards(dependents_) && all;
  }
  return all;
}

void Rounds::seek(DimTape& tape, int64_t round) {
  tape.count(dependents_, present_ = round);
  for (const Patch& patch : patches_) *patch.field = tape.value(patch.entry);
}

}  // namespace hunch
