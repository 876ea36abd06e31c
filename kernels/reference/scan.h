// Running sums and products.
#pragma once

#include "kernels/primitives.h"

namespace hunch::kernels {

struct ScanParams {
  bool multiply = false;
  bool exclusive = false;  // an element's own value is left out
  bool reverse = false;
};

/// Along the last axis; in and out have one shape. A second output is room for 8 bytes. Serial.
extern const Primitive scan;

}  // namespace hunch::kernels
