#include "hunch/layer.h"

#include <algorithm>

#include "base/failure.h"
#include "graph/describe.h"
#include "graph/model_access.h"

namespace hunch {
namespace {

struct ValueText {
  static constexpr size_t max_items = 16;

  std::string operator()(int64_t value) const { return text("{}", value); }
  std::string operator()(float value) const { return text("{}", value); }
  std::string operator()(const std::string& value) const { return text("\"{}\"", value); }
  template <class T>
  std::string operator()(const std::vector<T>& values) const {
    const std::span shown = std::span(values).first(std::min(values.size(), max_items));
    return text("[{}{}]", join(shown, ", ", *this),
                values.size() > max_items ? text(", ... {} in all", values.size()) : "");
  }
  std::string operator()(const Tensor& tensor) const {
    return text("{} {}", to_string(tensor.data_type()), to_string(tensor.shape()));
  }
  std::string operator()(const Subgraph& graph) const {
    return graph ? text("graph of {} layers", graph->layers().size()) : "no graph";
  }
};

std::string tensor_label(const OutputSlot* slot) {
  if (slot == nullptr) return "-";
  if (!slot->name().empty()) return slot->name();
  const Layer& layer = slot->layer();
  const std::string base = layer.name().empty() ? text("#{}", layer.id()) : layer.name();
  return layer.output_count() == 1 ? base : text("{}:{}", base, slot->index());
}

template <class Attributes>
auto position_of(Attributes& attributes, std::string_view name) {
  return std::ranges::lower_bound(attributes, name, {}, &Attribute::name);
}

}  // namespace

std::string to_string(const AttributeValue& value) { return std::visit(ValueText{}, value); }

void InputSlot::disconnect() {
  if (source_ == nullptr) return;
  ModelAccess::note_edit(*layer_);
  // From both ends, since passes go through a graph forwards or backwards.
  std::vector<InputSlot*>& readers = source_->readers_;
  auto front = readers.begin();
  auto back = readers.end() - 1;
  for (; *front != this && *back != this; --back) ++front;
  readers.erase(*front == this ? front : back);
  source_ = nullptr;
}

const TensorDescriptor& InputSlot::descriptor() const {
  static const TensorDescriptor empty;
  if (override_) return *override_;
  return source_ != nullptr ? source_->descriptor() : empty;
}

void InputSlot::override_descriptor(std::optional<TensorDescriptor> descriptor) {
  override_ = std::move(descriptor);
}

Status OutputSlot::connect(InputSlot& reader) {
  return guarded([&] {
    if (reader.layer_->owner_ != layer_->owner_) {
      fail(ErrorCode::invalid_argument, "cannot connect {} to {}, which belongs to another model",
           describe(*layer_), describe(reader.layer()));
    }
    if (reader.source_ != nullptr) {
      fail(ErrorCode::invalid_argument, "input {} of {} already has a source, {}", reader.index_,
           describe(reader.layer()), describe(reader.source_->layer()));
    }
    ModelAccess::note_edit(*layer_);
    readers_.push_back(&reader);
    reader.source_ = this;
  });
}

Status OutputSlot::move_readers_to(OutputSlot& other) {
  return guarded([&] {
    if (&other == this) return;
    if (other.layer_->owner_ != layer_->owner_) {
      fail(ErrorCode::invalid_argument,
           "cannot move the readers of {} to {}, which belongs to another model", describe(*layer_),
           describe(other.layer()));
    }
    for (const InputSlot* reader : readers_) {
      if (reader->layer_ == other.layer_) {
        fail(ErrorCode::invalid_argument,
             "cannot move the readers of {} to {}, which is one of them and would read itself",
             describe(*layer_), describe(other.layer()));
      }
    }
    ModelAccess::note_edit(*layer_);
    other.readers_.insert(other.readers_.end(), readers_.begin(), readers_.end());
    for (InputSlot* reader : readers_) reader->source_ = &other;
    readers_.clear();
  });
}

Layer::Layer(const void* owner, uint32_t id, std::string type, std::string name, int inputs,
             int outputs)
    : owner_(owner), id_(id), type_(std::move(type)), name_(std::move(name)) {
  inputs_.reserve(static_cast<size_t>(inputs));
  outputs_.reserve(static_cast<size_t>(outputs));
  for (int i = 0; i < inputs; ++i) inputs_.emplace_back(new InputSlot(*this, i));
  for (int i = 0; i < outputs; ++i) outputs_.emplace_back(new OutputSlot(*this, i));
}

// Model::remove disconnects first. When the whole model goes, there is nothing to keep in step.
Layer::~Layer() = default;

void Layer::set_input_count(int count) {
  if (is_graph_end(type_)) return;
  while (input_count() > std::max(count, 0)) {
    inputs_.back()->disconnect();
    inputs_.pop_back();
  }
  while (input_count() < count) {
    inputs_.push_back(std::unique_ptr<InputSlot>(new InputSlot(*this, input_count())));
  }
}

const AttributeValue* Layer::find_attribute(std::string_view name) const {
  const auto found = position_of(attributes_, name);
  return found != attributes_.end() && found->name == name ? &found->value : nullptr;
}

Layer& Layer::set_attribute(std::string name, AttributeValue value) {
  ModelAccess::note_edit(*this);
  auto found = position_of(attributes_, name);
  if (found != attributes_.end() && found->name == name) {
    found->value = std::move(value);
  } else {
    found = attributes_.insert(found, {std::move(name), std::move(value)});
  }
  if (const Tensor* tensor = constant(); tensor != nullptr && found->name == "value") {
    TensorDescriptor descriptor = output().descriptor();
    descriptor.set_data_type(tensor->data_type());
    descriptor.set_shape({tensor->shape().begin(), tensor->shape().end()});
    output().set_descriptor(std::move(descriptor));
  }
  return *this;
}

void Layer::remove_attribute(std::string_view name) {
  ModelAccess::note_edit(*this);
  const auto found = position_of(attributes_, name);
  if (found != attributes_.end() && found->name == name) attributes_.erase(found);
}

const Tensor* Layer::constant() const {
  return type_ == "Constant" ? attribute<Tensor>("value") : nullptr;
}

void Layer::absorb(const Layer& other) {
  if (&other == this) return;
  if (!other.name_.empty()) absorbed_.push_back(other.name_);
  absorbed_.insert(absorbed_.end(), other.absorbed_.begin(), other.absorbed_.end());
}

std::string Layer::to_string() const {
  std::string line = describe(*this);
  if (!attributes_.empty()) {
    line += text(" {{{}}}", join(attributes_, ", ", [](const Attribute& attribute) {
                   return text("{}={}", attribute.name, hunch::to_string(attribute.value));
                 }));
  }
  return text("{} ({}) -> ({})", line,
              join(inputs_, ", ", [](const auto& slot) { return tensor_label(slot->source()); }),
              join(outputs_, ", ", [](const auto& slot) { return tensor_label(slot.get()); }));
}

std::string describe(const Layer& layer) {
  return layer.name().empty() ? text("{} #{}", layer.type(), layer.id())
                              : text("{} '{}'", layer.type(), layer.name());
}

std::string describe(std::span<const Layer* const> layers) {
  return layers.empty() ? "an output" : describe(*layers[0]);
}

}  // namespace hunch
