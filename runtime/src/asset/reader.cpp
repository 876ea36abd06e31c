// Bytes to Model. The checksum catches accidents only: anyone can compute it, so every index and
// size is checked as well.
#include <algorithm>
#include <cstring>
#include <set>

#include "asset/contents.h"
#include "base/limit_checks.h"
#include "graph/describe.h"
#include "graph/model_access.h"
#include "graph/notes.h"
#include "image/checks.h"
#include "image/options.h"

namespace hunch {
namespace {

template <class T>
using Tables = flatbuffers::Vector<flatbuffers::Offset<T>>;

template <class T>
uint32_t length(const T* list) {
  return list != nullptr ? list->size() : 0;
}

void check_features(const schema::Asset& root) {
  constexpr size_t max_listed = 16;
  std::vector<std::string> lacking;
  for (const schema::Feature* needed : *root.features()) {
    if (lacking.size() == max_listed) break;
    const std::string_view name(needed->name()->c_str(), needed->name()->size());
    const auto known = std::ranges::find(asset_features, name, &AssetFeature::name);
    if (known == asset_features.end()) {
      lacking.push_back(text("the feature '{}', which this build does not have", name));
    } else if (needed->version() > known->version) {
      lacking.push_back(text("version {} of the feature '{}', where this build reads up to {}",
                             needed->version(), name, known->version));
    }
  }
  if (!lacking.empty()) {
    fail(ErrorCode::unsupported, "it was made by a newer Hunch, and needs {}",
         join(lacking, ", and "));
  }
}

DataType read_data_type(uint8_t number) {
  const auto type = static_cast<DataType>(number);
  if (type != DataType::undefined && size_of(type) == 0) refuse("unknown data type {}", number);
  return type;
}

// Runs one of the model's own checks, whose failure here means a bad file.
template <class Check>
void refuse_unless(std::string_view subject, Check check) {
  if (const Status status = guarded(check); !status)
    refuse("{}: {}", subject, status.error().message);
}

std::map<BindingId, Port> by_binding(const std::vector<Port>& ports) {
  std::map<BindingId, Port> found;
  for (const Port& port : ports) found[port.id] = port;
  return found;
}

// Checks that no two inputs and no two outputs share a name, and that no two ports share a binding.
class PortChecker {
 public:
  explicit PortChecker(int32_t next_binding) : next_binding_(next_binding) {}

  void check(const Layer& layer, int32_t binding) {
    if (layer.type() != "Input" && layer.type() != "Output") return;
    if (binding < 0 || binding >= next_binding_ || !bindings_.insert(binding).second) {
      refuse("its binding id {} is out of range or already taken", binding);
    }
    if (!names_.emplace(layer.type(), layer.name()).second) refuse("its name is already taken");
  }

 private:
  int32_t next_binding_;
  std::set<int32_t> bindings_;
  std::set<std::pair<std::string_view, std::string_view>> names_;
};

class Reader {
 public:
  Reader(const AssetContents& contents, const Limits& limits)
      : limits_(limits),
        graphs_(contents.root().graphs()),
        used_(length(graphs_)),
        contents_(contents),
        weights_size_(contents.root().weights_size()),
        budget_(contents.root().weights_offset() * max_graph_growth) {}

  Model graph(uint32_t index, int depth) {
    if (index >= used_.size()) refuse("graph {} is missing: there are {}", index, used_.size());
    if (used_[index]) refuse("graph {} is used twice", index);
    check_subgraph_depth(limits_, depth);
    used_[index] = true;
    const schema::Graph& from = *graphs_->Get(index);
    check_layer_count(limits_, layer_count_ += length(from.layers()));
    // Half of each range stays free, so that editing cannot run out of ids.
    if (from.next_layer_id() == 0 || from.next_layer_id() > (1U << 31) || from.next_binding() < 0 ||
        from.next_binding() > (1 << 30)) {
      refuse("the next layer id, {}, or binding id, {}, is out of range", from.next_layer_id(),
             from.next_binding());
    }
    Model model;
    model.set_name(string(from.name()));
    ModelAccess::set_next_ids(model, {from.next_layer_id(), from.next_binding()});
    PortChecker ports(from.next_binding());
    uint32_t last_id = 0;
    const std::vector<Layer*> layers = each(from.layers(), [&](const schema::Layer& stored) {
      if (stored.id() <= last_id || stored.id() >= from.next_layer_id()) {
        refuse("the layer id {} is not between {} and {}", stored.id(), last_id,
               from.next_layer_id());
      }
      last_id = stored.id();
      return &add_layer(model, stored);
    });
    for (uint32_t i = 0; i < layers.size(); ++i) {
      const schema::Layer& stored = *from.layers()->Get(i);
      with_context([&] { return describe(*layers[i]); },
                   [&] {
                     ports.check(*layers[i], stored.binding());
                     read_attributes(*layers[i], stored, depth);
                     read_outputs(*layers[i], stored);
                     read_inputs(model, *layers[i], stored);
                   });
    }
    read_notes(model, from);
    return model;
  }

