// RNN, GRU and LSTM cells. A block of batch rows keeps each gate as one flat plane in the scratch,
// so that the gates fill their vectors however few hidden units there are.
#include "kernels/cpu/product.h"
#include "kernels/cpu/recurrent_args.h"
#include "kernels/cpu/vector_math.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// To `limit` on either side, unless that is 0.
HWY_INLINE Vec clipped(Vec x, float limit) {
  return limit > 0 ? at_most(at_least(x, splat(-limit)), splat(limit)) : x;
}

HWY_NOINLINE Vec any_activation(const GateActivation& activation, float clip, Vec x) {
  const Vec alpha = splat(activation.alpha);
  const Vec beta = splat(activation.beta);
  x = clipped(x, clip);
  using enum GateFunction;
  // clang-format off
  switch (activation.function) {
    case sigmoid: return HUNCH_TARGET::sigmoid(x);
    case tanh: return HUNCH_TARGET::tanh(x);
    case relu: return at_least(x, zero());
    case affine: return hn::MulAdd(alpha, x, beta);
    case leaky_relu: return scale_negatives(x, alpha);
    case thresholded_relu: return hn::IfThenElseZero(hn::Gt(x, alpha), x);
    case scaled_tanh: return hn::Mul(alpha, any_activation({tanh}, 0, hn::Mul(beta, x)));
    case hard_sigmoid: return at_most(at_least(hn::MulAdd(alpha, x, beta), zero()), splat(1));
    case elu: return exponential_unit(x, alpha);
    case softsign: return hn::Div(x, hn::Add(splat(1), hn::Abs(x)));
    case softplus: break;
  }
  // clang-format on
  return hn::Add(at_least(x, zero()), log_one_plus(exp_of_negative(hn::Neg(hn::Abs(x)))));
}

/// Where the planes of a block lie. Each is [row][hidden unit]. A vector's gap keeps `read_row`
/// from spilling into the state.
struct Planes {
  float* start;
  int64_t size;

  /// What the state adds to a gate.
  HWY_INLINE float* remembered(int64_t gate) const { return start + gate * size; }
  HWY_INLINE float* projected(int64_t gate) const { return start + (4 + gate) * size; }
  HWY_INLINE float* state(int64_t index) const { return start + (8 + index) * size + lanes; }
  /// The peepholes, or the reset bias, for each row.
  HWY_INLINE float* parameter(int64_t index) const { return state(2 + index); }
  HWY_INLINE Vec sum(int64_t gate, int64_t i) const {
    return hn::Add(load(projected(gate) + i), load(remembered(gate) + i));
  }
};

/// The arithmetic between a cell's products. Short loops let the processor overlap their passes.
template <bool Plain>
struct Gates {
  const RecurrentCell& cell;
  Planes planes;

  /// ONNX's f, g or h. `Usual` is the default.
  template <GateFunction Usual>
  HWY_INLINE Vec apply(int function, Vec x) const {
    if constexpr (Plain) return Usual == GateFunction::tanh ? tanh(x) : sigmoid(x);
    return any_activation(cell.params.activations[function], function < 2 ? cell.params.clip : 0,
                          x);
  }
  HWY_INLINE Vec gate(Vec x) const { return apply<GateFunction::sigmoid>(0, x); }
  HWY_INLINE Vec squash(int function, Vec x) const {
    return apply<GateFunction::tanh>(function, x);
  }

  HWY_INLINE Vec peeping(int64_t gate, int64_t i, Vec c) const {
    const Vec sum = planes.sum(gate, i);
    if (Plain || cell.peepholes.slot < 0) return sum;
    return hn::MulAdd(load(planes.parameter(gate) + i), c, sum);
  }

