// Tells what a file is, so that one which cannot be used is refused with a way out.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace hunch {

/// Whether the asset's identifier is there. The rest may still be truncated or damaged.
bool is_asset(std::span<const std::byte> bytes);

struct FileKind {
  enum class Group {
    unknown,
    asset,
    source,       // ONNX or TFLite
    placeholder,  // what version control or a server leaves in place of any file
    other,
  };

  Group group = Group::unknown;
  std::string name{};          // to follow "it is": "a Git LFS pointer"
  std::string_view way_out{};  // for someone who wanted to load a model: "run git lfs pull"

  /// The name, and then the way out if there is one.
  std::string description() const;
};

/// How many bytes at its start tell a file's kind, but for a Sentis asset's.
inline constexpr size_t identifying_bytes = 512;

/// By content, and where that has no signature, by the extension of `path`. ONNX has none, so its
/// kind is only a guess from the first bytes.
FileKind identify_file(std::span<const std::byte> bytes, std::string_view path = {});

/// Throws unless `is_asset`, and says what the file is instead.
void require_asset(std::span<const std::byte> bytes, std::string_view path = {});

}  // namespace hunch
