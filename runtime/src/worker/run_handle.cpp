#include "base/failure.h"
#include "worker/worker_state.h"

namespace hunch {

RunHandle Worker::latest_run() const {
  RunHandle handle;
  handle.worker_ = std::static_pointer_cast<WorkerState>(state_->watch().lock());
  handle.run_ = state_->runs_started();
  return handle;
}

bool RunHandle::pending() const {
  const auto worker = worker_.lock();
  return worker && !worker->idle() && worker->runs_started() == run_;
}

bool RunHandle::has_outputs() const {
  const auto worker = worker_.lock();
  return worker && run_ != 0 && worker->finished.latest == run_;
}

Status RunHandle::finish() { return pending() ? hunch::finish(*worker_.lock()) : Status(); }

Result<TensorView> RunHandle::output(Binding output) const {
  return guarded([&] {
    const auto worker = worker_.lock();
    if (has_outputs()) return worker->ports.give_output(output);
    if (!worker) fail(ErrorCode::invalid_state, "the output is gone with its worker");
    fail(ErrorCode::invalid_state, "output '{}' cannot be read: {}",
         worker->program().outputs[worker->ports.output_index(output)].name,
         run_ == 0                        ? "no run had been started"
         : pending()                      ? "it is pending until its run ends"
         : worker->finished.latest > run_ ? "a later run has finished since"
                                          : "its run failed or was cancelled");
  });
}

Backend RunHandle::backend() const { return worker_.lock()->program().backend; }

}  // namespace hunch
