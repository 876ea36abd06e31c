// What other ways of slicing share with Slice.
#pragma once

#include "layers/lowering.h"

namespace hunch {

/// ONNX's Slice along one axis: negative bounds count from the end, and all are clamped.
Value slice_axis(const Value& x, int axis, Dim start, Dim end, int64_t step);

}  // namespace hunch
