// A model's file as it was read, and what import settings make of it in the editor.
#pragma once

#include "hunch/import_settings.h"

namespace hunch::editor {

/// Never changes, so that jobs can share it. An index is a place among the model's inputs or
/// outputs, which is the same in the models that it makes. All that fails throws a Failure.
class SourceFile {
 public:
  /// Reads the file with the signature of `settings`, or else with its first. Operators that Hunch
  /// lacks become StandIns.
  SourceFile(const std::string& path, const ImportSettings& settings);

  /// Makes the model with every setting but those that would hide what the panels let the user
  /// choose: smaller weights, fixed dimensions and the outputs to keep.
  Model to_show(ImportSettings settings) const;
  /// Makes the model with the inputs that the asset will have, and no texture options.
  Model to_feed(ImportSettings settings) const;

  /// The options that an input has under `settings`, with its normalisation even if that is baked.
  TextureOptions texture_of(size_t input, ImportSettings settings) const;

  Model model;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::string> signatures;
  std::string signature;  // the one that was read, if the file has several
  /// The file, its settings and its external weights.
  std::vector<std::string> files;

 private:
  Model with_own_outputs(ImportSettings settings) const;
};

}  // namespace hunch::editor
