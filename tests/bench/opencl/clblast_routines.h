// The ways in which CLBlast can solve a problem.
#pragma once

#include "problems.h"
#include "queue.h"

namespace hunch::bench {

struct Routine {
  std::string name;
  std::function<void()> enqueue;
};

/// All row-major, and images NCHW. Buffers last as long as the routines.
struct Operands {
  cl_mem data;
  cl_mem weights;
  cl_mem transposed_weights;  // of a MatMul whose weights are constant
  cl_mem out;
};

std::vector<Routine> clblast_routines(const Queue& queue, const MatMulProblem& problem,
                                      const Operands& operands);
std::vector<Routine> clblast_routines(const Queue& queue, const ConvProblem& problem,
                                      const Operands& operands);

}  // namespace hunch::bench
