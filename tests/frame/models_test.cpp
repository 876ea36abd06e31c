// The frame loop's promises on real models.
#include <algorithm>
#include <map>

#include "bench/benchmark_set.h"
#include "fixtures.h"
#include "support/test_data.h"
#include "tools/io/cases.h"
#include "tools/io/files.h"

namespace hunch::test {
namespace {

bool has_models() { return has_test_data(HUNCH_MODELS); }

struct RealCase {
  explicit RealCase(std::string_view name, size_t data_set = 0)
      : files(io::open_case(io::join_path(HUNCH_MODELS, name))),
        model(unwrap(import_model(files.model))),
        data(io::read_data_set(files.data_sets.at(data_set), model)) {}

  void set_inputs(Worker& worker) const {
    for (const auto& [name, tensor] : data.inputs) unwrap(worker.set_input(name, tensor));
  }

  io::Case files;
  Model model;
  io::DataSet data;
};

constexpr AgentId crowd_size = 300;

/// A game that is a pure function of the tick: who is alive, what each sees, and what it may do.
struct Hallway {
  static bool alive(AgentId agent, uint64_t tick) { return tick == 0 || (agent + tick) % 7 > 1; }
  static int64_t masked(AgentId agent, uint64_t tick) {
    return static_cast<int64_t>((agent + 3 * tick) % 5);
  }

  /// With only every `stride`th agent, in an order that `shuffle` decides.
  std::map<AgentId, Bytes> play(uint64_t tick, AgentId stride = 1, AgentId shuffle = 1) {
    std::vector<AgentId> order;
    for (AgentId i = 0; i < crowd_size; ++i) {
      if (const AgentId agent = (i * shuffle + tick) % crowd_size; agent % stride == 0)
        order.push_back(agent);
    }
    const Tensor seen = noise({crowd_size, 108}, tick);
    allocations += watch_libc([&] {
                     for (const AgentId agent : order) {
                       const bool was_alive = tick > 0 && alive(agent, tick - 1);
                       if (was_alive != alive(agent, tick))
                         unwrap(was_alive ? batcher.remove_agent(agent) : batcher.add_agent(agent));
                       if (!alive(agent, tick)) continue;
                       float mask[5] = {1, 1, 1, 1, 1};
                       mask[masked(agent, tick)] = 0;
                       const float* own = seen.as<float>().data() + agent * 108;
                       unwrap(batcher.submit(agent, "obs_0", TensorView(own, {105})));
                       unwrap(batcher.submit(agent, "obs_1", TensorView(own + 105, {3})));
                       unwrap(batcher.submit(agent, "action_masks", TensorView(mask, {5})));
                     }
                     unwrap(batcher.schedule(tick));
                     while (unwrap(batcher.step(budget)) == Progress::running) {
                     }
                   }).allocations;

    std::map<AgentId, Bytes> results;
    for (const AgentId agent : order) {
      if (!alive(agent, tick)) continue;
      const int64_t action = unwrap(batcher.output(agent, "discrete_actions")).as<int64_t>()[0];
      CHECK(action != masked(agent, tick));
      ++actions[action];
      results[agent] = bytes_of(unwrap(batcher.output(agent, "recurrent_out")));
      results[agent].push_back(static_cast<std::byte>(action));
    }
    return results;
  }

