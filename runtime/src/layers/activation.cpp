// Activation functions, and Dropout.
#include <numbers>

#include "layers/families.h"
#include "layers/operands.h"

namespace hunch {
namespace {

template <Value (*function)(const Lowering& l, const Value& x), Types types = Types::reals>
void activate(Lowering& l) {
  l.set_output(function(l, typed_input(l, 0, types)));
}

template <Op op>
Value plain(const Lowering&, const Value& x) {
  return map(op, x);
}

Value scaled(const Value& x, double factor) { return factor == 1 ? x : x * factor; }

/// x where it is positive, else alpha * (exp(exponent) - 1).
Value exponential_unit(const Value& x, const Value& exponent, double alpha) {
  return select(map(Op::less, x, 0.0), scaled(map(Op::exp, exponent) - 1.0, alpha), x);
}

Value unit_ramp(const Value& x, double slope, double offset) {
  return map(Op::min, map(Op::max, x * slope + offset, 0.0), 1.0);
}

Value celu(const Lowering& l, const Value& x) {
  const double alpha = l.real("alpha");
  require(alpha != 0, "alpha should not be zero");
  return exponential_unit(x, scaled(x, 1 / alpha), alpha);
}

Value elu(const Lowering& l, const Value& x) { return exponential_unit(x, x, l.real("alpha")); }

Value gelu(const Lowering& l, const Value& x) {
  if (l.choice("approximate", {"none", "tanh"}) == 0) {
    return gated(Fused::gelu, x, map(Op::erf, x * (std::numbers::sqrt2 / 2)) * 0.5 + 0.5);
  }
  // (1 + tanh(u)) / 2 is sigmoid(2u), which is cheaper.
  constexpr double factor = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return gated(Fused::tanh_gelu, x, map(Op::sigmoid, x * (x * x * (0.044715 * factor) + factor)));
}

Value hard_sigmoid(const Lowering& l, const Value& x) {
  return unit_ramp(x, l.real("alpha"), l.real("beta"));
}

Value hard_swish(const Lowering&, const Value& x) {
  return gated(Fused::hard_swish, x, unit_ramp(x, 1.0 / 6, 0.5));
}

Value leaky_relu(const Lowering& l, const Value& x) { return map(Op::prelu, x, l.real("alpha")); }

Value mish(const Lowering&, const Value& x) { return x * map(Op::tanh, map(Op::softplus, x)); }

Value prelu(const Lowering& l, const Value& x) {
  return map(Op::prelu, x, broadcast_to(l.input(1), x.shape));
}

Value relu(const Lowering&, const Value& x) { return map(Op::max, x, 0.0); }

Value selu(const Lowering& l, const Value& x) { return scaled(elu(l, x), l.real("gamma")); }

Value shrink(const Lowering& l, const Value& input) {
  const Value x = is_floating_point(input.type) ? input : cast(input, DataType::float64);
  const double bias = l.real("bias");
  const double limit = l.real("lambd");
  const Value upper = select(map(Op::less, limit, x), x - bias, like(x, 0));
  return cast(select(map(Op::less, x, -limit), x + bias, upper), input.type);
}

Value softsign(const Lowering&, const Value& x) { return x / (map(Op::abs, x) + 1.0); }

Value swish(const Lowering& l, const Value& x) {
  const double alpha = l.real("alpha");
  const Value gate = map(Op::sigmoid, scaled(x, alpha));
  return alpha == 1 ? gated(Fused::swish, x, gate) : x * gate;
}

Value thresholded_relu(const Lowering& l, const Value& x) {
  return select(map(Op::less, l.real("alpha"), x), x, like(x, 0));
}

void lower_dropout(Lowering& l) {
  Builder& builder = l.builder();
  const Value data = typed_input(l, 0, Types::reals);
  const Value ratio = scalar_input(l, 1, Types::reals, "ratio");
  const Value training = scalar_input(l, 2, Types::booleans, "training_mode");
  if (training && builder.integer(training) != 0 && (!ratio || builder.real(ratio) != 0)) {
    fail(ErrorCode::unsupported, "training mode is supported only with a ratio of 0");
  }
  l.set_output(data);
  l.set_output(1, broadcast_to(builder.integer_scalar(1, DataType::boolean), data.shape));
}

}  // namespace

LayerRows activation_layers() {
  return {
      {"Celu", "X", "Y", {real_attribute("alpha", 1)}, activate<celu>},
      {"Dropout",
       "data ratio? training_mode?",
       "output mask?",
       {optional_attribute("seed", AttributeKind::integer)},
       lower_dropout},
      {"Elu", "X", "Y", {real_attribute("alpha", 1)}, activate<elu>},
      {"Gelu", "X", "Y", {string_attribute("approximate", "none")}, activate<gelu>},
      {"HardSigmoid",
       "X",
       "Y",
       {real_attribute("alpha", 0.2f), real_attribute("beta", 0.5f)},
       activate<hard_sigmoid>},
      {"HardSwish", "X", "Y", {}, activate<hard_swish>},
      {"LeakyRelu", "X", "Y", {real_attribute("alpha", 0.01f)}, activate<leaky_relu>},
      {"Mish", "X", "Y", {}, activate<mish>},
      {"PRelu", "X:T slope:T", "Y", {}, activate<prelu, Types::numbers>},
      {"Relu", "X", "Y", {}, activate<relu, Types::numbers>},
      {"Selu",
       "X",
       "Y",
       {real_attribute("alpha", 1.67326319f), real_attribute("gamma", 1.05070102f)},
       activate<selu>},
      {"Shrink",
       "input",
       "output",
       {real_attribute("bias", 0), real_attribute("lambd", 0.5f)},
       activate<shrink, Types::numbers>},
      {"Sigmoid", "X", "Y", {}, activate<plain<Op::sigmoid>>},
      {"Softplus", "X", "Y", {}, activate<plain<Op::softplus>>},
      {"Softsign", "input", "output", {}, activate<softsign>},
      {"Swish", "X", "Y", {real_attribute("alpha", 1)}, activate<swish>},
      {"Tanh", "input", "output", {}, activate<plain<Op::tanh>>},
      {"ThresholdedRelu", "X", "Y", {real_attribute("alpha", 1)}, activate<thresholded_relu>},
  };
}

}  // namespace hunch
