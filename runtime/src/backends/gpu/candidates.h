// The OpenCL kernels' side of each primitive. A family lists its own, in a file under bind/.
#pragma once

#include "backends/gpu/launch.h"
#include "ir/ops.h"

namespace hunch::opencl {

struct Candidate {
  const kernels::Primitive* primitive;
  /// Adds up to `max_launches` steps, through Launch.
  void (*bind)(Binder& binder, const Node& node);
  /// Null: always. Float64 on a device without it, and operands that an int cannot index, are left
  /// to the CPU before this is asked. The first candidate that applies takes the node.
  bool (*applies)(Sketch& sketch, const Node& node) = nullptr;
  /// Rewrites the node's operands into what the kernel reads, and may emit nodes to run before it.
  /// Nodes of constants alone are computed on the CPU while planning. The node may become one of
  /// another primitive.
  void (*pack)(Builder& builder, Node& node) = nullptr;
  /// It converts between its operands' types, so that any float32 one may be stored as float16.
  bool converts = false;
  /// It honours Node::epilogue, and the residual and slope inputs.
  bool has_epilogue = false;
};

inline constexpr size_t max_launches = 4;

using Candidates = std::vector<Candidate>;

Candidates product_candidates();
Candidates elementwise_candidates();
Candidates indexing_candidates();
Candidates row_candidates();
Candidates selection_candidates();
Candidates image_candidates();
Candidates iterative_candidates();
Candidates custom_candidates();

/// Null for a node that is left to the CPU.
const Candidate* find_candidate(Sketch& sketch, const Node& node);

}  // namespace hunch::opencl
