#include "backends/gpu/submitter.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "graph/describe.h"
#include "plan/binder.h"

namespace hunch::gpu {
namespace {

/// Commands that can be timed at once. A whole run with more leaves the rest untimed.
constexpr size_t ring_size = 2048;
/// About what a device spends between two commands.
constexpr double launch_ns = 3'000;
/// How often a command is timed although nothing needs it yet. Tuning takes the fastest of these.
constexpr int first_measurements = 4;
/// How far one measurement moves an estimate, so that a single slow launch does not halve a slice.
constexpr float newest_time_weight = 0.25f;

std::string describe_step(const Plan& plan, size_t step) {
  const StepInfo& info = plan.info[step];
  if (!info.layers.empty()) return describe(*info.layers[0]);
  return info.kernel.empty() ? "a transfer" : text("step '{}'", info.kernel);
}

int64_t expected_ns(const Step& step, int64_t tiles) {
  return static_cast<int64_t>(
      std::min(launch_ns + double{step.tile_ns} * static_cast<double>(tiles), 1e15));
}

}  // namespace

Submitter::Submitter(Driver& device, const Host& host, Timeline& timeline,
                     const kernels::RandomKeys& random)
    : device_(device), host_(host), timeline_(timeline), random_(random), ring_(ring_size) {}

void Submitter::reserve_arena(const Plan& plan) {
  const size_t page_bytes = device_.limits().allocation_bytes;
  const std::vector<const Layer*>& owners = device_plan(plan)->page_owners;
  const size_t pages = plan.arena_bytes / page_bytes + 1;
  if (arena_.size() < pages) arena_.resize(pages);
  for (size_t page = 0; page < pages; ++page) {
    const Layer* owner = page < owners.size() ? owners[page] : nullptr;
    with_context([&] { return owner ? "the arena, for " + describe(*owner) : "the arena"; },
                 [&] {
                   device_.reserve(arena_[page],
                                   std::min(plan.arena_bytes - page * page_bytes, page_bytes));
                 });
  }
}

size_t Submitter::arena_bytes() const {
  size_t bytes = 0;
  for (const DeviceMemory& page : arena_) bytes += page.size();
  return bytes;
}

void Submitter::attach(Plan& plan) {
  DevicePlan& own = *device_plan(plan);
  for (size_t i = 0; const PlanTensor& input : plan.inputs) {
    const Held& tensor = *input.attached;
    const auto slot = static_cast<size_t>(input.slot);
    own.places[slot] = tensor.place.buffer ? tensor.place : DevicePlace{own.uploaded[i].get()};
    if (tensor.device_only) plan.slots[slot] = own.read_back[i].data();
    ++i;
  }
  for (size_t i = 0; const PlanTensor& output : plan.outputs) {
    Held& tensor = *output.attached;
    const Layer* writer = own.output_writers[i++];
    with_context(
        [&] {
          return describe({&writer, writer ? 1U : 0U});
        },
        [&] { device_.reserve(tensor.device_storage, output.capacity); });
    own.places[static_cast<size_t>(output.slot)] = tensor.place = {tensor.device_storage.get()};
    for (const PlanCell& cell : plan.output_cells) {
      if (cell.cell == output.cell && cell.form == Cell::Form::trimmed) tensor.device_only = false;
    }
  }
}

void Submitter::start(Plan& plan) {
  plan_ = &plan;
  const DevicePlan* const own = device_plan(plan);
  if (!own) return;
  reserve_arena(plan);
  attach(plan);
  if (own->fault) std::memset(own->fault_on_host.data(), 0, sizeof(int32_t));
  if (own->draws_random && random_.rows > 0) {
    const auto keys = std::as_bytes(std::span(random_.row_keys, static_cast<size_t>(random_.rows)));
    device_.reserve(row_keys_, std::bit_ceil(keys.size()));
    upload_untimed({row_keys_.get()}, keys);
  }
}

void Submitter::forget_end() {
  if (std::exchange(end_is_given_, false)) given_ = std::move(end_);
  end_ = {};
}

void Submitter::unsettle() {
  forget_end();
  unsettled_ = unflushed_ = true;
}

void* Submitter::give_end_event() {
  given_ = {};
  end_is_given_ = true;
  return end_.get();
}

void Submitter::inherit_event(Submitter& old) {
  old.forget_end();
  forget_end();
  given_ = std::move(old.given_);
}

void Submitter::upload(Held& tensor) {
  tensor.place = {tensor.device_storage.get()};
  upload_untimed(tensor.place, tensor.view().bytes());
}

void Submitter::upload_untimed(const DevicePlace& place, std::span<const std::byte> bytes) {
  unsettle();
  ends_untimed_ = true;
  device_.transfer(Direction::upload, place, const_cast<std::byte*>(bytes.data()), bytes.size(),
                   nullptr);
}

void Submitter::begin_slice(const SliceEnd& limit, bool profiling) {
  budget_ns_ = limit.left_ns(host_);
  profiling_ = profiling;
  progressed_ = false;
  retire();
}

void Submitter::end_slice() {
  if (std::exchange(unflushed_, false)) device_.flush();
}

int64_t Submitter::tiles_that_fit(const Step& step, int64_t left, int64_t now_ns) const {
  // Other workers' commands hold up rendering just as much.
  const int64_t room = budget_ns_ - std::max(in_flight_ns_, device_.busy_until_ns - now_ns);
  if (expected_ns(step, left) <= room) return left;
  const bool must_progress = !progressed_ && submitted_ == retired_;
  if (!must_progress && room < budget_ns_ / 4) return 0;
  const double fitting = (static_cast<double>(room) - launch_ns) / std::max(step.tile_ns, 0.001f);
  const auto tiles = static_cast<int64_t>(std::clamp(fitting, 0.0, static_cast<double>(left)));
  const int64_t fewest = std::min(command_of(step).fewest_tiles, left);
  return tiles >= fewest ? tiles : must_progress ? fewest : 0;
}

void Submitter::enqueue(size_t step, int64_t first, int64_t last, int64_t now_ns) {
  const Step& entry = plan_->steps[step];
  // An event can cost a driver more than its launch, so a run with no budget takes them only while
  // there is something to learn.
  const bool timed =
      submitted_ - retired_ < ring_.size() &&
      (now_ns >= 0 || profiling_ || command_of(entry).measurements < first_measurements);
  Event event;
  unsettle();
  ends_untimed_ |= !timed;
  if (const DevicePlan* own = device_plan(*plan_); own && own->fault) unchecked_ = plan_;
  const Submission to{device_, *plan_, arena_, random_, row_keys_.get()};
  with_context([&] { return describe_step(*plan_, step); },
               [&] { command_of(entry).enqueue(to, first, last, timed ? &event : nullptr); });
  if (!event) return;
  ends_untimed_ = false;
  const int64_t expected = expected_ns(entry, last - first);
  ring_[submitted_++ % ring_.size()] = {
      std::move(event), plan_, step, first, last, expected, profiling_ ? host_.now_ns() : -1};
  in_flight_ns_ += expected;
  progressed_ = true;
  if (now_ns < 0) return;
  device_.busy_until_ns = busy_until_ns_ =
      std::max(device_.busy_until_ns.load(), now_ns) + expected;
}

int64_t Submitter::submit(size_t step, int64_t first, const SliceEnd& limit) {
  const Step& entry = plan_->steps[step];
  if (!limit.timed()) {
    if (submitted_ - retired_ == ring_.size() && limit.may_wait()) wait_for_oldest();
    if (first < entry.tiles) enqueue(step, first, entry.tiles, -1);
    return entry.tiles;
  }
  while (first < entry.tiles) {
    const int64_t now = host_.now_ns();
    if (progressed_ && limit.reached(host_)) break;
    const bool full = submitted_ - retired_ == ring_.size();
    if (const int64_t tiles = full ? 0 : tiles_that_fit(entry, entry.tiles - first, now)) {
      enqueue(step, first, first + tiles, now);
      first += tiles;
    } else if (limit.may_wait() && submitted_ > retired_) {
      wait_for_oldest();
    } else {
      break;
    }
  }
  return first;
}

void Submitter::wait_for_oldest() {
  end_slice();
  // If it failed, its own status tells more.
  const int status = device_.wait(oldest().event);
  const size_t before = retired_;
  retire(status == 0 ? 1 : 0);
  if (retired_ == before) device_.check_status(status, "wait for a command");
}

void Submitter::record(const InFlight& command) {
  const std::optional<CommandTimes> times = device_.times(command.event);
  // A launch that seemed to take no time would never be split again.
  if (!times) return;
  const int64_t start = times->start_ns;
  const int64_t took = std::max<int64_t>(times->end_ns - start, 0);
  Step& step = command.plan->steps[command.step];
  const Command& own = command_of(step);
  const int64_t tiles = command.last - command.first;
  // A short remainder says little, and the very first launch pays for loading the kernel.
  if (tiles >= std::min(own.fewest_tiles, step.tiles)) {
    const float weight = own.measurements < 2 ? 1 : newest_time_weight;
    step.tile_ns += weight * (static_cast<float>(took) / static_cast<float>(tiles) - step.tile_ns);
    own.measurements = std::min(own.measurements + 1, first_measurements);
  }
  if (tiles == step.tiles) own.fastest_ns = std::min(own.fastest_ns, took);

  StepInfo& info = command.plan->info[command.step];
  if (command.submitted_ns < 0 || info.kernel.empty()) return;
  info.last_ns = (command.first == 0 ? 0 : info.last_ns) + took;
  if (command.last == step.tiles) {
    info.total_ns += info.last_ns;
    ++info.runs;
  }
  // The two clocks are compared once for each stretch of work, so that its commands don't overlap.
  if (!clock_offset_) clock_offset_ = command.submitted_ns - device_.queued_ns(command.event);
  timeline_.add_device_step(start + *clock_offset_, start + *clock_offset_ + took,
                            info.layers.empty() ? nullptr : info.layers[0], info.kernel);
}

void Submitter::retire(size_t known) {
  const auto has_ended = [&](const Event& event, const char* action) {
    const int status = device_.status(event);
    device_.check_status(status, action);
    return status == 0;
  };
  // What follows a failed event is the driver's choice: it may fail too, or run on stale data.
  if (barrier_ && has_ended(barrier_, "wait for the given event")) barrier_ = {};
  for (const size_t known_end = retired_ + known; retired_ < submitted_;) {
    InFlight& command = oldest();
    const bool ended = with_context([&] { return describe_step(*command.plan, command.step); },
                                    [&] { return has_ended(command.event, "run a command"); });
    if (!ended && retired_ >= known_end) return;
    record(command);
    command.event = {};
    in_flight_ns_ -= command.expected_ns;
    // Unless another worker has submitted since, what has ended early no longer holds the device.
    if (int64_t own = busy_until_ns_; own == device_.busy_until_ns && own > 0) {
      busy_until_ns_ = std::min(own, host_.now_ns() + in_flight_ns_);
      device_.busy_until_ns.compare_exchange_strong(own, busy_until_ns_);
    }
    ++retired_;
  }
}

void Submitter::check_faults() {
  if (!unchecked_) return;
  const Plan& plan = *std::exchange(unchecked_, nullptr);
  int32_t word = 0;
  std::memcpy(&word, device_plan(plan)->fault_on_host.data(), sizeof word);
  if (word == 0) return;
  fail(ErrorCode::invalid_argument, "{}: {}", describe_step(plan, static_cast<size_t>(word / 4)),
       to_string(static_cast<kernels::Fault>(word % 4)));
}

bool Submitter::settle(const SliceEnd& limit) {
  if (!unsettled_ && !limit.queues) return true;
  if (!end_) {
    end_ = device_.mark();
    unsettled_ = unflushed_ = true;
  }
  end_slice();
  if (limit.queues) return false;
  const int waited = limit.may_wait() ? device_.wait(end_) : 0;
  const int status = std::min(device_.status(end_), waited < 0 ? waited : INT32_MAX);
  // The queue is in order, but its events need not show their states in order, or at once.
  const bool ended = status == 0 || (limit.may_wait() && status > 0);
  retire(ended ? submitted_ - retired_ : 0);
  device_.check_status(status, "finish the run");
  if (!ended) return false;
  barrier_ = {};
  unsettled_ = ends_untimed_ = false;
  clock_offset_.reset();
  check_faults();
  return true;
}

void Submitter::abandon() noexcept {
  if (unsettled_) {
    // The whole queue may also hold other workers' runs, behind events of the game's.
    const bool is_in_ring = !end_ && !ends_untimed_ && retired_ < submitted_;
    const Event& end = is_in_ring ? ring_[(submitted_ - 1) % ring_.size()].event : end_;
    if (end ? device_.wait(end) != 0 : ends_untimed_) device_.wait_for_all();
  }
  for (; retired_ < submitted_; ++retired_) oldest().event = {};
  in_flight_ns_ = 0;
  unsettled_ = unflushed_ = ends_untimed_ = false;
  barrier_ = {};
  unchecked_ = nullptr;
  clock_offset_.reset();
}

}  // namespace hunch::gpu
