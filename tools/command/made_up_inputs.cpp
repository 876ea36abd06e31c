// Inputs for timing a model when the user has none.
#include "tools/command/running.h"
#include "tools/io/made_up.h"
#include "tools/io/ports.h"

namespace hunch::cli {
namespace {

using GivenShapes = std::vector<std::optional<Shape>>;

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

}  // namespace

size_t make_up_inputs(std::span<const Port> ports, std::span<const ShapeArgument> shapes,
                      const RunOptions& options, std::span<Tensor> values) {
  const GivenShapes given = given_shapes(ports, shapes, values);
  io::NamedExtents named;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (given[i]) io::note_extents(ports[i], *given[i], named);
  }
  std::mt19937_64 random(options.seed);
  size_t made = 0;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (values[i].data_type() != DataType::undefined) continue;
    const auto make = [&] {
      const Shape shape = given[i] ? *given[i] : io::guess_shape(ports[i], named);
      check_tensor_size(options.limits, io::guess_type(ports[i]), shape);
      return io::made_up_tensor(io::guess_type(ports[i]), shape, random);
    };
    values[i] = with_context([&] { return text("input '{}'", ports[i].name); }, make);
    ++made;
  }
  return made;
}

}  // namespace hunch::cli