 private:
  // Offsets may share their target, by which a small file could describe a vast graph.
  void spend(uint64_t bytes) {
    if (bytes > budget_) refuse("the graph is far larger than the file that holds it");
    budget_ -= bytes;
  }

  std::string string(const flatbuffers::String* from) {
    spend(length(from));
    return from != nullptr ? from->str() : std::string();
  }

  template <class T>
  std::vector<T> numbers(const flatbuffers::Vector<T>* from) {
    spend(uint64_t{length(from)} * sizeof(T));
    std::vector<T> values(length(from));
    // The verifier checks the alignment of a vector's length, but not of its elements.
    if (!values.empty()) std::memcpy(values.data(), from->Data(), values.size() * sizeof(T));
    return values;
  }

  template <class T, class Read>
  void for_each(const Tables<T>* from, Read read) {
    spend(uint64_t{length(from)} * table_cost);
    for (uint32_t i = 0; i < length(from); ++i) read(*from->Get(i));
  }

  template <class T, class Read>
  std::vector<std::invoke_result_t<Read, const T&>> each(const Tables<T>* from, Read read) {
    std::vector<std::invoke_result_t<Read, const T&>> values;
    values.reserve(length(from));
    for_each(from, [&](const T& stored) { values.push_back(read(stored)); });
    return values;
  }

  std::vector<std::string> texts(const Tables<schema::Text>* from) {
    return each(from, [&](const schema::Text& item) { return string(item.value()); });
  }

  TensorDescriptor descriptor(const schema::Descriptor& from) {
    if (from.layout() > static_cast<uint8_t>(Layout::nhwc)) {
      refuse("unknown layout {}", from.layout());
    }
    if (from.target() > static_cast<uint8_t>(Target::gpu)) {
      refuse("unknown target {}", from.target());
    }
    TensorDescriptor result;
    result.set_data_type(read_data_type(from.data_type()))
        .set_layout(static_cast<Layout>(from.layout()))
        .set_target(static_cast<Target>(from.target()));
    if (from.shape() != nullptr) {
      result.set_shape(each(from.shape(), [&](const schema::Dimension& stored) {
        Dimension dimension(string(stored.name()));
        dimension.extent = stored.extent();
        return dimension;
      }));
    }
    if (from.quantization() != nullptr) result.set_quantization(quantization(*from.quantization()));
    return result;
  }

  TensorDescriptor descriptor_or_blank(const schema::Descriptor* from) {
    return from != nullptr ? descriptor(*from) : TensorDescriptor();
  }

  Quantization quantization(const schema::Quantization& from) {
    Quantization result{numbers(from.scales()), numbers(from.zero_points()), std::nullopt};
    if (!result.zero_points.empty() && result.zero_points.size() != result.scales.size()) {
      refuse("a quantisation has {} scales but {} zero points", result.scales.size(),
             result.zero_points.size());
    }
    // FlatBuffers' optional is not always the standard's.
    // NOLINTNEXTLINE(bugprone-optional-value-conversion)
    if (from.axis().has_value()) result.axis = from.axis().value();
    return result;
  }

  void check_booleans(const Tensor& tensor, uint64_t offset) {
    if (!checked_booleans_.emplace(offset, tensor.size_bytes()).second) return;
    boolean_bytes_ += tensor.size_bytes();
    if (boolean_bytes_ > weights_size_) refuse("bool tensors overlap");
    for (const std::byte value : tensor.bytes()) {
      if (value > std::byte{1}) refuse("a bool tensor holds {}", std::to_integer<int>(value));
    }
  }

  Tensor tensor(const schema::Tensor& from) {
    const TensorView view(read_data_type(from.data_type()), Shape(numbers(from.shape())), nullptr);
    if (view.type == DataType::undefined) return {};
    if (!view.shape.valid()) refuse("a tensor has the impossible shape {}", to_string(view.shape));
    const uint64_t offset = from.offset();
    if (offset % stored_alignment(view.size_bytes()) != 0 || offset > weights_size_ ||
        view.size_bytes() > weights_size_ - offset) {
      refuse("a tensor of {} bytes at offset {} is misaligned or outside the {} bytes of weights",
             view.size_bytes(), offset, weights_size_);
    }
    Tensor found = contents_.tensor(view.type, view.shape, offset);
    if (view.type == DataType::boolean) check_booleans(found, offset);
    check_tensor_size(limits_, view.type, view.shape);
    return found;
  }

