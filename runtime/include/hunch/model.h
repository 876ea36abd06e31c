// A network as a graph of layers: what importers make, assets store, and workers are made from.
//
//   hunch::Model model;
//   auto x = model.add_input("x", {hunch::DataType::float32, {"batch", 4}});
//   auto relu = model.add_layer("Relu", "relu", {*x});
//   auto y = model.add_output("y", (*relu)->output());
//   auto saved = model.save("relu.hunch");
//
// Any number of threads may read a model while none edits it.
#pragma once

#include <map>

#include "hunch/hooks.h"
#include "hunch/layer.h"
#include "hunch/texture.h"
#include "hunch/xlib_names.h"

namespace hunch {

/// Stands for one input or one output of a model; no input shares its id with an output. Ids
/// survive editing, optimising and saving, and finding a tensor by id compares no strings.
enum class BindingId : int32_t {};

/// An input or output, by name or by id. Borrows the name.
struct Binding {
  Binding(BindingId id) : id(id), by_id(true) {}
  Binding(std::string_view name) : name(name) {}
  Binding(const std::string& name) : name(name) {}
  Binding(const char* name) : name(name ? name : "") {}
  /// An integer position cannot be a Binding: take the id from `inputs()` or `outputs()`.
  template <std::integral T>
  Binding(T position) = delete;
  Binding(std::nullptr_t) = delete;

  std::string_view name;
  BindingId id{};
  bool by_id = false;
};

/// A model's input or output.
struct Port {
  std::string name;
  BindingId id{};
  TensorDescriptor descriptor;
  uint32_t layer_id = 0;  // its Input or Output layer
  /// What each class of an output is called.
  std::vector<std::string> labels{};
  /// How the tensor relates to an image, if it is one.
  std::optional<TextureOptions> texture{};
  /// A second name, such as that of the tensor behind a TFLite signature's port, or empty. It finds
  /// the port wherever a name does, unless another port is named so.
  std::string tensor{};

  bool matches(const Binding& binding) const {
    if (binding.by_id) return id == binding.id;
    return name == binding.name || (!tensor.empty() && tensor == binding.name);
  }
  /// The port's texture options and layout, with each field that `overrides` gives.
  TextureOptions texture_with(const TextureOptions& overrides) const;
};

/// The conversions of texture.h with a port's quantisation, and with `options` over the port's own.
/// They are templates so that braces never mean a port.
template <std::same_as<Port> Input>
Result<ImageTensor> image_to_tensor(const ImageView& image, const Input& input,
                                    const TextureOptions& options = {}, const Limits& limits = {}) {
  return image_to_tensor(image, input.descriptor, input.texture_with(options), limits);
}
template <std::same_as<Port> Output>
Status tensor_to_image(const TensorView& tensor, const Output& output,
                       const MutableImageView& image, const TextureOptions& options = {}) {
  return tensor_to_image(tensor, image, output.texture_with(options),
                         output.descriptor.quantization());
}

/// State: after each run, `input` is that run's `output`.
struct FeedBack {
  BindingId output{};
  BindingId input{};
  /// With no tensor, the state starts as zeros. A dynamic dimension along which it grows, as a
  /// key/value cache does, is then 0, and any other is 1.
  Tensor initial{};
};

/// Free text about a model, such as its licence or training run. Hunch gives no key a meaning.
using Metadata = std::map<std::string, std::string, std::less<>>;

struct LoadOptions {
  /// Use the weights where they lie: map the file, or keep pointing into the caller's memory, which
  /// must be aligned to 64 bytes. The bytes must stay unchanged until the model and everything made
  /// from it are destroyed.
  bool in_place = false;
  Limits limits{};
  /// Supplies the weights. It must work until the model and everything made from it are destroyed.
  Allocator allocator{};
};

/// Where an asset's bytes come from, in order: a pack file, a decompressor, a cipher.
struct AssetReader {
  /// Writes up to `bytes` into `buffer`, and returns how many: 0 at the end, and a negative number
  /// on failure. Only called during `Model::load`, on its thread.
  int64_t (*read)(void* buffer, size_t bytes, void* user) = nullptr;
  void* user = nullptr;
  /// The asset's length, past which nothing is read. 0: to the end, which takes more memory.
  uint64_t size = 0;
};

class Model {
 public:
  Model();
  Model(Model&& other) noexcept;
  Model& operator=(Model&& other) noexcept;
  ~Model();

