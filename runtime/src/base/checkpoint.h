// Lets long work on a task tell how far it is, and be cancelled. On any other thread these do
// nothing.
#pragma once

#include <atomic>
#include <cstdint>

namespace hunch {

/// What a task and its owner tell each other.
struct TaskWatch {
  std::atomic<bool> stop = false;
  std::atomic<float> progress = 0;  // never falls
};

/// While one lives, the checkpoints of its thread report to the same watch, and their shares count
/// within a stretch of the work.
class Stretch {
 public:
  /// All of the work.
  explicit Stretch(TaskWatch& watch);
  /// From `begin` to `end` of the stretch around it, which goes from 0 to 1.
  Stretch(double begin, double end);
  Stretch(const Stretch&) = delete;
  Stretch& operator=(const Stretch&) = delete;
  ~Stretch();

 private:
  friend void checkpoint(double share);
  friend bool is_watched();

  Stretch* outer_;
  TaskWatch* watch_ = nullptr;
  double begin_ = 0;
  double length_ = 1;
};

/// Notes that this share of the innermost stretch is done. Throws if the task was told to stop.
void checkpoint(double share = 0);

/// Whether this thread's checkpoints do anything.
bool is_watched();

template <class Count>
void checkpoint(Count done, Count total) {
  checkpoint(total > 0 ? static_cast<double>(done) / static_cast<double>(total) : 1);
}

}  // namespace hunch