  AttributeValue value(const schema::Attribute& from, int depth) {
    if (const auto* held = from.value_as_Integer()) return held->value();
    if (const auto* held = from.value_as_Real()) return held->value().value_or(0.0F);
    if (const auto* held = from.value_as_Text()) return string(held->value());
    if (const auto* held = from.value_as_Integers()) return numbers(held->values());
    if (const auto* held = from.value_as_Reals()) return numbers(held->values());
    if (const auto* held = from.value_as_Texts()) return texts(held->values());
    if (const auto* held = from.value_as_Tensor()) return tensor(*held);
    if (const auto* held = from.value_as_Subgraph()) {
      return std::make_shared<const Model>(graph(held->index(), depth + 1));
    }
    refuse("the attribute '{}' has no value of a known kind", from.name()->str());
  }

  Layer& add_layer(Model& model, const schema::Layer& from) {
    const bool is_constant = from.constant() != nullptr;
    const bool has_one_output = is_constant || from.output() != nullptr;
    if ((from.sources() != nullptr && from.inputs() != nullptr) ||
        (has_one_output && from.outputs() != nullptr) ||
        (from.output_descriptor() != nullptr && (is_constant || !has_one_output)) ||
        (is_constant && (from.attributes() != nullptr || string(from.type()) != "Constant"))) {
      refuse("the layer with the id {} has a short form that does not fit it", from.id());
    }
    const uint32_t inputs = length(from.inputs()) + length(from.sources());
    const uint32_t outputs = has_one_output ? 1 : length(from.outputs());
    spend((uint64_t{inputs} + outputs + length(from.attributes())) * table_cost);
    Layer* layer = nullptr;
    try {
      layer = &ModelAccess::restore_layer(model, from.id(), string(from.type()),
                                          string(from.name()), static_cast<int>(inputs),
                                          static_cast<int>(outputs), BindingId{from.binding()});
    } catch (const Failure& failure) {
      refuse("{}", failure.error().message);
    }
    if ((from.flags() & ~static_cast<uint32_t>(LayerFlags::preserve)) != 0) {
      refuse("{} has the unknown flags {:#x}", describe(*layer), from.flags());
    }
    layer->set_flags(static_cast<LayerFlags>(from.flags()));
    ModelAccess::set_absorbed(*layer, texts(from.absorbed()));
    return *layer;
  }

  void read_attributes(Layer& layer, const schema::Layer& from, int depth) {
    if (from.constant() != nullptr) layer.set_attribute("value", tensor(*from.constant()));
    for (uint32_t i = 0; i < length(from.attributes()); ++i) {
      const schema::Attribute& stored = *from.attributes()->Get(i);
      std::string name = string(stored.name());
      if (i > 0 && name <= layer.attributes().back().name) {
        refuse("the attribute '{}' is repeated or out of order", name);
      }
      layer.set_attribute(std::move(name), value(stored, depth));
    }
  }

  void read_outputs(Layer& layer, const schema::Layer& from) {
    if (from.output() != nullptr || from.constant() != nullptr) {
      layer.output().set_name(string(from.output() != nullptr ? from.output() : from.name()));
      if (from.constant() == nullptr)
        layer.output().set_descriptor(descriptor_or_blank(from.output_descriptor()));
    }
    for (uint32_t i = 0; i < length(from.outputs()); ++i) {
      const schema::OutputSlot& stored = *from.outputs()->Get(i);
      OutputSlot& slot = layer.output(static_cast<int>(i));
      slot.set_name(string(stored.name()));
      slot.set_descriptor(descriptor_or_blank(stored.descriptor()));
    }
  }

  void read_inputs(Model& model, Layer& layer, const schema::Layer& from) {
    const auto connect = [&](uint32_t input, uint32_t source_id, uint32_t output) {
      if (source_id == 0) return;
      Layer* source = model.find_layer(source_id);
      if (source == nullptr || output >= static_cast<uint32_t>(source->output_count())) {
        refuse("input {} reads output {} of layer {}, which does not exist", input, output,
               source_id);
      }
      unwrap(
          source->output(static_cast<int>(output)).connect(layer.input(static_cast<int>(input))));
    };
    for (uint32_t i = 0; i < length(from.sources()); ++i) connect(i, from.sources()->Get(i), 0);
    for (uint32_t i = 0; i < length(from.inputs()); ++i) {
      const schema::InputSlot& stored = *from.inputs()->Get(i);
      if (stored.descriptor() != nullptr) {
        layer.input(static_cast<int>(i)).override_descriptor(descriptor(*stored.descriptor()));
      }
      connect(i, stored.source_layer(), stored.source_output());
    }
  }

