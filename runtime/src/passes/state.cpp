#include "passes/state.h"

#include <algorithm>

#include "base/failure.h"
#include "base/limit_checks.h"
#include "graph/model_access.h"
#include "graph/notes.h"

namespace hunch {
namespace {

bool has_zero_point(const TensorDescriptor& port) {
  return port.is_quantized() && std::ranges::any_of(port.quantization().zero_points,
                                                    [](int64_t point) { return point != 0; });
}

}  // namespace

Tensor real_zeros(const TensorDescriptor& port, const Shape& shape) {
  check_tensor_size(Limits(), DataType::float32, shape);
  const Tensor zeros = unwrap(Tensor::zeros(DataType::float32, shape));
  Tensor codes = unwrap(Tensor::zeros(port.data_type(), shape));
  unwrap(from_floats(zeros, port.quantization(), port.data_type(), codes.mutable_bytes()));
  return codes;
}

Shape default_state_shape(const Model& model, const FeedBack& link) {
  const Port input = port_of(model.inputs(), link.input, "input");
  const Port output = port_of(model.outputs(), link.output, "output");
  std::vector<int64_t> extents;
  for (const Dimension& dimension : input.descriptor.shape()) {
    const auto axis = static_cast<int>(extents.size());
    extents.push_back(!dimension.is_dynamic()                   ? dimension.extent
                      : state_grows(model, input, output, axis) ? 0
                                                                : 1);
  }
  return Shape(extents);
}

Tensor initial_state(const Model& model, const FeedBack& link, const Limits& limits) {
  if (link.initial.data_type() != DataType::undefined) return link.initial;
  const Port input = port_of(model.inputs(), link.input, "input");
  const auto zeros = [&] {
    const Shape shape = default_state_shape(model, link);
    check_tensor_size(limits, input.descriptor.data_type(), shape);
    return unwrap(Tensor::zeros(input.descriptor.data_type(), shape));
  };
  return with_context([&] { return text("the initial value of input '{}'", input.name); }, zeros);
}

Status Model::feed_back(Binding output, Binding input, Tensor initial) {
  return guarded([&] {
    const Port from = port_of(outputs(), output, "output");
    const Port to = port_of(inputs(), input, "input");
    auto& links = ModelAccess::notes(*this).feed_backs;
    with_context([&] { return text("cannot feed output '{}' back into '{}'", from.name, to.name); },
                 [&] {
                   check_feed_back(from, to, initial);
                   for (const auto& [id, link] : links) {
                     if (link.output != from.id || id == to.id) continue;
                     fail(ErrorCode::invalid_argument, "it feeds input '{}' already",
                          port_of(inputs(), id, "input").name);
                   }
                 });
    if (initial.data_type() == DataType::undefined && has_zero_point(to.descriptor)) {
      initial = real_zeros(to.descriptor, default_state_shape(*this, {from.id, to.id}));
    }
    links[to.id] = {from.id, to.id, std::move(initial)};
  });
}

}  // namespace hunch
