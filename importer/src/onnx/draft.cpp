#include "onnx/draft.h"

namespace hunch::onnx {

void Draft::expect_inputs(size_t required, size_t most) const {
  require(inputs.size() <= most, "expected at most {} inputs in this opset, found {}", most,
          inputs.size());
  for (size_t i = 0; i < required; ++i) {
    if (i >= inputs.size() || !inputs[i]) fail(ErrorCode::invalid_model, "input {} is missing", i);
  }
}

void Draft::set_input(size_t index, OutputSlot* source) {
  if (inputs.size() <= index) inputs.resize(index + 1);
  inputs[index] = source;
  while (!inputs.empty() && !inputs.back()) inputs.pop_back();
}

std::optional<AttributeValue> Draft::take_like(std::string_view name,
                                               const AttributeValue& example) {
  constexpr const char* kinds[] = {"an integer", "a float", "a string", "integers",
                                   "floats",     "strings", "a tensor", "a graph"};
  static_assert(std::size(kinds) == std::variant_size_v<AttributeValue>);
  const auto found = attributes.find(name);
  if (found == attributes.end()) return std::nullopt;
  require(found->second.index() == example.index(), "attribute '{}': expected {}, found {}", name,
          kinds[example.index()], kinds[found->second.index()]);
  return std::move(attributes.extract(found).mapped());
}

OutputSlot* Draft::add(std::string helper_type, const std::vector<OutputSlot*>& sources,
                       const std::vector<Attribute>& helper_attributes) {
  std::string name = helper_name(helper_type);
  Layer* layer = unwrap(model_.add_layer(std::move(helper_type), std::move(name), sources));
  for (const auto& [key, value] : helper_attributes) layer->set_attribute(key, value);
  return &layer->output();
}

OutputSlot* Draft::constant(std::string_view label, const AttributeValue& numbers) {
  return &model_.add_constant(helper_name(label), to_tensor(numbers));
}

OutputSlot* Draft::scalar_like(std::string_view label, float value, OutputSlot* like) {
  return add("CastLike", {constant(label, value), like});
}

std::vector<OutputSlot*>& Draft::emit() {
  if (!outputs_.empty()) return outputs_;
  if (type == "Constant") {
    outputs_.push_back(&model_.add_constant(name_, take_required<Tensor>("value")));
    return outputs_;
  }
  Layer* layer = unwrap(model_.add_layer(type, name_, inputs, output_count_));
  for (auto& [key, value] : attributes) layer->set_attribute(key, std::move(value));
  attributes.clear();
  for (int i = 0; i < output_count_; ++i) outputs_.push_back(&layer->output(i));
  return outputs_;
}

Tensor to_tensor(const AttributeValue& numbers) {
  const auto copy = [](const TensorView& view) { return unwrap(Tensor::copy_of(view)); };
  if (const auto* tensor = std::get_if<Tensor>(&numbers)) return *tensor;
  if (const auto* integer = std::get_if<int64_t>(&numbers)) return copy({integer, Shape()});
  if (const auto* real = std::get_if<float>(&numbers)) return copy({real, Shape()});
  if (const auto* list = std::get_if<Integers>(&numbers)) {
    return copy({list->data(), {std::ssize(*list)}});
  }
  const auto& list = std::get<Reals>(numbers);
  return copy({list.data(), {std::ssize(list)}});
}

}  // namespace hunch::onnx
