#include "tools/io/made_up.h"

#include <algorithm>
#include <functional>

#include "tools/io/elements.h"

namespace hunch::io {

std::string dimension_key(const Port& input, int axis) {
  const std::string& name = input.descriptor.shape()[static_cast<size_t>(axis)].name;
  return name.empty() ? text("{}, axis {}", input.name, axis) : name;
}

void note_extents(const Port& input, const Shape& shape, NamedExtents& named) {
  for (int axis = 0; axis < std::ssize(input.descriptor.shape()); ++axis) {
    named[dimension_key(input, axis)] = shape[axis];
  }
}

DataType guess_type(const Port& input) {
  const DataType declared = input.descriptor.data_type();
  return declared == DataType::undefined ? DataType::float32 : declared;
}

Shape guess_shape(const Port& input, const NamedExtents& named) {
  require_argument(input.descriptor.has_shape(),
                   "the model declares no shape; give one with --shape or -i");
  // An image's sides must survive the network's strides; a single pixel would also time nothing.
  const std::vector<Dimension>& axes = input.descriptor.shape();
  const bool image = axes.size() == 4 && std::count_if(axes.begin() + 1, axes.end(),
                                                       std::mem_fn(&Dimension::is_dynamic)) == 2;
  std::vector<int64_t> extents;
  for (const Dimension& dimension : axes) {
    const auto known = named.find(dimension_key(input, static_cast<int>(extents.size())));
    const int64_t guess = known != named.end()        ? known->second
                          : image && !extents.empty() ? 256
                                                      : 1;
    extents.push_back(dimension.is_dynamic() ? guess : dimension.extent);
  }
  return {extents};
}

double made_up_value(DataType type, uint64_t bits) {
  const auto byte = static_cast<double>(bits >> 56U);
  if (is_floating_point(type)) return static_cast<double>((bits >> 40U) + 1) / (1U << 24U);
  if (type == DataType::uint8) return byte;
  return type == DataType::int8 ? byte - 128 : 1;
}

Tensor made_up_tensor(DataType type, const Shape& shape, std::mt19937_64& random) {
  Tensor tensor = unwrap(Tensor::zeros(type, shape));
  for (int64_t i = 0, count = tensor.count(); i < count; ++i) {
    set_element(tensor, i, made_up_value(type, random()));
  }
  return tensor;
}

}  // namespace hunch::io
