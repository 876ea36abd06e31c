// Turns other frameworks' files into models. Part of the importer library, which a game that ships
// only `.hunch` assets need not link.
//
//   auto model = hunch::import_model("policy.onnx");
//   if (model) status = model->save("policy.hunch");
#pragma once

#include "hunch/import_settings.h"
#include "hunch/model.h"
#include "hunch/xlib_names.h"

namespace hunch {

struct ImportOptions {
  /// Where `import_model_memory` finds external weight files. With none, it refuses a model that
  /// has any. `import_model` uses the model's own folder.
  std::string weights_folder{};
  /// Import an operator that Hunch lacks as a StandIn with its domain, type and attributes, instead
  /// of failing. See custom_layer.h.
  bool stand_ins = false;
  Limits limits{};
  /// Which of a TFLite file's signatures to import, in place of the one that the settings name.
  /// A file that has several needs a choice.
  std::string signature{};
  /// In place of the settings beside the source. `ImportSettings()` leaves the source as it is.
  std::optional<ImportSettings> settings{};
};

/// Reads an ONNX or TFLite file or a `.hunch` asset, recognised by its content. The path is UTF-8.
/// If the file uses operators that Hunch lacks, the error lists them all. An ONNX or TFLite file
/// gets the settings beside it, in `ImportSettings::path_for(path)`.
Result<Model> import_model(std::string_view path, const ImportOptions& options = {});
/// The model keeps no pointer into `bytes`.
Result<Model> import_model_memory(std::span<const std::byte> bytes,
                                  const ImportOptions& options = {});

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Reads one ONNX TensorProto, the content of a `.pb` file.
Result<NamedTensor> import_tensor_proto(std::span<const std::byte> bytes);

}  // namespace hunch
