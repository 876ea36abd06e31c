// Work that must not hold up the window, on a thread of its own.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "hunch/result.h"

namespace hunch::editor {

/// What running work sees of its job.
class EditorJob {
 public:
  /// Throws a Failure once the job is cancelled.
  void check() const;
  /// The share of the present stage that is done.
  void report(double share);
  /// The present stage is this part of the whole.
  void set_stage(double begin, double end);

 private:
  friend class Jobs;
  std::atomic<bool> cancelled_ = false;
  std::atomic<float> share_ = -1;
  double stage_begin_ = 0;
  double stage_end_ = 1;
};

struct Activity {
  std::string label;
  float share = -1;  // negative if it is not known
};

/// Runs one job at a time, the lowest kind first. One thread owns it and makes all the calls.
class Jobs {
 public:
  /// Work must hold copies of all that it reads. It returns what the owner is to do with its
  /// result, which `poll` calls.
  using Finish = std::function<void()>;
  using Work = std::function<Finish(EditorJob&)>;
  using Failed = std::function<void(const Error&)>;

  /// `wake` is called from the jobs' thread when `poll` has something to do.
  explicit Jobs(std::function<void()> wake = {}) : wake_(std::move(wake)) {}
  /// Cancels everything, and waits for the work under way to notice.
  ~Jobs();

  /// Cancels the earlier job of this kind. A cancelled job calls neither Finish nor Failed.
  void post(int kind, std::string label, Work work, Failed failed);
  void cancel(int kind);
  void cancel_all();
  void poll();

  /// A job is pending from `post` until `poll` has finished it.
  bool pending(int kind) const;
  /// Describes the pending job that was started or will start first.
  std::optional<Activity> activity() const;

 private:
  struct Task {
    enum class Phase { waiting, working, done };
    int kind = 0;
    std::string label;
    Work work;
    Failed failed;
    Finish finish;
    Phase phase = Phase::waiting;
    EditorJob job;
  };

  std::shared_ptr<Task> next_task() const;
  void serve();

  std::function<void()> wake_;
  mutable std::mutex mutex_;
  std::condition_variable posted_;
  std::vector<std::shared_ptr<Task>> tasks_;
  bool closing_ = false;
  std::thread thread_;  // started by the first job
};

}  // namespace hunch::editor
