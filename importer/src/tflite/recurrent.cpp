// Plain recurrent cells, and the SVDF filter of keyword spotters.
#include "tflite/operators.h"
#include "tflite/weights.h"

namespace hunch::tflite {
namespace {

std::string rnn_activation(schema::Activation activation) {
  if (activation == schema::Activation::none) return "Affine";
  if (activation == schema::Activation::relu) return "Relu";
  if (activation == schema::Activation::tanh) return "Tanh";
  fail(ErrorCode::unsupported, "the activation {} is not supported", static_cast<int>(activation));
}

/// The inputs from `first` on are W, R, the bias and the state, which this updates.
Term run_rnn(Operation& op, const Term& x, int first, schema::Activation activation,
             bool batch_first, bool reverse = false) {
  const auto weights = [&](int index) {
    return unsqueeze(weights_of(op, index, x.type).real(), {0});
  };
  const Term bias = op.real(first + 2);
  const Term biases = concat({bias, compute("Expand", {like(bias, 0), shape_of(bias)})}, 0);
  const int64_t state_axis = batch_first ? 1 : 0;
  const Terms outputs =
      op.graph().add("RNN",
                     {x, weights(first), weights(first + 1), unsqueeze(biases, {0}), Term(),
                      unsqueeze(op.real(first + 3), {state_axis})},
                     {{"activations", std::vector{rnn_activation(activation)}},
                      {"direction", reverse ? "reverse" : "forward"},
                      {"layout", state_axis}},
                     {x.type, x.type});
  op.update(first + 3, pick(outputs[1], state_axis, 0));
  return pick(outputs[0], state_axis + 1, 0);
}

void convert_rnn(Operation& op) {
  const Term x = unsqueeze(op.real(0), {0});
  op.set_output(
      pick(run_rnn(op, x, 1, op.options<schema::RNNOptions>().activation(), false), 0, 0));
}

void convert_sequence_rnn(Operation& op) {
  const auto& options = op.options<schema::SequenceRNNOptions>();
  op.set_output(run_rnn(op, op.real(0), 1, options.activation(), !options.time_major()));
}

void convert_bidirectional_rnn(Operation& op) {
  const auto& options = op.options<schema::BidirectionalSequenceRNNOptions>();
  const Term forward = run_rnn(op, op.real(0), 1, options.activation(), !options.time_major());
  const Term backward = run_rnn(op, op.real(backward_input(op, 9, 10)), 5, options.activation(),
                                !options.time_major(), true);
  set_directions(op, forward, backward, options.merge_outputs());
}

/// Each filter remembers its latest features, and weighs them by their age. An output is the sum of
/// `rank` filters.
void convert_svdf(Operation& op) {
  enum { x_at, features_at, ages_at, bias_at, state_at };
  const auto& options = op.options<schema::SVDFOptions>();
  const FileTensor x = op.operand(x_at);
  const FileTensor ages = weights_of(op, ages_at, x.type);
  const Integers shape = op.shape(ages_at);
  if (shape.size() != 2 || options.rank() < 1) {
    fail(ErrorCode::invalid_model, "cannot have rank {} with time weights [{}]", options.rank(),
         join(shape));
  }
  const auto memory = [&] { return reshape(op.real(state_at), {-1, shape[0], shape[1]}); };
  const Term features =
      compute("Gemm", {x.real(), weights_of(op, features_at, x.type).real()}, {{"transB", 1}});
  const Term shifted = concat({slice(memory(), 2, 1, INT64_MAX), unsqueeze(features, {2})}, 2);
  op.update(state_at, reshape(shifted, {0, -1}));

  const Term weighed = compute("Mul", {memory(), ages.real()});
  const Term sums = compute(
      "ReduceSum", {reshape(weighed, {0, shape[0] / options.rank(), -1}), op.graph().list({2})},
      {{"keepdims", 0}});
  const Term bias = bias_of(op, bias_at, op.operand(state_at), ages);
  op.set_output(bias ? sums + bias : sums, options.activation());
}

}  // namespace

int backward_input(const Operation& op, int auxiliary, int auxiliary_weights) {
  require_supported(!op.has(auxiliary_weights),
                    "weights for the auxiliary input are not supported");
  return op.has(auxiliary) ? auxiliary : 0;
}

void set_directions(Operation& op, const Term& forward, const Term& backward, bool merged) {
  op.set_outputs(merged ? Terms{concat({forward, backward}, 2)} : Terms{forward, backward});
}

OperatorRows recurrent_operators() {
  return {
      {"BIDIRECTIONAL_SEQUENCE_RNN", convert_bidirectional_rnn},
      {"RNN", convert_rnn},
      {"SVDF", convert_svdf},
      {"UNIDIRECTIONAL_SEQUENCE_RNN", convert_sequence_rnn},
  };
}

}  // namespace hunch::tflite
