// The models that the manual's programs run.
#pragma once

#include <doctest/doctest.h>

#include <hunch/hunch.hpp>

namespace manual {

using hunch::or_exit;
using namespace std::chrono_literals;

/// The tutorial's policy: `obs` [batch, 4] to `action` [batch, 2].
inline hunch::Model policy() { return or_exit(hunch::Model::load("policy.hunch")); }

/// An observation with the target close ahead of a fast drone, which must brake.
inline constexpr float too_fast[] = {0.2f, 0, 2, 0};

inline bool brakes(const hunch::TensorView& action) { return action.as<float>()[0] < -0.5f; }

/// Runs a worker of the policy on `too_fast`.
inline bool brakes(hunch::Worker& worker) {
  or_exit(worker.set_input("obs", {too_fast, {1, 4}}));
  or_exit(worker.run());
  return brakes(or_exit(worker.output("action")));
}

/// The sample upscaler: `image` [1, 3, height, width] to `upscaled`, at twice the size.
inline hunch::Model upscaler() { return or_exit(hunch::Model::load("upscaler.hunch")); }

/// Whether a pixel's byte is the grey that the programs fill their images with. The upscaler keeps
/// a flat grey to within 2%.
inline constexpr uint8_t grey = 100;
inline bool is_grey(float byte) { return byte > grey - 5 && byte < grey + 5; }

}  // namespace manual
