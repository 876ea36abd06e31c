// Weights that an ONNX model keeps in other files.
#pragma once

#include "onnx/proto.h"

namespace hunch::onnx {

/// The folder that holds the file `path`; never empty.
std::string folder_of(std::string_view path);

/// The paths of the files that hold the weights of the model at `path`, sorted; they may be
/// missing. None if `bytes`, its content, is no ONNX model. Those that `read_external_tensor` would
/// refuse to open are left out.
std::vector<std::string> external_files(std::span<const std::byte> bytes, std::string_view path,
                                        const Limits& limits = {});

/// Reads a tensor whose elements are in a file. That file must lie inside `folder` once links are
/// resolved, so that a downloaded model cannot read a player's other files. An empty `folder`
/// allows none.
Tensor read_external_tensor(const TensorProto& proto, const TensorView& layout,
                            std::string_view folder);

}  // namespace hunch::onnx
