#include "hunch/tensor_descriptor.h"

#include <algorithm>

#include "base/format.h"

namespace hunch {

TensorDescriptor::TensorDescriptor(const TensorView& tensor)
    : type_(tensor.type), has_shape_(true), shape_(tensor.shape.begin(), tensor.shape.end()) {}

TensorDescriptor& TensorDescriptor::set_data_type(DataType type) {
  type_ = type;
  return *this;
}

TensorDescriptor& TensorDescriptor::set_shape(std::vector<Dimension> shape) {
  has_shape_ = true;
  shape_ = std::move(shape);
  return *this;
}

TensorDescriptor& TensorDescriptor::clear_shape() {
  has_shape_ = false;
  shape_.clear();
  return *this;
}

TensorDescriptor& TensorDescriptor::set_layout(Layout layout) {
  layout_ = layout;
  return *this;
}

TensorDescriptor& TensorDescriptor::set_quantization(Quantization quantization) {
  quantization_ = std::move(quantization);
  return *this;
}

TensorDescriptor& TensorDescriptor::set_target(Target target) {
  target_ = target;
  return *this;
}

bool TensorDescriptor::is_quantized() const {
  return !quantization_.scales.empty() && size_of(type_) > 0 && !is_floating_point(type_) &&
         type_ != DataType::boolean;
}

std::optional<Shape> TensorDescriptor::fixed_shape() const {
  if (!has_shape_ || std::ranges::any_of(shape_, &Dimension::is_dynamic)) return std::nullopt;
  // One more than fits, so that a rank that is too high gives a shape that is not valid.
  std::array<int64_t, max_rank + 1> extents{};
  const size_t rank = std::min(shape_.size(), extents.size());
  for (size_t axis = 0; axis < rank; ++axis) extents[axis] = shape_[axis].extent;
  return Shape(std::span(extents).first(rank));
}

bool TensorDescriptor::accepts(const Shape& shape) const {
  if (!shape.valid()) return false;
  return !has_shape_ ||
         std::ranges::equal(shape_, shape, [](const Dimension& declared, int64_t extent) {
           return declared.is_dynamic() || declared.extent == extent;
         });
}

std::string to_string(const TensorDescriptor& descriptor) {
  std::string line = to_string(descriptor.data_type());
  if (descriptor.has_shape()) {
    line += text(" [{}]", join(descriptor.shape(), ", ", [](const Dimension& dimension) {
                   if (!dimension.is_dynamic()) return std::to_string(dimension.extent);
                   return dimension.name.empty() ? std::string("?") : dimension.name;
                 }));
  } else {
    line += " [...]";
  }
  if (descriptor.layout() != Layout::unspecified) {
    line += descriptor.layout() == Layout::nchw ? " NCHW" : " NHWC";
  }
  const Quantization& quantization = descriptor.quantization();
  if (quantization.scales.empty()) return line;
  if (quantization.axis) return text("{} (quantised along axis {})", line, *quantization.axis);
  return text("{} (scale {}, zero point {})", line, quantization.scales[0],
              quantization.zero_points.empty() ? 0 : quantization.zero_points[0]);
}

}  // namespace hunch
