// What a file's metadata says of its ports: how images are normalised, and the labels of classes.
#pragma once

#include "hunch/import_settings.h"
#include "tflite/signature.h"

namespace hunch::tflite {

/// The ports of `entry` are the first of `model`. Leaves out a normalisation or labels where
/// `settings` have their own.
void apply_metadata(File& file, const EntryPoint& entry, const ImportSettings& settings,
                    Model& model);

}  // namespace hunch::tflite
