// Hunch's own job system, for a game that does not supply one. Its threads sleep while it is empty.
#pragma once

#include <memory>

#include "hunch/hooks.h"

namespace hunch {

class ThreadPool {
 public:
  /// Makes do with fewer threads if the system refuses some.
  explicit ThreadPool(int threads);
  /// Every task must have been waited for.
  ~ThreadPool();

  /// Neither of its functions allocates. Waiting for a task that has not started runs it.
  JobSystem as_job_system();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace hunch
