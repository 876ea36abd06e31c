// Primitives that order elements. NaN is larger than any number and equal to itself, and of equal
// elements the earlier comes first. Each unit is one change to a heap, so a long sort can pause.
#pragma once

#include "kernels/primitives.h"

namespace hunch::kernels {

struct TopKParams {
  bool largest = true;
};

/// in [rows..., n] gives the best k values [rows..., k], best first, and their int64 indices. The
/// third output is room for k int64. Serial; n + k units for each row.
extern const Primitive top_k;

struct UniqueParams {
  bool sorted = true;  // or else in order of appearance
};

/// Groups the n equal-shaped items along the first axis of in. Outputs, all int64: the number of
/// groups; [n], each group's first item, followed by zeros; [n], each item's group; [n], each
/// group's size; and room for 3n. Serial; 4n + 1 units.
extern const Primitive unique;

}  // namespace hunch::kernels
