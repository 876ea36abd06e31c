// What the planner asks of a back end. docs/internals/extending.md says how to add one.
#pragma once

#include "ir/builder.h"
#include "plan/binder.h"
#include "plan/rewrite.h"

namespace hunch {

class Executor;
struct Host;
struct WorkerOptions;

/// One of a back end's kernels for a primitive.
struct NodeKernel {
  const kernels::Primitive* primitive;
  /// Adds the node's steps to the plan.
  void (*bind)(Binder& binder, const Node& node);
  /// Null if it takes every node of its primitive.
  bool (*applies)(Sketch& sketch, const Node& node) = nullptr;
  /// Rewrites the node's operands into what the kernel reads, and may emit nodes to run before it.
  /// Nodes of constants alone are computed while planning. It may give the node another kernel.
  void (*pack)(Builder& builder, Node& node) = nullptr;
  /// It converts between its operands' types, so that any float32 one may be stored as float16.
  bool converts = false;
  /// It honours Node::epilogue, and the residual and slope inputs of a MatMul or Conv.
  bool has_epilogue = false;
  /// It takes a scale and then a bias as further inputs of a Normalize.
  bool has_scale_and_bias = false;
  /// The rows of a MatMul's result may lie anywhere, so it can do a copy that only reorders them.
  bool scatters_rows = false;
  bool on_device = false;
  /// If not 0, its packed nodes may run in bands, best of a multiple of this many rows of an image.
  int64_t band_rows = 0;
};

/// A back end throws this while binding, once it has changed its mind about an earlier choice.
struct PlanAgain {};

/// A Program has one, which its workers share.
class PlanBackend {
 public:
  virtual ~PlanBackend() = default;

  virtual Preferences preferences() const { return {}; }
  /// The kernel that it would choose for a node that has none.
  virtual const NodeKernel& find_kernel(Sketch& sketch, const Node& node) const = 0;
  /// A kernel that runs the node on the CPU with its operands as they are, as constants need.
  virtual const NodeKernel& host_kernel(Sketch& sketch, const Node& node) const = 0;
  /// Whether a Map of this program gets a fast kernel. Fusion keeps slow ones apart from those.
  virtual bool is_fast(const kernels::MapProgram& /*program*/) const { return false; }
  /// Runs its passes, which leave every node with a kernel.
  virtual void rewrite(Builder& builder, Nodes& nodes) const = 0;
  /// Lays the arena out, and adds the steps of all nodes.
  virtual void bind(Binder& binder, const Nodes& nodes) const;

  /// For the tensors between plans, where the context's allocator is `usual`.
  virtual Allocator tensor_allocator(const Allocator& usual) const { return usual; }
  /// What runs its plans for one worker.
  virtual std::unique_ptr<Executor> make_executor(const Host& host,
                                                  const WorkerOptions& options) const = 0;
};

/// The node's own kernel, or else the one that the sketch's back end would choose.
const NodeKernel& kernel_for(Sketch& sketch, const Node& node);

/// Gives their kernels to the nodes whose kernels pack, and packs them. Constant weights are packed
/// while planning, and others by nodes that this inserts.
void pack_nodes(Builder& builder, Nodes& nodes);

}  // namespace hunch
