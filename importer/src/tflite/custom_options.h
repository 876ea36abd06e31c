// The options of a custom operator, which by convention are a FlexBuffers map.
#pragma once

#include "tflite/graph.h"

namespace hunch::tflite {

/// The numbers, booleans and strings of the map. None if `bytes` are something else.
Attributes read_custom_options(File& file, std::span<const std::byte> bytes);

}  // namespace hunch::tflite
