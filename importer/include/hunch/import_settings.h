// What to do to a model on its way into an asset, and the JSON file that says so.
//
//   auto settings = hunch::ImportSettings::load_for("detector.onnx");
//   settings->weights = hunch::WeightFormat::f16;
//   auto source = hunch::import_model("detector.onnx", {.settings = *settings});
//   auto model = hunch::apply_settings(*source, *settings);
//   if (model) status = model->save("detector.hunch");
//
// docs/pipeline.md describes the file.
#pragma once

#include "hunch/model.h"
#include "hunch/xlib_names.h"

namespace hunch {

/// How the weights of convolutions, matrix products, recurrent layers and embeddings are stored.
/// Models compute in the same types whichever it is.
enum class WeightFormat : uint8_t {
  f32,   // as the source has them, which may be smaller
  f16,   // a float16 Constant, and a Cast
  int8,  // an int8 Constant, and a DequantizeLinear with a scale for each channel
};

/// "f32", "f16", "int8"
const char* to_string(WeightFormat format);

struct FeedBackSettings {
  std::string output;
  /// Of the initial value. With none, the input's, with its dynamic dimensions as in `FeedBack`.
  std::optional<std::vector<int64_t>> shape{};
  /// Its elements: none for zeros, one for all of them, or one for each.
  std::vector<float> values{};

  bool operator==(const FeedBackSettings& other) const = default;
};

struct InputSettings {
  /// Fixes the dimensions by position; -1 leaves one as it is. Empty leaves all.
  std::vector<int64_t> shape{};
  /// Overrides the source's own options, field by field.
  std::optional<TextureOptions> texture{};
  /// Moves the texture options' scale, mean and deviation into the model, whose input then takes
  /// colours from 0 to 1.
  bool bake_normalization = false;
  std::optional<FeedBackSettings> feed_back{};
  /// Renames the input. Empty leaves its name.
  std::string name{};

  bool operator==(const InputSettings& other) const = default;
};

struct OutputSettings {
  std::vector<std::string> labels{};
  std::optional<TextureOptions> texture{};
  /// Renames the output. Empty leaves its name.
  std::string name{};

  bool operator==(const OutputSettings& other) const = default;
};

struct ImportSettings {
  WeightFormat weights = WeightFormat::f32;
  /// For `ImportOptions::stand_ins`.
  bool stand_ins = false;
  /// Extents for dynamic dimensions, by name.
  std::map<std::string, int64_t> dimensions{};
  /// The tensors that become the outputs, beside those that feed back. Empty keeps them all.
  std::vector<std::string> keep_outputs{};
  /// Added to the source's own.
  Metadata metadata{};
  /// By the name, or the `Port::tensor`, that the port has in the source.
  std::map<std::string, InputSettings> inputs{};
  std::map<std::string, OutputSettings> outputs{};
  /// Which of a TFLite file's signatures to import.
  std::string signature{};

  /// "policy.onnx.import.json" for "policy.onnx". Paths are UTF-8.
  static std::string path_for(std::string_view source);
  /// The settings beside `source`, or the defaults if there is no such file.
  static Result<ImportSettings> load_for(std::string_view source);
  static Result<ImportSettings> load(std::string_view path);
  /// Refuses an unknown or repeated key by name. Every later version of Hunch reads what this one
  /// does.
  static Result<ImportSettings> from_json(std::string_view json);

  /// Replaces `path` atomically.
  Status save(std::string_view path) const;
  /// Leaves out what is not given. Fails for what `from_json` would refuse.
  Result<std::string> to_json() const;

  bool operator==(const ImportSettings& other) const = default;
};

/// The model as `hunch import` saves it: edited, optimised, and with its weights converted. Fails
/// if a setting names what the model lacks. `settings` take the place of those that `import_model`
/// has applied to `source`.
Result<Model> apply_settings(const Model& source, const ImportSettings& settings,
                             const Limits& limits = {});

}  // namespace hunch
