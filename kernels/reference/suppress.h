// Greedy non-maximum suppression of overlapping boxes.
#pragma once

#include "kernels/primitives.h"

namespace hunch::kernels {

struct SuppressParams {
  bool centered = false;  // a box is a centre and a size, or else two opposite corners
};

/// Inputs: boxes [B, n, 4], scores [B, C, n], the largest overlap (intersection over union) that a
/// kept box may have with a better one, and optionally a score that it must exceed. The one size is
/// the most boxes to keep for each class. A box whose score is NaN is never kept.
///
/// Outputs: the int64 number of boxes kept; int64 [B * C * most, 3], their batch, class and index;
/// room for n + 2 int64; and room for 4 * most float32. Serial; one unit to start, then 2n for each
/// class of each batch.
extern const Primitive suppress;

}  // namespace hunch::kernels
