// The core primitives that layers are lowered to: each one's operands, parameters and reference
// kernel. Operands are strided views, so none of them has a layout. A primitive that only one
// family of layers needs is in rare_primitives.h, or beside its reference kernel.
#pragma once

#include "kernels/map_program.h"

namespace hunch::kernels {

struct Call;

/// A primitive is known by its address.
struct Primitive {
  const char* name;
  /// Computes units [first, last). A unit is one output element unless the primitive says
  /// otherwise.
  void (*reference)(const Call& call, int64_t first, int64_t last);
  /// Units run in order, on one thread, and may hand data on through the outputs.
  bool serial = false;
};

/// out = program(inputs...), all of one shape. Parameters: MapProgram.
extern const Primitive map;

/// out = in, of one shape and element size.
extern const Primitive copy;

/// out[i] = i
extern const Primitive iota;

/// What a tuned MatMul or Conv does to each sum after adding the bias, in this order. Only fusion
/// sets one, and only on operations that a tuned kernel takes.
struct Epilogue {
  // First the residual input is added, and negative values are scaled by the slope input.
  bool clamps = false;
  float low = 0;
  float high = 0;
  MapProgram program;  // of one input; empty for none
};

/// The inputs of MatMul and Conv. All but the first two are optional.
enum ProductInput { product_data, product_weights, product_bias, product_residual, product_slope };

/// out[..., m, n] = bias[n] + sum over k of data[..., m, k] * weights[..., k, n]
extern const Primitive matmul;

inline constexpr int max_window_dims = 6;

/// A window sliding over every axis after the first two. The padding before each axis, then the
/// padding after each, are the call's sizes. Padding may be negative, and the output's shape says
/// how far the window goes.
struct Window {
  int64_t rank = 0;
  int64_t kernel[max_window_dims] = {};
  int64_t stride[max_window_dims] = {};
  int64_t dilation[max_window_dims] = {};
};

/// data [N, G * C, spatial...], weights [G, M, C, kernel...], bias [G * M] give
/// out [N, G * M, spatial...]. Parameters: Window.
extern const Primitive conv;

enum class PoolOp : int64_t {
  max,
  sum,
  average,              // over the window's part inside the input
  average_with_padding  // over its part inside the padded input
};

struct PoolParams {
  Window window;
  PoolOp op = PoolOp::max;
};

/// in [N, C, spatial...] gives out [N, C, spatial...]. For `max`, a second output may take the
/// row-major place of each maximum among the spatial axes.
extern const Primitive pool;

enum class ReduceOp : int64_t {
  sum,
  mean,
  product,
  max,
  min,
  first_max,  // these four give an int64 index
  last_max,
  first_min,
  last_min
};

/// in [kept..., reduced...] gives out [kept...]. Parameters: ReduceOp.
extern const Primitive reduce;

struct SoftmaxParams {
  bool log = false;
};

/// Along the last axis. A unit is a row.
extern const Primitive softmax;

struct NormalizeParams {
  float epsilon = 0;
  int32_t center = 1;  // 0: the mean is taken as zero, as in RMS normalisation
};

/// (x - mean) / sqrt(variance + epsilon) along the last axis. A unit is a row.
extern const Primitive normalize;

/// out[i] = *(&base[i] + sum over j of index_j[i] * stride_j), for inputs base, index_0, ... of the
/// output's shape. The call's sizes are extent_0, stride_0, extent_1, ... A negative index counts
/// from the extent; one outside it is a fault.
extern const Primitive gather;

enum class ScatterOp : int64_t { replace, add, multiply, max, min };

/// The mirror of gather: combines updates[i] into *(&out[i] + ...), for inputs updates, index_0,
/// ... Serial; a unit is one update. Parameters: ScatterOp.
extern const Primitive scatter;

enum class CellKind : int32_t { rnn, gru, gru_linear_before_reset, lstm };

enum class GateFunction : int32_t {
  relu,
  tanh,
  sigmoid,
  affine,
  leaky_relu,
  thresholded_relu,
  scaled_tanh,
  hard_sigmoid,
  elu,
  softsign,
  softplus
};

struct GateActivation {
  GateFunction function = GateFunction::tanh;
  float alpha = 0;
  float beta = 0;
};

struct RecurrentParams {
  CellKind cell = CellKind::rnn;
  int32_t reverse = 0;
  int32_t couple_input_and_forget = 0;
  float clip = 0;                 // of each gate before its activation; 0 for none
  GateActivation activations[3];  // ONNX's f, g and h
  float cell_clip = 0;            // of an LSTM's new c; 0 for none
};

/// With G gates in ONNX's order (z r h; i o f c):
enum RecurrentInput {
  recurrent_projected,  // [T, B, G * H]: the input times its weights, plus the biases
  recurrent_weights,    // [H, G * H]
  recurrent_initial_h,  // [B, H]
  recurrent_initial_c,  // [B, H], LSTM only
  recurrent_lengths,    // [B], optional
  recurrent_peepholes,  // [3 * H], optional
  recurrent_reset_bias  // [H], optional: for linear_before_reset, the part that the gate scales
};

/// Outputs: [T, B, H], [B, H], [B, H], and room for (G + 1) * H numbers.
enum RecurrentOutput { recurrent_y, recurrent_h, recurrent_c, recurrent_work };

/// One direction of RNN, GRU or LSTM. Serial; a unit is one batch row of one time step.
extern const Primitive recurrent;

struct RandomParams {
  uint64_t stream = 0;  // tells layers apart
  int64_t normal = 0;   // standard normal, or else uniform inside (0, 1)
};

/// out [rows, columns]. Each row has its own key, so a row's numbers don't depend on the others.
extern const Primitive random;

}  // namespace hunch::kernels