  HWY_INLINE void lstm() const {
    float* const h = planes.state(0);
    float* const c = planes.state(1);
    const bool coupled = !Plain && cell.params.couple_input_and_forget;
    const float limit = cell.params.cell_clip;
    for (int64_t i = 0; i < planes.size; i += lanes) {
      const Vec old = load(c + i);
      const Vec input = gate(peeping(0, i, old));
      const Vec forget = coupled ? hn::Sub(splat(1), input) : gate(peeping(2, i, old));
      const Vec added = hn::Mul(input, squash(1, planes.sum(3, i)));
      store(clipped(hn::MulAdd(forget, old, added), limit), c + i);
    }
    for (int64_t i = 0; i < planes.size; i += lanes) {
      const Vec now = load(c + i);
      store(hn::Mul(gate(peeping(1, i, now)), squash(2, now)), h + i);
    }
  }

  /// Scales h by the reset gate into the fourth plane, or else the candidate's product.
  HWY_INLINE void reset() const {
    const bool first = cell.params.cell == CellKind::gru;
    const bool biased = cell.reset_bias.slot >= 0 && !first;
    const float* const from = first ? planes.state(0) : planes.remembered(2);
    float* const to = planes.remembered(first ? 3 : 2);
    for (int64_t i = 0; i < planes.size; i += lanes) {
      const Vec kept =
          biased ? hn::Add(load(from + i), load(planes.parameter(0) + i)) : load(from + i);
      store(hn::Mul(gate(planes.sum(1, i)), kept), to + i);
    }
  }

  HWY_INLINE void gru() const {
    float* const h = planes.state(0);
    for (int64_t i = 0; i < planes.size; i += lanes) {
      const Vec candidate = squash(1, planes.sum(2, i));
      store(hn::MulAdd(gate(planes.sum(0, i)), hn::Sub(load(h + i), candidate), candidate), h + i);
    }
  }

  HWY_INLINE void rnn() const {
    for (int64_t i = 0; i < planes.size; i += lanes) {
      store(squash(0, planes.sum(0, i)), planes.state(0) + i);
    }
  }
};

/// Writes whole vectors, so the next row must be written after this one.
HWY_INLINE void read_row(float* to, const float* from, int64_t count) {
  for (int64_t i = 0; i < count; i += lanes) {
    store(from ? load_first(from + i, count - i) : zero(), to + i);
  }
}

/// May read a whole vector.
HWY_INLINE void write_row(float* to, const float* from, int64_t count) {
  for (int64_t i = 0; i < count; i += lanes) {
    store_first(from ? load(from + i) : zero(), to + i, count - i);
  }
}

/// Consecutive batch rows and hidden units, over some time steps.
class Block {
 public:
  HWY_INLINE Block(const RecurrentCell& cell, const Env& env, int64_t row, int64_t unit)
      : cell_(cell),
        env_(env),
        first_row_(row),
        rows_(least(cell.height, cell.rows - row)),
        first_unit_(unit),
        width_(least(cell.width, cell.size - unit)),
        whole_(width_ == cell.size),
        // The planes of a lone row follow one another as the weights do, and take one product.
        joined_(rows_ == 1 && whole_),
        planes_{reinterpret_cast<float*>(env.scratch),
                joined_ ? cell.padded_size : round_up(tile_rows() * width_)},
        product_{.rows = tile_rows(), .depth = cell.size, .output_stride = width_} {
    if (cell.streams_weights && rows_ > 2) product_.next_weights = 2 * lanes * cell.size;
  }

  /// With `resets`, it does only the first half of a step whose cell has a `reset_state`.
  HWY_INLINE void run(int64_t begin, int64_t end, bool resets) {
    int64_t longest = 0;
    for (int64_t row = 0; row < rows_; ++row) {
      lengths_[row] = length_of(first_row_ + row);
      if (lengths_[row] < 0 || lengths_[row] > cell_.steps) {
        *env_.fault = Fault::sequence_length_out_of_range;
        return;
      }
      longest = most(longest, lengths_[row]);
    }
    start(begin);
    for (int64_t step = begin; step < end; ++step) {
      if (step < longest) {
        cell_.input_weights.slot < 0 ? read_projected(step) : project(step);
        const bool backwards = cell_.turns && step % 2 != 0;
        cell_.plain ? advance<true>(backwards, resets) : advance<false>(backwards, resets);
      }
      if (resets) return;
      write_results(step, step + 1 == end);
    }
  }

