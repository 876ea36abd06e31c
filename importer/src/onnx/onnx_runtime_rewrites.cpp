// The fused operators that ONNX Runtime writes into the files it optimises, as standard layers.
#include <algorithm>

#include "onnx/operators.h"

namespace hunch::onnx {
namespace {

struct Activation {
  std::string_view type;
  std::array<std::string_view, 2> parameters;  // in the order of FusedConv's list
  std::string_view scaled = {};                // if set, it is alpha * scaled(beta * x)

  size_t parameter_count() const {
    return parameters[0].empty() ? 0 : parameters[1].empty() ? 1 : 2;
  }
};

constexpr Activation activations[] = {
    {"Clip", {"min", "max"}},
    {"Elu", {"alpha"}},
    {"HardSigmoid", {"alpha", "beta"}},
    {"HardSwish", {}},
    {"LeakyRelu", {"alpha"}},
    {"ParametricSoftplus", {"alpha", "beta"}, "Softplus"},
    {"Relu", {}},
    {"ScaledTanh", {"alpha", "beta"}, "Tanh"},
    {"Selu", {"alpha", "gamma"}},
    {"Sigmoid", {}},
    {"Softplus", {}},
    {"Softsign", {}},
    {"Tanh", {}},
    {"ThresholdedRelu", {"alpha"}},
};

using Coefficients = std::array<std::optional<float>, 2>;

/// Null if the node has none.
const Activation* take_activation(Draft& node) {
  const std::string type = node.take<std::string>("activation").value_or("");
  if (type.empty()) return nullptr;
  const auto* found = std::ranges::find(activations, type, &Activation::type);
  require_supported(found != std::end(activations), "activation '{}' is not supported", type);
  return found;
}

OutputSlot* scale(Draft& node, OutputSlot* x, std::string_view label, float factor) {
  return factor == 1 ? x : node.add("Mul", {x, node.scalar_like(label, factor, x)});
}

OutputSlot* activate(Draft& node, OutputSlot* x, const Activation& activation,
                     const Coefficients& arguments) {
  if (!activation.scaled.empty()) {
    require(arguments[0] && arguments[1], "activation '{}' needs alpha and beta", activation.type);
    x = node.add(std::string(activation.scaled), {scale(node, x, "beta", *arguments[1])});
    return scale(node, x, "alpha", *arguments[0]);
  }
  std::vector<OutputSlot*> sources{x};
  std::vector<Attribute> attributes;
  for (size_t i = 0; i < activation.parameter_count(); ++i) {
    const std::string_view name = activation.parameters[i];
    if (activation.type == "Clip") {
      sources.push_back(arguments[i] ? node.scalar_like(name, *arguments[i], x) : nullptr);
    } else if (arguments[i]) {
      attributes.push_back({std::string(name), *arguments[i]});
    }
  }
  return node.add(std::string(activation.type), sources, attributes);
}

void fused_conv(Draft& node) {
  const Activation* activation = take_activation(node);
  const Reals list = node.take<Reals>("activation_params").value_or(Reals());
  const size_t expected = activation ? activation->parameter_count() : 0;
  require(list.size() == expected, "expected {} activation_params, found {}", expected,
          list.size());
  Coefficients arguments;
  std::ranges::copy(list, arguments.begin());
  OutputSlot* addend = node.inputs.size() > 3 ? node.inputs[3] : nullptr;
  node.set_input(3, nullptr);
  node.type = "Conv";
  OutputSlot*& output = node.emit()[0];
  if (addend) output = node.add("Add", {output, addend});
  if (activation) output = activate(node, output, *activation, arguments);
}

void fused_gemm(Draft& node) {
  node.type = "Gemm";
  const Activation* activation = take_activation(node);
  if (!activation) return;
  Coefficients arguments;
  for (size_t i = 0; i < activation->parameter_count(); ++i) {
    arguments[i] = node.take<float>(text("activation_{}", activation->parameters[i]));
  }
  OutputSlot*& output = node.emit()[0];
  output = activate(node, output, *activation, arguments);
}

/// Transpose needs the rank, which is not known here; Einsum does not.
OutputSlot* transposed_operand(Draft& node, OutputSlot* x, char letter) {
  const bool swap = node.take<int64_t>(text("trans{}", letter)).value_or(0) != 0;
  const bool rows_first = node.take<int64_t>(text("transBatch{}", letter)).value_or(0) != 0;
  const Tensor* known = x->layer().constant();
  if ((!swap && !rows_first) || (known && known->shape().rank() == 1)) return x;
  const std::string equation =
      text("{}->{}", rows_first ? "i...j" : "...ij", swap ? "...ji" : "...ij");
  return node.add("Einsum", {x}, {{"equation", equation}});
}

void fused_mat_mul(Draft& node) {
  node.type = "MatMul";
  node.inputs[0] = transposed_operand(node, node.inputs[0], 'A');
  node.inputs[1] = transposed_operand(node, node.inputs[1], 'B');
  const float alpha = node.take<float>("alpha").value_or(1.0F);
  OutputSlot*& output = node.emit()[0];
  output = scale(node, output, "alpha", alpha);
}

void same_as_standard(Draft& /*node*/) {}

constexpr Rewrite private_operators[] = {
    {"FusedConv", 1, fused_conv, 2, 4},
    {"FusedGemm", 1, fused_gemm},
    {"FusedMatMul", 1, fused_mat_mul, 2, 2},
    {"Gelu", 1, same_as_standard},
};

}  // namespace

std::span<const Rewrite> onnx_runtime_rewrites() { return private_operators; }

}  // namespace hunch::onnx
