#include "opencl/candidates.h"

namespace hunch::opencl {

Candidates rare_candidates() { return {}; }

}  // namespace hunch::opencl
