// The subgraph that is imported, what its ports are called, and what the metadata says of them.
#pragma once

#include "hunch/import_settings.h"
#include "tflite/file.h"

namespace hunch::tflite {

struct EntryPort {
  std::string name;
  std::string tensor_name;  // empty if that is `name`
  int64_t tensor = 0;
  /// Among the subgraph's own inputs or outputs; -1 for an output that only the signature has.
  int64_t position = -1;
};

struct EntryPoint {
  int64_t subgraph = 0;
  /// In the signature's order, and then those that it leaves out.
  std::vector<EntryPort> inputs;
  std::vector<EntryPort> outputs;
};

/// The signature of the first subgraph comes first.
std::vector<std::string> signature_names(File& file);

/// With an empty `signature`, the file's only one, or its first subgraph if it has none. Throws if
/// that leaves a choice.
EntryPoint find_entry(File& file, std::string_view signature);

/// The ports of `entry` are the first of `model`. Leaves out a normalisation or labels where
/// `settings` have their own.
void apply_metadata(File& file, const EntryPoint& entry, const ImportSettings& settings,
                    Model& model);

}  // namespace hunch::tflite