  Batcher batcher;
  std::chrono::nanoseconds budget = 1h;
  int64_t allocations = 0;
  std::map<int64_t, int> actions;
};

TEST_SUITE("models" * doctest::skip()) {
  TEST_CASE(
      "no case of the benchmark set allocates after prepare, or changes with threads and budget") {
    if (!has_models()) return;
    for (const bench::Entry& entry : bench::benchmark_set) {
      INFO(entry.name());
      const RealCase real(entry.model, entry.data_set);
      FakeClock clock;
      CountingAllocator allocator;
      const Context context({.threads = 3, .allocator = allocator.hook(), .clock = clock.hook()});
      const Program program = unwrap(context.compile(real.model));
      Bytes first;
      for (const int threads : {1, 3}) {
        Worker worker = unwrap(context.make_worker(program, {.threads = threads, .seed = 0}));
        real.set_inputs(worker);
        unwrap(worker.prepare());
        const int64_t blocks = allocator.calls;
        const LibcCalls calls = watch_libc([&] {
          for (int frame = 0; frame < 2; ++frame) {  // one for each set of outputs
            real.set_inputs(worker);
            unwrap(worker.schedule());
            while (threads > 1 && unwrap(worker.step(frame * 300us)) == Progress::running) {
            }
            unwrap(worker.finish());
          }
        });
        CHECK(calls.allocations == 0);
        CHECK(allocator.calls == blocks);
        if (threads == 1) {
          CHECK(calls.locks == 0);
          first = output_bytes(worker);
        }
        CHECK(output_bytes(worker) == first);
      }
    }
  }

  TEST_CASE(
      "300 agents in the hallway get the same bits in any company, and replay from a snapshot") {
    if (!has_models()) return;
    const RealCase real("mlagents_hallway_lstm");
    const auto make = [&](int capacity, const ContextOptions& options = {}) {
      return unwrap(Context(options).make_batcher(
          real.model, {.capacity = capacity,
                       .state = {{"recurrent_out", "recurrent_in"}},
                       .worker = {.seed = 11, .plan_in_frame = false}}));
    };
    FakeClock clock;
    Hallway all{make(crowd_size)};
    Hallway shuffled{make(crowd_size + 50, {.threads = 3, .clock = clock.hook()}), 30us};
    Hallway few{make(10)};
    Hallway one{make(1)};
    std::vector<std::map<AgentId, Bytes>> history;
    Bytes snapshot;
    for (uint64_t tick = 0; tick < 12; ++tick) {
      CAPTURE(tick);
      if (tick == 4) snapshot = saved(all.batcher);
      const auto& results = history.emplace_back(all.play(tick));
      CHECK(shuffled.play(tick, 1, 77) == results);
      for (const auto& [agent, result] : few.play(tick, 31)) CHECK(result == results.at(agent));
      for (const auto& [agent, result] : one.play(tick, crowd_size))
        CHECK(result == results.at(agent));
    }
    const Bytes end = saved(all.batcher);
    CHECK(saved(shuffled.batcher) == end);
    CHECK(all.actions.size() == 5);

    Hallway elsewhere{make(crowd_size)};
    for (Hallway* replay : {&all, &elsewhere}) {
      Bytes again(end.size());
      replay->allocations +=
          watch_libc([&] { unwrap(replay->batcher.restore_state(snapshot)); }).allocations;
      for (uint64_t tick = 4; tick < 12; ++tick) CHECK(replay->play(tick, 1, 7) == history[tick]);
      replay->allocations +=
          watch_libc([&] { unwrap(replay->batcher.save_state(again)); }).allocations;
      CHECK(again == end);
    }
    for (const Hallway* game : {&all, &shuffled, &few, &one, &elsewhere})
      CHECK(game->allocations == 0);
  }

  TEST_CASE("the arena is within 1.2 times the most that is alive at once") {
    if (!has_models()) return;
    const auto check = [](const bench::Entry& entry) {
      INFO(entry.name());
      const RealCase real(entry.model, entry.data_set);
      Worker worker = unwrap(Context().make_worker(real.model));
      real.set_inputs(worker);
      unwrap(worker.run());
      const size_t alive =
          std::ranges::max(worker.profile(), {}, &StepProfile::arena_bytes).arena_bytes;
      CHECK(worker.stats().arena_bytes * 5 <= alive * 6);
    };
    std::ranges::for_each(bench::benchmark_set, check);
    std::ranges::for_each(bench::other_formats_set, check);
  }

  TEST_CASE("batched streams match a worker that feeds its state back") {
    if (!has_models()) return;
    const auto check = [](const char* name, const char* signal,
                          const std::vector<BatchState>& state) {
      INFO(std::string(name));
      const RealCase real(name);
      BatcherOptions options{.capacity = 3, .state = state, .worker = {.plan_in_frame = false}};
      Worker worker = unwrap(Context().make_worker(real.model));
      real.set_inputs(worker);
      Shape shape;
      for (const auto& [input, tensor] : real.data.inputs) {
        options.inputs.push_back({.input = input, .example = tensor});
        if (input == signal) shape = tensor.shape();
        for (const BatchState& link : state) {
          if (link.input.name == input) unwrap(worker.feed_back(link.output, input, tensor));
        }
      }
      Batcher batcher = unwrap(Context().make_batcher(real.model, options));
      for (const AgentId agent : {0, 1, 2}) unwrap(batcher.add_agent(agent));
      for (uint64_t frame = 0; frame < 3; ++frame) {
        for (AgentId agent = frame; agent < 3; ++agent) {
          unwrap(batcher.submit(agent, signal, noise(shape, 3 * frame + agent)));
        }
        unwrap(batcher.run());
        unwrap(worker.set_input(signal, noise(shape, 3 * frame + 2)));
        unwrap(worker.run());
        for (const Port& port : worker.outputs()) {
          CHECK(bytes_of(*batcher.output(2, port.id)) == bytes_of(*worker.output(port.id)));
        }
      }
    };
    check("silero_vad", "input", {{"stateN", "state"}});
    check("gtcrn_stream", "mix",
          {{"conv_cache_out", "conv_cache"},
           {"tra_cache_out", "tra_cache"},
           {"inter_cache_out", "inter_cache"}});
  }
}

}  // namespace
}  // namespace hunch::test
