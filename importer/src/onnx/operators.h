// Which operators, in which opsets, can be imported, and how older forms become layers.
#pragma once

#include "onnx/draft.h"
#include "onnx/proto.h"

namespace hunch::onnx {

inline constexpr int64_t newest_opset = 27;

struct Rewrite {
  std::string_view type;
  int64_t last_opset;  // it applies up to this one
  void (*apply)(Draft& draft);
  /// Checked before `apply`, which may rely on the required inputs being there.
  size_t required_inputs = 0;
  size_t most_inputs = SIZE_MAX;
};

/// For ONNX's own domain. The first row that applies to a node is the only one used.
std::span<const Rewrite> upgrades();
/// For ONNX Runtime's domain, com.microsoft.
std::span<const Rewrite> onnx_runtime_rewrites();

bool is_supported(const NodeProto& node);

/// Throws one error that lists every unsupported operator of the graph, its subgraphs and the
/// functions that they call.
void check_operators(const ModelProto& model);

/// Brings the draft of `node` to opset 27, or throws if its version cannot be.
void upgrade(Draft& draft, const NodeProto& node, const Opsets& opsets, const ModelProto& model);

/// Records the domain, type and opset of `node` in the draft of its StandIn.
void name_stand_in(Draft& draft, const NodeProto& node, const Opsets& opsets);

}  // namespace hunch::onnx
