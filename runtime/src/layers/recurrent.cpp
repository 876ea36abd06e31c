// RNN, GRU and LSTM.
#include <algorithm>

#include "layers/families.h"
#include "layers/operands.h"

namespace hunch {
namespace {

using kernels::CellKind;
using kernels::GateActivation;
using kernels::GateFunction;

struct NamedActivation {
  std::string_view name;
  int parameters;  // how many of alpha and beta it takes
  GateActivation defaults;
};

constexpr NamedActivation named_activations[] = {
    {"Relu", 0, {GateFunction::relu}},
    {"Tanh", 0, {GateFunction::tanh}},
    {"Sigmoid", 0, {GateFunction::sigmoid}},
    {"Affine", 2, {GateFunction::affine, 1, 0}},
    {"LeakyRelu", 1, {GateFunction::leaky_relu, 0.01f}},
    {"ThresholdedRelu", 1, {GateFunction::thresholded_relu, 1}},
    {"ScaledTanh", 2, {GateFunction::scaled_tanh, 1, 1}},
    {"HardSigmoid", 2, {GateFunction::hard_sigmoid, 0.2f, 0.5f}},
    {"Elu", 1, {GateFunction::elu, 1}},
    {"Softsign", 0, {GateFunction::softsign}},
    {"Softplus", 0, {GateFunction::softplus}},
};

/// Exporters differ in how they capitalise the names.
const NamedActivation& find_activation(const std::string& name) {
  const auto same_letter = [](char a, char b) { return a == b || (a ^ ' ') == b; };
  for (const NamedActivation& known : named_activations) {
    if (std::ranges::equal(known.name, name, same_letter)) return known;
  }
  fail(ErrorCode::unsupported, "attribute 'activations' should hold {}, but holds '{}'",
       join(named_activations, ", ", [](const auto& known) { return std::string(known.name); }),
       name);
}

/// The activations of each direction in turn.
std::vector<GateActivation> read_activations(const Lowering& l, CellKind cell, int directions) {
  std::vector<std::string> usual = {"Sigmoid", "Tanh"};
  if (cell == CellKind::rnn) usual = {"Tanh"};
  if (cell == CellKind::lstm) usual.emplace_back("Tanh");
  const size_t count = usual.size() * static_cast<size_t>(directions);

  std::vector<std::string> names = l.strings("activations");
  // RNN's default lists two whatever the direction, and files repeat it.
  if (cell == CellKind::rnn && names.size() == 2) names.resize(count);
  require(names.empty() || names.size() == count,
          "attribute 'activations' should have {} names, but has {}", count, names.size());

  const std::vector<float> alphas = l.reals("activation_alpha");
  const std::vector<float> betas = l.reals("activation_beta");
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<GateActivation> activations;
  for (size_t i = 0; i < count; ++i) {
    const NamedActivation& named =
        find_activation(names.empty() ? usual[i % usual.size()] : names[i]);
    GateActivation& activation = activations.emplace_back(named.defaults);
    if (named.parameters > 0 && alpha != alphas.end()) activation.alpha = *alpha++;
    if (named.parameters > 1 && beta != betas.end()) activation.beta = *beta++;
  }
  return activations;
}

kernels::RecurrentParams read_params(const Lowering& l, CellKind cell) {
  kernels::RecurrentParams params{.cell = cell};
  if (cell == CellKind::gru && l.flag("linear_before_reset")) {
    params.cell = CellKind::gru_linear_before_reset;
  }
  params.couple_input_and_forget = cell == CellKind::lstm && l.flag("input_forget");
  if (l.has("clip")) {
    params.clip = l.real("clip");
    require(params.clip > 0, "attribute 'clip' should be positive, but is {}", params.clip);
  }
  return params;
}

/// The checked inputs. All but `x` and `lengths` have the direction as their first axis.
struct Operands {
  Value x;  // [T, B, I]
  Value w, r, bias, lengths, initial_h, initial_c, peepholes;
  Dim hidden;
};

Operands read_operands(const Lowering& l, int gates, int directions, bool batch_first) {
  Operands in;
  in.x = typed_input(l, 0, Types::reals, "X");
  require_rank(in.x, 3, "X");
  require_rank(l.input(2), 3, "R");
  if (batch_first) in.x = move_axis(in.x, 0, 1);
  const Dim batch = in.x.dim(1);
  in.hidden = l.has("hidden_size") ? Dim(l.integer("hidden_size")) : l.input(2).dim(2);
  require(in.hidden > 0, "the hidden size should be positive, but is {}", in.hidden.planned());

  const Dim width = in.hidden * gates;
  in.w = shaped_input(l, 1, in.x, {directions, width, in.x.dim(2)}, "W");
  in.r = shaped_input(l, 2, in.x, {directions, width, in.hidden}, "R");
  in.bias = shaped_input(l, 3, in.x, {directions, width * 2}, "B");
  in.lengths = typed_input(l, 4, Types::integers, "sequence_lens");
  if (in.lengths) require_shape(in.lengths, {batch}, "sequence_lens");
  const auto state = [&](int index, const char* name) {
    if (!batch_first) return shaped_input(l, index, in.x, {directions, batch, in.hidden}, name);
    const Value value = shaped_input(l, index, in.x, {batch, directions, in.hidden}, name);
    return value ? move_axis(value, 0, 1) : value;
  };
  in.initial_h = state(5, "initial_h");
  in.initial_c = state(6, "initial_c");
  in.peepholes = shaped_input(l, 7, in.x, {directions, in.hidden * 3}, "P");
  return in;
}

/// The inputs of the recurrent primitive for one direction.
std::vector<Value> direction_inputs(const Operands& in, int direction, CellKind cell) {
  const auto own = [&](const Value& value) { return value ? pick(value, 0, direction) : value; };
  std::vector<Value> inputs(kernels::recurrent_reset_bias + 1);
  Value bias;
  if (in.bias) {
    const Dim width = in.w.dim(1);
    const Value of_input = slice(own(in.bias), 0, 0, width);
    const Value of_state = slice(own(in.bias), 0, width, width);
    bias = of_input + of_state;
    if (cell == CellKind::gru_linear_before_reset) {
      const Dim gated = in.hidden * 2;
      bias = concat({slice(bias, 0, 0, gated), slice(of_input, 0, gated, in.hidden)}, 0);
      inputs[kernels::recurrent_reset_bias] = slice(of_state, 0, gated, in.hidden);
    }
  }
  inputs[kernels::recurrent_projected] = matmul(in.x, transpose(own(in.w), {1, 0}), bias);
  inputs[kernels::recurrent_weights] = transpose(own(in.r), {1, 0});
  inputs[kernels::recurrent_initial_h] = own(in.initial_h);
  inputs[kernels::recurrent_initial_c] = own(in.initial_c);
  inputs[kernels::recurrent_lengths] = in.lengths;
  inputs[kernels::recurrent_peepholes] = own(in.peepholes);
  return inputs;
}

template <CellKind cell, int gates>
void lower_recurrent(Lowering& l) {
  const int way = l.choice("direction", {"forward", "reverse", "bidirectional"});
  const int directions = way == 2 ? 2 : 1;
  const int64_t layout = l.integer("layout");
  require(layout == 0 || layout == 1, "attribute 'layout' should be 0 or 1, but is {}", layout);
  const Operands in = read_operands(l, gates, directions, layout == 1);
  const std::vector<GateActivation> activations = read_activations(l, cell, directions);
  const auto each = std::ssize(activations) / directions;
  kernels::RecurrentParams params = read_params(l, cell);

  // Y is nearly always followed by a Transpose and a Reshape that join the directions of each row,
  // which this order in memory makes free.
  const Value y =
      l.builder().allocate(in.x.type, {in.x.dim(0), directions, in.x.dim(1), in.hidden},
                           layout == 1 ? std::vector{2, 0, 1, 3} : std::vector{0, 2, 1, 3});
  const int state_axis = static_cast<int>(layout);
  std::vector<Value> last_h;
  std::vector<Value> last_c;
  for (int direction = 0; direction < directions; ++direction) {
    params.reverse = way == 1 || direction == 1;
    std::copy_n(activations.begin() + direction * each, each, params.activations);
    const auto [h, c] =
        recurrent_into(params, direction_inputs(in, direction, params.cell), pick(y, 1, direction));
    last_h.push_back(insert_axis(h, state_axis));
    if (cell == CellKind::lstm) last_c.push_back(insert_axis(c, state_axis));
  }
  l.set_output(0, layout == 1 ? move_axis(y, 2, 0) : y);
  l.set_output(1, concat(last_h, state_axis));
  if (cell == CellKind::lstm) l.set_output(2, concat(last_c, state_axis));
}

std::vector<AttributeInfo> recurrent_attributes(std::initializer_list<AttributeInfo> others) {
  std::vector<AttributeInfo> attributes = {
      optional_attribute("hidden_size", AttributeKind::integer),
      string_attribute("direction", "forward"),
      integer_attribute("layout", 0),
      optional_attribute("activations", AttributeKind::strings),
      optional_attribute("activation_alpha", AttributeKind::reals),
      optional_attribute("activation_beta", AttributeKind::reals),
      optional_attribute("clip", AttributeKind::real)};
  attributes.insert(attributes.end(), others);
  return attributes;
}

}  // namespace

LayerRows recurrent_layers() {
  return {
      {"GRU", "X W R B? sequence_lens? initial_h?", "Y? Y_h?",
       recurrent_attributes({integer_attribute("linear_before_reset", 0)}),
       lower_recurrent<CellKind::gru, 3>},
      {"LSTM", "X W R B? sequence_lens? initial_h? initial_c? P?", "Y? Y_h? Y_c?",
       recurrent_attributes({integer_attribute("input_forget", 0)}),
       lower_recurrent<CellKind::lstm, 4>},
      {"RNN", "X W R B? sequence_lens? initial_h?", "Y? Y_h?", recurrent_attributes({}),
       lower_recurrent<CellKind::rnn, 1>},
  };
}

}  // namespace hunch
