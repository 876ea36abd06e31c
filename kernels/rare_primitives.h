// The primitives that only one family of layers needs. Their reference kernels have a file each.
#pragma once

#include "kernels/primitives.h"

namespace hunch::kernels {

/// Exact sums: out [n] = in [n] + an optional second input [n], wrapping. The first input is
/// float32 and holds whole numbers within int32; the others are int32. A unit is an element.
extern const Primitive accumulate;

/// Outputs, both int64: how many elements of in are not zero, and [rank, elements], their
/// coordinates in row-major order. Zeros follow those, except on a back end that has `compress`.
/// Serial; one unit to start, then one for each element.
extern const Primitive compact;

/// out[..., j] = in[..., places[j]] for each j below a count, and the rest of out stays as it is.
/// Inputs: in, and the int64 places and count. No place is outside the axis.
extern const Primitive compress;

/// in [..., n, n] gives out [...], by elimination with partial pivoting. The second output is dense
/// room for n * n + 1 eight-byte words. Serial; a matrix is n + 1 units: loading it, and
/// eliminating each column.
extern const Primitive determinant;

/// For each token: state = decay * state + key x value, and out = scale * query . state. With beta,
/// the value is first replaced by beta * (value - key . (decay * state)).
///
/// Inputs: queries [B, T, H, G, K], keys [B, T, H, K], values [B, T, H, V], the past state
/// [B, H, K, V], decay [B, T, H, K], and optionally beta [B, T, H]. Outputs: [B, T, H, G, V] and
/// the state. Parameters: the scale, as a double. Serial; a unit is one column of one head's state
/// at one of T + 1 steps, of which the first loads the past.
extern const Primitive linear_attention;

/// in [kept..., reduced...] gives float64 out [kept..., 2]: the sum, and the sum of the squares. A
/// unit is one such pair.
extern const Primitive power_sums;

struct ScanParams {
  bool multiply = false;
  bool exclusive = false;  // an element's own value is left out
  bool reverse = false;
};

/// Running sums or products along the last axis; in and out have one shape. A second output is room
/// for 8 bytes. Serial.
extern const Primitive scan;

// In `top_k` and `unique`, NaN is larger than any number and equal to itself, and of equal
// elements the earlier comes first. Each unit is one change to a heap, so a long sort can pause.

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

struct SuppressParams {
  bool centered = false;  // a box is a centre and a size, or else two opposite corners
};

/// Greedy non-maximum suppression. Inputs: boxes [B, n, 4], scores [B, C, n], the largest overlap
/// (intersection over union) that a kept box may have with a better one, and optionally a score
/// that it must exceed. The one size is the most boxes to keep for each class. A box whose score is
/// NaN is never kept.
///
/// Outputs: the int64 number of boxes kept; int64 [B * C * most, 3], their batch, class and index;
/// room for n + 2 int64; and room for 4 * most float32. Serial; one unit to start, then 2n for each
/// class of each batch.
extern const Primitive suppress;

}  // namespace hunch::kernels
