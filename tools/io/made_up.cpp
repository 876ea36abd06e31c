#include "tools/io/made_up.h"

#include <algorithm>
#include <functional>

#include "internal.h"

namespace hunch::io {

Shape guess_shape(const TensorDescriptor& input, const NamedExtents& named) {
  if (!input.has_shape()) {
    fail(ErrorCode::invalid_argument, "the model declares no shape; give one with --shape or -i");
  }
  // An image's sides must survive the network's strides; a single pixel would also time nothing.
  const std::vector<Dimension>& axes = input.shape();
  const bool image = axes.size() == 4 && std::count_if(axes.begin() + 1, axes.end(),
                                                       std::mem_fn(&Dimension::is_dynamic)) == 2;
  std::vector<int64_t> extents;
  for (const Dimension& dimension : axes) {
    const auto known = named.find(dimension.name);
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

}  // namespace hunch::io
