// Weights that an ONNX model keeps in other files.
#pragma once

#include "onnx/proto.h"

namespace hunch::onnx {

/// The folder that holds the file `path`; never empty.
std::string folder_of(std::string_view path);

/// Reads a tensor whose elements are in a file. That file must lie inside `folder` once links are
/// resolved, so that a downloaded model cannot read a player's other files. An empty `folder`
/// allows none.
Tensor read_external_tensor(const TensorProto& proto, const TensorView& layout,
                            std::string_view folder);

}  // namespace hunch::onnx