  /// Reads a `.hunch` asset. Paths are UTF-8.
  static Result<Model> load(std::string_view path, const LoadOptions& options = {});
  static Result<Model> load_memory(std::span<const std::byte> bytes,
                                   const LoadOptions& options = {});
  /// Reads an asset through `reader`. Fails if `options.in_place` is set.
  static Result<Model> load(const AssetReader& reader, const LoadOptions& options = {});
  /// Replaces `path` atomically: on any failure the old file is whole. Equal models give equal
  /// bytes.
  Status save(std::string_view path) const;
  Result<std::vector<std::byte>> serialize() const;

  /// The same graph, with the same ids. Constants are shared, not copied.
  Model clone() const;

  const std::string& name() const;
  void set_name(std::string name);
  Metadata& metadata();
  const Metadata& metadata() const;

  /// Fails if there is an input of that name already.
  Result<OutputSlot*> add_input(std::string name, TensorDescriptor descriptor);
  /// Fails if there is an output of that name already. Any tensor may be an output.
  Result<BindingId> add_output(std::string name, OutputSlot& source);
  OutputSlot& add_constant(std::string name, Tensor value);
  /// A layer that reads `sources`; a null one leaves its slot without a source. The type and the
  /// attributes are checked when a worker is made.
  Result<Layer*> add_layer(std::string type, std::string name,
                           const std::vector<OutputSlot*>& sources, int output_count = 1);

  /// Puts `layer` between `reader` and its source, through the layer's first input, which must be
  /// free, and its first output.
  Status insert(Layer& layer, InputSlot& reader);
  /// Gives the readers of `layer` to the same outputs of `replacement`, and its sources to the same
  /// inputs if `replacement` has no source yet; then removes `layer`.
  Status replace(Layer& layer, Layer& replacement);
  /// Disconnects and destroys `layer`. Removing an Input or Output layer removes its port.
  Status remove(Layer& layer);

  /// In the order in which they were added, the Input, Output and Constant layers among them.
  std::vector<Layer*> layers();
  std::vector<const Layer*> layers() const;
  /// Each layer after its sources, and otherwise in the order of `layers`. Fails on a cycle.
  Result<std::vector<const Layer*>> sorted_layers() const;
  /// Null if there is none.
  Layer* find_layer(uint32_t id);
  const Layer* find_layer(uint32_t id) const;
  Layer* find_layer(std::string_view name);
  const Layer* find_layer(std::string_view name) const;

  /// In the order in which they were added.
  std::vector<Port> inputs() const;
  std::vector<Port> outputs() const;

  /// Fails if another port of that kind is named so. The old name becomes the port's `tensor`, if
  /// it has none.
  Status rename_input(Binding input, std::string name);
  Status rename_output(Binding output, std::string name);

  // The calls below store notes with the model, so that game code need not repeat them. Removing a
  // port removes its notes.

  /// Sets `Port::tensor`.
  Status set_input_tensor_name(Binding input, std::string tensor);
  Status set_output_tensor_name(Binding output, std::string tensor);
  /// Fails if the output holds scores for another number of classes.
  Status set_labels(Binding output, std::vector<std::string> labels);
  /// Workers convert images with these options, and with what a call gives over them.
  Status set_input_texture(Binding input, const std::optional<TextureOptions>& options);
  Status set_output_texture(Binding output, const std::optional<TextureOptions>& options);
  /// Makes every worker and batcher of this model keep `input` as state. Replaces what fed `input`
  /// before. Fails if `output` feeds another input, or if the types or shapes cannot agree. With no
  /// `initial`, a quantised state starts at its zero point.
  Status feed_back(Binding output, Binding input, Tensor initial = {});
  /// Stops keeping `input` as state.
  Status remove_feed_back(Binding input);
  /// In the order of their inputs.
  std::vector<FeedBack> feed_backs() const;

 private:
  friend struct ModelAccess;
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Rewrites `model` into a faster one with the same inputs and outputs. Making a worker does this
/// to a copy; doing it before saving makes that quicker.
Status optimize(Model& model, const Limits& limits = {});

}  // namespace hunch
