// Which operators, in which opsets, can be imported.
#pragma once

#include "onnx/draft.h"
#include "onnx/proto.h"

namespace hunch::onnx {

bool is_supported(const NodeProto& node);

/// Throws one error that lists every unsupported operator of the graph, its subgraphs and the
/// functions that they call.
void check_operators(const ModelProto& model);

/// Brings the draft of `node` to opset 27, or throws if its version cannot be.
void upgrade(Draft& draft, const NodeProto& node, const Opsets& opsets, const ModelProto& model);

/// Records the domain, type and opset of `node` in the draft of its StandIn.
void name_stand_in(Draft& draft, const NodeProto& node, const Opsets& opsets);

}  // namespace hunch::onnx
