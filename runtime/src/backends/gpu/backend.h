// A GPU back end's part in planning: which nodes the device takes, how their weights are
// packed, and how they are bound.
#pragma once

#include "backends/cpu/backend.h"

namespace hunch::gpu {

class Driver;
struct Choice;
class DeviceConstants;

/// Each worker has its own copy. The CPU's kernels compute its constants, and the nodes that the
/// device does not take.
class GpuBackend final : public CpuBackend {
 public:
  explicit GpuBackend(Driver& opened);

  Preferences preferences() const override { return {.vector_layouts = true}; }
  const NodeKernel& find_kernel(Sketch& sketch, const Node& node) const override;
  bool is_fast(const kernels::MapProgram& program) const override;
  void rewrite(Builder& builder, Nodes& nodes) const override;
  /// Also adds the transfers around the nodes.
  void bind(Binder& binder, const Nodes& nodes) const override;
  Allocator tensor_allocator(const Allocator& usual) const override;
  std::unique_ptr<Executor> make_executor(const Host& host,
                                          const WorkerOptions& options) const override;

  Driver& device;
  /// The Program's uploaded constants, which all copies share.
  std::shared_ptr<DeviceConstants> constants;
  bool float16_storage = false;
  /// The device's limit, or less once a kernel has turned out not to run with that many.
  mutable int max_work_group = 1;
  /// While tuning: every choice takes this variant, if it has that many.
  int trial = -1;
  mutable int most_variants = 0;

  /// Which of `variants`, that all fit the device, to use for `problem`: the one that tuning found
  /// the fastest, or else the first. Both are stored, so they should name all that decides speed,
  /// such as "gemm 64 256 128" and "8x4 of 16x16". Give the result to `Launch::tuned_by`.
  Choice choose(std::string problem, const std::vector<std::string>& variants) const;
};

inline const GpuBackend& backend_of(const Sketch& sketch) {
  return static_cast<const GpuBackend&>(*sketch.backend);
}

}  // namespace hunch::gpu
