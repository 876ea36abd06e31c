// TopK and NonMaxSuppression, for layers that are built from them. Operands are already checked.
#pragma once

#include "layers/lowering.h"

namespace hunch {

/// The best `k` values along `axis`, best first, and their int64 indices.
std::pair<Value, Value> top_k(const Value& x, int axis, Dim k, bool largest);

/// Rows of batch, class and box, with room for `most` of each class, and the int64 count of those
/// that were written. `least_score` is optional. See kernels::suppress.
std::pair<Value, Value> suppress(const Value& boxes, const Value& scores, Dim most,
                                 const Value& overlap, const Value& least_score, bool centered);

}  // namespace hunch
