// What the layers that make sequences share with the loops that do.
#pragma once

#include <cstdint>

namespace hunch {

inline constexpr int64_t max_sequence_length = 1 << 16;

}  // namespace hunch
