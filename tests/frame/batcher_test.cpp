#include <map>

#include "fixtures.h"

namespace hunch::test {
namespace {

using enum ErrorCode;
using Numbers = std::vector<double>;

Batcher agent_batcher(const Dimension& batch, int capacity) {
  const Tensor gain = floats({}, {2});
  const Tensor memory = ramp({2, 1, 4});
  return unwrap(Context().make_batcher(
      agent_model(batch),
      {.capacity = capacity,
       .inputs = {{.input = "gain", .example = gain}, {.input = "memory", .example = memory}},
       .state = {{"next", "memory"}},
       .worker = {.seed = 3, .plan_in_frame = false}}));
}

void submit(Batcher& batcher, AgentId agent, double value) {
  unwrap(batcher.submit(agent, "obs", floats({4}, Numbers(4, value))));
}

/// What `agent_batcher` gives an agent whose observations add up to `sum`.
Numbers memory_after(double sum) {
  Numbers memory = numbers(ramp({8}));
  for (double& value : memory) value += 2 * sum;
  return memory;
}

Numbers memory_of(const Batcher& batcher, AgentId agent) {
  return numbers(unwrap(batcher.output(agent, "next")));
}

const Dimension batch_extents[] = {"n", 1};

TEST_CASE("each agent has its own state and random stream, whoever else is there") {
  for (const Dimension& batch : batch_extents) {
    constexpr AgentId count = 12;
    Batcher crowd = agent_batcher(batch, count);
    std::map<AgentId, Batcher> alone;
    std::map<AgentId, double> sums;
    for (AgentId frame = 0; frame < 30; ++frame) {
      const AgentId turning = frame * 5 % count;
      if (alone.erase(turning)) {
        unwrap(crowd.remove_agent(turning));
      } else {
        unwrap(crowd.add_agent(turning));
        unwrap(alone.emplace(turning, agent_batcher(batch, 1)).first->second.add_agent(turning));
        sums[turning] = 0;
      }
      std::vector<AgentId> acting;
      for (AgentId i = 0; i < count; ++i) {
        const AgentId agent = (i * 7 + frame) % count;
        if (alone.contains(agent) && (agent + frame) % 4 != 0) acting.push_back(agent);
      }
      for (const AgentId agent : acting) submit(crowd, agent, static_cast<double>(agent));
      unwrap(crowd.run(frame));
      for (const AgentId agent : acting) {
        Batcher& own = alone.at(agent);
        submit(own, agent, static_cast<double>(agent));
        unwrap(own.run());
        CHECK(bytes_of(*crowd.output(agent, "action")) == bytes_of(*own.output(agent, "action")));
        CHECK(memory_of(crowd, agent) == memory_after(sums[agent] += static_cast<double>(agent)));
        CHECK(crowd.output(agent, "next")->shape == Shape{2, 1, 4});
        CHECK(numbers(*crowd.output(agent, "version")) == Numbers{3});
        CHECK(crowd.output_tag(agent) == frame);
      }
      CHECK(crowd.agent_count() == std::ssize(alone));
    }
  }
}

TEST_CASE("streams differ between agents and between runs, and a reset starts one again") {
  for (const Dimension& batch : batch_extents) {
    Batcher batcher = agent_batcher(batch, 2);
    const auto actions = [&] {
      for (const AgentId agent : {1, 2}) submit(batcher, agent, 1);
      unwrap(batcher.run());
      return std::pair(bytes_of(*batcher.output(1, "action")),
                       bytes_of(*batcher.output(2, "action")));
    };
    for (const AgentId agent : {1, 2}) unwrap(batcher.add_agent(agent));
    const auto first = actions();
    CHECK(first.first != first.second);
    unwrap(batcher.reset_agent(1));
    check_error(batcher.output(1, "action"), invalid_state, "not ready");
    const auto second = actions();
    CHECK(second.first == first.first);
    CHECK(second.second != first.second);
    CHECK(memory_of(batcher, 1) == memory_after(1));
    CHECK(memory_of(batcher, 2) == memory_after(2));
  }
}

TEST_CASE("agents may come, go and submit while a run is under way") {
  for (const Dimension& batch : batch_extents) {
    Batcher batcher = agent_batcher(batch, 4);
    for (const AgentId agent : {1, 2, 3, 4}) {
      unwrap(batcher.add_agent(agent));
      submit(batcher, agent, static_cast<double>(agent));
    }
    unwrap(batcher.remove_agent(1));
    unwrap(batcher.schedule());
    unwrap(batcher.remove_agent(2));
    unwrap(batcher.add_agent(5));  // in the slot of agent 2
    submit(batcher, 5, 50);
    submit(batcher, 4, 40);
    unwrap(batcher.finish());
    CHECK(memory_of(batcher, 3) == memory_after(3));
    CHECK(memory_of(batcher, 4) == memory_after(4));
    check_error(batcher.output(5, "next"), invalid_state, "not ready");

    unwrap(batcher.set_shared_input("gain", floats({}, {4})));
    unwrap(batcher.run());
    CHECK(memory_of(batcher, 3) == memory_after(3));
    CHECK(memory_of(batcher, 4) == memory_after(84));
    CHECK(memory_of(batcher, 5) == memory_after(100));
  }
}

TEST_CASE("a run that fails or is cancelled changes no agent") {
  for (const Dimension& batch : batch_extents) {
    Batcher batcher = unwrap(
        Context().make_batcher(lookup_model(batch), {.capacity = 2, .state = {{"next", "total"}}}));
    const auto choose = [&](int64_t second) {
      unwrap(batcher.submit(1, "index", longs({}, {0})));
      unwrap(batcher.submit(2, "index", longs({}, {second})));
    };
    for (const AgentId agent : {1, 2}) unwrap(batcher.add_agent(agent));
    const Bytes start = saved(batcher);
    choose(9);
    check_error(batcher.run(), invalid_argument, "out of range");
    choose(1);
    unwrap(batcher.schedule());
    batcher.cancel();
    unwrap(batcher.run());
    CHECK(saved(batcher) == start);
    choose(2);
    unwrap(batcher.run());
    CHECK(memory_of(batcher, 1) == Numbers{10});
    CHECK(memory_of(batcher, 2) == Numbers{30});
  }
}

TEST_CASE("a batcher quantises floats, and reads any output as floats") {
  for (const Dimension& batch : batch_extents) {
    TensorDescriptor bytes(DataType::int8, {batch, 2});
    bytes.set_quantization({{0.5F}, {-3}});
    Net net;
    Slot x = unwrap(net.model.add_input("x", bytes));
    Slot y = net.add("Max", {x, unwrap(net.model.add_input("floor", bytes))});
    y->set_descriptor(bytes);
    net.output(y);
    Batcher batcher = unwrap(Context().make_batcher(
        net.model,
        {.capacity = 2,
         .inputs = {{.input = std::string("floor"), .example = floats({1, 2}, {-2, -2})}},
         .state = {{"0", "floor"}}}));
    for (const AgentId agent : {1, 2}) unwrap(batcher.add_agent(agent));
    unwrap(batcher.submit(1, "x", floats({2}, {1.4, 1000})));
    unwrap(batcher.submit(2, "x", tensor(DataType::int8, {2}, {-100, 5})));
    unwrap(batcher.run());
    CHECK(numbers(unwrap(batcher.output(1, "0"))) == Numbers{0, 127});
    std::vector<float> values(2);
    CHECK(unwrap(batcher.read_output(2, "0", values)) == Shape{1, 2});
    CHECK(values == std::vector<float>{-2, 4});
    CHECK(!batcher.read_output(2, "0", std::span(values).first(1)));
    check_error(batcher.submit(1, "x", longs({2}, {1, 2})), invalid_argument, "should be int8");
  }
}

TEST_CASE("no count of agents allocates, in one batch or in turn") {
  for (const bool in_turn : {false, true}) {
    Net net;
    Slot x = net.input("x", {"n", 1, 4});
    Slot scale = &net.add("DynamicQuantizeLinear", {x}, {}, 3)->layer().output(1);
    net.output(in_turn ? net.add("Conv", {x, x}) : net.add("Mul", {x, scale}));
    Batcher batcher = unwrap(
        Context().make_batcher(net.model, {.capacity = 5, .worker = {.plan_in_frame = false}}));
    const Tensor seen = ramp({4});
    const LibcCalls calls = watch_libc([&] {
      for (AgentId count = 1; count <= 5; ++count) {
        unwrap(batcher.add_agent(count));
        for (AgentId agent = 1; agent <= count; ++agent) unwrap(batcher.submit(agent, "x", seen));
        unwrap(batcher.run());
      }
    });
    CHECK(calls.allocations == 0);
    CHECK(batcher.worker().stats().runs == (in_turn ? 15 : 5));
  }
}

TEST_CASE("a batcher names what is wrong") {
  const Context context;
  const auto make = [&](const BatcherOptions& options) {
    return context.make_batcher(agent_model(), options);
  };
  check_error(make({.capacity = 0}), invalid_argument, "capacity");
  check_error(make({.inputs = {{"obs", 2}}}), invalid_argument, "has no axis 2");
  check_error(make({.inputs = {{"obs", 0, ramp({2, 4})}}}), invalid_argument, "extent of 1");
  check_error(make({.state = {{"version", "gain"}}}), invalid_argument, "no batch axis");
  check_error(make({.state = {{"action", "memory"}}}), invalid_argument,
              "should be float32 [2, 1, 4]");
  check_error(make({.state = {{"next", "memory"}, {"action", "memory"}}}), invalid_argument,
              "another state");
  check_error(make({.inputs = {{"obs", BatchInput::shared, ramp({1, 4})}, {"memory", 1}},
                    .state = {{"next", "memory"}}}),
              invalid_argument, "nothing to submit");
  check_error(context.make_batcher(image_model(), {}), invalid_argument, "give it an example");
  check_error(
      context.make_batcher(cache_model(), {.inputs = {{"x", 0}}, .state = {{"present", "past"}}}),
      invalid_argument, "should be float32 [1, 2], but is float32 [2, 2]");

  Batcher batcher = unwrap(make({}));
  unwrap(batcher.add_agent(UINT64_MAX));
  check_error(batcher.add_agent(UINT64_MAX), invalid_argument, "already");
  check_error(batcher.add_agent(0), limit_exceeded, "capacity is 1");
  check_error(batcher.remove_agent(0), invalid_argument, "no agent 0");
  check_error(batcher.submit(UINT64_MAX, "obs", ramp({2, 2})), invalid_argument,
              "but is float32 [2, 2]");
  check_error(batcher.submit(UINT64_MAX, "obs", {DataType::float32, {4}, nullptr}),
              invalid_argument, "null");
  check_error(batcher.submit(UINT64_MAX, "gain", ramp({})), invalid_argument, "shared");
  check_error(batcher.set_shared_input("obs", ramp({1, 4})), invalid_argument, "not shared");
  submit(batcher, UINT64_MAX, 1);
  check_error(batcher.run(), invalid_state, "but not 'memory'");
  unwrap(batcher.submit(UINT64_MAX, "memory", ramp({2, 4})));
  check_error(batcher.run(), invalid_state, "'gain' is shared by all agents, and has not been set");
  unwrap(batcher.set_shared_input("gain", floats({}, {0})));
  unwrap(batcher.run());
  CHECK(memory_of(batcher, UINT64_MAX) == memory_after(0));
}

TEST_CASE("all agents can submit and be read in one call") {
  for (const Dimension& batch : batch_extents) {
    Batcher batcher = agent_batcher(batch, 4);
    const AgentId agents[] = {9, 2, 5};
    for (const AgentId agent : {2, 5, 9}) unwrap(batcher.add_agent(agent));
    submit(batcher, 5, 100);
    unwrap(batcher.submit_all(agents, "obs", floats({3, 4}, {1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3})));
    const AgentId strangers[] = {2, 7};
    check_error(batcher.submit_all(strangers, "obs", ramp({8})), invalid_argument, "no agent 7");
    check_error(batcher.submit_all(agents, "obs", ramp({8})), invalid_argument, "of 3 agents");
    unwrap(batcher.run());

    std::array<float, 24> all{};
    CHECK(batcher.read_all(agents, "next", all) == Shape{2, 1, 4});
    for (int i = 0; i < 3; ++i) CHECK(Numbers(&all[8 * i], &all[8 * i] + 8) == memory_after(i + 1));
    check_error(batcher.read_all(agents, "next", std::span(all).first(23)), invalid_argument,
                "room for 23");
  }
}

TEST_CASE("a large crowd's copying pauses too, and can be cancelled at any point") {
  constexpr int count = 3000;
  Batcher batcher = agent_batcher("n", count);
  for (AgentId agent = 0; agent < count; ++agent) unwrap(batcher.add_agent(agent));
  int slices = 0;
  for (bool done = false; !done; ++slices) {
    for (AgentId agent = 0; agent < count; ++agent) submit(batcher, agent, 1);
    unwrap(batcher.schedule());
    for (int i = 0; i < slices && !done; ++i) done = batcher.step(0us) == Progress::done;
    batcher.cancel();
  }
  CHECK(slices > 20);
  for (const AgentId agent : {0, count / 2, count - 1})
    CHECK(memory_of(batcher, agent) == memory_after(1));
}

}  // namespace
}  // namespace hunch::test
