#pragma once

#include "onnx/proto.h"

namespace hunch::onnx {

/// Each node after those whose outputs it or its subgraphs read, and otherwise in the file's order.
/// Throws on a cycle.
std::vector<const NodeProto*> sort_nodes(const std::vector<NodeProto>& nodes);

}  // namespace hunch::onnx
