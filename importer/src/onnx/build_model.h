// Turns a parsed ONNX file into a Model.
#pragma once

#include "hunch/model.h"
#include "onnx/proto.h"

namespace hunch::onnx {

/// The checked Model for a parsed file. External weights are looked for in `folder`; if it is
/// empty, they are refused. With `stand_ins`, unknown operators become StandIn layers.
Model build_model(const ModelProto& file, std::string_view folder, bool stand_ins,
                  const Limits& limits);

/// Each node after those whose outputs it or its subgraphs read, and otherwise in the file's order.
/// Throws on a cycle.
std::vector<const NodeProto*> sort_nodes(const std::vector<NodeProto>& nodes);

/// Gives each integer port the constant scale and zero point with which all its readers dequantise
/// it, or with which its source quantised it.
void declare_port_quantization(Model& model);

}  // namespace hunch::onnx
