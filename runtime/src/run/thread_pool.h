// Hunch's own job system, for a game that does not supply one. Its threads sleep while it is empty.
#pragma once

#include <atomic>
#include <memory>

namespace hunch {

/// One call of a function on some thread. Its owner keeps it in place until it has waited for it.
struct Job {
  enum class Phase { queued, running, done };

  /// Returns true to be called again once the jobs that are waiting have had their turn.
  bool (*function)(void* argument) = nullptr;
  void* argument = nullptr;
  void* handle = nullptr;  // the host's
  // The pool's, written under its lock.
  Job* next = nullptr;
  std::atomic<Phase> phase = Phase::done;
};

class ThreadPool {
 public:
  /// Makes do with fewer threads if the system refuses some.
  explicit ThreadPool(int threads);
  /// Every job must have been waited for.
  ~ThreadPool();

  /// Starts a thread if there is none. Throws if it cannot.
  void require_thread();
  /// Starts a thread if all are at work, unless there are `most` or the system refuses.
  void ask_for_free_thread(int most);
  /// Jobs start in order. None of these three allocates.
  void start(Job& job);
  bool has_waiting_jobs() const;
  /// Runs the job itself if no thread has taken it.
  void wait(Job& job);
  /// Counts a run that is too short to wake a thread for. True if it is one of a row of them, which
  /// can share one waking, since a thread stays up from each to the next.
  bool note_short_run();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace hunch
