// What a file's metadata says of its ports: how images are normalised, and the labels of classes.
#include <algorithm>
#include <cmath>

#include "internal.h"
#include "labels/labels.h"
#include "tflite/signature.h"
#include "tflite_metadata_generated.h"
#include "zip.h"

namespace hunch::tflite {
namespace {

using Described = flatbuffers::Vector<flatbuffers::Offset<metadata::Tensor>>;

constexpr float white = 255;

/// A copy, since a buffer need not be aligned. Empty if the file has no metadata.
std::vector<std::byte> verified_metadata(File& file) {
  for (int64_t i = 0; i < count_of(file.root().metadata()); ++i) {
    const schema::NamedBuffer& named = item_of(file.root().metadata(), i, "metadata");
    if (text_of(named.name()) != "TFLITE_METADATA") continue;
    const std::span<const std::byte> stored = file.buffer(named.buffer());
    file.spend(stored.size());
    std::vector<std::byte> copy(stored.begin(), stored.end());
    flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(copy.data()),
                                   std::min<size_t>(copy.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
    if (!copy.empty() && !metadata::VerifyRootBuffer(verifier)) {
      fail(ErrorCode::bad_format, "it is damaged");
    }
    return copy;
  }
  return {};
}

/// result = (x - mean) / deviation. Both lists have one value, or one for each channel.
struct Normalizing {
  std::vector<float> mean;
  std::vector<float> deviation;
};

std::optional<Normalizing> normalizing_of(File& file, const metadata::Tensor& tensor) {
  std::optional<Normalizing> found;
  for (int64_t i = 0; i < count_of(tensor.steps()); ++i) {
    const auto* step = item_of(tensor.steps(), i, "step").options_as_Normalization();
    if (step == nullptr) continue;
    if (found) fail(ErrorCode::unsupported, "it is normalised twice");
    found = {file.read<float>(step->mean()), file.read<float>(step->deviation())};
  }
  if (!found) return found;
  auto& [mean, deviation] = *found;
  if (mean.empty()) mean = {0};
  if (deviation.empty()) deviation = {1};
  if (mean.size() == 1) mean.resize(deviation.size(), float{mean[0]});
  if (deviation.size() == 1) deviation.resize(mean.size(), float{deviation[0]});
  if (mean.size() != deviation.size() ||
      !std::ranges::all_of(mean, [](float value) { return std::isfinite(value); }) ||
      !std::ranges::all_of(deviation, [](float value) { return std::isnormal(value); })) {
    fail(ErrorCode::invalid_model, "it cannot have the mean [{:.100}] and the deviation [{:.100}]",
         join(mean), join(deviation));
  }
  return found;
}

const metadata::Image* image_of(const metadata::Tensor& tensor) {
  return tensor.content() ? tensor.content()->properties_as_Image() : nullptr;
}

/// An output's normalisation leads from the tensor to pixels, where an input's leads from pixels.
TextureOptions texture_for(Normalizing how, bool is_output) {
  for (size_t c = 0; c < how.mean.size(); ++c) {
    if (is_output) {
      how.mean[c] = -how.mean[c] / how.deviation[c];
      how.deviation[c] = 1 / how.deviation[c];
    }
    // White stays 1, so a mean or deviation that a call gives means the same for every model.
    how.mean[c] /= white;
    how.deviation[c] /= white;
  }
  TextureOptions options;
  options.mean = decltype(options.mean)::from(how.mean);
  options.deviation = decltype(options.deviation)::from(how.deviation);
  return options;
}

bool takes_images(const metadata::Tensor& tensor, const TensorDescriptor& declared) {
  const uint32_t pixel = 0;
  return (image_of(tensor) != nullptr || declared.shape().size() == 4) &&
         guarded([&] {
           tensor_form({&pixel, 1, 1}, declared, {});
         }).ok();
}

void apply_normalization(File& file, const metadata::Tensor& tensor, const Port& port,
                         bool is_output, Model& model) {
  const std::optional<Normalizing> how = normalizing_of(file, tensor);
  if (!how) return;
  const TensorDescriptor& declared = port.descriptor;
  if (!takes_images(tensor, declared) || how->mean.size() > 4) {
    model.metadata()[port.name + "/mean"] = join(how->mean);
    model.metadata()[port.name + "/deviation"] = join(how->deviation);
  } else if (is_floating_point(declared.data_type()) || !declared.quantization().scales.empty()) {
    const TextureOptions options = texture_for(*how, is_output);
    unwrap(is_output ? model.set_output_texture(port.id, options)
                     : model.set_input_texture(port.id, options));
  }
}

/// Whether that many labels fit only other outputs than `port`. Some files, such as MediaPipe's
/// hand landmarks, describe their outputs in another order than the graph has them.
bool are_misplaced(const Model& model, const Port& port, size_t count) {
  const auto fits = [&](const Port& output) {
    return guarded([&] { check_labels(model, output, count); }).ok();
  };
  return !fits(port) && std::ranges::any_of(model.outputs(), fits);
}

/// Of several files, which are translations, the first.
void apply_labels(File& file, const metadata::Tensor& tensor, const Port& port, Model& model) {
  using enum metadata::FileRole;
  for (int64_t i = 0; i < count_of(tensor.files()); ++i) {
    const metadata::AttachedFile& attached = item_of(tensor.files(), i, "file");
    if (attached.role() != axis_labels && attached.role() != value_labels) continue;
    const std::string_view name = text_of(attached.name());
    const auto apply = [&] {
      std::vector<std::string> labels =
          parse_label_lines(read_zip_member(file.bytes(), name, file.budget()));
      if (attached.role() == value_labels) {
        ModelAccess::notes(model).ports[port.id].labels = std::move(labels);
      } else if (are_misplaced(model, port, labels.size())) {
        model.metadata()[std::string(name)] = join(labels, "\n");
      } else {
        unwrap(model.set_labels(port.id, labels));
      }
    };
    return with_context(
        [&] { return text("'{}', which labels in the import settings would replace", name); },
        apply);
  }
}

/// The defaults if there are none.
template <class Settings>
Settings settings_of(const std::map<std::string, Settings>& all, const Port& port) {
  auto found = all.find(port.name);
  if (found == all.end() && !port.tensor.empty()) found = all.find(port.tensor);
  return found == all.end() ? Settings() : found->second;
}

/// Calls `body(tensor, port)` for each port that `described` has.
template <class Body>
void for_described(const Described* described, int64_t count, std::span<const EntryPort> entries,
                   std::span<const Port> ports, const char* kind, Body body) {
  if (count_of(described) == 0) return;
  require(count_of(described) == count, "it describes {} {}s, but the graph has {}",
          count_of(described), kind, count);
  for (size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].position < 0) continue;
    with_context([&] { return text("{} '{}'", kind, ports[i].name); },
                 [&] { body(item_of(described, entries[i].position, kind), ports[i]); });
  }
}

}  // namespace

