#include "tools/command/made_up_inputs.h"

#include <random>

#include "internal.h"
#include "tools/command/running.h"
#include "tools/io/elements.h"
#include "tools/io/made_up.h"
#include "tools/io/ports.h"

namespace hunch::cli {
namespace {

using GivenShapes = std::vector<std::optional<Shape>>;
using io::NamedExtents;

GivenShapes given_shapes(std::span<const Port> ports, std::span<const ShapeArgument> shapes,
                         std::span<const Tensor> values) {
  GivenShapes given(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    if (values[i].data_type() != DataType::undefined) given[i] = values[i].shape();
  }
  for (const ShapeArgument& argument : shapes) {
    const size_t i = argument.input ? io::port_index(ports, *argument.input, "input")
                                    : io::only_input(ports, "--shape");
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

}  // namespace

size_t make_up_inputs(std::span<const Port> ports, std::span<const ShapeArgument> shapes,
                      const RunOptions& options, std::span<Tensor> values) {
  const GivenShapes given = given_shapes(ports, shapes, values);
  const NamedExtents named = named_extents(ports, given);
  std::mt19937_64 random(options.seed);
  size_t made = 0;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (values[i].data_type() != DataType::undefined) continue;
    const TensorDescriptor& input = ports[i].descriptor;
    const DataType type =
        input.data_type() == DataType::undefined ? DataType::float32 : input.data_type();
    const auto allocate = [&, known = given[i]] {
      const Shape shape = known ? *known : io::guess_shape(input, named);
      check_tensor_size(options.limits, type, shape);
      return unwrap(Tensor::zeros(type, shape));
    };
    values[i] = with_context([&] { return text("input '{}'", ports[i].name); }, allocate);
    const int64_t count = values[i].count();
    for (int64_t k = 0; k < count; ++k)
      io::set_element(values[i], k, io::made_up_value(type, random()));
    ++made;
  }
  return made;
}

}  // namespace hunch::cli
