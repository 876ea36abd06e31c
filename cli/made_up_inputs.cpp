#include "cli/made_up_inputs.h"

#include <algorithm>
#include <functional>
#include <map>
#include <random>

#include "cli/io/elements.h"
#include "cli/io/tensor_file.h"
#include "cli/running.h"

namespace hunch::cli {
namespace {

using GivenShapes = std::vector<std::optional<Shape>>;
using NamedExtents = std::map<std::string, int64_t>;

GivenShapes given_shapes(std::span<const Port> ports, std::span<const ShapeArgument> shapes,
                         std::span<const Tensor> values) {
  GivenShapes given(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    if (values[i].data_type() != DataType::undefined) given[i] = values[i].shape();
  }
  for (const ShapeArgument& argument : shapes) {
    const size_t i = argument.input ? io::port_index(ports, *argument.input, "input")
                                    : only_input(ports, "--shape");
    if (given[i]) fail(ErrorCode::invalid_argument, "input '{}' is given twice", ports[i].name);
    if (!ports[i].descriptor.accepts(argument.shape)) {
      fail(ErrorCode::invalid_argument, "input '{}': wrong shape: expected {}, found {}",
           ports[i].name, to_string(ports[i].descriptor), to_string(argument.shape));
    }
    given[i] = argument.shape;
  }
  return given;
}

NamedExtents named_extents(std::span<const Port> ports, const GivenShapes& given) {
  NamedExtents extents;
  for (size_t i = 0; i < ports.size(); ++i) {
    const std::optional<Shape>& shape = given[i];
    if (!shape) continue;
    int axis = 0;
    for (const Dimension& dimension : ports[i].descriptor.shape()) {
      if (!dimension.name.empty()) extents.emplace(dimension.name, (*shape)[axis]);
      ++axis;
    }
  }
  return extents;
}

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

/// Floats are positive, which suits a logarithm or a root, and bytes are pixels. Wider integers are
/// mostly indices, lengths, masks or divisors, and 1 is the value that most of these accept.
double made_up_value(DataType type, uint64_t bits) {
  const auto byte = static_cast<double>(bits >> 56U);
  if (is_floating_point(type)) return static_cast<double>((bits >> 40U) + 1) / (1U << 24U);
  if (type == DataType::uint8) return byte;
  return type == DataType::int8 ? byte - 128 : 1;
}

}  // namespace

size_t make_up_inputs(std::span<const Port> ports, std::span<const ShapeArgument> shapes,
                      uint64_t seed, std::span<Tensor> values) {
  const GivenShapes given = given_shapes(ports, shapes, values);
  const NamedExtents named = named_extents(ports, given);
  std::mt19937_64 random(seed);
  size_t made = 0;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (values[i].data_type() != DataType::undefined) continue;
    const TensorDescriptor& input = ports[i].descriptor;
    const DataType type =
        input.data_type() == DataType::undefined ? DataType::float32 : input.data_type();
    const auto allocate = [&, shape = given[i]] {
      return unwrap(Tensor::zeros(type, shape ? *shape : guess_shape(input, named)));
    };
    values[i] = with_context([&] { return text("input '{}'", ports[i].name); }, allocate);
    const int64_t count = values[i].count();
    for (int64_t k = 0; k < count; ++k)
      io::set_element(values[i], k, made_up_value(type, random()));
    ++made;
  }
  return made;
}

}  // namespace hunch::cli
