// The steps' limits, on a machine whose speeds are made up.
#include "tools/io/nearness.h"

#include <doctest/doctest.h>

namespace hunch::test {
namespace {

constexpr double kib = 1024;

/// Sets of 16, 32, 64 and 128 KiB.
io::MachineSpeed made_up_machine() { return {1000, {8 * kib, 4 * kib, 2 * kib, kib}}; }

io::StepLimit limit_alone(const StepWork& step) {
  return io::limits_of({&step, 1}, made_up_machine()).at(0);
}

}  // namespace

TEST_CASE("nearness: a working set has the rate of the largest timed set that is no larger") {
  const io::MachineSpeed machine = made_up_machine();
  CHECK(machine.bandwidth_for(0) == 8 * kib);
  CHECK(machine.bandwidth_for(32 * kib - 1) == 8 * kib);
  CHECK(machine.bandwidth_for(32 * kib) == 4 * kib);
  CHECK(machine.bandwidth_for(1e30) == kib);
}

TEST_CASE("nearness: the longer of arithmetic and memory binds") {
  const io::StepLimit arithmetic = limit_alone({.operations = 3000, .bytes = 16 * kib});
  CHECK(arithmetic.seconds == 3);
  CHECK(!arithmetic.by_memory);
  CHECK(arithmetic.nearness(12) == 0.25);
  CHECK(arithmetic.nearness(0) == 0);

  const io::StepLimit memory = limit_alone({.operations = 3000, .bytes = 64 * kib});
  CHECK(memory.seconds == 32);
  CHECK(memory.by_memory);
  CHECK(limit_alone({}).nearness(1) == 0);
}

TEST_CASE("nearness: a step in rounds has the cache of one round") {
  CHECK(limit_alone({.bytes = 16 * kib, .rounds = 4}).seconds == 8);
  CHECK(limit_alone({.operations = 500, .rounds = 4}).seconds == 2);
}

TEST_CASE("nearness: weights come from the cache that holds the whole run") {
  const StepWork layer{.bytes = 16 * kib, .weight_bytes = 16 * kib};
  CHECK(limit_alone(layer).seconds == 2);
  const std::vector<StepWork> run(8, layer);
  CHECK(io::footprint_of(run) == 128 * kib);
  CHECK(io::limits_of(run, made_up_machine()).at(0).seconds == 16);
}

TEST_CASE("nearness: the machine is measured up to the set that is asked for, on any threads") {
  for (const int threads : {1, 3}) {
    const io::MachineSpeed machine = io::measure_machine(threads, 100 * kib);
    CHECK(machine.bytes_per_second.size() == 3);
    CHECK(std::ranges::is_sorted(machine.bytes_per_second, std::greater()));
  }
}

}  // namespace hunch::test
