#include "plan/backend.h"

#include "base/failure.h"
#include "graph/describe.h"

namespace hunch {

void PlanBackend::bind(Binder& binder, const Nodes& nodes) const {
  Plan& plan = binder.plan();
  plan.steps.reserve(nodes.size());
  const ArenaLayout arena = lay_out_arena(binder.sketch(), nodes);
  plan.arena_bytes = arena.bytes;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const size_t first = plan.info.size();
    with_context([&] { return describe(nodes[i].layers); },
                 [&] { binder.bind(nodes[i], *nodes[i].kernel); });
    for (StepInfo& info : std::span(plan.info).subspan(first)) info.arena_bytes = arena.alive[i];
  }
}

const NodeKernel& kernel_for(Sketch& sketch, const Node& node) {
  return node.kernel ? *node.kernel : sketch.backend->find_kernel(sketch, node);
}

void pack_nodes(Builder& builder, Nodes& nodes) {
  pack_each(builder.sketch(), nodes, [&](Node& node) {
    const NodeKernel& kernel = kernel_for(builder.sketch(), node);
    if (node.kernel || !kernel.pack) return;
    node.kernel = &kernel;
    kernel.pack(builder, node);
  });
}

}  // namespace hunch
