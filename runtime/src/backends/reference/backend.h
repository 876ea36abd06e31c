// Runs every node on its primitive's reference kernel, with no pass that could hide a fault.
#pragma once

#include "plan/denormals.h"
#include "run/host_executor.h"

namespace hunch {

class ReferenceBackend final : public PlanBackend {
 public:
  const NodeKernel& find_kernel(Sketch&, const Node& node) const override {
    return plain_kernel(node);
  }
  const NodeKernel& host_kernel(Sketch&, const Node& node) const override {
    return plain_kernel(node);
  }
  void rewrite(Builder& builder, Nodes& nodes) const override {
    find_denormal_uses(builder.sketch(), nodes);
    for (Node& node : nodes) node.kernel = &plain_kernel(node);
  }
  std::unique_ptr<Executor> make_executor(const Host& host,
                                          const WorkerOptions& options) const override {
    return std::make_unique<HostExecutor>(*this, host, options);
  }
};

}  // namespace hunch
