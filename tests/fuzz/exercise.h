// Takes what a reader accepted through planning and a run. These throw a Failure: one with the code
// `internal` is a defect, and any other is a proper refusal.
#pragma once

#include "graph_text.h"

namespace hunch::fuzz {

/// Enough for every path, and little enough for hundreds of runs in a second.
inline constexpr Limits small_limits{.layers = 2000,
                                     .tensor_bytes = 1 << 18,
                                     .memory_bytes = 1 << 24,
                                     .folding_operations = 1 << 20,
                                     .loop_passes = 40};

/// Saves, loads and validates `model`, and runs it twice on `cpu` with made-up inputs.
void exercise_model(const Model& model);

/// Runs `graph` on `reference` and on `cpu`, at several sizes if its inputs vary, and compares the
/// two. Returns the outputs at the largest sizes; none if that run was too long to wait for.
std::vector<Tensor> exercise_graph(const Graph& graph);

/// Gives `tensor` to a model that reads all of it.
void exercise_tensor(const Tensor& tensor);

}  // namespace hunch::fuzz
