// RNN, GRU and LSTM cells, one batch row of one time step at a time.
#include <algorithm>
#include <cmath>

#include "kernels/reference/call.h"

namespace hunch::kernels {
namespace {

double activate(const GateActivation& activation, double x) {
  const double alpha = activation.alpha;
  const double beta = activation.beta;
  // clang-format off
  switch (activation.function) {
    case GateFunction::relu: return larger(x, 0.0);
    case GateFunction::tanh: return std::tanh(x);
    case GateFunction::sigmoid: return apply_real(Op::sigmoid, x, 0);
    case GateFunction::affine: return alpha * x + beta;
    case GateFunction::leaky_relu: return x < 0 ? alpha * x : x;
    case GateFunction::thresholded_relu: return x > alpha ? x : 0;
    case GateFunction::scaled_tanh: return alpha * std::tanh(beta * x);
    case GateFunction::hard_sigmoid: return smaller(larger(alpha * x + beta, 0.0), 1.0);
    case GateFunction::elu: return x < 0 ? alpha * std::expm1(x) : x;
    case GateFunction::softsign: return x / (1 + std::fabs(x));
    case GateFunction::softplus: return apply_real(Op::softplus, x, 0);
  }
  // clang-format on
  return x;
}

/// Advances the state of one batch row by one time step.
class CellStep {
 public:
  CellStep(const Call& call, int64_t time, int64_t row)
      : call_(call),
        params_(call.params<RecurrentParams>()),
        size_(call.in[recurrent_weights].shape[0]),
        x_(call.in[recurrent_projected], time * call.in[recurrent_projected].shape[1] + row),
        h_(call.out[recurrent_h], row),
        c_(call.out[recurrent_c], row),
        work_(call.out[recurrent_work], 0) {}

  void run() const {
    const int64_t columns = call_.in[recurrent_weights].shape[1];
    for (int64_t j = 0; j < columns; ++j) work_.set(j, times_weights(h_, 0, j));
    if (params_.cell == CellKind::lstm) return lstm();
    if (params_.cell != CellKind::rnn) return gru();
    for (int64_t j = 0; j < size_; ++j) h_.set(j, gate(0, sum(0, j)));
  }

 private:
  double times_weights(const RowView& vector, int64_t start, int64_t column) const {
    const View& weights = call_.in[recurrent_weights];
    double total = 0;
    for (int64_t k = 0; k < size_; ++k) {
      total += vector[start + k] *
               weights.get<double>(k * weights.strides[0] + column * weights.strides[1]);
    }
    return total;
  }

  double sum(int64_t gate, int64_t j) const {
    return x_[gate * size_ + j] + work_[gate * size_ + j];
  }

  double gate(int function, double x) const {
    const double clip = params_.clip;
    return activate(params_.activations[function], clip > 0 ? std::clamp(x, -clip, clip) : x);
  }

  void gru() const {
    const RowView reset_bias(call_.in[recurrent_reset_bias], 0);
    for (int64_t j = 0; j < size_; ++j) work_.set(3 * size_ + j, gate(0, sum(1, j)) * h_[j]);
    for (int64_t j = 0; j < size_; ++j) {
      const double remembered = params_.cell == CellKind::gru
                                    ? times_weights(work_, 3 * size_, 2 * size_ + j) + reset_bias[j]
                                    : gate(0, sum(1, j)) * (work_[2 * size_ + j] + reset_bias[j]);
      const double keep = gate(0, sum(0, j));
      h_.set(j, (1 - keep) * gate(1, x_[2 * size_ + j] + remembered) + keep * h_[j]);
    }
  }

  void lstm() const {
    const RowView peepholes(call_.in[recurrent_peepholes], 0);
    for (int64_t j = 0; j < size_; ++j) {
      const double input = gate(0, sum(0, j) + peepholes[j] * c_[j]);
      const double forget = params_.couple_input_and_forget
                                ? 1 - input
                                : gate(0, sum(2, j) + peepholes[2 * size_ + j] * c_[j]);
      double cell = forget * c_[j] + input * gate(1, sum(3, j));
      if (const double limit = params_.cell_clip; limit > 0) cell = std::clamp(cell, -limit, limit);
      c_.set(j, cell);
      h_.set(j, gate(0, sum(1, j) + peepholes[size_ + j] * cell) *
                    activate(params_.activations[2], cell));
    }
  }

  const Call& call_;
  const RecurrentParams& params_;
  int64_t size_;
  RowView x_, h_, c_, work_;
};

void start_row(const Call& call, int64_t row, bool empty) {
  const int64_t size = call.in[recurrent_weights].shape[0];
  for (int state = 0; state < 2 && call.out[recurrent_h + state]; ++state) {
    const RowView initial(call.in[recurrent_initial_h + state], row);
    const RowView current(call.out[recurrent_h + state], row);
    for (int64_t j = 0; j < size; ++j) current.set(j, empty ? 0 : initial[j]);
  }
}

void run_recurrent(const Call& call, int64_t first, int64_t last) {
  const View& lengths = call.in[recurrent_lengths];
  const int64_t steps = call.in[recurrent_projected].shape[0];
  const int64_t rows = call.in[recurrent_projected].shape[1];
  for (int64_t unit = first; unit < last; ++unit) {
    const int64_t step = unit / rows;
    const int64_t row = unit % rows;
    const int64_t length = lengths ? lengths.get<int64_t>(lengths.offset(row)) : steps;
    if (length < 0 || length > steps) return call.report(Fault::sequence_length_out_of_range);
    if (step == 0) start_row(call, row, length == 0);
    if (step == steps) continue;  // there is no time step, only the state to clear

    const bool active = step < length;
    const int64_t time =
        active && call.params<RecurrentParams>().reverse ? length - 1 - step : step;
    if (active) CellStep(call, time, row).run();
    const RowView h(call.out[recurrent_h], row);
    const RowView y(call.out[recurrent_y], time * rows + row);
    for (int64_t j = 0; j < call.out[recurrent_y].shape[2]; ++j) y.set(j, active ? h[j] : 0);
  }
}

}  // namespace

const Primitive recurrent = {"recurrent", run_recurrent, true};

}  // namespace hunch::kernels
