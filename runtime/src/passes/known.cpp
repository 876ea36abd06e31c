// What the layers just upstream of a tensor settle about it. Descriptors are only hints, so this
// goes by constants, attributes and the model's inputs, and assumes that those layers are valid.
#include <algorithm>

#include "passes/rewriter.h"

namespace hunch {
namespace {

constexpr int max_visits = 64;  // keeps the optimiser linear

/// What a layer's result has in common with its first input, from the least to the most.
enum class Keeps { nothing, type, rank, shape };

bool is_among(const Layer& layer, std::initializer_list<std::string_view> types) {
  return std::ranges::find(types, layer.type()) != types.end();
}

bool broadcasts(const Layer& layer) {
  return is_among(layer, {"Add", "Div", "Max", "Min", "Mul", "Sub", "Sum"});
}

// Only types that are common between the layers of a network.
Keeps keeps(const OutputSlot& slot) {
  const Layer& layer = slot.layer();
  if (layer.type() == "Split") return Keeps::rank;
  if (slot.index() != 0) return Keeps::nothing;
  if (is_among(layer, {"Abs",
                       "BatchNormalization",
                       "ChannelShuffle",
                       "Clip",
                       "Dropout",
                       "Elu",
                       "Erf",
                       "Exp",
                       "Gelu",
                       "HardSigmoid",
                       "HardSwish",
                       "Identity",
                       "InstanceNormalization",
                       "LayerNormalization",
                       "LeakyRelu",
                       "Log",
                       "Neg",
                       "PRelu",
                       "Relu",
                       "Selu",
                       "Sigmoid",
                       "Softmax",
                       "Softplus",
                       "Sqrt",
                       "Swish",
                       "Tanh"})) {
    return Keeps::shape;
  }
  if (is_among(layer, {"AveragePool", "Concat", "Conv", "ConvTranspose", "GlobalAveragePool",
                       "MaxPool", "Pad", "Resize", "Slice", "Tile", "Transpose"})) {
    return Keeps::rank;
  }
  const bool keeps_type =
      broadcasts(layer) || is_among(layer, {"Expand", "Flatten", "Gather", "Gemm", "MatMul", "Pow",
                                            "ReduceMean", "ReduceSum", "Reshape",
                                            "ScaledDotProductAttention", "Squeeze", "Unsqueeze"});
  return keeps_type ? Keeps::type : Keeps::nothing;
}

bool keeps_shape(const OutputSlot& slot) {
  return keeps(slot) == Keeps::shape ||
         is_among(slot.layer(), {"Cast", "CastLike", "RMSNormalization"});
}

std::optional<DataType> cast_target(const Layer& cast) {
  const auto number = attribute_or<int64_t>(cast, "to", 0);
  if (number < 0 || number > UINT8_MAX || size_of(static_cast<DataType>(number)) == 0) return {};
  return static_cast<DataType>(number);
}

const Tensor* constant_of(const OutputSlot& slot) {
  return is_preserved(slot.layer()) ? nullptr : slot.layer().constant();
}

/// Workers enforce the descriptors of the model's own inputs. A subgraph's are hints.
const TensorDescriptor* binding_descriptor(const OutputSlot& slot, bool is_subgraph) {
  return slot.layer().type() == "Input" && !is_subgraph ? &slot.descriptor() : nullptr;
}

/// The inputs [begin, end) of a layer, any of which has the answer for its result.
struct Inputs {
  int begin = 0;
  int end = 0;
};

/// The nearest answer of `settle`. Breadth first, since a chain of residuals is long, and each link
/// has a short branch that ends in weights.
template <class Settle, class Follow>
auto search(const OutputSlot& start, Settle settle, Follow follow) {
  std::vector<const OutputSlot*> queue{&start};
  for (size_t i = 0; i < queue.size(); ++i) {
    const OutputSlot& slot = *queue[i];
    if (const auto answer = settle(slot)) return answer;
    const auto [begin, end] = follow(slot);
    for (int input = begin; input < end && queue.size() < max_visits; ++input) {
      if (const OutputSlot* source = source_of(slot.layer(), input)) queue.push_back(source);
    }
  }
  return decltype(settle(start))();
}

Inputs inputs_of_same_type(const OutputSlot& slot) {
  const Layer& layer = slot.layer();
  if (is_among(layer, {"CastLike", "RMSNormalization"})) return {1, 2};
  if (broadcasts(layer) || is_among(layer, {"Conv", "ConvTranspose", "Gemm", "MatMul"})) {
    return {0, 2};
  }
  return {0, keeps(slot) == Keeps::nothing ? 0 : 1};
}

class RankFinder {
 public:
  explicit RankFinder(bool is_subgraph) : is_subgraph_(is_subgraph) {}

