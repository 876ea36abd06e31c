// TensorFlow Lite (LiteRT) files. docs/tflite.md says what becomes of them.
#pragma once

#include "hunch/import_settings.h"

namespace hunch::tflite {

bool is_tflite(std::span<const std::byte> bytes);

// These throw a Failure.

/// That of the first subgraph comes first.
std::vector<std::string> signature_names(std::span<const std::byte> bytes, const Limits& limits);

/// Takes the signature and `stand_ins` from `settings`, and leaves out the metadata that they
/// replace. The model keeps no pointer into `bytes`.
Model build_model(std::span<const std::byte> bytes, const ImportSettings& settings,
                  const Limits& limits);

}  // namespace hunch::tflite
