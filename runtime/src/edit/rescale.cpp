#include <algorithm>

#include "base/failure.h"
#include "edit/insert.h"
#include "tensor/convert.h"

namespace hunch {
namespace {

/// A DequantizeLinear or QuantizeLinear between reals and integers of `type`.
OutputSlot& add_linear_layer(Model& model, const char* layer_type, const std::string& name,
                             OutputSlot& source, DataType type, const Quantization& how) {
  const size_t count = std::max(how.scales.size(), how.zero_points.size());
  std::vector<float> scales(count);
  std::vector<int64_t> zero_points(count);
  for (size_t i = 0; i < count; ++i) {
    scales[i] = how.scales[i % how.scales.size()];
    if (!how.zero_points.empty()) zero_points[i] = how.zero_points[i % how.zero_points.size()];
  }
  const Shape shape = count == 1 ? Shape() : Shape{static_cast<int64_t>(count)};
  Tensor zero = unwrap(Tensor::zeros(type, shape));
  convert_elements({zero_points.data(), shape}, {}, type, {}, zero.mutable_bytes().data());
  Layer& layer = *unwrap(model.add_layer(
      layer_type, name,
      {&source,
       &model.add_constant(name + " scale", unwrap(Tensor::copy_of({scales.data(), shape}))),
       &model.add_constant(name + " zero point", zero)}));
  if (how.axis) layer.set_attribute("axis", int64_t{*how.axis});
  return layer.output();
}

}  // namespace

OutputSlot& add_rescaling(Model& model, const std::string& name, OutputSlot& source, DataType type,
                          const Quantization& from, const Quantization& to) {
  OutputSlot& reals =
      add_linear_layer(model, "DequantizeLinear", name + " as reals", source, type, from);
  return add_linear_layer(model, "QuantizeLinear", name + " rescaled", reals, type, to);
}

}  // namespace hunch
