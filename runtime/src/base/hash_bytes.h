// Names contents by a hash that is too wide to collide.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace hunch {

/// Identifies a constant by its contents, or by how it is computed.
using ConstantKey = std::pair<uint64_t, uint64_t>;

ConstantKey hash_bytes(const void* data, size_t size, const ConstantKey& seed);

}  // namespace hunch
