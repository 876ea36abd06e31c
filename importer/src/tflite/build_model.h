// TensorFlow Lite (LiteRT) files. docs/tflite.md says what becomes of them.
#pragma once

#include "hunch/model.h"

namespace hunch::tflite {

bool has_signature(std::span<const std::byte> bytes);

/// The file's first subgraph. The model keeps no pointer into `bytes`. Throws a Failure.
Model build_model(std::span<const std::byte> bytes, bool stand_ins, const Limits& limits);

}  // namespace hunch::tflite
