#pragma once

#include "hunch/model.h"
#include "onnx/proto.h"

namespace hunch::onnx {

/// The checked Model for a parsed file. External weights are looked for in `folder`; if it is
/// empty, they are refused. With `stand_ins`, unknown operators become StandIn layers.
Model build_model(const ModelProto& file, std::string_view folder, bool stand_ins,
                  const Limits& limits);

}  // namespace hunch::onnx
