#include "plan/evaluate.h"

#include <algorithm>

#include "layers/check_layer.h"
#include "plan/known_values.h"
#include "plan/lower_graph.h"

namespace hunch {
namespace {

std::optional<std::vector<Tensor>> evaluate_in(Trace& trace, const Layer& layer,
                                               std::span<const Tensor> inputs,
                                               int64_t max_elements) {
  Builder builder(trace);
  std::vector<Flow> flows;
  for (const Tensor& input : inputs) {
    flows.push_back(input.data_type() == DataType::undefined ? Flow()
                                                             : Flow{builder.constant(input)});
  }
  flows = lower_layer(builder, layer, std::move(flows));
  if (std::ranges::any_of(trace.nodes, [](const Node& node) { return node.is(kernels::random); }) ||
      std::ranges::any_of(flows, [&](const Flow& flow) {
        return flow.sequence || flow.tensor.rank() > max_rank ||
               (flow.tensor && flow.tensor.count().planned() > max_elements);
      })) {
    return std::nullopt;
  }

  std::vector<Tensor> outputs(flows.size());
  for (size_t i = 0; i < flows.size(); ++i) {
    if (!flows[i]) continue;
    const Value value = trimmed(flows[i]).tensor;
    std::vector<int64_t> extents;
    for (const Dim extent : value.shape) extents.push_back(extent.planned());
    outputs[i] = unwrap(Tensor::zeros(value.type, Shape(extents)));
    const Value target = add_buffer(builder, Buffer::Kind::temporary, value.type, value.shape);
    trace.buffer(target).known = outputs[i].mutable_bytes().data();
    copy_into(with_storage(value, value.type), target);
    compute_constant(trace, target.buffer);
  }
  return outputs;
}

}  // namespace

std::optional<std::vector<Tensor>> evaluate_layer(const Layer& layer,
                                                  std::span<const Tensor> inputs,
                                                  int64_t max_elements, Limits& limits) {
  check_layer(layer);
  if (std::ranges::any_of(layer.attributes(), [](const Attribute& attribute) {
        return std::holds_alternative<Subgraph>(attribute.value);
      })) {
    return std::nullopt;
  }
  Trace trace{.limits = limits};
  auto outputs = guarded([&] { return evaluate_in(trace, layer, inputs, max_elements); });
  limits.folding_operations -= trace.folded_operations;
  return unwrap(std::move(outputs));
}

}  // namespace hunch
