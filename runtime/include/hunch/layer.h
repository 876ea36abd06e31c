// Layers, and the slots that join them. A Model owns its layers; see model.h.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "hunch/tensor_descriptor.h"
#include "hunch/xlib_names.h"

namespace hunch {

class Layer;
class Model;
class OutputSlot;

/// A branch of an If, or a loop's body. It is a closed model: what it needs from outside arrives
/// through its inputs. To edit one, clone it and set the attribute again.
using Subgraph = std::shared_ptr<const Model>;

using AttributeValue = std::variant<int64_t, float, std::string, std::vector<int64_t>,
                                    std::vector<float>, std::vector<std::string>, Tensor, Subgraph>;

struct Attribute {
  std::string name;
  AttributeValue value;
};

std::string to_string(const AttributeValue& value);

enum class LayerFlags : uint32_t {
  none = 0,
  preserve = 1,  // never folded, merged, fused or removed by the optimiser
};

constexpr LayerFlags operator|(LayerFlags a, LayerFlags b) {
  return static_cast<LayerFlags>(static_cast<uint32_t>(a) | static_cast<uint32_t>(b));
}

/// Where a layer reads a tensor. With no source, it is an optional input that was left out.
class InputSlot {
 public:
  InputSlot(const InputSlot&) = delete;
  InputSlot& operator=(const InputSlot&) = delete;
  ~InputSlot() = default;

  Layer& layer() { return *layer_; }
  const Layer& layer() const { return *layer_; }
  int index() const { return index_; }
  OutputSlot* source() { return source_; }
  const OutputSlot* source() const { return source_; }

  /// Does nothing if there is no source.
  void disconnect();

  /// The override if there is one, else the source's descriptor, else an empty one.
  const TensorDescriptor& descriptor() const;
  bool has_override() const { return override_.has_value(); }
  /// `std::nullopt` removes the override.
  void override_descriptor(std::optional<TensorDescriptor> descriptor);

 private:
  friend class Layer;
  friend class OutputSlot;
  InputSlot(Layer& layer, int index) : layer_(&layer), index_(index) {}

  Layer* layer_;
  int index_;
  OutputSlot* source_ = nullptr;
  std::optional<TensorDescriptor> override_;
};

/// A tensor that a layer makes, and that any number of input slots read.
class OutputSlot {
 public:
  OutputSlot(const OutputSlot&) = delete;
  OutputSlot& operator=(const OutputSlot&) = delete;
  ~OutputSlot() = default;

  Layer& layer() { return *layer_; }
  const Layer& layer() const { return *layer_; }
  int index() const { return index_; }

  /// The tensor's name in the source file. May be empty.
  const std::string& name() const { return name_; }
  void set_name(std::string name) { name_ = std::move(name); }

  /// A model's input must match its descriptor. Elsewhere it is only a hint, which planning never
  /// relies on.
  const TensorDescriptor& descriptor() const { return descriptor_; }
  void set_descriptor(TensorDescriptor descriptor) { descriptor_ = std::move(descriptor); }

  /// In the order in which they were connected.
  std::span<InputSlot* const> readers() { return readers_; }
  std::span<const InputSlot* const> readers() const { return {readers_.data(), readers_.size()}; }

  /// Fails if `reader` already has a source, or belongs to another model.
  Status connect(InputSlot& reader);
  /// Makes every reader of this slot read `other` instead.
  Status move_readers_to(OutputSlot& other);

 private:
  friend class Layer;
  friend class InputSlot;
  OutputSlot(Layer& layer, int index) : layer_(&layer), index_(index) {}

  Layer* layer_;
  int index_;
  std::string name_;
  TensorDescriptor descriptor_;
  std::vector<InputSlot*> readers_;
};

/// One operation. Types have the names and meanings of ONNX opset 27; `layer_types()` lists them.
/// Three types are the graph's ends: "Input", "Output", and "Constant" with its attribute `value`.
/// A reference to a layer or slot stays valid until that layer is removed.
class Layer {
 public:
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  ~Layer();

  /// Unique in its model, never reused, and kept by cloning and saving.
  uint32_t id() const { return id_; }
  const std::string& type() const { return type_; }
  const std::string& name() const { return name_; }
  void set_name(std::string name) { name_ = std::move(name); }

  LayerFlags flags() const { return flags_; }
  void set_flags(LayerFlags flags) { flags_ = flags; }
  bool has_flag(LayerFlags flag) const { return (flags_ | flag) == flags_; }

  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(outputs_.size()); }
  InputSlot& input(int index) { return *inputs_[static_cast<size_t>(index)]; }
  const InputSlot& input(int index) const { return *inputs_[static_cast<size_t>(index)]; }
  OutputSlot& output(int index = 0) { return *outputs_[static_cast<size_t>(index)]; }
  const OutputSlot& output(int index = 0) const { return *outputs_[static_cast<size_t>(index)]; }
  /// Adds input slots without a source, or disconnects and drops the last ones.
  void set_input_count(int count);

  /// Sorted by name.
  std::span<const Attribute> attributes() const { return attributes_; }
  const AttributeValue* find_attribute(std::string_view name) const;
  /// Null if the attribute is absent or of another type.
  template <class T>
  const T* attribute(std::string_view name) const {
    return std::get_if<T>(find_attribute(name));
  }
  Layer& set_attribute(std::string name, AttributeValue value);
  void remove_attribute(std::string_view name);

  /// A Constant's tensor; null for every other type.
  const Tensor* constant() const;

  /// The names of the layers whose work the optimiser folded into this one.
  std::span<const std::string> absorbed() const { return absorbed_; }
  /// Records that this layer now does the work of `other`, and of all that `other` absorbed.
  void absorb(const Layer& other);

  /// One line: type, name, attributes, and the tensors read and made.
  std::string to_string() const;

 private:
  friend class Model;
  friend class OutputSlot;
  friend struct ModelAccess;
  Layer(const void* owner, uint32_t id, std::string type, std::string name, int inputs,
        int outputs);

  const void* owner_;
  uint32_t id_;
  LayerFlags flags_ = LayerFlags::none;
  std::string type_;
  std::string name_;
  std::vector<std::unique_ptr<InputSlot>> inputs_;
  std::vector<std::unique_ptr<OutputSlot>> outputs_;
  std::vector<Attribute> attributes_;
  std::vector<std::string> absorbed_;
};

}  // namespace hunch
