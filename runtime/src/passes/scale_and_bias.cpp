// Folds BatchNormalization, and Mul, Div, Add and Sub by a constant per channel, into the float32
// weights and bias of the Conv, ConvTranspose, Gemm or MatMul before them.
#include <algorithm>
#include <array>
#include <cmath>

#include "base/failure.h"
#include "passes/passes.h"

namespace hunch {
namespace {

// Each reader of shared weights gets a scaled copy of its own, which is not worth it for many.
constexpr size_t max_weight_readers = 4;

// A layer that multiplies by constant weights.
struct WeightedLayer {
  const Tensor* weights = nullptr;
  // The weights are laid out as [groups, outer, channels / groups, inner].
  int64_t groups = 1;
  int64_t outer = 1;
  int64_t channels = 0;
  // The output has at least `rank` axes, `trailing` of them after its channels.
  int64_t rank = 0;
  int trailing = 0;
  bool rank_is_exact = true;
};

// y * scale + bias for one channel.
struct ChannelMap {
  double scale = 1;
  double bias = 0;
};

const Tensor* float_constant(const Layer& layer, int input) {
  const Tensor* tensor = constant_input(layer, input);
  const bool usable = tensor != nullptr && tensor->data_type() == DataType::float32;
  return usable && tensor->count() > 0 ? tensor : nullptr;
}

std::optional<WeightedLayer> find_product(const Rewriter& rewriter, const Layer& layer) {
  const Tensor* weights = float_constant(layer, 1);
  if (weights == nullptr) return std::nullopt;
  const Shape& shape = weights->shape();
  const int rank = shape.rank();
  const std::string& type = layer.type();
  if (type == "Conv" && rank >= 3) return WeightedLayer{weights, 1, 1, shape[0], rank, rank - 2};
  if (type == "ConvTranspose" && rank >= 3) {
    const auto groups = attribute_or<int64_t>(layer, "group", 1);
    if (groups < 1 || shape[0] % groups != 0) return std::nullopt;
    return WeightedLayer{weights, groups, shape[0] / groups, groups * shape[1], rank, rank - 2};
  }
  if (type == "Gemm" && rank == 2) {
    if (attribute_or<int64_t>(layer, "transB", 0) != 0)
      return WeightedLayer{weights, 1, 1, shape[0], 2};
    return WeightedLayer{weights, 1, shape[0], shape[1], 2};
  }
  if (type == "MatMul" && rank == 2) {
    const int64_t known = rewriter.known(layer.output()).shape.rank;
    return WeightedLayer{weights, 1, shape[0], shape[1], std::max<int64_t>(known, 1), 0, known > 0};
  }
  return std::nullopt;
}

// Whether broadcasting `tensor` against the output varies only by channel, and keeps the shape.
bool is_per_channel(const Tensor* tensor, const WeightedLayer& product) {
  if (tensor == nullptr || tensor->shape().rank() > product.rank) return false;
  const int axis = tensor->shape().rank() - 1 - product.trailing;
  return tensor->count() == 1 || (axis >= 0 && tensor->shape()[axis] == product.channels &&
                                  tensor->count() == product.channels);
}

bool is_channel_list(const Tensor* tensor, const WeightedLayer& product) {
  return tensor != nullptr && tensor->shape() == Shape{product.channels};
}

double of_channel(const Tensor& tensor, size_t channel) {
  return tensor.as<float>()[tensor.count() == 1 ? 0 : channel];
}

// These two return one ChannelMap for each channel, or none if the layer cannot be folded.
std::vector<ChannelMap> of_batch_norm(const Layer& layer, const WeightedLayer& product) {
  const bool channels_are_axis_1 = product.rank_is_exact && product.rank - product.trailing == 2;
  if (!channels_are_axis_1 || attribute_or<int64_t>(layer, "training_mode", 0) != 0 ||
      !only_first_output_is_read(layer)) {
    return {};
  }
  const std::array statistics{float_constant(layer, 1), float_constant(layer, 2),
                              float_constant(layer, 3), float_constant(layer, 4)};
  for (const Tensor* tensor : statistics) {
    if (!is_channel_list(tensor, product)) return {};
  }
  const auto [gain, bias, mean, variance] = statistics;
  const double epsilon = attribute_or(layer, "epsilon", 1e-5F);
  std::vector<ChannelMap> affines(static_cast<size_t>(product.channels));
  for (size_t c = 0; c < affines.size(); ++c) {
    const double scale = of_channel(*gain, c) / std::sqrt(of_channel(*variance, c) + epsilon);
    affines[c] = {scale, of_channel(*bias, c) - of_channel(*mean, c) * scale};
  }
  return affines;
}

std::vector<ChannelMap> of_arithmetic(const Layer& layer, int product_input,
                                      const WeightedLayer& product) {
  const Tensor* operand = float_constant(layer, 1 - product_input);
  const std::string& type = layer.type();
  if (!is_per_channel(operand, product) || (type == "Div" && product_input == 1)) return {};
  // Products flush denormals, and a single one is there on purpose, as an epsilon is.
  if (operand->count() == 1 && std::fpclassify(operand->as<float>()[0]) == FP_SUBNORMAL) return {};
  std::vector<ChannelMap> affines(static_cast<size_t>(product.channels));
  for (size_t c = 0; c < affines.size(); ++c) {
    const double value = of_channel(*operand, c);
    if (type == "Mul") affines[c] = {value, 0};
    if (type == "Div") affines[c] = {1 / value, 0};
    if (type == "Add") affines[c] = {1, value};
    if (type == "Sub")
      affines[c] = product_input == 0 ? ChannelMap{1, -value} : ChannelMap{-1, value};
  }
  return affines;
}

// These two return nothing if a result is not finite: the unfolded layers might have avoided that.
std::optional<Tensor> scaled_weights(const WeightedLayer& product,
                                     std::span<const ChannelMap> affines) {
  Tensor result = unwrap(Tensor::zeros(DataType::float32, product.weights->shape()));
  const float* from = product.weights->as<float>().data();
  float* to = result.as_mutable<float>().data();
  const int64_t per_group = product.channels / product.groups;
  const int64_t inner = result.count() / (product.outer * product.channels);
  bool finite = true;
  for (int64_t row = 0; row < product.groups * product.outer; ++row) {
    const ChannelMap* group = affines.data() + row / product.outer * per_group;
    for (int64_t c = 0; c < per_group; ++c) {
      for (int64_t i = 0; i < inner; ++i, ++from, ++to) {
        *to = static_cast<float>(*from * group[c].scale);
        finite &= std::isfinite(*to);
      }
    }
  }
  return finite ? std::optional(result) : std::nullopt;
}

std::optional<Tensor> new_bias(const Layer& layer, const WeightedLayer& product,
                               std::span<const ChannelMap> affines) {
  const Tensor* old = float_constant(layer, 2);
  const bool suits =
      layer.type() == "Gemm" ? is_per_channel(old, product) : is_channel_list(old, product);
  if (source_of(layer, 2) != nullptr && !suits) return std::nullopt;
  const double beta = attribute_or(layer, "beta", 1.0F);
  Tensor result = unwrap(Tensor::zeros(DataType::float32, {product.channels}));
  const std::span<float> values = result.as_mutable<float>();
  for (size_t c = 0; c < values.size(); ++c) {
    const double before = old != nullptr ? beta * of_channel(*old, c) : 0;
    values[c] = static_cast<float>(before * affines[c].scale + affines[c].bias);
    if (!std::isfinite(values[c])) return std::nullopt;
  }
  return result;
}

Layer& replace_with_gemm(Model& model, Layer& matmul) {
  Layer& gemm = *unwrap(model.add_layer("Gemm", matmul.name(), {}));
  matmul.set_name({});  // so that the Gemm does not list its own name
  gemm.absorb(matmul);
  unwrap(model.replace(matmul, gemm));
  return gemm;
}

void set_constant(Rewriter& rewriter, Layer& layer, int input, const char* role, Tensor value) {
  const std::string name = layer.name().empty() ? "" : text("{}/{}", layer.name(), role);
  rewriter.rewire(layer, input, rewriter.model().add_constant(name, std::move(value)));
}

bool fold_into_input(Rewriter& rewriter, Layer& layer, int input) {
  Layer* producer = producer_of(layer, input);
  if (producer == nullptr || !has_one_reader(*producer)) return false;
  const std::optional<WeightedLayer> product = find_product(rewriter, *producer);
  if (!product) return false;
  const std::vector<ChannelMap> affines = layer.type() == "BatchNormalization"
                                              ? of_batch_norm(layer, *product)
                                              : of_arithmetic(layer, input, *product);
  if (affines.empty()) return false;

  std::optional<Tensor> bias;
  if (source_of(*producer, 2) != nullptr ||
      std::ranges::any_of(affines, [](const ChannelMap& each) { return each.bias != 0; })) {
    // Only Gemm has a bias, and it takes matrices alone.
    if (producer->type() == "MatMul" && product->rank != 2) return false;
    bias = new_bias(*producer, *product, affines);
    if (!bias) return false;
  }
  if (std::ranges::any_of(affines, [](const ChannelMap& each) { return each.scale != 1; })) {
    if (source_of(*producer, 1)->readers().size() > max_weight_readers) return false;
    std::optional<Tensor> weights = scaled_weights(*product, affines);
    if (!weights) return false;
    set_constant(rewriter, *producer, 1, "weights", std::move(*weights));
  }
  if (bias) {
    if (producer->type() == "MatMul") producer = &replace_with_gemm(rewriter.model(), *producer);
    producer->remove_attribute("beta");
    set_constant(rewriter, *producer, 2, "bias", std::move(*bias));
  }
  rewriter.merge_into(layer, producer->output());
  return true;
}

}  // namespace

bool fold_scale_and_bias(Rewriter& rewriter, Layer& layer) {
  const std::string& type = layer.type();
  if (type == "BatchNormalization") return fold_into_input(rewriter, layer, 0);
  if (type != "Mul" && type != "Div" && type != "Add" && type != "Sub") return false;
  return fold_into_input(rewriter, layer, 0) || fold_into_input(rewriter, layer, 1);
}

}  // namespace hunch
