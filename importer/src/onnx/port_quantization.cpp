// ONNX declares no quantisation on a graph's inputs and outputs; the layers beside them have it.
#include <algorithm>
#include <cmath>

#include "internal.h"
#include "onnx/build_model.h"

namespace hunch::onnx {
namespace {

/// The input of a layer that holds the scale of one of its tensors. The zero point follows it.
struct ScaleInput {
  std::string_view type;
  int tensor;  // an input, or `result`
  int scale;
};

constexpr int result = -1;
constexpr ScaleInput scale_inputs[] = {{"DequantizeLinear", 0, 1},  {"QuantizeLinear", result, 1},
                                       {"QLinearConv", 0, 1},       {"QLinearConv", result, 6},
                                       {"QLinearMatMul", 0, 1},     {"QLinearMatMul", 3, 4},
                                       {"QLinearMatMul", result, 6}};

/// Whether each element of the layer's result is an element of its first input.
bool moves_elements(const Layer& layer) {
  const ElementUse use = element_use(layer.type());
  return (use == ElementUse::picks || use == ElementUse::rearranges) &&
         !find_layer_type(layer.type())->inputs[0].variadic;
}

/// Nothing unless the input is a constant with some elements.
std::optional<std::vector<float>> constant_numbers(const OutputSlot* slot) {
  const Tensor* tensor = slot != nullptr ? slot->layer().constant() : nullptr;
  if (tensor == nullptr || tensor->count() == 0) return std::nullopt;
  std::vector<float> numbers(static_cast<size_t>(tensor->count()));
  return to_floats(*tensor, {}, numbers) ? std::optional(numbers) : std::nullopt;
}

/// Empty if the layer does not say. Scales along an axis count only if `is_direct`, since a layer
/// in between may have moved the axis.
Quantization quantization_at(const Layer& layer, int tensor, bool is_direct) {
  const auto* found = std::ranges::find_if(scale_inputs, [&](const ScaleInput& known) {
    return known.type == layer.type() && known.tensor == tensor;
  });
  if (found == std::end(scale_inputs) || attribute_or<int64_t>(layer, "block_size", 0) != 0)
    return {};
  const auto scales = constant_numbers(source_of(layer, found->scale));
  const auto is_usable = [](float scale) { return std::isnormal(scale) && scale > 0; };
  if (!scales || !std::ranges::all_of(*scales, is_usable)) return {};
  Quantization quantization{*scales, std::vector<int64_t>(scales->size())};
  if (const OutputSlot* source = source_of(layer, found->scale + 1)) {
    const auto points = constant_numbers(source);
    if (!points || points->size() != scales->size() ||
        size_of(source->layer().constant()->data_type()) > 2 ||
        is_floating_point(source->layer().constant()->data_type())) {
      return {};
    }
    std::ranges::transform(*points, quantization.zero_points.begin(),
                           [](float point) { return static_cast<int64_t>(point); });
  }
  if (scales->size() == 1) return quantization;
  if (!is_direct || layer.type().starts_with("QLinear")) return {};
  const auto axis = attribute_or<int64_t>(layer, "axis", 1);
  quantization.axis = static_cast<int>(std::clamp<int64_t>(axis, -max_rank - 1, max_rank));
  return quantization;
}

Quantization quantization_of_input(const OutputSlot& input) {
  Quantization agreed;
  std::vector<const OutputSlot*> pending{&input};
  while (!pending.empty()) {
    const OutputSlot* slot = pending.back();
    pending.pop_back();
    for (const InputSlot* reader : slot->readers()) {
      const Layer& layer = reader->layer();
      if (element_use(layer.type()) == ElementUse::ignores) continue;
      if (reader->index() == 0 && moves_elements(layer)) {
        for (int i = 0; i < layer.output_count(); ++i) pending.push_back(&layer.output(i));
        continue;
      }
      const Quantization own = quantization_at(layer, reader->index(), slot == &input);
      if (own.scales.empty() || (!agreed.scales.empty() && own != agreed)) return {};
      agreed = own;
    }
  }
  return agreed;
}

Quantization quantization_of_output(const InputSlot& output) {
  const OutputSlot* slot = output.source();
  while (slot != nullptr && moves_elements(slot->layer())) slot = source_of(slot->layer(), 0);
  if (slot == nullptr) return {};
  return quantization_at(slot->layer(), result, slot == output.source());
}

/// Nothing unless the port holds integers of up to 16 bits, and has the axis of the scales.
std::optional<TensorDescriptor> with_quantization(TensorDescriptor port,
                                                  Quantization quantization) {
  using enum DataType;
  const DataType type = port.data_type();
  if (quantization.scales.empty() ||
      (type != int8 && type != uint8 && type != int16 && type != uint16)) {
    return std::nullopt;
  }
  if (quantization.axis) {
    const auto rank = static_cast<int>(port.shape().size());
    int& axis = *quantization.axis;
    if (axis < 0) axis += rank;
    if (axis < 0 || axis >= rank ||
        port.shape()[static_cast<size_t>(axis)].extent != std::ssize(quantization.scales)) {
      return std::nullopt;
    }
  }
  return port.set_quantization(std::move(quantization));
}

}  // namespace

void declare_port_quantization(Model& model) {
  for (const Port& port : model.inputs()) {
    OutputSlot& slot = model.find_layer(port.layer_id)->output();
    if (const auto declared = with_quantization(port.descriptor, quantization_of_input(slot))) {
      slot.set_descriptor(*declared);
    }
  }
  for (const Port& port : model.outputs()) {
    InputSlot& slot = model.find_layer(port.layer_id)->input(0);
    if (const auto declared = with_quantization(port.descriptor, quantization_of_output(slot))) {
      slot.override_descriptor(declared);
    }
  }
}

}  // namespace hunch::onnx
