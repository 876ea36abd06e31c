// RNN, GRU and LSTM cells: a product with the state for a block of batch rows, then the gates.
#include "kernels/cpu/product.h"
#include "kernels/cpu/recurrent_args.h"
#include "kernels/cpu/vector_math.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// Consecutive batch rows at one time step.
class Block {
 public:
  Block(const RecurrentArgs& args, const Env& env, Product& product, int64_t step, int64_t row,
        int64_t rows)
      : args_(args),
        env_(env),
        product_(product),
        time_(args.reverse ? args.steps - 1 - step : step),
        first_row_(row),
        rows_(rows),
        size_(args.size),
        padded_(args.padded_size),
        gates_(reinterpret_cast<float*>(env.scratch)) {}

  void start() const {
    for (int state = 0; state < (args_.cell == CellKind::lstm ? 2 : 1); ++state) {
      for (int64_t row = 0; row < rows_; ++row) {
        if (args_.initial[state].at.slot < 0) {
          fill_floats(at(args_.state[state], row), zero(), size_);
        } else {
          copy_floats(at(args_.state[state], row), at(args_.initial[state], row), size_);
        }
      }
    }
  }

  void advance() const {
    const int gates = args_.cell == CellKind::lstm ? 4 : args_.cell == CellKind::rnn ? 1 : 3;
    const bool resets_first = args_.cell == CellKind::gru;
    multiply_gates(at(args_.state[0], 0), args_.state[0].row_stride, 0, resets_first ? 2 : gates);
    if (resets_first) {
      for_each_vector([&](const Lanes& v) {
        store(hn::Mul(sigmoid(v.sum(1)), v.read(v.h)), v.gates + 3 * padded_);
      });
      multiply_gates(gates_ + 3 * padded_, 4 * padded_, 2, 1);
    }
    if (args_.cell == CellKind::lstm) return for_each_vector([&](const Lanes& v) { lstm(v); });
    if (args_.cell != CellKind::rnn) return for_each_vector([&](const Lanes& v) { gru(v); });
    for_each_vector([](const Lanes& v) { v.emit(tanh(v.sum(0))); });
  }

 private:
  /// One vector of hidden units of one row.
  struct Lanes {
    const float* projected;
    float* gates;
    float* h;
    float* y;
    int64_t row;
    int64_t unit;
    int64_t size;
    int64_t padded;

    HWY_INLINE Vec read(const float* from) const { return load_first(from, size - unit); }
    HWY_INLINE Vec input(int gate) const { return read(projected + gate * size); }
    HWY_INLINE Vec remembered(int gate) const { return load(gates + gate * padded); }
    HWY_INLINE Vec sum(int gate) const { return hn::Add(input(gate), remembered(gate)); }
    HWY_INLINE void emit(Vec state) const {
      store_first(state, h, size - unit);
      store_first(state, y, size - unit);
    }
  };

  float* at(const RecurrentArgs::Rows& rows, int64_t row) const {
    return address(env_, rows.at) + time_ * rows.step_stride + (first_row_ + row) * rows.row_stride;
  }

  void multiply_gates(const float* state, int64_t stride, int64_t first, int64_t count) const {
    product_.data = state;
    product_.row_stride = stride;
    product_.rows = rows_;
    product_.columns = count * padded_;
    product_.output = gates_ + first * padded_;
    const float* weights = address(env_, args_.weights);
    if (!weights) return multiply_narrow(product_, env_, args_.narrow_weights, first * padded_);
    product_.weights = weights + first * padded_ * size_;
    multiply(product_);
  }

  template <class Visit>
  HWY_INLINE void for_each_vector(const Visit& visit) const {
    for (int64_t row = 0; row < rows_; ++row) {
      for (int64_t unit = 0; unit < size_; unit += lanes) {
        visit(Lanes{at(args_.projected, row) + unit, gates_ + row * 4 * padded_ + unit,
                    at(args_.state[0], row) + unit, at(args_.y, row) + unit, row, unit, size_,
                    padded_});
      }
    }
  }

  HWY_INLINE void gru(const Lanes& v) const {
    const float* bias = address(env_, args_.reset_bias);
    Vec remembered = bias ? hn::Add(v.remembered(2), v.read(bias + v.unit)) : v.remembered(2);
    if (args_.cell != CellKind::gru) remembered = hn::Mul(remembered, sigmoid(v.sum(1)));
    const Vec candidate = tanh(hn::Add(v.input(2), remembered));
    v.emit(hn::MulAdd(sigmoid(v.sum(0)), hn::Sub(v.read(v.h), candidate), candidate));
  }

  HWY_INLINE void lstm(const Lanes& v) const {
    float* c = at(args_.state[1], v.row) + v.unit;
    Vec cell = hn::MulAdd(sigmoid(v.sum(2)), v.read(c), hn::Mul(sigmoid(v.sum(0)), tanh(v.sum(3))));
    if (args_.cell_clip > 0) {
      cell = at_most(at_least(cell, splat(-args_.cell_clip)), splat(args_.cell_clip));
    }
    store_first(cell, c, size_ - v.unit);
    v.emit(hn::Mul(sigmoid(v.sum(1)), tanh(cell)));
  }

  const RecurrentArgs& args_;
  const Env& env_;
  /// All steps share it, since clearing a new one takes a tenth of a small cell's step.
  Product& product_;
  int64_t time_;
  int64_t first_row_;
  int64_t rows_;
  int64_t size_;
  int64_t padded_;
  float* gates_;  // [rows][4][padded]
};

}  // namespace

void run_recurrent(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const RecurrentArgs*>(raw);
  const int64_t end = least(last * args.tiling.per_tile, args.tiling.units);
  int64_t unit = first * args.tiling.per_tile;
  int64_t step = unit / args.rows;
  int64_t row = unit % args.rows;
  Product product = {.depth = args.size, .output_stride = 4 * args.padded_size};
  while (unit < end) {
    const int64_t rows = least(least(args.rows - row, end - unit), recurrent_block_rows);
    const Block block(args, env, product, step, row, rows);
    if (step == 0) block.start();
    block.advance();
    unit += rows;
    row += rows;
    if (row == args.rows) {
      row = 0;
      ++step;
    }
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
