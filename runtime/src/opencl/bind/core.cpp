#include "opencl/candidates.h"

namespace hunch::opencl {

Candidates core_candidates() { return {}; }

}  // namespace hunch::opencl