 private:
  HWY_INLINE int64_t length_of(int64_t row) const {
    if (cell_.lengths.slot < 0) return cell_.steps;
    const int64_t place = row * cell_.lengths_stride;
    return cell_.wide_lengths ? address<int64_t>(env_, cell_.lengths)[place]
                              : address<int32_t>(env_, cell_.lengths)[place];
  }

  /// A row that has ended goes on with the times that it has left out.
  HWY_INLINE int64_t time_of(int64_t row, int64_t step) const {
    return cell_.params.reverse && step < lengths_[row] ? lengths_[row] - 1 - step : step;
  }

  /// Three rows would take two passes over the weights, so they get an idle fourth.
  HWY_INLINE int64_t tile_rows() const { return rows_ == 3 ? 4 : rows_; }

  HWY_INLINE int64_t states() const { return cell_.gates == 4 ? 2 : 1; }

  /// Null for an absent operand.
  HWY_INLINE float* at(const RecurrentCell::Rows& rows, int64_t row, int64_t time = 0) const {
    if (rows.at.slot < 0) return nullptr;
    return address(env_, rows.at) + time * rows.step_stride + (first_row_ + row) * rows.row_stride +
           first_unit_;
  }

  float* all_of_h() const { return planes_.parameter(3) + lanes; }

  /// Fills the planes in their order.
  HWY_NOINLINE void start(int64_t step) const {
    for (int64_t state = 0; state < states(); ++state) {
      for (int64_t row = 0; row < rows_; ++row) {
        // Other blocks of this step may have written their part of the state h already.
        const float* from = step == 0    ? at(cell_.initial[state], row)
                            : state == 0 ? at(cell_.y, row, time_of(row, step - 1))
                                         : at(cell_.state[state], row);
        read_row(planes_.state(state) + row * width_, from, width_);
        if (state == 0 && !whole_) {
          read_row(all_of_h() + row * cell_.size, from ? from - first_unit_ : from, cell_.size);
        }
      }
    }
    const float* parameters = address(env_, cell_.gates == 4 ? cell_.peepholes : cell_.reset_bias);
    for (int64_t k = 0; parameters && k < (cell_.gates == 4 ? 3 : 1); ++k) {
      for (int64_t row = 0; row < rows_; ++row) {
        read_row(planes_.parameter(k) + row * width_, parameters + k * cell_.size + first_unit_,
                 width_);
      }
    }
  }

  HWY_INLINE void read_projected(int64_t step) const {
    const RecurrentCell::Rows rows = cell_.projected;
    const float* const first = at(rows, 0);
    const int64_t width = width_;
    for (int64_t gate = 0; gate < cell_.gates; ++gate) {
      float* to = planes_.projected(gate);
      const float* const of_gate = first + gate * cell_.size;
      for (int64_t row = 0; row < rows_; ++row, to += width) {
        read_row(to, of_gate + time_of(row, step) * rows.step_stride + row * rows.row_stride,
                 width);
      }
    }
  }

  /// For rows that are all at the same time.
  HWY_NOINLINE void project(int64_t step) const {
    Product product = product_;
    product.data = at(cell_.projected, 0, time_of(0, step)) - first_unit_;
    product.row_stride = cell_.projected.row_stride;
    product.rows = rows_;
    product.columns = width_;
    product.depth = cell_.input_depth;
    if (product.next_weights) product.next_weights = 2 * lanes * product.depth;
    const float* const bias = address(env_, cell_.input_bias);
    for (int64_t gate = 0; gate < cell_.gates; ++gate) {
      const int64_t column = gate * cell_.padded_size + first_unit_;
      product.weights = address(env_, cell_.input_weights) + column * product.depth;
      product.finish.bias = bias ? bias + column : nullptr;
      product.output = planes_.projected(gate);
      multiply(product);
    }
  }

  HWY_INLINE void write_results(int64_t step, bool pauses) const {
    for (int64_t row = 0; row < rows_; ++row) {
      const int64_t left = lengths_[row] - step;
      write_row(at(cell_.y, row, time_of(row, step)),
                left > 0 ? planes_.state(0) + row * width_ : nullptr, width_);
      if (left > 0 ? left > 1 && !pauses : step > 0) continue;
      for (int64_t state = 0; state < states(); ++state) {
        write_row(at(cell_.state[state], row),
                  left > 0 ? planes_.state(state) + row * width_ : nullptr, width_);
      }
    }
  }

