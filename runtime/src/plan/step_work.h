// How much a step computes and touches, from which the tools tell how near it is to the machine's
// limit. The counts are at the planned sizes.
#pragma once

#include <cstdint>
#include <set>
#include <utility>

namespace hunch {

struct Node;
struct Sketch;

struct StepWork {
  /// In one round. The unit is one instruction on one 32-bit lane, such as a multiply-add.
  double operations = 0;
  /// Read and written in one round. An element that is broadcast counts once.
  double bytes = 0;
  /// How many times the step runs, each time on another part of its tensors.
  double rounds = 1;
  /// The constants among `bytes` that no earlier step of the plan reads. The last to touch them was
  /// the run before.
  double weight_bytes = 0;
};

/// Counts the steps of one plan, in their order.
class WorkCounter {
 public:
  StepWork count(Sketch& sketch, const Node& node, double rounds);

 private:
  std::set<std::pair<const void*, int64_t>> weights_seen_;  // by their buffer and offset
};

}  // namespace hunch
