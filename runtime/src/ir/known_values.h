// Works out a tensor's elements while planning, by running the nodes that it comes from. Small
// tensors of sizes are computed as Dims, so that shape arithmetic stays dynamic.
#pragma once

#include "ir/sketch.h"

namespace hunch {

/// These throw NeedsRun if earlier layers compute `value` from data.
Dims known_dims(Sketch& sketch, const Value& value);
/// T is double or int64_t.
template <class T>
std::vector<T> known_numbers(Sketch& sketch, const Value& value);

/// Fills `known` of a buffer that depends on nothing.
void compute_constant(Sketch& sketch, int buffer);

bool has_symbolic_form(const Node& node);

/// The node's output for `inputs`, all in row-major order. No result where Dims cannot express it.
std::optional<Dims> compute_symbolically(const Node& node, const std::vector<Dims>& inputs);

}  // namespace hunch
