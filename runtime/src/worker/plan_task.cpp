#include "worker/plan_task.h"

#include "base/failure.h"
#include "platform/cpu.h"

namespace hunch {

/// Taking a new plan, and finding memory for it, may take this long. A slice that has less left
/// leaves that to the next.
constexpr int64_t adoption_ns = 150'000;

void PlanTask::start(PlanSequence& sequence) {
  order_ = sequence.make_order();
  task_.start([this, &sequence] { sequence.carry_out(order_); });
  owner_ = &sequence;
  is_current_ = true;
}

void PlanTask::finish() {
  task_.wait();
  const Status status = task_.take_status();
  PlanSequence* const owner = std::exchange(owner_, nullptr);
  if (!owner) return;
  if (status) owner->add_plan(order_);
  if (!is_current_) return;
  // A plan that depends on the elements of a large input can only be made where those are.
  const bool needs_more =
      !status && order_.withholds_elements && status.error().code == ErrorCode::invalid_state;
  policy_.defers = false;
  if (!needs_more) policy_.refusal = status;
}

bool PlanTask::await(const SliceEnd& limit) {
  if (!is_planning() && !task_.keeps_busy()) start(*policy_.wanted);
  while (task_.keeps_busy()) {
    if (limit.yields) return false;
    // A sleep would end far too late. Each turn is as long as a short tile, whatever the clock
    // says.
    const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(10);
    while (task_.busy() && std::chrono::steady_clock::now() < end) relax_cpu();
    if (limit.left_ns(host_) <= (task_.busy() ? 0 : adoption_ns)) return false;
  }
  finish();
  return true;
}

void PlanTask::free_spent() {
  if (is_planning() || task_.busy()) return;
  task_.start([spent = std::exchange(policy_.chores.spent, {})] {});
}

}  // namespace hunch
