// `import_model` for a caller that has read the file already.
#pragma once

#include "hunch/import.h"

namespace hunch {

/// `bytes` came from `path`, or from memory if that is empty. Throws, without naming the path.
Model import_file(std::span<const std::byte> bytes, std::string_view path,
                  const ImportOptions& options);

}  // namespace hunch
