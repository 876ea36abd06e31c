// One problem, solved by Hunch and by CLBlast on one queue.
#pragma once

#include "hunch/opencl.h"
#include "problems.h"

namespace hunch::bench {

struct ContestOptions {
  double seconds = 0.1;  // for each way to solve it
  bool tune = false;
};

/// Median microseconds on the device.
struct ContestResult {
  double hunch = 0;
  double clblast = 0;
  std::string routine;  // the fastest of CLBlast's
};

/// Each side gets its operands on the device, in the layout that it prefers. Throws if the results
/// differ.
ContestResult run_contest(const Context& context, const Problem& problem,
                          const ContestOptions& options);

}  // namespace hunch::bench
