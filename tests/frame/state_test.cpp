// Feeding back, and saved states.
#include <algorithm>
#include <cstring>

#include "asset/format.h"
#include "fixtures.h"
#include "support/net.h"

namespace hunch::test {
namespace {

using enum ErrorCode;
using Numbers = std::vector<double>;

Worker agent_worker(uint64_t seed = 5) {
  Worker worker = unwrap(Context().make_worker(agent_model(1), {.seed = seed}));
  unwrap(worker.feed_back("next", "memory"));
  unwrap(worker.set_input("obs", floats({1, 4}, {1, 2, 3, 4})));
  unwrap(worker.set_input("gain", floats({}, {1})));
  return worker;
}

Bytes next_result(Worker& worker) {
  unwrap(worker.run());
  return output_bytes(worker);
}

Worker cache_worker() {
  Worker worker = unwrap(Context().make_worker(cache_model(), {.plan_in_frame = false}));
  unwrap(worker.feed_back("present", "past", floats({0, 2}, {})));
  unwrap(worker.prepare({{"past", {32, 2}}}));
  return worker;
}

/// x, up and down [n, 1], in the given order -> "0" = up + x, and "1" = down - x.
Model counters_model(std::initializer_list<const char*> order) {
  Net net;
  std::map<std::string, Slot> inputs;
  for (const char* name : order) inputs.emplace(name, net.input(name, {"n", 1}));
  net.output(net.add("Add", {inputs.at("up"), inputs.at("x")}));
  net.output(net.add("Sub", {inputs.at("down"), inputs.at("x")}));
  return std::move(net.model);
}

Worker counters_worker(std::initializer_list<const char*> order) {
  Worker worker = unwrap(Context().make_worker(counters_model(order)));
  unwrap(worker.feed_back("0", "up", floats({1, 1}, {0})));
  unwrap(worker.feed_back("1", "down", floats({1, 1}, {0})));
  unwrap(worker.set_input("x", floats({1, 1}, {1})));
  return worker;
}

Batcher counters_batcher(std::initializer_list<const char*> order) {
  const BatcherOptions options{.capacity = 2, .state = {{"0", "up"}, {"1", "down"}}};
  return unwrap(Context().make_batcher(counters_model(order), options));
}

/// Makes the checksum fit the rest again.
Bytes resealed(Bytes state) {
  const size_t end = state.size() - checksum_size;
  const uint64_t sum = asset_checksum(std::span(state).first(end));
  std::memcpy(&state[end], &sum, sizeof sum);
  return state;
}

Bytes from_hex(std::string_view hex) {
  Bytes bytes;
  for (size_t i = 0; i < hex.size(); i += hex[i] == ' ' ? 1 : 2) {
    if (hex[i] != ' ')
      bytes.push_back(
          static_cast<std::byte>(std::stoi(std::string(hex.substr(i, 2)), nullptr, 16)));
  }
  return bytes;
}

TEST_CASE("a fed-back output is the next input until it is set or reset") {
  Worker worker = agent_worker();
  const auto first_of_next = [&] {
    unwrap(worker.run());
    return numbers(*worker.output("next"))[0];
  };
  const Bytes first = next_result(worker);
  CHECK(first_of_next() == 2);
  unwrap(worker.schedule());
  worker.cancel();
  unwrap(worker.prepare());
  CHECK(first_of_next() == 3);
  unwrap(worker.set_input("memory", floats({2, 1, 4}, Numbers(8, 100))));
  CHECK(first_of_next() == 101);
  CHECK(first_of_next() == 102);
  unwrap(worker.reset_state());
  CHECK(next_result(worker) == first);
}

TEST_CASE("what cannot be fed back is refused") {
  Worker worker = agent_worker();
  Tensor memory = noise({2, 1, 4}, 1);
  check_error(worker.feed_back("action", "memory"), invalid_argument, "twice");
  check_error(worker.feed_back("nothing", "obs"), invalid_argument, "no output named 'nothing'");
  check_error(worker.feed_back("action", "obs", memory), invalid_argument,
              "should be float32 [1, 4]");
  check_error(worker.bind_input("memory", memory), invalid_argument, "is fed back");
  check_error(worker.bind_output("next", memory.mutable_bytes()), invalid_argument, "is fed back");
  unwrap(worker.bind_output("action", memory.mutable_bytes()));
  check_error(worker.feed_back("action", "obs"), invalid_argument, "it is bound");
  unwrap(worker.feed_back("version", "obs"));
  check_error(worker.run(), invalid_argument,
              "output 'version' is fed back: input 'obs' should be");
  check_error(Context().make_worker(cache_model())->feed_back("present", "past"), invalid_argument,
              "give it an initial value");
}

TEST_CASE("a restored state replays, random numbers included, on any worker") {
  Worker worker = agent_worker();
  unwrap(worker.run());
  const Bytes before = bytes_of(*worker.output("action"));
  Bytes state = saved(worker);
  unwrap(worker.run_in_background());
  CHECK(saved(worker) == state);
  check_error(worker.restore_state(state), invalid_state, "under way");
  unwrap(worker.finish());
  CHECK(bytes_of(*worker.output("action")) != before);
  const Bytes second = output_bytes(worker);
  const Bytes third = next_result(worker);

  state.resize(state.size() + 9);
  Worker other = agent_worker(6);
  for (Worker* replay : {&worker, &other}) {
    unwrap(replay->restore_state(state));
    CHECK(next_result(*replay) == second);
    CHECK(next_result(*replay) == third);
  }
}

TEST_CASE("a cache grows, is saved and comes back under its maximum with no allocation") {
  Worker worker = cache_worker();
  Bytes state(1024);
  float sums[3] = {};
  const auto grow_to = [&](int from, int to) {
    for (int i = from; i < to; ++i) {
      const float x[2] = {static_cast<float>(i), 1};
      unwrap(worker.set_input("x", TensorView(x, {1, 2})));
      unwrap(worker.run());
    }
    return worker.output("sum")->as<float>()[0];
  };
  const LibcCalls calls = watch_libc([&] {
    grow_to(0, 20);
    unwrap(worker.save_state(state));
    sums[0] = grow_to(20, 33);
    unwrap(worker.reset_state());
    sums[1] = grow_to(0, 3);
    unwrap(worker.restore_state(state));
    sums[2] = grow_to(20, 33);
  });
  CHECK(calls.allocations == 0);
  CHECK(sums[0] == 528);
  CHECK(sums[1] == 3);
  CHECK(sums[2] == 528);
  check_error(worker.run(), invalid_state, "plan_in_frame");

  // Preparing for more moves the buffers that the state lies in.
  unwrap(worker.prepare({{"past", {4000, 2}}}));
  CHECK(grow_to(33, 34) == 561);
}

TEST_CASE("states of version 1 are written and read as documented") {
  const Bytes state = from_hex(
      "484e5354 0100 0100 4e00000000000000 0000000000000000 0100000000000000 01000000 "
      "04000000 70617374 01 02 0100000000000000 0200000000000000 0000803f 00000040 "
      "a2dedcfffa9f31a7");
  Worker worker = cache_worker();
  unwrap(worker.set_input("x", floats({1, 2}, {1, 2})));
  unwrap(worker.run());
  CHECK(saved(worker) == state);
  unwrap(worker.reset_state());
  unwrap(worker.restore_state(state));
  unwrap(worker.run());
  CHECK(numbers(*worker.output("sum")) == Numbers{2, 4});

  const Bytes agents = from_hex(
      "484e5354 0100 0200 5700000000000000 0900000000000000 01000000 "
      "05000000 746f74616c 01 02 0100000000000000 0100000000000000 "
      "01000000 0700000000000000 0100000000000000 0000a041 e6d56e37c2099968");
  Batcher batcher = unwrap(Context().make_batcher(lookup_model(), {.state = {{"next", "total"}}}));
  unwrap(batcher.restore_state(agents));
  CHECK(saved(batcher) == agents);
  unwrap(batcher.submit(7, "index", longs({1}, {0})));
  unwrap(batcher.run());
  CHECK(numbers(*batcher.output(7, "next")) == Numbers{30});
}

TEST_CASE("a state restores into the same model with its inputs in another order") {
  Worker worker = counters_worker({"x", "up", "down"});
  unwrap(worker.run());
  Worker reordered = counters_worker({"down", "x", "up"});
  unwrap(reordered.restore_state(saved(worker)));
  unwrap(reordered.run());
  CHECK(numbers(*reordered.output("0")) == Numbers{2});
  CHECK(numbers(*reordered.output("1")) == Numbers{-2});

  const auto run_agents = [](Batcher& batcher) {
    unwrap(batcher.submit(1, "x", floats({1, 1}, {1})));
    unwrap(batcher.submit(2, "x", floats({1, 1}, {10})));
    unwrap(batcher.run());
  };
  Batcher first = counters_batcher({"x", "up", "down"});
  unwrap(first.add_agent(1));
  unwrap(first.add_agent(2));
  run_agents(first);
  Batcher second = counters_batcher({"down", "x", "up"});
  unwrap(second.restore_state(saved(first)));
  run_agents(second);
  CHECK(numbers(*second.output(1, "0")) == Numbers{2});
  CHECK(numbers(*second.output(1, "1")) == Numbers{-2});
  CHECK(numbers(*second.output(2, "0")) == Numbers{20});
  CHECK(numbers(*second.output(2, "1")) == Numbers{-20});
}

TEST_CASE("a state that names an input twice is refused") {
  const auto check_refused = [](auto owner) {
    const Bytes state = saved(owner);
    // The second name becomes the first, and the frame's size follows.
    const Bytes down = from_hex("04000000 646f776e");
    Bytes twice = from_hex("02000000 7570");
    const auto found = std::ranges::search(state, down);
    REQUIRE(!found.empty());
    twice.insert(twice.begin(), state.begin(), found.begin());
    twice.insert(twice.end(), found.end(), state.end());
    twice[8] = static_cast<std::byte>(twice.size());
    check_error(owner.restore_state(resealed(twice)), invalid_argument, "input 'up' twice");
    CHECK(saved(owner) == state);
  };
  check_refused(counters_worker({"x", "up", "down"}));
  check_refused(counters_batcher({"x", "up", "down"}));
}

template <class Stateful>
void check_damage_is_refused(Stateful& owner, const Bytes& state) {
  const Bytes present = saved(owner);
  REQUIRE(present != state);
  for (size_t i = 0; i < state.size(); ++i) {
    CAPTURE(i);
    check_error(owner.restore_state(Bytes(state.data(), state.data() + i)), bad_format, "");
    for (const std::byte flip : {std::byte{1}, std::byte{0x80}, std::byte{0xff}}) {
      Bytes damaged = state;
      damaged[i] ^= flip;
      check_error(owner.restore_state(damaged), bad_format, "");
      // With a fitting checksum it may be another good state.
      if (owner.restore_state(resealed(damaged))) unwrap(owner.restore_state(present));
      REQUIRE(saved(owner) == present);
    }
  }
  Bytes later = state;
  later[4] = std::byte{3};
  check_error(owner.restore_state(resealed(later)), unsupported, "version 3");
  Bytes small(present.size() - 1);
  check_error(owner.save_state(small), invalid_argument, text("needs {} bytes", present.size()));
  CHECK(small == Bytes(small.size()));
}

TEST_CASE("a damaged or foreign state is refused and changes nothing") {
  Worker worker = agent_worker();
  const Bytes start = saved(worker);
  unwrap(worker.run());
  check_damage_is_refused(worker, start);

  const BatcherOptions options{.capacity = 2, .state = {{"next", "memory"}}};
  Batcher batcher = unwrap(Context().make_batcher(agent_model(), options));
  unwrap(batcher.add_agent(2));
  unwrap(batcher.add_agent(3));
  const Bytes both = saved(batcher);
  unwrap(batcher.remove_agent(2));
  check_damage_is_refused(batcher, both);

  check_error(worker.restore_state(both), invalid_argument, "not a worker's");
  check_error(batcher.restore_state(start), invalid_argument, "not a batcher's");
  check_error(cache_worker().restore_state(start), invalid_argument, "'past', but has 'memory'");
  check_error(image_worker(Context()).restore_state(start), invalid_argument,
              "0 tensors, but has 1");
  check_error(Context().make_worker(agent_model(2))->restore_state(start), invalid_argument,
              "tensors");
  Worker wider = unwrap(Context().make_worker(agent_model(2)));
  unwrap(wider.feed_back("next", "memory"));
  check_error(wider.restore_state(start), invalid_argument, "should be float32 [2, 2, 4]");
  check_error(Context().make_batcher(agent_model(), {.state = options.state})->restore_state(both),
              limit_exceeded, "2 agents, but the capacity is 1");
}

}  // namespace
}  // namespace hunch::test