  HWY_INLINE void multiply_gates(const float* state, int64_t stride, int64_t first, int64_t end,
                                 bool backwards) {
    product_.data = state;
    product_.row_stride = stride;
    const float* const weights = address(env_, cell_.weights);
    const auto multiply_columns = [&](int64_t column, int64_t count, float* to) {
      product_.columns = count;
      product_.output = to;
      if (weights) product_.weights = weights + column * cell_.size;
      weights ? multiply(product_) : multiply_narrow(product_, env_, cell_.narrow_weights, column);
    };
    const int64_t padded = cell_.padded_size;
    for (int64_t gate = first; !joined_ && gate < end; ++gate) {
      multiply_columns(gate * padded + first_unit_, width_, planes_.remembered(gate));
    }
    if (!joined_) return;
    const int64_t columns = (end - first) * padded;
    if (!backwards) return multiply_columns(first * padded, columns, planes_.remembered(first));
    constexpr int64_t tile = 8 * lanes;
    for (int64_t k = (columns - 1) / tile * tile; k >= 0; k -= tile) {
      multiply_columns(first * padded + k, least(tile, columns - k), planes_.remembered(first) + k);
    }
  }

  /// Going back and forth, each step begins with the weights that are still in the cache.
  template <bool Plain>
  HWY_NOINLINE void advance(bool backwards, bool resets) {
    const Gates<Plain> gates = {cell_, planes_};
    const bool resets_first = cell_.params.cell == CellKind::gru;
    const float* const h = whole_ ? planes_.state(0) : all_of_h();
    float* const reset_state = at(cell_.reset_state, 0);
    if (reset_state && !resets) {
      multiply_gates(h, cell_.size, 0, 1, backwards);
      product_.rows = rows_;  // the state has no idle row
      multiply_gates(reset_state - first_unit_, cell_.reset_state.row_stride, 2, 3, backwards);
      return gates.gru();
    }
    multiply_gates(h, cell_.size, resets ? 1 : 0, resets_first ? 2 : cell_.gates, backwards);
    if (cell_.gates == 4) return gates.lstm();
    if (cell_.gates == 1) return gates.rnn();
    gates.reset();
    for (int64_t row = 0; resets && row < rows_; ++row)
      write_row(at(cell_.reset_state, row), planes_.remembered(3) + row * width_, width_);
    if (resets) return;
    if (resets_first) multiply_gates(planes_.remembered(3), width_, 2, 3, backwards);
    gates.gru();
  }

  const RecurrentCell& cell_;
  const Env& env_;
  int64_t first_row_;
  int64_t rows_;
  int64_t first_unit_;
  int64_t width_;
  bool whole_;
  bool joined_;
  Planes planes_;
  Product product_;
  int64_t lengths_[max_recurrent_rows];
};

}  // namespace

void run_recurrent(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const RecurrentArgs*>(raw);
  const RecurrentCell& cell = *args.cell;
  const int64_t slices = (cell.size + cell.width - 1) / cell.width;
  const int64_t blocks = (cell.rows + cell.height - 1) / cell.height;
  const int64_t halves = cell.reset_state.at.slot < 0 ? 1 : 2;
  const int64_t end = least(last * args.tiling.per_tile, args.tiling.units);
  for (int64_t unit = first * args.tiling.per_tile; unit < end; ++unit) {
    const int64_t sweep = unit / slices;
    const int64_t turn = args.first_turn + sweep / blocks;
    const int64_t step = turn / halves * cell.span;
    if (step >= cell.steps) return;
    // Back and forth, as in `advance`.
    const int64_t slice = sweep % 2 ? slices - 1 - unit % slices : unit % slices;
    Block(cell, env, sweep % blocks * cell.height, slice * cell.width)
        .run(step, least(step + cell.span, cell.steps), turn % halves + 1 < halves);
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
