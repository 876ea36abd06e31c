#include "plan/evaluate.h"

#include <algorithm>

#include "graph/model_access.h"
#include "ir/known_values.h"
#include "layers/check_layer.h"
#include "layers/lower_graph.h"
#include "plan/binder.h"

namespace hunch {
namespace {

std::optional<std::vector<Tensor>> evaluate_in(Sketch& sketch, const Layer& layer,
                                               std::span<const Tensor> inputs,
                                               int64_t max_elements) {
  Builder builder(sketch);
  std::vector<Flow> flows;
  for (const Tensor& input : inputs) {
    flows.push_back(input.data_type() == DataType::undefined ? Flow()
                                                             : Flow{builder.constant(input)});
  }
  flows = lower_layer(builder, layer, std::move(flows));
  if (std::ranges::any_of(sketch.nodes,
                          [](const Node& node) { return node.is(kernels::random); }) ||
      std::ranges::any_of(flows, [&](const Flow& flow) {
        return flow.sequence || flow.split || flow.tensor.rank() > max_rank ||
               (flow.tensor && flow.tensor.count().planned() > max_elements);
      })) {
    return std::nullopt;
  }

  std::vector<Tensor> outputs(flows.size());
  for (size_t i = 0; i < flows.size(); ++i) {
    if (!flows[i]) continue;
    const Value value = trimmed(flows[i]).tensor;
    outputs[i] = unwrap(Tensor::zeros(value.type, Shape(planned_values(value.shape))));
    const Value target = add_buffer(builder, Buffer::Kind::temporary, value.type, value.shape);
    sketch.buffer(target).known = outputs[i].mutable_bytes().data();
    copy_into(with_storage(value, value.type), target);
    compute_constant(sketch, target.buffer);
  }
  return outputs;
}

}  // namespace

std::optional<std::vector<Tensor>> evaluate_layer(const Layer& layer,
                                                  std::span<const Tensor> inputs,
                                                  int64_t max_elements, Limits& limits) {
  check_layer(layer);
  if (!subgraphs_of(layer).empty()) return std::nullopt;
  Sketch sketch{.fold = fold_on_reference, .limits = limits};
  auto outputs = guarded([&] { return evaluate_in(sketch, layer, inputs, max_elements); });
  limits.folding_operations -= sketch.folded_operations;
  return unwrap(std::move(outputs));
}

}  // namespace hunch
