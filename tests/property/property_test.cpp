// Properties of random graphs. HUNCH_TEST_GRAPHS sets how many there are, and HUNCH_TEST_SEED the
// seed of the first; a failure prints its seed and its graph. HUNCH_TEST_BACKEND=opencl puts that
// back end in the place of `cpu`, in all tests but that of threads.
#include <doctest/doctest.h>

#include <cmath>
#include <cstdlib>
#include <cstring>

#include "base/failure.h"
#include "random_graph.h"
#include "support/agents.h"
#include "support/run_layer.h"

namespace hunch::test {
namespace {

uint64_t setting(const char* name, uint64_t usual) {
  const char* value = std::getenv(name);
  return value ? std::strtoull(value, nullptr, 10) : usual;
}

uint64_t graph_count() { return setting("HUNCH_TEST_GRAPHS", 400); }

/// `property` throws if it does not hold. Large graphs are slower, so there are fewer.
template <class Property>
void for_each_graph(const GraphOptions& options, Property property) {
  const uint64_t first = setting("HUNCH_TEST_SEED", 0);
  const uint64_t count = graph_count();
  for (uint64_t seed = first; seed < first + (options.large ? (count + 7) / 8 : count); ++seed) {
    const RandomGraph graph = random_graph(seed, options);
    const Status status = guarded([&] { property(graph); });
    CHECK_MESSAGE(status.ok(),
                  text("seed {}: {}\n{}", seed, status.error().message, graph.net.describe()));
  }
}

/// Within 1e-4 of each output's largest value. What an output of one or two elements holds may be
/// all that is left of terms near 1, so that value is taken as 0.1 at least.
void require_close(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) {
  for (size_t i = 0; i < expected.size(); ++i) {
    float largest = 0.1f;
    for (const float value : expected[i].as<float>()) {
      if (!std::isfinite(value)) fail(ErrorCode::internal, "output {} is not finite", i);
      largest = std::fmax(largest, std::fabs(value));
    }
    const std::string wrong = difference(actual[i], expected[i], {1e-4, largest});
    if (!wrong.empty()) fail(ErrorCode::internal, "in output {}, {}", i, wrong);
  }
}

void require_same_bits(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) {
  for (size_t i = 0; i < expected.size(); ++i) {
    const std::span<const std::byte> bytes = expected[i].bytes();
    if (actual[i].shape() != expected[i].shape() ||
        std::memcmp(actual[i].bytes().data(), bytes.data(), bytes.size()) != 0) {
      fail(ErrorCode::internal, "output {} has other bits: {}", i,
           difference(actual[i], expected[i]));
    }
  }
}

std::vector<Tensor> fresh_run(const RandomGraph& graph, const Inputs& inputs, Backend backend) {
  Worker worker = graph.net.worker({.backend = backend}, context_for(backend));
  return run(worker, inputs);
}

void matches_reference(const RandomGraph& graph) {
  require_close(fresh_run(graph, graph.runs[0], tested_backends().back()),
                fresh_run(graph, graph.runs[0], Backend::reference));
}

/// Returns whether the first plan served every run.
bool rebinds(const RandomGraph& graph, Backend backend, Backend fresh) {
  Worker worker = graph.net.worker({.backend = backend}, context_for(backend));
  std::vector<InputRange> ranges;
  for (const auto& [name, value] : graph.runs[0]) ranges.push_back({name, value.shape()});
  unwrap(worker.prepare(ranges));
  for (auto inputs = graph.runs.rbegin(); inputs != graph.runs.rend(); ++inputs) {
    require_close(run(worker, *inputs), fresh_run(graph, *inputs, fresh));
  }
  return worker.stats().plans == 1;
}

}  // namespace

TEST_CASE("the optimised cpu result equals the reference") {
  for_each_graph({}, matches_reference);
  for_each_graph({.large = true}, matches_reference);
}

TEST_CASE("one plan serves all smaller sizes, and gives what a fresh plan does") {
  std::vector<uint64_t> replanned;
  for_each_graph({.dynamic = true}, [&](const RandomGraph& graph) {
    if (!rebinds(graph, tested_backends().back(), Backend::reference) ||
        !rebinds(graph, Backend::reference, Backend::cpu)) {
      replanned.push_back(graph.seed);
    }
  });
  for_each_graph({.dynamic = true, .large = true}, [&](const RandomGraph& graph) {
    if (!rebinds(graph, tested_backends().back(), Backend::cpu)) replanned.push_back(graph.seed);
  });
  // Sizes are judged alike from a few trial values, which can mislead where one input's size must
  // be a function of another's. That costs a plan, never a result.
  CHECK_MESSAGE(replanned.size() <= graph_count() / 1000,
                text("these seeds needed more plans: {}", join(replanned)));
}

TEST_CASE("an agent of a batch gets what it gets alone") {
  uint64_t in_turn = 0;
  for_each_graph({}, [&](const RandomGraph& graph) {
    std::vector<Inputs> agents = graph.runs;
    for (Inputs& inputs : agents) {
      for (auto& [name, value] : inputs) {
        Ints shape(value.shape().begin(), value.shape().end());
        shape.insert(shape.begin(), 1);
        value = unwrap(Tensor::copy_of({value.data_type(), Shape(shape), value.bytes().data()}));
      }
    }
    const CrowdReport report =
        run_crowd(with_batch_axis(graph.net.model), agents, tested_backends().back(), 1e-4);
    if (report.late_plans > 0) fail(ErrorCode::internal, "a run needed a new plan");
    if (report.turns.empty()) return;
    ++in_turn;
    if (!report.turns.ends_with("weights differ between agents")) {
      fail(ErrorCode::internal, "the agents ran in turn: {}", report.turns);
    }
  });
  CHECK(in_turn <= graph_count() / 2);
}

TEST_CASE("threads and budgets change no bit of a result") {
  const Context context({.threads = 3});
  bool cut_a_step = false;
  for_each_graph({.large = true}, [&](const RandomGraph& graph) {
    const std::vector<Tensor> expected = fresh_run(graph, graph.runs[0], Backend::cpu);
    for (const int threads : {1, 2, 3}) {
      Worker worker = graph.net.worker({.threads = threads}, context);
      require_same_bits(run(worker, graph.runs[0]), expected);
      // Other inputs in between, so that a tile which is skipped leaves a wrong value.
      run(worker, graph.runs[1]);
      run(worker, graph.runs[2]);
      for (const auto& [name, value] : graph.runs[0]) unwrap(worker.set_input(name, value));
      const int slices = run_in_slices(worker);
      cut_a_step = cut_a_step || slices > std::ssize(worker.profile());
      require_same_bits(outputs_of(worker), expected);
    }
  });
  if (graph_count() >= 100) CHECK(cut_a_step);
}

}  // namespace hunch::test
