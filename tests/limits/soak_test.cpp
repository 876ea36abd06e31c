// A game that runs for long, with all that can happen between frames. HUNCH_TEST_FRAMES says how
// long.
#include <doctest/doctest.h>

#include <algorithm>
#include <fstream>
#include <thread>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "base/failure.h"
#include "hunch/hunch.hpp"
#include "loops.h"
#include "platform/library.h"
#include "support/platform/system.h"
#include "support/temporary_folder.h"

namespace hunch::test {
namespace {

constexpr int64_t most_rows = 24;
constexpr int64_t row_width = 16;
constexpr int frames_per_reload = 500;

struct Footprint {
  int64_t heap = 0;  // live bytes. Both are 0 where the system does not tell
  int64_t resident = 0;
};

Footprint measure_footprint() {
  Footprint now;
#ifdef __GLIBC__
#if __GLIBC_PREREQ(2, 33)
  const auto info = mallinfo2();
  now.heap = static_cast<int64_t>(info.uordblks + info.hblkhd);
#endif
#endif
  // A sanitizer's allocator reports nothing, and keeps what is freed for a while.
  if (int64_t all = 0; now.heap > 0) std::ifstream("/proc/self/statm") >> all >> now.resident;
  now.resident *= static_cast<int64_t>(page_size());
  return now;
}

/// action = gain * relu(x), through a matrix; next = memory + action, which feeds back.
Model policy_model(int gain, bool remembers) {
  Net net;
  std::vector<double> diagonal(row_width * row_width);
  for (size_t i = 0; i < diagonal.size(); i += row_width + 1) diagonal[i] = gain;
  Slot weights = net.constant(floats({row_width, row_width}, diagonal));
  Slot action = net.add("Relu", {net.add("MatMul", {net.input("x", {"n", row_width}), weights})});
  unwrap(net.model.add_output("action", *action));
  if (!remembers) return std::move(net.model);
  unwrap(net.model.add_output("next",
                              *net.add("Add", {net.input("memory", {"n", row_width}), action})));
  unwrap(net.model.feed_back("next", "memory"));
  return std::move(net.model);
}

class Game {
 public:
  Game() {
    unwrap(sliced_.prepare({{"x", {most_rows, row_width}}}));
    unwrap(scheduler_.add(sliced_,
                          {.every_n_frames = 1,
                           .on_start = [this] { return set_rows(sliced_), true; },
                           .on_done = [this](const Status& status) { check(status, sliced_); }}));
  }

  /// Ends with a new model in every worker, and nothing under way.
  void play_until_reload() {
    for (int frame = 0; frame < frames_per_reload; ++frame) play_frame(frame);
    for (Worker* worker : {&sliced_, &unprepared_, &background_, &endless_}) cancel(*worker);
    while (!swap_in_models()) std::this_thread::yield();
    // A worker whose model came late has fewer plans, so all get the same ones.
    for (Worker* worker : {&sliced_, &unprepared_, &background_}) {
      for (int64_t rows = 1; rows <= most_rows; ++rows) {
        set_rows(*worker, rows);
        check(worker->run(), *worker);
      }
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));  // tasks free the old models
  }

  int64_t runs = 0;
  int64_t cancels = 0;
  int64_t failures = 0;
  int64_t reloads = 0;

 private:
  void play_frame(int frame) {
    if (frame == frames_per_reload / 2) save_models();
    swap_in_models();
    unwrap(scheduler_.tick({}));
    if (dice_.one_in(20)) cancel(sliced_);
    move_crowd();
    if (dice_.one_in(10)) {
      set_rows(unprepared_);
      check(unprepared_.run(), unprepared_);
    }
    if (dice_.one_in(50)) failures += !lookup_.run();

    if (background_.idle()) {
      set_rows(background_);
      unwrap(background_.run_in_background());
    } else if (dice_.one_in(8)) {
      dice_.one_in(2) ? cancel(background_) : check(background_.finish(), background_);
    }
    if (endless_.idle()) unwrap(endless_.schedule());
    REQUIRE(endless_.step({}) == Progress::running);
    if (dice_.one_in(30)) cancel(endless_);
  }

  void move_crowd() {
    const auto agent = static_cast<AgentId>(dice_.between(0, most_rows - 1));
    unwrap((present_[agent] = !present_[agent]) ? crowd_.add_agent(agent)
                                                : crowd_.remove_agent(agent));
    for (AgentId each = 0; each < present_.size(); ++each) {
      if (present_[each]) unwrap(crowd_.submit(each, "x", {ones_.data(), {row_width}}));
    }
    unwrap(crowd_.run());
    ++runs;
  }

