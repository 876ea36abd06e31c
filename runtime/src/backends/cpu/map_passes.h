// Passes that spare Maps work.
#pragma once

#include "ir/builder.h"
#include "plan/rewrite.h"

namespace hunch {

/// Where copies and gathers lead from a float16 or bfloat16 input to an output of that type, makes
/// them move 16 bits, instead of widening the elements and rounding them again.
void move_halves_as_they_are(Builder& builder, Nodes& nodes);

/// After fusion: copies a large input that lies across a Map's result into the result's layout.
void transpose_before_maps(Builder& builder, Nodes& nodes);

}  // namespace hunch
