// The alignment that tensors, files in memory and an asset's weights share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace hunch {

inline constexpr size_t tensor_alignment = 64;

/// Uninitialised, and never null. Throws a Failure that gives the size.
std::shared_ptr<std::byte> allocate_aligned(size_t bytes);

inline bool is_aligned(const void* pointer, size_t alignment) {
  return reinterpret_cast<uintptr_t>(pointer) % alignment == 0;
}

}  // namespace hunch
