// How much a model may ask for, so that a damaged or hostile one cannot take the game down.
//
//   const hunch::Limits limits{.file_bytes = 16 << 20, .memory_bytes = 256 << 20};  // for mods
//   auto model = hunch::Model::load(path, {.limits = limits});
//   hunch::Context context({.limits = limits});
//
// Past one, a call fails with `ErrorCode::limit_exceeded` and the limit's name, before it takes the
// memory or does the work. Each call heeds those that concern it. See docs/limits.md.
#pragma once

#include <cstdint>

namespace hunch {

/// UINT64_MAX lifts a limit. Later versions may add fields at the end, and raise defaults.
struct Limits {
  /// The size of a model file or an asset, wherever its bytes come from.
  uint64_t file_bytes = uint64_t{1} << 31;
  /// The layers of a model, counting inputs, outputs, constants and subgraphs. It also bounds the
  /// operations in one plan.
  uint64_t layers = 500'000;
  /// How deeply subgraphs and function calls may nest. Each level takes stack.
  uint64_t subgraph_depth = 64;
  /// The size of one tensor: a weight, an input, or what a layer computes.
  uint64_t tensor_bytes = uint64_t{1} << 31;
  /// What a context's programs and workers hold together, on the CPU and the GPU; and what one
  /// import makes of a file, with its external weights.
  uint64_t memory_bytes = uint64_t{3} << 30;
  /// Arithmetic on constants while a model is optimised, or one plan is made.
  uint64_t folding_operations = uint64_t{1} << 32;
  /// The pixels of an image that a worker converts or that becomes a new tensor, and of that
  /// tensor.
  uint64_t image_pixels = uint64_t{1} << 26;
  /// The passes through the bodies of all Loop and Scan layers in one run.
  uint64_t loop_passes = 100'000'000;
};

}  // namespace hunch
