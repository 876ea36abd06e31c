// ONNX declares no quantisation on a graph's inputs and outputs; the layers beside them have it.
#pragma once

#include "hunch/model.h"

namespace hunch::onnx {

/// Gives each integer port the constant scale and zero point with which all its readers dequantise
/// it, or with which its source quantised it.
void declare_port_quantization(Model& model);

}  // namespace hunch::onnx