  void set_rows(Worker& worker) { set_rows(worker, dice_.between(1, most_rows)); }
  void set_rows(Worker& worker, int64_t rows) {
    unwrap(worker.set_input("x", {ones_.data(), {rows, row_width}}));
  }

  void check(const Status& status, const Worker& worker) {
    unwrap(status);
    const float action = unwrap(worker.output("action")).as<float>().back();
    const bool is_late = std::ranges::count(late_, &worker) > 0;
    REQUIRE(action == static_cast<float>(gain_ - (is_late ? 1 : 0)));
    ++runs;
  }

  void cancel(Worker& worker) {
    cancels += !worker.idle();
    worker.cancel();
  }

  void save_models() {
    unwrap(policy_model(++gain_, false).save(policy_path_));
    unwrap(policy_model(gain_, true).save(crowd_path_));
    late_ = {&sliced_, &unprepared_, &background_, &crowd_};
  }

  /// True if all have the latest.
  bool swap_in_models() {
    for (Worker* worker : {&sliced_, &unprepared_, &background_}) {
      if (unwrap(policies_.update(*worker)))
        reloads += static_cast<int64_t>(std::erase(late_, worker));
    }
    if (unwrap(crowds_.update(crowd_))) reloads += static_cast<int64_t>(std::erase(late_, &crowd_));
    return late_.empty();
  }

  Dice dice_;
  std::vector<float> ones_ = std::vector<float>(most_rows * row_width, 1);
  std::array<bool, most_rows> present_{};
  int gain_ = 1;
  std::vector<const void*> late_;  // those that still run the model before

  TemporaryFolder folder_;
  std::string policy_path_ = folder_.path("policy.hunch");
  std::string crowd_path_ = folder_.path("crowd.hunch");
  Context context_{{.threads = 2}};
  Program program_ = unwrap(context_.compile(policy_model(gain_, false)));
  Worker sliced_ = unwrap(context_.make_worker(program_, {.profile = true, .trace_slices = 100}));
  Worker unprepared_ = unwrap(context_.make_worker(program_, {.max_plans = 4}));
  Worker background_ = unwrap(context_.make_worker(program_));
  Worker endless_ = endless_loop(LoopBody::empty).worker({}, context_);
  Worker lookup_ =
      layer("Gather", {ramp({2}), longs({40}, Ints(40, 2))}).net().worker({}, context_);
  Batcher crowd_ =
      unwrap(context_.make_batcher(policy_model(gain_, true), {.capacity = most_rows}));
  FrameScheduler scheduler_{context_};
  HotReloader policies_{context_, policy_path_, {.interval = std::chrono::milliseconds(1)}};
  HotReloader crowds_{context_, crowd_path_, {.interval = std::chrono::milliseconds(1)}};
};

TEST_CASE("memory does not grow" * doctest::test_suite("soak") * doctest::skip()) {
  const std::string wanted = environment_variable("HUNCH_TEST_FRAMES");
  const int64_t rounds = (wanted.empty() ? 40'000 : std::stoll(wanted)) / frames_per_reload;
  Game game;
  // Unfinished tasks make the heap waver, but a leak would lift its least size too.
  struct Span {
    Footprint least{INT64_MAX, INT64_MAX};
    Footprint most;
  };
  std::array<Span, 4> quarters;
  for (int64_t round = 0; round < rounds; ++round) {
    game.play_until_reload();
    const Footprint now = measure_footprint();
    auto& [least, most] = quarters[static_cast<size_t>(round * 4 / rounds)];
    least = {std::min(least.heap, now.heap), std::min(least.resident, now.resident)};
    most = {std::max(most.heap, now.heap), std::max(most.resident, now.resident)};
  }
  MESSAGE(text("{} frames, {} runs, {} cancels, {} failures, {} reloads",
               rounds * frames_per_reload, game.runs, game.cancels, game.failures, game.reloads));
  for (const auto& [least, most] : quarters) {
    MESSAGE(text("heap {} to {}, resident {} to {}", least.heap, most.heap, least.resident,
                 most.resident));
  }
  CHECK(game.reloads == 4 * rounds);
  CHECK(std::min({game.runs, game.cancels, game.failures}) > rounds);
  // The first quarter is for caches to fill.
  CHECK(quarters[3].least.heap <= quarters[1].least.heap + (16 << 10));
  CHECK(quarters[3].most.resident <= quarters[1].most.resident + (512 << 10));
}

}  // namespace
}  // namespace hunch::test
