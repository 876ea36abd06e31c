// Works out a tensor's type and shape from the rows of the layers upstream of it. Descriptors are
// only hints, so this starts from constants and the model's inputs, and assumes valid layers.
#include "layers/table.h"
#include "passes/rewriter.h"

namespace hunch {
namespace {

KnownTensor known_constant(const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  if (shape.rank() == 0) return {tensor.data_type(), {0}};
  KnownTensor known = {tensor.data_type(), {shape.rank(), shape[0], shape[shape.rank() - 1]}};
  if (shape.rank() == 1 && known.type == DataType::int64) known.shape.list = tensor.as<int64_t>();
  return known;
}

KnownTensor known_input(const TensorDescriptor& port) {
  const std::vector<Dimension>& shape = port.shape();
  if (shape.empty()) return {port.data_type(), {port.has_shape() ? 0 : -1}};
  return {port.data_type(), {std::ssize(shape), shape.front().extent, shape.back().extent}};
}

}  // namespace

std::optional<KnownTensor> Rewriter::look_up(const OutputSlot* slot) const {
  if (slot == nullptr) return KnownTensor();
  const Layer& layer = slot->layer();
  if (const Tensor* constant = layer.constant()) {
    return is_preserved(layer) ? KnownTensor() : known_constant(*constant);
  }
  // Workers enforce the descriptors of the model's own inputs, but not those of a subgraph's.
  if (layer.type() == "Input")
    return is_subgraph_ ? KnownTensor() : known_input(slot->descriptor());
  if (slot->index() > 0 && !find_type(layer.type())->info.outputs[0].variadic) return KnownTensor();
  const auto found = known_.find(layer.id());
  return found != known_.end() ? std::optional(found->second) : std::nullopt;
}

KnownTensor Rewriter::known(const OutputSlot& slot) const {
  // An explicit stack, since a chain of layers may be too long for recursion.
  std::vector<const OutputSlot*> pending = {&slot};
  std::vector<DataType> types;
  std::vector<KnownShape> shapes;
  while (!pending.empty()) {
    if (look_up(pending.back())) {
      pending.pop_back();
      continue;
    }
    const Layer& layer = pending.back()->layer();
    const size_t depth = pending.size();
    types.clear();
    shapes.clear();
    for (int i = 0; i < layer.input_count(); ++i) {
      const std::optional<KnownTensor> input = look_up(source_of(layer, i));
      if (!input) pending.push_back(source_of(layer, i));
      types.push_back(input ? input->type : DataType::undefined);
      shapes.push_back(input ? input->shape : KnownShape());
    }
    if (pending.size() > depth) continue;
    const LayerType& type = *find_type(layer.type());
    shapes.resize(std::max(shapes.size(), type.info.inputs.size()));
    known_[layer.id()] = {type.result_type(layer.attributes(), types),
                          type.shape != nullptr ? type.shape(layer, shapes) : KnownShape()};
  }
  return look_up(&slot).value_or(KnownTensor());
}

}  // namespace hunch
