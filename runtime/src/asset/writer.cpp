// Model to bytes. The order of a builder's calls decides the bytes, and C++ leaves the order of
// arguments open, so no call here has two arguments that both write.
#include <asset_generated.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <unordered_map>

#include "asset/format.h"
#include "base/aligned_memory.h"
#include "base/failure.h"
#include "graph/describe.h"
#include "graph/model_access.h"
#include "graph/notes.h"
#include "image/options.h"

namespace hunch {
namespace {

using flatbuffers::Offset;
template <class T>
using List = Offset<flatbuffers::Vector<T>>;

size_t aligned_size(size_t size, size_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

std::vector<int> indices(int count) {
  std::vector<int> all(static_cast<size_t>(count));
  std::iota(all.begin(), all.end(), 0);
  return all;
}

// Most of a graph is a few small descriptors and attributes, over and over. These two give a key
// that tells one from all others, or nothing for one that is too large to share.
std::string sharing_key(const TensorDescriptor& from) {
  if (from.quantization() != Quantization{} || from.shape().size() > max_rank) return {};
  std::string key =
      text("descriptor {} {} {} {}", static_cast<int>(from.data_type()),
           static_cast<int>(from.layout()), static_cast<int>(from.target()), from.has_shape());
  for (const Dimension& dimension : from.shape()) {
    if (dimension.name.size() > max_shared_string) return {};
    key += text(" {} {} {}", dimension.extent, dimension.name.size(), dimension.name);
  }
  return key;
}

std::string sharing_key(const Attribute& from) {
  std::string value;
  if (const auto* integer = std::get_if<int64_t>(&from.value)) {
    value = text("{}", *integer);
  } else if (const auto* real = std::get_if<float>(&from.value)) {
    value = text("{}", std::bit_cast<uint32_t>(*real));
  } else if (const auto* word = std::get_if<std::string>(&from.value);
             word && word->size() <= max_shared_string) {
    value = *word;
  } else if (const auto* list = std::get_if<std::vector<int64_t>>(&from.value);
             list && list->size() <= max_rank) {
    value = join(*list);
  } else {
    return {};
  }
  if (from.name.size() > max_shared_string) return {};
  return text("attribute {} {} {} {}", from.value.index(), from.name.size(), from.name, value);
}

std::string sharing_key(std::span<const Attribute> from) {
  if (from.size() > max_shared_attributes) return {};
  std::string key = "attributes";
  for (const Attribute& attribute : from) {
    const std::string part = sharing_key(attribute);
    if (part.empty()) return {};
    key += text(" {} {}", part.size(), part);
  }
  return key;
}

// These two tell whether a layer can be stored in a short form without loss.
bool has_plain_inputs(const Layer& layer) {
  return std::ranges::all_of(indices(layer.input_count()), [&](int i) {
    const InputSlot& slot = layer.input(i);
    return !slot.has_override() && (slot.source() == nullptr || slot.source()->index() == 0);
  });
}

bool is_plain_constant(const Layer& layer) {
  const Tensor* value = layer.constant();
  if (value == nullptr || layer.attributes().size() != 1 || layer.output_count() != 1) return false;
  return layer.output().descriptor() ==
         TensorDescriptor(TensorView(value->data_type(), value->shape(), nullptr));
}

// Lays out the block after the FlatBuffer, holding equal bytes once.
class WeightBlock {
 public:
  size_t size() const { return size_; }

  uint64_t add(std::span<const std::byte> bytes) {
    if (bytes.empty()) return 0;
    std::vector<Piece>& alike = pieces_[asset_checksum(bytes)];
    for (const Piece& piece : alike) {
      if (piece.bytes.size() == bytes.size() &&
          std::memcmp(piece.bytes.data(), bytes.data(), bytes.size()) == 0) {
        return piece.offset;
      }
    }
    const size_t offset = aligned_size(size_, stored_alignment(bytes.size()));
    alike.push_back({bytes, offset});
    size_ = offset + bytes.size();
    return offset;
  }

  void copy_to(std::byte* block) const {
    for (const auto& [hash, alike] : pieces_) {
      for (const Piece& piece : alike) std::ranges::copy(piece.bytes, block + piece.offset);
    }
  }

 private:
  struct Piece {
    std::span<const std::byte> bytes;
    size_t offset;
  };
  std::unordered_map<uint64_t, std::vector<Piece>> pieces_;  // by hash
  size_t size_ = 0;
};

class Writer {
 public:
  std::vector<std::byte> write(const Model& model) {
    add_graph(model);
    const auto graphs = list(graphs_);
    std::vector<AssetFeature> used{graph_feature, layers_feature, weights_feature};
    if (graphs_.size() > 1) used.push_back(subgraphs_feature);
    if (quantized_) used.push_back(quantization_feature);
    if (has_textures_)
      used.push_back(quantizes_textures_ ? quantized_textures_feature : textures_feature);
    if (has_state_) used.push_back(state_feature);
    const auto features = tables(used, [&](const AssetFeature& feature) {
      return schema::CreateFeature(builder_, name(feature.name), feature.version);
    });
    // The offset is known only once the buffer is finished; any value but the default holds a
    // place.
    schema::FinishAssetBuffer(
        builder_,
        schema::CreateAsset(builder_, features, 1, weights_.size(), graphs,
                            ModelAccess::notes(model).origin, ModelAccess::notes(model).optimizer));
    const size_t weights_offset = aligned_size(builder_.GetSize(), tensor_alignment);
    schema::GetMutableAsset(builder_.GetBufferPointer())->mutate_weights_offset(weights_offset);

    const size_t body_size = weights_offset + weights_.size();
    std::vector<std::byte> bytes(body_size + checksum_size);
    std::memcpy(bytes.data(), builder_.GetBufferPointer(), builder_.GetSize());
    weights_.copy_to(bytes.data() + weights_offset);
    const uint64_t checksum = asset_checksum(std::span(bytes).first(body_size));
    std::memcpy(bytes.data() + body_size, &checksum, checksum_size);
    return bytes;
  }

 private:
  struct Value {
    schema::Value type;
    Offset<void> table;

    template <class T>
    Value(Offset<T> offset) : type(schema::ValueTraits<T>::enum_value), table(offset.Union()) {}
  };

  // FlatBuffers only asserts that a buffer stays under 2 GB.
  void make_room(size_t bytes) const {
    constexpr size_t limit = size_t{1} << 30;
    if (bytes > limit || builder_.GetSize() > limit - bytes) {
      fail(ErrorCode::limit_exceeded, "the graph takes more than 1 GiB without its weights");
    }
  }

  Offset<flatbuffers::String> name(std::string_view value) {
    make_room(value.size());
    if (value.size() > max_shared_string) return builder_.CreateString(value.data(), value.size());
    // The builder's own CreateSharedString keeps a tree, which is slow for a large graph's names.
    Offset<flatbuffers::String>& known = names_[std::string(value)];
    if (known.IsNull())
      known = builder_.CreateString(value.empty() ? "" : value.data(), value.size());
    return known;
  }

  Offset<flatbuffers::String> string(const std::string& value) {
    return value.empty() ? 0 : name(value);
  }

  template <class T>
  List<T> list(const std::vector<T>& values) {
    make_room(values.size() * sizeof(T));
    return values.empty() ? 0 : builder_.CreateVector(values);
  }

  template <class Range, class Make>
  auto tables(const Range& items, Make make) -> List<decltype(make(*items.begin()))> {
    std::vector<decltype(make(*items.begin()))> made;
    for (const auto& item : items) {
      make_room(0);
      made.push_back(make(item));
    }
    return list(made);
  }

  List<Offset<schema::Text>> texts(std::span<const std::string> values) {
    return tables(values, [&](const std::string& each) { return text_table(each); });
  }

  Offset<schema::Text> text_table(const std::string& value) {
    return schema::CreateText(builder_, string(value));
  }

  Offset<schema::Quantization> quantization(const Quantization& from) {
    if (from == Quantization{}) return 0;
    quantized_ = true;
    const auto scales = list(from.scales);
    const auto zero_points = list(from.zero_points);
    schema::QuantizationBuilder table(builder_);
    table.add_scales(scales);
    table.add_zero_points(zero_points);
    if (from.axis) table.add_axis(*from.axis);
    return table.Finish();
  }

  /// Stores a table once for all that have the same `key`, unless that is empty.
  template <class Make>
  auto shared(const std::string& key, Make make) -> decltype(make()) {
    if (key.empty()) return make();
    if (!shared_.contains(key)) {
      const auto made = make();
      shared_[key] = made.o;
    }
    return shared_[key];
  }

  Offset<schema::Descriptor> descriptor(const TensorDescriptor& from) {
    return shared(sharing_key(from), [&] { return new_descriptor(from); });
  }

  Offset<schema::Descriptor> new_descriptor(const TensorDescriptor& from) {
    auto shape = tables(from.shape(), [&](const Dimension& dimension) {
      return schema::CreateDimension(builder_, dimension.extent, string(dimension.name));
    });
    if (from.has_shape() && shape.IsNull()) {
      shape = builder_.CreateVector(std::vector<Offset<schema::Dimension>>());
    }
    return schema::CreateDescriptor(builder_, static_cast<uint8_t>(from.data_type()), shape,
                                    static_cast<uint8_t>(from.layout()),
                                    static_cast<uint8_t>(from.target()),
                                    quantization(from.quantization()));
  }

  Offset<schema::Tensor> tensor(const Tensor& from) {
    const auto shape = shared(text("shape {}", to_string(from.shape())), [&] {
      return list(std::vector(from.shape().begin(), from.shape().end()));
    });
    return schema::CreateTensor(builder_, static_cast<uint8_t>(from.data_type()), shape,
                                weights_.add(from.bytes()));
  }

  Value value(int64_t from) { return schema::CreateInteger(builder_, from); }
  Value value(float from) { return schema::CreateReal(builder_, from); }
  Value value(const std::string& from) { return text_table(from); }
  Value value(const std::vector<int64_t>& from) {
    return schema::CreateIntegers(builder_, list(from));
  }
  Value value(const std::vector<float>& from) { return schema::CreateReals(builder_, list(from)); }
  Value value(const std::vector<std::string>& from) {
    return schema::CreateTexts(builder_, texts(from));
  }
  Value value(const Tensor& from) { return tensor(from); }
  Value value(const Subgraph& from) {
    if (!from) fail(ErrorCode::invalid_model, "a subgraph attribute is null");
    return schema::CreateSubgraph(builder_, add_graph(*from));
  }

  Offset<schema::InputSlot> input_slot(const InputSlot& slot) {
    const OutputSlot* source = slot.source();
    return schema::CreateInputSlot(builder_, source != nullptr ? source->layer().id() : 0,
                                   source != nullptr ? static_cast<uint32_t>(source->index()) : 0,
                                   slot.has_override() ? descriptor(slot.descriptor()) : 0);
  }

  Offset<flatbuffers::String> slot_name(const OutputSlot& slot,
                                        Offset<flatbuffers::String> layer_name) {
    const bool is_namesake = slot.index() == 0 && slot.name() == slot.layer().name();
    return is_namesake ? layer_name : string(slot.name());
  }

  Offset<schema::Descriptor> descriptor_if_any(const OutputSlot& slot) {
    return slot.descriptor() == TensorDescriptor() ? 0 : descriptor(slot.descriptor());
  }

  Offset<schema::OutputSlot> output_slot(const OutputSlot& slot,
                                         Offset<flatbuffers::String> layer_name) {
    const auto own_name = slot_name(slot, layer_name);
    return schema::CreateOutputSlot(builder_, own_name, descriptor_if_any(slot));
  }

  List<uint32_t> source_ids(const Layer& from) {
    std::vector<uint32_t> ids;
    for (const int i : indices(from.input_count())) {
      const OutputSlot* source = from.input(i).source();
      ids.push_back(source != nullptr ? source->layer().id() : 0);
    }
    return list(ids);
  }

  Offset<schema::Attribute> attribute(const Attribute& from) {
    return shared(sharing_key(from), [&] {
      const Value stored =
          std::visit([&](const auto& held) { return this->value(held); }, from.value);
      return schema::CreateAttribute(builder_, name(from.name), stored.type, stored.table);
    });
  }

  Offset<schema::Layer> layer(const Layer& from, BindingId binding) {
    const auto type = name(from.type());
    const auto layer_name = string(from.name());

    List<Offset<schema::InputSlot>> inputs;
    List<uint32_t> sources;
    if (has_plain_inputs(from)) {
      sources = source_ids(from);
    } else {
      inputs =
          tables(indices(from.input_count()), [&](int i) { return input_slot(from.input(i)); });
    }

    List<Offset<schema::Attribute>> attributes;
    Offset<schema::Tensor> constant;
    if (is_plain_constant(from)) {
      constant = tensor(*from.constant());
    } else {
      attributes = shared(sharing_key(from.attributes()), [&] {
        return tables(from.attributes(), [&](const Attribute& each) { return attribute(each); });
      });
    }

    List<Offset<schema::OutputSlot>> outputs;
    Offset<flatbuffers::String> output;
    Offset<schema::Descriptor> output_descriptor;
    if (from.output_count() != 1) {
      outputs = tables(indices(from.output_count()),
                       [&](int i) { return output_slot(from.output(i), layer_name); });
    } else if (constant.IsNull() || from.output().name() != from.name()) {
      output = from.output().name().empty() ? name("") : slot_name(from.output(), layer_name);
      if (constant.IsNull()) output_descriptor = descriptor_if_any(from.output());
    }
    return schema::CreateLayer(builder_, from.id(), type, layer_name,
                               static_cast<uint32_t>(from.flags()), static_cast<int32_t>(binding),
                               inputs, outputs, attributes, texts(from.absorbed()), sources, output,
                               output_descriptor, constant);
  }

  Offset<schema::Texture> texture(const TextureOptions& from, const TensorDescriptor& port) {
    const bool is_quantized = quantizes(from, port);
    has_textures_ = true;
    quantizes_textures_ |= is_quantized;
    const auto number = [](auto item) { return static_cast<uint8_t>(item); };
    const auto floats = [&](std::span<const float> all) {
      return builder_.CreateVector(all.data(), all.size());
    };
    std::vector<uint8_t> channels(from.swizzle.size());
    std::ranges::transform(from.swizzle, channels.begin(), number);
    const auto swizzle = list(channels);
    const auto mean = floats(from.mean);
    const auto deviation = floats(from.deviation);
    const auto crop = floats(
        std::array{from.crop.x, from.crop.y, from.crop.width, from.crop.height, from.crop.angle});
    return schema::CreateTexture(
        builder_, number(from.layout), from.width, from.height, from.channels, swizzle, from.flip_y,
        number(from.image_space), number(from.tensor_space), from.scale, mean, deviation, crop,
        number(from.fit), floats(from.fill), given_defaults(from), is_quantized);
  }

  List<Offset<schema::PortNotes>> port_notes(const Model& model) {
    std::vector<Port> ports = model.inputs();
    std::ranges::move(model.outputs(), std::back_inserter(ports));
    std::ranges::sort(ports, {}, &Port::id);
    std::vector<Offset<schema::PortNotes>> made;
    for (const Port& port : ports) {
      if (port.labels.empty() && !port.texture && port.tensor.empty()) continue;
      const auto labels = texts(port.labels);
      const auto options = port.texture ? texture(*port.texture, port.descriptor) : 0;
      made.push_back(schema::CreatePortNotes(builder_, static_cast<int32_t>(port.id), labels,
                                             options, string(port.tensor)));
    }
    return list(made);
  }

  Offset<schema::FeedBack> feed_back(const FeedBack& link) {
    has_state_ = true;
    const bool zeros = link.initial.data_type() == DataType::undefined;
    return schema::CreateFeedBack(builder_, static_cast<int32_t>(link.output),
                                  static_cast<int32_t>(link.input),
                                  zeros ? 0 : tensor(link.initial));
  }

  uint32_t add_graph(const Model& model) {
    const size_t index = graphs_.size();
    graphs_.emplace_back();
    std::unordered_map<uint32_t, BindingId> bindings;
    for (const Port& port : model.inputs()) bindings[port.layer_id] = port.id;
    for (const Port& port : model.outputs()) bindings[port.layer_id] = port.id;
    const auto layers = tables(model.layers(), [&](const Layer* each) {
      const auto port = bindings.find(each->id());
      return with_context(
          [&] { return describe(*each); },
          [&] { return layer(*each, port != bindings.end() ? port->second : BindingId{}); });
    });
    const NextIds next = ModelAccess::next_ids(model);
    const auto metadata = tables(model.metadata(), [&](const auto& entry) {
      const auto key = name(entry.first);
      return schema::CreateEntry(builder_, key, string(entry.second));
    });
    const auto ports = port_notes(model);
    const auto feed_backs =
        tables(model.feed_backs(), [&](const FeedBack& link) { return feed_back(link); });
    graphs_[index] = schema::CreateGraph(builder_, string(model.name()), layers, next.layer,
                                         next.binding, metadata, ports, feed_backs);
    return static_cast<uint32_t>(index);
  }

  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Offset<schema::Graph>> graphs_;
  std::unordered_map<std::string, flatbuffers::uoffset_t> shared_;
  std::unordered_map<std::string, Offset<flatbuffers::String>> names_;
  WeightBlock weights_;
  bool quantized_ = false;
  bool has_textures_ = false;
  bool quantizes_textures_ = false;
  bool has_state_ = false;
};

}  // namespace

std::vector<std::byte> write_asset(const Model& model) { return Writer().write(model); }

}  // namespace hunch
