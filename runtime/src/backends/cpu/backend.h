// The CPU back end: its passes, and which nodes get a vector kernel.
#pragma once

#include "plan/backend.h"
#include "platform/instruction_sets.h"

namespace hunch {

class CpuBackend : public PlanBackend {
 public:
  Preferences preferences() const override;
  const NodeKernel& find_kernel(Sketch& sketch, const Node& node) const override;
  const NodeKernel& host_kernel(Sketch& sketch, const Node& node) const final;
  bool is_fast(const kernels::MapProgram& program) const override;
  void rewrite(Builder& builder, Nodes& nodes) const override;
  std::unique_ptr<Executor> make_executor(const Host& host,
                                          const WorkerOptions& options) const override;

  const kernels::KernelSet& vector_kernels = choose_kernels();
};

/// For a sketch whose back end is, or derives from, a CpuBackend.
inline const kernels::KernelSet& vector_kernels(const Sketch& sketch) {
  return static_cast<const CpuBackend&>(*sketch.backend).vector_kernels;
}

bool is_vectorized(const kernels::MapProgram& program);

}  // namespace hunch