void apply_metadata(File& file, const EntryPoint& entry, const ImportSettings& settings,
                    Model& model) {
  const std::vector<std::byte> bytes = verified_metadata(file);
  const auto* subgraphs = bytes.empty() ? nullptr : metadata::GetRoot(bytes.data())->subgraphs();
  if (entry.subgraph >= count_of(subgraphs)) return;
  const metadata::Subgraph& described = item_of(subgraphs, entry.subgraph, "subgraph");
  const schema::Subgraph& graph = file.subgraph(entry.subgraph);
  const auto normalizes = [](const auto& own) { return own.texture && own.texture->normalizes(); };
  for_described(described.inputs(), count_of(graph.inputs()), entry.inputs, model.inputs(), "input",
                [&](const metadata::Tensor& tensor, const Port& port) {
                  if (normalizes(settings_of(settings.inputs, port))) return;
                  apply_normalization(file, tensor, port, false, model);
                });
  for_described(described.outputs(), count_of(graph.outputs()), entry.outputs, model.outputs(),
                "output", [&](const metadata::Tensor& tensor, const Port& port) {
                  const OutputSettings own = settings_of(settings.outputs, port);
                  if (!normalizes(own)) apply_normalization(file, tensor, port, true, model);
                  if (own.labels.empty()) apply_labels(file, tensor, port, model);
                });
}

}  // namespace hunch::tflite
