#include "run/crew.h"

#include <algorithm>

#include "platform/cpu.h"

namespace hunch {
namespace {

/// How long a helper looks for work before it gives its thread back: a few hundred microseconds.
constexpr int idle_spins = 8000;

/// Less work than this costs another thread more to fetch than it saves.
constexpr float worth_taking_ns = 6'000;

constexpr uint32_t max_round = (uint32_t{1} << 31) - 1;  // tiles

thread_local int without_helpers = 0;

}  // namespace

WithoutHelpers::WithoutHelpers() { ++without_helpers; }
WithoutHelpers::~WithoutHelpers() { --without_helpers; }

Crew::Crew(const Host& host, int helpers)
    : host_(host), helpers_(static_cast<size_t>(helpers)), seats_(helpers_.size() + 1) {
  for (size_t seat = 0; Helper & helper : helpers_) {
    helper.crew = this;
    helper.seat = ++seat;
    helper.job.function = [](void* self) {
      static_cast<Helper*>(self)->crew->help(*static_cast<Helper*>(self));
      return false;
    };
    helper.job.argument = &helper;
  }
}

void Crew::reserve_scratch(size_t bytes) {
  for (Helper& helper : helpers_) helper.scratch.reserve(host_.options.allocator, bytes);
}

Crew::Share Crew::claim(Seat& from, const Seat& own, int64_t spare_ns) const {
  Share share = from.share.load(std::memory_order_acquire);
  while (share.begin < share.end) {
    // Many while many are left, and fewer towards the end so that all threads finish together.
    const uint32_t left = share.end - share.begin;
    Share taken = share;
    Share rest = share;
    if (share.in_order) {
      const int64_t safe = tiles_at_once(own.tile_ns.load(std::memory_order_relaxed), spare_ns);
      const auto fair = static_cast<int64_t>(left / (2 * seats_.size()));
      rest.begin += static_cast<uint32_t>(std::clamp<int64_t>(fair, 1, safe));
      taken.end = rest.begin & max_round;
    } else if (&from == &own) {
      const float quarter_ns =
          static_cast<float>(left) / 4 * own.tile_ns.load(std::memory_order_relaxed);
      rest.begin += quarter_ns < worth_taking_ns ? left : left - left / 4;
      taken.end = rest.begin & max_round;
    } else {
      taken.begin = share.end - std::max(left / 3, 1U);
      rest.end = taken.begin & max_round;
    }
    if (from.share.compare_exchange_weak(share, rest, std::memory_order_acq_rel)) return taken;
  }
  return {};
}

bool Crew::work(Helper* helper, std::byte* scratch, int64_t spare_ns) {
  const size_t own = helper ? helper->seat : 0;
  Seat& seat = seats_[own];
  Share taken;
  for (size_t i = 0; i < seats_.size() && taken.begin == taken.end; ++i) {
    taken = claim(seats_[(own + i) % seats_.size()], seat, spare_ns);
  }
  if (taken.begin == taken.end) return false;
  const bool traced = helper && timed;
  if (traced && !std::exchange(helper->worked, true)) helper->begin_ns = host_.now_ns();
  seat.step->kernel(seat.step->args, {seat.env->slots, scratch, seat.env->random, &seat.fault},
                    seat.first + taken.begin, seat.first + taken.end);
  if (traced) helper->end_ns = host_.now_ns();
  seat.finished.fetch_add(taken.end - taken.begin, std::memory_order_release);
  return true;
}

void Crew::help(Helper& helper) {
  // On the driver's own thread, as when `enqueue` runs the task itself, it would be no help.
  if (std::this_thread::get_id() != driver_) {
    const FlushDenormals flush;
    const Seat& seat = seats_[helper.seat];
    uint32_t done = seat.rounds.load(std::memory_order_acquire) - 1;
    for (int idle = 0; idle < idle_spins && !dismissed_.load(std::memory_order_acquire); ++idle) {
      const uint32_t round = seat.rounds.load(std::memory_order_acquire);
      const int64_t spare_ns =
          SliceEnd{seat.deadline.load(std::memory_order_relaxed)}.left_ns(host_);
      if (spare_ns <= 0) break;
      if (round == done) {
        relax_cpu();
      } else if (work(&helper, helper.scratch.data(), spare_ns)) {
        idle = 0;
      } else {
        done = round;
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
    if (helper.enqueued) host_.wait(helper.job);
    helper.left.store(false, std::memory_order_relaxed);
    helper.enqueued = true;
    host_.start(helper.job);
  }
}

void Crew::open_round(const Step& step, const kernels::Env& env, int64_t first, int64_t count,
                      bool in_order, int64_t deadline) {
  for (Seat& seat : seats_) {
    seat.step = &step;
    seat.env = &env;
    seat.first = first;
    seat.finished.store(0, std::memory_order_relaxed);
    seat.deadline.store(deadline, std::memory_order_relaxed);
    seat.tile_ns.store(step.tile_ns, std::memory_order_relaxed);
  }
  const int64_t sharing = in_order ? 1 : std::ssize(seats_);
  const auto border = [&](int64_t index) {
    return static_cast<uint32_t>((count * std::min(index, sharing) + sharing - 1) / sharing);
  };
  for (int64_t index = 0; Seat & seat : seats_) {
    seat.share.store({border(index), border(index + 1) & max_round, in_order},
                     std::memory_order_release);
    seat.rounds.store(seat.rounds.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    ++index;
  }
}

int64_t Crew::run(const Step& step, const kernels::Env& env, int64_t first, const SliceEnd& limit,
                  int64_t spare_ns) {
  int64_t count = std::min<int64_t>(step.tiles - first, max_round);
  // Shares cannot be paused, so they must end in time even if no helper comes.
  const bool in_order =
      limit.timed() && 4 * static_cast<float>(count) * step.tile_ns > static_cast<float>(spare_ns);
  open_round(step, env, first, count, in_order, limit.deadline);
  call_helpers(count - 1);

  while (work(nullptr, env.scratch, spare_ns)) {
    if (!in_order) continue;
    spare_ns = limit.left_ns(host_);
    if (spare_ns <= 0) break;
  }
  if (in_order) count = seats_[0].share.exchange({}, std::memory_order_acq_rel).begin;
  for (int spin = 0;; ++spin) {
    int64_t finished = 0;
    for (const Seat& seat : seats_) finished += seat.finished.load(std::memory_order_acquire);
    if (finished == count) break;
    spin < idle_spins ? relax_cpu() : std::this_thread::yield();
  }
  for (Seat& seat : seats_) {
    if (seat.fault != kernels::Fault::none) *env.fault = std::exchange(seat.fault, {});
  }
  return first + count;
}

void Crew::dismiss() {
  if (!std::exchange(called_, false)) return;
  dismissed_.store(true, std::memory_order_release);
  for (Helper& helper : helpers_) {
    if (std::exchange(helper.enqueued, false)) host_.wait(helper.job);
  }
}

}  // namespace hunch