  template <class T, size_t Size, class Stored>
  std::array<T, Size> fixed_list(const flatbuffers::Vector<Stored>* from) {
    if (length(from) != Size) refuse("a list has {} items instead of {}", length(from), Size);
    std::array<T, Size> items{};
    std::ranges::transform(numbers(from), items.begin(),
                           [](Stored item) { return static_cast<T>(item); });
    return items;
  }

  TextureOptions texture(const schema::Texture& from, const TensorDescriptor& port) {
    const auto [x, y, width, height, angle] = fixed_list<float, 5>(from.crop());
    TextureOptions options{.layout = static_cast<Layout>(from.layout()),
                           .width = from.width(),
                           .height = from.height(),
                           .channels = from.channels(),
                           .swizzle = fixed_list<Channel, 4>(from.swizzle()),
                           .flip_y = from.flip_y(),
                           .image_space = static_cast<ColorSpace>(from.image_space()),
                           .tensor_space = static_cast<ColorSpace>(from.tensor_space()),
                           .scale = from.scale(),
                           .mean = fixed_list<float, 4>(from.mean()),
                           .deviation = fixed_list<float, 4>(from.deviation()),
                           .crop = {x, y, width, height, angle},
                           .fit = static_cast<Fit>(from.fit()),
                           .fill = fixed_list<float, 4>(from.fill()),
                           .raw = false};
    keep_given_defaults(options, from.given());
    if (!from.quantizes() && quantizes(options, port)) options.raw = true;
    refuse_unless("texture options", [&] { check_options(options); });
    return options;
  }

  void read_notes(Model& model, const schema::Graph& from) {
    ModelNotes& notes = ModelAccess::notes(model);
    for_each(from.metadata(), [&](const schema::Entry& stored) {
      if (notes.metadata.emplace(string(stored.key()), string(stored.value())).second) return;
      refuse("the metadata key '{}' is repeated", stored.key()->str());
    });
    if (length(from.ports()) == 0 && length(from.feed_backs()) == 0) return;
    auto inputs = by_binding(model.inputs());
    auto outputs = by_binding(model.outputs());
    for_each(from.ports(), [&](const schema::PortNotes& stored) {
      const BindingId id{stored.binding()};
      if (notes.ports.contains(id) || (!inputs.contains(id) && !outputs.contains(id))) {
        refuse("the port {} is described twice, or does not exist", stored.binding());
      }
      notes.ports[id].labels = texts(stored.labels());
      notes.ports[id].tensor = string(stored.tensor());
      if (stored.texture() == nullptr) return;
      const Port& port = (inputs.contains(id) ? inputs : outputs).at(id);
      notes.ports[id].texture = texture(*stored.texture(), port.descriptor);
    });
    for_each(from.feed_backs(), [&](const schema::FeedBack& stored) {
      const FeedBack link{BindingId{stored.output()}, BindingId{stored.input()},
                          stored.initial() != nullptr ? tensor(*stored.initial()) : Tensor()};
      const auto output = outputs.extract(link.output);
      const auto input = inputs.extract(link.input);
      if (!output || !input) {
        refuse("port {} feeds port {}, but one of them does not exist or is in another state",
               stored.output(), stored.input());
      }
      refuse_unless(text("the state '{}'", input.mapped().name),
                    [&] { check_feed_back(output.mapped(), input.mapped(), link.initial); });
      notes.feed_backs[link.input] = link;
    });
  }

  static constexpr uint64_t table_cost = 64;

  const Limits& limits_;
  uint64_t layer_count_ = 0;
  const Tables<schema::Graph>* graphs_;
  std::vector<bool> used_;
  const AssetContents& contents_;
  uint64_t weights_size_;
  uint64_t budget_;
  std::set<std::pair<uint64_t, size_t>> checked_booleans_;
  uint64_t boolean_bytes_ = 0;
};

}  // namespace

Model read_asset(const AssetContents& contents, const Limits& limits) {
  check_features(contents.root());
  Model model = Reader(contents, limits).graph(0, 0);
  ModelAccess::notes(model).origin = contents.root().origin();
  ModelAccess::notes(model).optimizer = contents.root().optimizer();
  return model;
}

}  // namespace hunch
