// Recognises files by their first bytes.
#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace hunch {

/// Whether the asset's identifier is there. The rest may still be truncated or damaged.
bool is_asset(std::span<const std::byte> bytes);

/// What a file that is neither an asset nor ONNX seems to be, to follow "it is": "a PNG image", "a
/// Git LFS pointer; run git lfs pull". Empty when unknown.
std::string describe_foreign_file(std::span<const std::byte> bytes);

}  // namespace hunch
