// Steps that run several times over, each time on the next band of their tensors.
#pragma once

#include "ir/dim.h"

namespace hunch {

/// A field of a step, or of its arguments, that follows an entry of the tape.
struct Patch {
  int64_t* field;
  int entry;
};

/// The steps' sizes and addresses are Dims that depend on a counter, so moving on to the next round
/// is a small rebinding. Kernels know nothing of it.
class Rounds {
 public:
  Rounds(size_t first_step, Dim counter, Dim count)
      : first_step(first_step), counter_(counter.entry()), count_(count) {}

  bool counts(Dim counter) const { return counter.entry() == counter_; }
  int64_t count(const DimTape& tape) const {
    return count_.is_static() ? count_.planned() : tape.value(count_.entry());
  }
  int64_t present() const { return present_; }

  /// Picks what depends on the counter, once the tape and the patches are complete.
  void collect(const DimTape& tape, std::span<const Patch> patches);
  /// Whether the guards hold in every round. Leaves the tape, but not the steps, at the first.
  bool hold(DimTape& tape) const;
  /// Gives the steps the sizes of `round`.
  void seek(DimTape& tape, int64_t round);

  size_t first_step;
  size_t last_step = 0;

 private:
  int counter_;
  Dim count_;
  int64_t present_ = 0;
  DimTape::Dependents dependents_;
  std::vector<Patch> patches_;
};

}  // namespace hunch
