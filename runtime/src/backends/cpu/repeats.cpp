#include <algorithm>

#include "backends/cpu/backend.h"
#include "ir/ops.h"

namespace hunch {
namespace {

using enum kernels::ProductInput;

/// Whether `part` is the first or the last columns of `whole`.
bool is_end_of(const Value& part, const Value& whole) {
  if (part.rank() != whole.rank() || !part.dim(-1).is_static() || !whole.dim(-1).is_static() ||
      part.dim(-1).planned() >= whole.dim(-1).planned()) {
    return false;
  }
  const int last = whole.rank() - 1;
  return same_view(part, slice(whole, last, 0, part.dim(-1))) ||
         same_view(part, slice(whole, last, whole.dim(-1) - part.dim(-1), part.dim(-1)));
}

/// `copy` wrote the repeating part of the data of `product`. Emits the nodes that take over.
void split_product(const Node& copy, Node& product) {
  const Value data = product.inputs[product_data];
  const Value weights = product.inputs[product_weights];
  const int last = data.rank() - 1;
  const Dim width = copy.outputs[0].dim(-1);
  const Dim rest = data.dim(-1) - width;
  const bool leads = same(copy.outputs[0].offset, data.offset);
  const Value shared = hunch::matmul(slice(copy.inputs[0], last - 1, 0, 1),
                                     slice(weights, last - 1, leads ? 0 : rest, width));
  product.inputs[product_data] = slice(data, last, leads ? width : 0, rest);
  product.inputs[product_weights] = slice(weights, last - 1, leads ? width : 0, rest);
  product.inputs[product_residual] = broadcast_to(shared, product.outputs[0].shape);
  product.multiply_adds = product.multiply_adds / data.dim(-1).planned() * rest.planned();
}

}  // namespace

void multiply_repeats_once(Builder& builder, Nodes& nodes) {
  Sketch& sketch = builder.sketch();
  Uses uses(sketch, nodes);
  std::vector<Nodes> added(nodes.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    Node& product = nodes[index];
    // The rows of a matrix may be a batch, on whose size no result may depend.
    if (!product.is(kernels::matmul) || product.kernel || product.outputs[0].rank() < 3) continue;
    if (product.inputs[product_residual]) continue;
    const Value data = product.inputs[product_data];
    const Buffer& buffer = sketch.buffer(data);
    if (buffer.type != DataType::float32 || buffer.kind != Buffer::Kind::temporary ||
        data.dim(-2).planned() < 4 ||
        !sketch.buffer(product.inputs[product_weights]).is_constant()) {
      continue;
    }
    const std::vector<int>& writers = uses.writers(data);
    const auto node = [&](int writer) -> Node& { return nodes[static_cast<size_t>(writer)]; };
    if (std::ranges::any_of(writers, [&](int writer) { return node(writer).overwrites; })) continue;
    const auto found = std::ranges::find_if(writers, [&](int writer) {
      const Node& copy = node(writer);
      return copy.is(kernels::copy) && copy.inputs[0].rank() == data.rank() &&
             sketch.buffer(copy.inputs[0]).type == DataType::float32 &&
             copy.inputs[0].stride(-2).is(0) && copy.inputs[0].dim(-1).planned() >= 16 &&
             is_end_of(copy.outputs[0], data);
    });
    if (found == writers.end()) continue;
    const bool only_reader = uses.readers(data).size() == 1 && !buffer.preserved;
    const size_t first = sketch.nodes.size();
    sketch.layer = product.layers.empty() ? nullptr : product.layers[0];
    Node copy = node(*found);
    copy.inputs[0].type = data.type;
    split_product(copy, product);
    take_running_nodes(sketch, first, added[index]);
    if (only_reader) node(*found) = {};
  }
  for (size_t index = 0; Node & node : std::exchange(nodes, {})) {
    std::ranges::move(added[index++], std::back_inserter(nodes));
    if (node.primitive) nodes.push_back(std::move(node));
  }
}

}  // namespace hunch
