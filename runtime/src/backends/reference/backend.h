// Runs every node on its primitive's reference kernel, with no pass that could hide a fault.
#pragma once

#include "plan/backend.h"
#include "plan/denormals.h"

namespace hunch {

class ReferenceBackend : public PlanBackend {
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
};

}  // namespace hunch
