#include "compare.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/failure.h"
#include "fenced_memory.h"
#include "support/platform/system.h"

namespace hunch::test {
namespace {

/// Sets an environment variable for as long as it lives.
class Forced {
 public:
  Forced(const char* variable, const std::string& value) : variable_(variable) {
    set_environment(variable, value);
  }
  Forced(const Forced&) = delete;
  Forced& operator=(const Forced&) = delete;
  ~Forced() { set_environment(variable_, ""); }

 private:
  const char* variable_;
};

const std::vector<const char*>& targets() {
  static const std::vector<const char*> supported = [] {
    std::vector<const char*> names;
    for (const char* name :
         {"avx512", "avx2_vnni", "avx2", "neon_i8mm", "neon_dot", "neon", "baseline"}) {
      const Forced forced("HUNCH_CPU_TARGET", name);
      const Result<std::string> chosen = Context().cpu_target();
      if (chosen && *chosen == name) names.push_back(name);
    }
    return names;
  }();
  return supported;
}

std::shared_ptr<std::byte> fenced_bytes(size_t bytes, Fence fence) {
  const Allocator allocator = fenced_allocator(fence);
  bytes = std::max<size_t>(bytes, 1);
  return {static_cast<std::byte*>(allocator.allocate(bytes, 1, nullptr)),
          [=](std::byte* memory) { allocator.deallocate(memory, bytes, nullptr); }};
}

/// What is wrong with a run of `worker`, or nothing. Counts its slices.
std::string check_run(Worker& worker, const Inputs& inputs, const std::vector<Tensor>& right,
                      const Expectation& expected, Fence fence, int& slices) {
  std::vector<std::shared_ptr<std::byte>> blocks;
  for (const auto& [name, value] : inputs) {
    std::byte* memory = blocks.emplace_back(fenced_bytes(value.bytes().size(), fence)).get();
    if (value.count() == 0) {
      memory = nullptr;
    } else {
      std::memcpy(memory, value.bytes().data(), value.bytes().size());
    }
    unwrap(worker.bind_input(name, {value.data_type(), value.shape(), memory}));
  }
  for (size_t i = 0; i < right.size() && !expected.is_trimmed; ++i) {
    const size_t bytes = right[i].bytes().size();
    std::byte* memory = blocks.emplace_back(fenced_bytes(bytes, fence)).get();
    unwrap(worker.bind_output(worker.outputs()[i].id, {bytes ? memory : nullptr, bytes}));
  }
  unwrap(worker.reset_state());  // so that every run draws the same samples
  if (fence == Fence::after) {
    unwrap(worker.run());
  } else {
    slices = std::max(slices, run_in_slices(worker));
  }
  for (size_t i = 0; i < right.size(); ++i) {
    const std::string wrong =
        difference(unwrap(worker.output(worker.outputs()[i].id)), right[i], expected.tolerance);
    if (!wrong.empty()) return text("in output {}, {}", i, wrong);
  }
  return "";
}

std::string check_kernels(const Worker& worker, const Expectation& expected) {
  bool found = false;
  bool clean = true;
  for (const StepProfile& step : worker.profile()) {
    found = found || step.kernel == expected.kernel ||
            (expected.kernel == "bands" && step.kernel.ends_with(" in bands"));
    clean = clean && step.kernel != expected.absent && !step.kernel.starts_with("reference");
  }
  return found && clean ? "" : text("the kernels were: {}", kernels_of(worker));
}

int compare_runs(const Net& net, const std::vector<Inputs>& runs, const Expectation& expected) {
  std::vector<InputRange> ranges;
  for (const auto& [name, value] : runs[0]) ranges.push_back({name, value.shape()});
  Worker reference = net.worker({.backend = Backend::reference});
  if (runs.size() > 1) unwrap(reference.prepare(ranges));
  std::vector<std::vector<Tensor>> right;
  right.reserve(runs.size());
  for (const Inputs& inputs : runs) right.push_back(run(reference, inputs));

  REQUIRE(!targets().empty());
  const Forced method("HUNCH_CPU_METHOD", std::string(expected.kernel));
  int slices = 0;
  for (const char* target : targets()) {
    // A target with a suffix differs from the one without only in its integer kernels.
    if (std::strchr(target, '_') && !expected.kernel.starts_with("integer")) continue;
    const Forced forced("HUNCH_CPU_TARGET", target);
    const Context context({.allocator = fenced_allocator(Fence::after)});
    Worker worker = unwrap(context.make_worker(net.model));
    if (runs.size() > 1) unwrap(worker.prepare(ranges));
    std::string wrong;
    for (size_t i = 0; i < runs.size() && wrong.empty(); ++i) {
      for (const Fence fence : {Fence::after, Fence::before}) {
        wrong += check_run(worker, runs[i], right[i], expected, fence, slices);
        if (!wrong.empty()) break;
      }
    }
    if (wrong.empty()) wrong = check_kernels(worker, expected);
    if (wrong.empty() && worker.stats().plans != 1) wrong = "it needed another plan";
    CHECK_MESSAGE(wrong.empty(), text("on {}, {}\n{}", target, wrong, net.describe()));
  }
  return slices;
}

}  // namespace

int compare(const Net& net, const Expectation& expected) {
  return compare_runs(net, {net.inputs}, expected);
}

void compare_rebound(const Net& net, const std::vector<Inputs>& runs, const Expectation& expected) {
  std::vector<Inputs> complete = runs;
  for (Inputs& inputs : complete) inputs.insert(net.inputs.begin(), net.inputs.end());
  compare_runs(net, complete, expected);
}

TEST_CASE("the targets under test are those that the processor should have") {
  const std::string names = join(targets(), " ");
  MESSAGE("targets: ", names);
  const char* wanted = std::getenv("HUNCH_TEST_TARGETS");
  if (wanted) CHECK(names == wanted);
  CHECK(unwrap(Context().cpu_target()) == targets().front());
}

}  // namespace hunch::test
