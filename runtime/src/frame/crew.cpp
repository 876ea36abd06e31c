#include "frame/crew.h"

#include <algorithm>

#include "platform/cpu.h"

namespace hunch {
namespace {

/// How long a helper looks for work before it gives its thread back: a few hundred microseconds.
constexpr int idle_spins = 8000;

thread_local int without_helpers = 0;

}  // namespace

WithoutHelpers::WithoutHelpers() { ++without_helpers; }
WithoutHelpers::~WithoutHelpers() { --without_helpers; }

Crew::Crew(const ContextState& context, int helpers)
    : context_(context), helpers_(static_cast<size_t>(helpers)) {
  for (Helper& helper : helpers_) {
    helper.crew = this;
    helper.job.function = [](void* self) {
      static_cast<Helper*>(self)->crew->help(*static_cast<Helper*>(self));
    };
    helper.job.argument = &helper;
  }
}

void Crew::reserve_scratch(size_t bytes) {
  for (Helper& helper : helpers_) helper.scratch.reserve(context_.options.allocator, bytes);
}

bool Crew::work(std::byte* scratch, kernels::Fault& fault, int64_t spare_ns, Helper* helper) {
  uint64_t ticket = ticket_.load(std::memory_order_acquire);
  int64_t first = 0;
  int64_t count = 0;
  do {
    first = static_cast<int64_t>(ticket & tile_mask);
    const int64_t left = end_.load(std::memory_order_acquire) - first;
    if (left <= 0) return false;
    // Many while many are left, and fewer towards the end so that all threads finish together.
    count = std::max<int64_t>(left / (2 * (size() + 1)), 1);
    if (deadline_.load(std::memory_order_acquire) != no_deadline) {
      count = std::min(count, tiles_at_once(tile_ns_.load(std::memory_order_acquire), spare_ns));
    }
  } while (!ticket_.compare_exchange_weak(ticket, ticket + static_cast<uint64_t>(count),
                                          std::memory_order_acq_rel));
  const bool traced = helper && timed;
  if (traced && !std::exchange(helper->worked, true)) helper->begin_ns = context_.now_ns();
  step_->kernel(step_->args, {env_->slots, scratch, env_->random, &fault}, first, first + count);
  if (traced) helper->end_ns = context_.now_ns();
  finished_.fetch_add(count, std::memory_order_release);
  return true;
}

void Crew::help(Helper& helper) {
  // On the driver's own thread, as when `enqueue` runs the task itself, it would be no help.
  if (std::this_thread::get_id() != driver_) {
    const FlushDenormals flush;
    for (int idle = 0; idle < idle_spins && !dismissed_.load(std::memory_order_acquire); ++idle) {
      const int64_t deadline = deadline_.load(std::memory_order_relaxed);
      const int64_t spare_ns = SliceEnd{deadline}.left_ns(context_);
      if (spare_ns <= 0) break;
      if (work(helper.scratch.data(), helper.fault, spare_ns, &helper)) {
        idle = 0;
      } else {
        relax_cpu();
      }
    }
  }
  helper.left.store(true, std::memory_order_release);
}

void Crew::call_helpers(int64_t wanted) {
  if (without_helpers > 0) return;
  if (!called_) {
    called_ = true;
    driver_ = std::this_thread::get_id();
    dismissed_.store(false, std::memory_order_release);
  }
  for (Helper& helper : helpers_) {
    if (wanted-- <= 0) return;
    if (helper.enqueued && !helper.left.load(std::memory_order_acquire)) continue;
    if (helper.enqueued) context_.wait(helper.job);
    helper.left.store(false, std::memory_order_relaxed);
    helper.enqueued = true;
    context_.start(helper.job);
  }
}

int64_t Crew::run(const Step& step, const kernels::Env& env, int64_t first, const SliceEnd& limit) {
  step_ = &step;
  env_ = &env;
  finished_.store(first, std::memory_order_relaxed);
  end_.store(step.tiles, std::memory_order_release);
  tile_ns_.store(step.tile_ns, std::memory_order_release);
  deadline_.store(limit.deadline, std::memory_order_release);
  const uint64_t epoch = ticket_.load(std::memory_order_relaxed) + 1;  // carries out of the mask
  ticket_.store(epoch + static_cast<uint64_t>(first), std::memory_order_release);
  call_helpers(step.tiles - first - 1);

  for (int64_t spare_ns = 0; work(env.scratch, *env.fault, spare_ns);) {
    spare_ns = limit.left_ns(context_);
    if (spare_ns <= 0) break;
  }
  const auto claimed = static_cast<int64_t>(
      ticket_.exchange(epoch | tile_mask, std::memory_order_acq_rel) & tile_mask);
  for (int spin = 0; finished_.load(std::memory_order_acquire) != claimed; ++spin) {
    spin < idle_spins ? relax_cpu() : std::this_thread::yield();
  }
  for (Helper& helper : helpers_) {
    if (helper.fault != kernels::Fault::none) *env.fault = std::exchange(helper.fault, {});
  }
  return claimed;
}

void Crew::dismiss() {
  if (!std::exchange(called_, false)) return;
  dismissed_.store(true, std::memory_order_release);
  for (Helper& helper : helpers_) {
    if (std::exchange(helper.enqueued, false)) context_.wait(helper.job);
  }
}

}  // namespace hunch
