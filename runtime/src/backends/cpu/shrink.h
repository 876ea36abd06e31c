// Passes that save work: results that nobody reads, repeated arithmetic, and memory traffic.
#pragma once

#include "ir/builder.h"
#include "plan/rewrite.h"

namespace hunch {

/// Before fusion: makes a Conv or Map stop where its readers do: before the end that a causal
/// convolution slices off, or the rim that a pool's stride never reaches.
void crop_unread_ends(Sketch& sketch, Nodes& nodes);

/// After fusion: where the rows of a MatMul begin or end with the same numbers, as when each entity
/// of a set is joined to one vector, multiplies that part once.
void multiply_repeats_once(Builder& builder, Nodes& nodes);

/// Last: makes Maps, Softmax and Normalize write over an input that they use up.
void work_in_place(Sketch& sketch, Nodes& nodes);

}  // namespace hunch
