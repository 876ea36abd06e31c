// The one header of importer/src that the tools, the editor and the C API may include. It has the
// steps of `import_model`, for tools that come between a source and its settings.
#pragma once

#include "hunch/import.h"
#include "labels/labels.h"
#include "settings/apply_settings.h"
#include "settings/text_file.h"

namespace hunch {

// These throw a Failure. `bytes` came from `path`, or from memory if that is empty.

/// `import_model` for a caller that has read the file already.
Model import_with_settings(std::span<const std::byte> bytes, std::string_view path,
                           const ImportOptions& options);

/// The settings that `import_model` applies, with the `signature` and `stand_ins` of `options`.
ImportSettings settings_for(std::span<const std::byte> bytes, std::string_view path,
                            const ImportOptions& options);

/// The source that the result of `settings_for` is to be applied to. Errors do not name the path.
Model import_file(std::span<const std::byte> bytes, std::string_view path,
                  const ImportSettings& settings, const ImportOptions& options);

/// The signatures of a TFLite file, starting with the first subgraph's. Other files have none.
std::vector<std::string> signatures_of(std::span<const std::byte> bytes, const Limits& limits = {});

/// The files that hold an ONNX model's external weights, which may be missing. Others have none.
std::vector<std::string> weight_files_of(std::span<const std::byte> bytes, std::string_view path,
                                         const Limits& limits);

/// What importing `path` reads: itself, its settings file even if there is none, and its external
/// weights.
std::vector<std::string> files_of_source(std::string_view path, const Limits& limits = {});

}  // namespace hunch
