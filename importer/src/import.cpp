#include "hunch/import.h"

#include "importer_internal.h"
#include "internal.h"
#include "onnx/build_model.h"
#include "onnx/external_data.h"
#include "onnx/tensors.h"
#include "settings/apply_settings.h"
#include "settings/weights.h"
#include "tflite/build_model.h"
#include "tflite/signature.h"

namespace hunch {

/// The settings that a model was imported with.
struct AppliedSettings {
  std::string path;  // of the source; absolute, or empty for one in memory
  ImportSettings settings;
};

namespace {

constexpr std::string_view no_model = "not an ONNX model, a TFLite model or a Hunch asset";

/// ONNX has no signature, so only a file that fails to parse is asked what else it might be.
onnx::ModelProto parse_or_identify(std::span<const std::byte> bytes, std::string_view path,
                                   const Limits& limits) {
  try {
    return onnx::parse_model(as_text(bytes), limits);
  } catch (const Failure& failure) {
    const FileKind kind = identify_file(bytes, path);
    const bool is_known = kind.group != FileKind::Group::unknown;
    if (is_known && kind.group != FileKind::Group::source) {
      fail(ErrorCode::bad_format, "{}: it is {}", no_model, kind.description());
    }
    if (failure.error().code != ErrorCode::bad_format) throw;
    if (is_known) fail(ErrorCode::bad_format, "the ONNX file is {}", failure.error().message);
    fail(ErrorCode::bad_format, "{}", no_model);
  }
}

/// Only converting the weights needs the model optimised.
Model edited_source(std::span<const std::byte> bytes, std::string_view path,
                    const ImportSettings& settings, const ImportOptions& options) {
  Model model = import_file(bytes, path, settings, options);
  with_context("its import settings", [&] {
    edit_model(model, settings, options.limits);
    if (settings.weights == WeightFormat::f32) return;
    optimize_and_convert_weights(model, settings.weights, options.limits);
  });
  return model;
}

/// `settings` without the fields that only choose how the source is read.
ImportSettings edits_of(ImportSettings settings) {
  settings.signature.clear();
  settings.stand_ins = false;
  return settings;
}

/// The source of `model`, read again for other settings, since baked normalisations, rounded
/// weights and cut layers cannot be taken back.
Model source_again(const Model& model, const AppliedSettings& applied, ImportSettings settings,
                   const Limits& limits) {
  const auto refuse = [](std::string_view cause) {
    fail(ErrorCode::invalid_state,
         "the model was imported with other settings, and {}; import it with these as "
         "ImportOptions::settings, or with ImportSettings() there",
         cause);
  };
  if (applied.path.empty()) refuse("from memory");
  const SharedBytes file = read_file(applied.path, limits);
  const ImportOptions options{.limits = limits};
  const auto content_of = [&](Model imported) {
    unwrap(optimize(imported, limits));
    return unwrap(imported.serialize());
  };
  if (content_of(edited_source(file.bytes, applied.path, applied.settings, options)) !=
      content_of(model.clone())) {
    refuse(text("it or '{}' has changed since", applied.path));
  }
  if (settings.signature.empty()) settings.signature = applied.settings.signature;
  settings.stand_ins |= applied.settings.stand_ins;
  return import_file(file.bytes, applied.path, settings, options);
}

}  // namespace

ImportSettings settings_for(std::span<const std::byte> bytes, std::string_view path,
                            const ImportOptions& options) {
  ImportSettings settings = options.settings ? *options.settings
                            : path.empty() || is_asset(bytes)
                                ? ImportSettings()
                                : unwrap(ImportSettings::load_for(path));
  if (!options.signature.empty()) settings.signature = options.signature;
  // Settings that name no signature were made for the first subgraph.
  if (settings.signature.empty() && settings != ImportSettings()) {
    const auto names = guarded([&] { return signatures_of(bytes, options.limits); });
    if (names && names->size() > 1) settings.signature = names->front();
  }
  settings.stand_ins |= options.stand_ins;
  return settings;
}

Model import_file(std::span<const std::byte> bytes, std::string_view path,
                  const ImportSettings& settings, const ImportOptions& options) {
  const Limits& limits = options.limits;
  check_file_size(limits, bytes.size());
  if (bytes.empty()) fail(ErrorCode::bad_format, "the file is empty");
  if (tflite::is_tflite(bytes)) return tflite::build_model(bytes, settings, limits);
  Model model = is_asset(bytes) ? unwrap(Model::load_memory(bytes, {.limits = limits}))
                                : onnx::build_model(
                                      parse_or_identify(bytes, path, limits),
                                      path.empty() ? options.weights_folder : onnx::folder_of(path),
                                      settings.stand_ins, limits);
  require_argument(settings.signature.empty(),
                   "it has no signature '{}': only TFLite files have any", settings.signature);
  return model;
}

std::vector<std::string> signatures_of(std::span<const std::byte> bytes, const Limits& limits) {
  if (!tflite::is_tflite(bytes)) return {};
  tflite::File file(bytes, limits);
  return tflite::signature_names(file);
}

std::vector<std::string> weight_files_of(std::span<const std::byte> bytes, std::string_view path,
                                         const Limits& limits) {
  return onnx::external_files(bytes, path, limits);
}

std::vector<std::string> files_of_source(std::string_view path, const Limits& limits) {
  std::vector<std::string> files{std::string(path), ImportSettings::path_for(path)};
  // Reading a pipe would take its bytes.
  if (start_of_file(to_path(path), 1).empty()) return files;
  for (std::string& file : onnx::external_files(read_file(path, limits).bytes, path, limits)) {
    files.push_back(std::move(file));
  }
  return files;
}

Model import_with_settings(std::span<const std::byte> bytes, std::string_view path,
                           const ImportOptions& options) {
  const ImportSettings settings = settings_for(bytes, path, options);
  const auto make = [&] { return edited_source(bytes, path, settings, options); };
  Model model = path.empty() ? make() : with_context(path, make);
  if (edits_of(settings) != ImportSettings()) {
    ModelAccess::notes(model).applied = std::make_shared<const AppliedSettings>(AppliedSettings{
        path.empty() ? "" : to_utf8(std::filesystem::absolute(to_path(path))), settings});
  }
  return model;
}

Result<Model> import_model(std::string_view path, const ImportOptions& options) {
  return guarded(
      [&] { return import_with_settings(read_file(path, options.limits).bytes, path, options); });
}

Result<Model> import_model_memory(std::span<const std::byte> bytes, const ImportOptions& options) {
  return guarded([&] { return import_with_settings(bytes, {}, options); });
}

Result<Model> apply_settings(const Model& source, const ImportSettings& settings,
                             const Limits& limits) {
  return guarded([&] {
    const AppliedSettings* applied = ModelAccess::notes(source).applied.get();
    const bool has_them =
        applied && edits_of(applied->settings) == edits_of(settings) &&
        (settings.signature.empty() || settings.signature == applied->settings.signature);
    Model model =
        applied && !has_them ? source_again(source, *applied, settings, limits) : source.clone();
    if (!has_them) edit_model(model, settings, limits);
    const bool is_finished = has_them && ModelAccess::notes(model).optimizer == optimizer_version;
    if (!is_finished) optimize_and_convert_weights(model, settings.weights, limits);
    ModelAccess::notes(model).applied = nullptr;
    return model;
  });
}

Result<NamedTensor> import_tensor_proto(std::span<const std::byte> bytes) {
  return guarded([&] {
    return with_context("TensorProto", [&] {
      if (bytes.empty()) fail(ErrorCode::bad_format, "the file is empty");
      ImportBudget budget({});
      const onnx::TensorProto proto = onnx::parse_tensor(as_text(bytes), budget);
      return NamedTensor{std::string(proto.name), onnx::read_tensor(proto, {})};
    });
  });
}

}  // namespace hunch
