// TensorFlow Lite (LiteRT) files. docs/tflite.md says what becomes of them.
#pragma once

#include "hunch/import_settings.h"

namespace hunch::tflite {

bool is_tflite(std::span<const std::byte> bytes);

/// Takes the signature and `stand_ins` from `settings`, and leaves out the metadata that they
/// replace. The model keeps no pointer into `bytes`. Throws a Failure.
Model build_model(std::span<const std::byte> bytes, const ImportSettings& settings,
                  const Limits& limits);

}  // namespace hunch::tflite
