#include "editor/document/jobs.h"

#include <algorithm>

#include "internal.h"

namespace hunch::editor {

void EditorJob::check() const {
  if (cancelled_) fail(ErrorCode::invalid_state, "cancelled");
}

void EditorJob::report(double share) {
  share_ = static_cast<float>(stage_begin_ + (stage_end_ - stage_begin_) * share);
}

void EditorJob::set_stage(double begin, double end) {
  stage_begin_ = begin;
  stage_end_ = end;
}

Jobs::~Jobs() {
  cancel_all();
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  posted_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Jobs::post(int kind, std::string label, Work work, Failed failed) {
  cancel(kind);
  if (!thread_.joinable()) thread_ = std::thread([this] { serve(); });
  auto task = std::make_shared<Task>();
  task->kind = kind;
  task->label = std::move(label);
  task->work = std::move(work);
  task->failed = std::move(failed);
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  posted_.notify_one();
}

void Jobs::cancel(int kind) {
  const std::lock_guard lock(mutex_);
  std::erase_if(tasks_, [&](const auto& task) {
    if (task->kind == kind) task->job.cancelled_ = true;
    return task->kind == kind;
  });
}

void Jobs::cancel_all() {
  const std::lock_guard lock(mutex_);
  for (const auto& task : tasks_) task->job.cancelled_ = true;
  tasks_.clear();
}

void Jobs::poll() {
  // One at a time, since finishing a job may cancel another that is done.
  while (true) {
    std::unique_lock lock(mutex_);
    const auto found = std::ranges::find(tasks_, Task::Phase::done, &Task::phase);
    if (found == tasks_.end()) return;
    const std::shared_ptr<Task> task = std::move(*found);
    tasks_.erase(found);
    lock.unlock();
    task->finish();
  }
}

bool Jobs::pending(int kind) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::count(tasks_, kind, &Task::kind) > 0;
}

std::optional<Activity> Jobs::activity() const {
  const std::lock_guard lock(mutex_);
  if (tasks_.empty()) return std::nullopt;
  const auto started = std::ranges::max_element(tasks_, {}, &Task::phase);
  const auto task = (*started)->phase == Task::Phase::waiting ? next_task() : *started;
  return Activity{task->label, task->job.share_};
}

std::shared_ptr<Jobs::Task> Jobs::next_task() const {
  std::shared_ptr<Task> next;
  for (const auto& task : tasks_) {
    if (task->phase == Task::Phase::waiting && (!next || task->kind < next->kind)) next = task;
  }
  return next;
}

void Jobs::serve() {
  while (true) {
    std::shared_ptr<Task> task;
    {
      std::unique_lock lock(mutex_);
      posted_.wait(lock, [&] { return closing_ || (task = next_task()); });
      if (closing_) return;
      task->phase = Task::Phase::working;
    }
    Result<Finish> result = guarded([&] { return task->work(task->job); });
    task->work = {};
    task->finish = result ? *std::move(result)
                          : [failed = task->failed, error = result.error()] { failed(error); };
    {
      const std::lock_guard lock(mutex_);
      task->phase = Task::Phase::done;
    }
    if (wake_) wake_();
  }
}

}  // namespace hunch::editor