  /// Negative if it is not known.
  int64_t rank(const OutputSlot* slot) {
    if (slot == nullptr || ++visits_ > max_visits) return -1;
    const Layer& layer = slot->layer();
    if (const Tensor* constant = constant_of(*slot)) return constant->shape().rank();
    if (const TensorDescriptor* descriptor = binding_descriptor(*slot, is_subgraph_)) {
      return descriptor->has_shape() ? std::ssize(descriptor->shape()) : -1;
    }
    if (is_among(layer, {"Flatten", "Gemm"})) return 2;
    if (is_among(layer, {"Conv", "ConvTranspose"}) && stored_weights(layer, 1) != nullptr) {
      return input(layer, 1);
    }
    if (const auto* perm = layer.attribute<std::vector<int64_t>>("perm")) {
      if (layer.type() == "Transpose") return std::ssize(*perm);
    }
    if (is_among(layer, {"Reshape", "Squeeze", "Unsqueeze"})) return reshaped(layer);
    if (broadcasts(layer) || is_among(layer, {"MatMul", "Pow"})) return combined(layer);
    if (layer.type() == "Concat") return any_input(layer);
    const bool reduces_in_place = is_among(layer, {"ReduceMean", "ReduceSum"}) &&
                                  attribute_or<int64_t>(layer, "keepdims", 1) != 0;
    return keeps(*slot) == Keeps::rank || keeps_shape(*slot) || reduces_in_place ? input(layer, 0)
                                                                                 : -1;
  }

 private:
  int64_t input(const Layer& layer, int index) { return rank(source_of(layer, index)); }

  /// From the last, because the first is often a long way round the other.
  int64_t any_input(const Layer& layer) {
    int64_t found = -1;
    for (int i = layer.input_count(); i-- > 0 && found < 0 && visits_ < max_visits;)
      found = input(layer, i);
    return found;
  }

  int64_t reshaped(const Layer& layer) {
    const auto list = constant_integers(layer, 1);
    if (!list) return -1;
    const int64_t count = std::ssize(*list);
    if (layer.type() == "Reshape") return count;
    const int64_t before = count == 0 ? -1 : input(layer, 0);
    if (before < 0) return -1;
    return layer.type() == "Squeeze" ? before - count : before + count;
  }

  int64_t combined(const Layer& layer) {
    int64_t most = 0;
    for (int i = 0; i < layer.input_count(); ++i) {
      const int64_t each = input(layer, i);
      if (each < 0) return -1;
      // A product with a vector drops an axis.
      if (layer.type() == "MatMul" && each < 2) return i == 0 ? input(layer, 1) - 1 : most - 1;
      most = std::max(most, each);
    }
    return most;
  }

  bool is_subgraph_;
  int visits_ = 0;
};

/// The last extent, where the layer itself settles it; else 0 or less.
int64_t own_last_extent(const OutputSlot& slot, bool is_subgraph) {
  const Layer& layer = slot.layer();
  const auto last = [](const Tensor* tensor, int least_rank) {
    return tensor != nullptr && tensor->shape().rank() >= least_rank
               ? tensor->shape()[tensor->shape().rank() - 1]
               : 0;
  };
  if (const TensorDescriptor* descriptor = binding_descriptor(slot, is_subgraph)) {
    const std::vector<Dimension>& shape = descriptor->shape();
    return shape.empty() ? 0 : shape.back().extent;
  }
  if (layer.type() == "MatMul") return last(stored_weights(layer, 1), 2);
  if (layer.type() == "Gemm") {
    const Tensor* weights = stored_weights(layer, 1);
    const bool flipped = attribute_or<int64_t>(layer, "transB", 0) != 0;
    return flipped && last(weights, 2) > 0 ? weights->shape()[0] : last(weights, 2);
  }
  if (layer.type() == "Reshape") {
    const auto shape = constant_integers(layer, 1);
    return shape && !shape->empty() ? shape->back() : 0;
  }
  return last(constant_of(slot), 1);
}

Inputs inputs_of_same_last_extent(const OutputSlot& slot, bool is_subgraph) {
  const Layer& layer = slot.layer();
  if (broadcasts(layer)) return {0, layer.input_count()};
  if (layer.type() == "Concat") {
    const auto axis = attribute_or<int64_t>(layer, "axis", -1);
    return {0, axis < -1 || (axis >= 0 && axis < RankFinder(is_subgraph).rank(&slot) - 1) ? 1 : 0};
  }
  return {0, keeps_shape(slot) ? 1 : 0};
}

}  // namespace

std::optional<DataType> Rewriter::known_type(const OutputSlot& slot) const {
  const auto settle = [&](const OutputSlot& at) -> std::optional<DataType> {
    if (const Tensor* constant = constant_of(at)) return constant->data_type();
    if (at.layer().type() == "Cast") return cast_target(at.layer());
    const TensorDescriptor* descriptor = binding_descriptor(at, is_subgraph_);
    if (descriptor == nullptr || descriptor->data_type() == DataType::undefined) return {};
    return descriptor->data_type();
  };
  return search(slot, settle, inputs_of_same_type);
}

std::optional<int> Rewriter::known_rank(const OutputSlot& slot) const {
  const int64_t rank = RankFinder(is_subgraph_).rank(&slot);
  return rank >= 0 && rank <= max_rank ? std::optional(static_cast<int>(rank)) : std::nullopt;
}

std::optional<int64_t> Rewriter::known_last_extent(const OutputSlot& slot) const {
  const auto settle = [&](const OutputSlot& at) {
    const int64_t extent = own_last_extent(at, is_subgraph_);
    return extent > 1 ? std::optional(extent) : std::nullopt;
  };
  return search(slot, settle,
                [&](const OutputSlot& at) { return inputs_of_same_last_extent(at, is_subgraph_); });
}

}  // namespace hunch
