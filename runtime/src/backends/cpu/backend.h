// The CPU back end: its passes, and which nodes get a vector kernel.
#pragma once

#include "kernels/cpu/kernel_set.h"
#include "plan/backend.h"
#include "platform/instruction_sets.h"
#include "platform/library.h"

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
  /// For tests and tuning: the name of a step, whose method is then taken wherever it applies.
  const std::string forced_method = environment_variable("HUNCH_CPU_METHOD");
};

/// For a sketch whose back end is, or derives from, a CpuBackend.
inline const kernels::KernelSet& vector_kernels(const Sketch& sketch) {
  return static_cast<const CpuBackend&>(*sketch.backend).vector_kernels;
}

/// Before fusion: makes a Conv or Map stop where its readers do: before the end that a causal
/// convolution slices off, or the rim that a pool's stride never reaches.
void crop_unread_ends(Sketch& sketch, Nodes& nodes);

/// Before fusion: cuts products and pools with very many terms into shorter ones.
void divide_long_sums(Builder& builder, Nodes& nodes);

/// After fusion: where the rows of a MatMul begin or end with the same numbers, as when each entity
/// of a set is joined to one vector, multiplies that part once.
void multiply_repeats_once(Builder& builder, Nodes& nodes);

/// After packing: runs chains of nodes band by band, so that large tensors between them stay in
/// cache.
void run_in_bands(Builder& builder, Nodes& nodes);

/// After fusion: makes the recurrent cell of a crowd multiply its own input, so that the gates
/// never leave the cache.
void project_in_cells(Sketch& sketch, Nodes& nodes);

/// Makes Maps, Softmax and Normalize write over an input that they use up.
void work_in_place(Sketch& sketch, Nodes& nodes);

/// Last: makes one step of the copies that fill each other's gaps in a large tensor, as those of a
/// Pad or of a Concat along an inner axis do.
void join_copies(Sketch& sketch, Nodes& nodes);

}  // namespace hunch
