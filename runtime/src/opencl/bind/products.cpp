#include "opencl/candidates.h"

namespace hunch::opencl {

Candidates product_candidates() { return {}; }

}  // namespace hunch::opencl
