#include "layers/integer_lstm.h"

#include <algorithm>
#include <cmath>

#include "layers/common.h"

namespace hunch {
namespace {

/// The bits after the point of what an activation is given, and of what it gives.
constexpr int gate_bits = 12;
constexpr int activation_bits = 15;

int cell_fraction_bits(const Lowering& l) {
  const float scale = l.real("c_scale");
  const auto bits = static_cast<int>(std::lround(-std::log2(scale)));
  require(bits >= 9 && bits <= 15 && std::abs(std::ldexp(scale, bits) - 1) < 1e-3,
          "with gate_scales, c_scale should be a power of two from 2^-15 to 2^-9, but is {}",
          scale);
  return bits;
}

/// `real` as a whole number of steps that fits 16 bits.
Value to_steps(const Value& real, double scale) {
  return cast(saturate_to_16_bits(map(Op::round, real / scale)), DataType::int64);
}

}  // namespace

IntegerLstmCell::IntegerLstmCell(const Lowering& l)
    : l_(l),
      type_(l.input(x_at).type),
      gates_(l.flag("coupled_gates") ? 3 : 4),
      size_(l.input(w_at).dim(0) / gates_),
      gate_scales_(l.reals("gate_scales")),
      cell_bits_(cell_fraction_bits(l)),
      sigmoid_(FixedFunction::sigmoid(l.builder())),
      gate_tanh_(FixedFunction::tanh(l.builder(), gate_bits)),
      cell_tanh_(FixedFunction::tanh(l.builder(), cell_bits_)) {
  const bool normalizes = l.has_input(norm_at);
  const auto fits = [&](float scale) {
    return normalizes ? std::isnormal(scale) && scale > 0 : std::ldexp(scale, gate_bits) == 1;
  };
  require(std::ssize(gate_scales_) == gates_ && std::ranges::all_of(gate_scales_, fits),
          "attribute 'gate_scales' should be {} positive numbers, and 2^-12 without norm_scale",
          gates_);
  require(l.string("activation") == "tanh", "with gate_scales, the activation should be tanh");
  const bool projects = l.has_input(projection_at);
  require(!projects || l.has("hidden_scale"), "with gate_scales, a projection needs hidden_scale");

  // A normalised gate gets its bias afterwards.
  input_ = make_product(w_at, w_scale_at, "x_scale", "x_zero_point",
                        normalizes ? Value() : l.input(bias_at), gate_scales_);
  recurrent_ = make_product(r_at, r_scale_at, "h_scale", "h_zero_point", {}, gate_scales_);
  if (projects) {
    projection_ =
        make_product(projection_at, projection_scale_at, "hidden_scale", "hidden_zero_point",
                     l.input(projection_bias_at), {l.real("h_scale")});
  }
  const double hidden_scale = l.real(projects ? "hidden_scale" : "h_scale");
  to_hidden_ = Rescaling(l.builder(),
                         {static_cast<float>(std::ldexp(1, -2 * activation_bits) / hidden_scale)});
}

Value IntegerLstmCell::zero_point(const char* name, DataType type) const {
  return l_.builder().integer_scalar(l_.integer(name), type);
}

IntegerLstmCell::Product IntegerLstmCell::make_product(
    LstmInput weights, LstmInput scales, const char* data_scale, const char* data_zero,
    const Value& bias, const std::vector<float>& result_scales) const {
  Builder& builder = l_.builder();
  const Dim rows = l_.input(weights).dim(0).pin();
  std::vector<float> sum_scales;
  std::vector<float> factors;
  for (const double scale : builder.reals(broadcast_to(l_.input(scales), {rows}))) {
    const size_t share = factors.size() * result_scales.size() / static_cast<size_t>(rows.pin());
    sum_scales.push_back(static_cast<float>(scale) * l_.real(data_scale));
    factors.push_back(sum_scales.back() / result_scales[share]);
  }
  Product product{transpose(l_.input(weights), {1, 0}),
                  zero_point(data_zero, type_),
                  {},
                  Rescaling(builder, factors)};
  if (bias) {
    const Value steps = map(Op::round, bias / builder.table(sum_scales));
    product.bias = cast(cast(steps, DataType::int32), DataType::int64);
  }
  return product;
}

Value IntegerLstmCell::multiply(const Product& product, const Value& data) const {
  const Value sums = cast(multiply_integers(data, product.data_zero, product.weights,
                                            zero_point("weight_zero_point", product.weights.type)),
                          DataType::int64);
  return product.rescaling(product.bias ? sums + product.bias : sums);
}

Value IntegerLstmCell::input_terms() const {
  return saturate_to_16_bits(multiply(input_, l_.input(x_at)));
}

Value IntegerLstmCell::part(const Value& all, int gate) const {
  return slice(all, all.rank() - 1, size_ * gate, size_);
}

/// The cell's own gate has no peephole. Peepholes and normalisation have real weights, so they
/// compute in float32.
Value IntegerLstmCell::gate_input(const Value& sums, int gate, const Value& c) const {
  const double scale = gate_scales_[static_cast<size_t>(gate)];
  Value sum = part(sums, gate);
  if (l_.has_input(peepholes_at) && c) {
    const Value weights = part(l_.input(peepholes_at), std::min(gate, gates_ - 2));
    const Value term = cast(c, DataType::float32) * (weights * std::ldexp(1, -cell_bits_));
    sum = saturate_to_16_bits(sum + to_steps(term, scale));
  }
  if (!l_.has_input(norm_at)) return sum;
  const Value real = cast(sum, DataType::float32) * scale;
  Value normal = normalize(real, 1, l_.real("epsilon")) * part(l_.input(norm_at), gate);
  if (l_.has_input(bias_at)) normal = normal + part(l_.input(bias_at), gate);
  return to_steps(normal, std::ldexp(1, -gate_bits));
}

Value IntegerLstmCell::clipped(const Value& x, const char* limit, const char* scale) const {
  const double steps = std::trunc(std::min<double>(l_.real(limit) / l_.real(scale), INT16_MAX));
  return steps == 0 ? x : map(Op::min, map(Op::max, x, -steps), steps);
}

Value IntegerLstmCell::stored(const Value& steps, const char* zero) const {
  const double lowest = type_ == DataType::int8 ? INT8_MIN : 0;
  const Value codes = steps + zero_point(zero, DataType::int64);
  return cast(map(Op::min, map(Op::max, codes, lowest), lowest + UINT8_MAX), type_);
}

void IntegerLstmCell::advance(const Value& terms, Value& h, Value& c) const {
  const Value sums = saturate_to_16_bits(terms + multiply(recurrent_, h));
  const Value forget = sigmoid_(gate_input(sums, gates_ - 3, c));
  const Value input = gates_ == 3 ? INT16_MAX - forget : sigmoid_(gate_input(sums, 0, c));
  const Value candidate = gate_tanh_(gate_input(sums, gates_ - 2, {}));
  const Value kept = shift_rounding(forget * cast(c, DataType::int64), activation_bits);
  const Value added = shift_rounding(input * candidate, 2 * activation_bits - cell_bits_);
  const Value cell = clipped(saturate_to_16_bits(kept + added), "cell_clip", "c_scale");
  c = cast(cell, DataType::int16);

  Value steps = to_hidden_(sigmoid_(gate_input(sums, gates_ - 1, c)) * cell_tanh_(cell));
  if (projection_.weights) {
    steps = clipped(multiply(projection_, stored(steps, "hidden_zero_point")), "projection_clip",
                    "h_scale");
  }
  h = stored(steps, "h_zero_point");
}

}  // namespace hunch
