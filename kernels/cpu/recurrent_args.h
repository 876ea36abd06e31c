// The arguments of the recurrent cells.
#pragma once

#include "kernels/cpu/product_args.h"

namespace hunch::kernels {

/// The most batch rows whose gates are computed together.
inline constexpr int max_recurrent_rows = 48;
/// A unit's scratch has this many planes of its rows and hidden units, and then its rows of h.
inline constexpr int recurrent_planes = 13;

/// One direction of a layer. Each gate's weights are packed as a matrix of their own.
struct RecurrentCell {
  struct Rows {
    Ref at;
    int64_t step_stride;
    int64_t row_stride;
  };

  RecurrentParams params;
  bool plain;  // it has the default activations, and no clip, peepholes or coupled gates
  int64_t gates;
  int64_t steps;
  int64_t rows;
  int64_t size;
  int64_t padded_size;  // each gate's weights are whole panels
  Ref weights;          // absent if they are narrow
  NarrowWeights narrow_weights;
  bool streams_weights;  // they come from beyond L2
  bool turns;            // they do not fit in L1
  Ref reset_bias;
  Ref peepholes;
  Ref lengths;
  int64_t lengths_stride;
  bool wide_lengths;  // int64, or else int32
  /// With these weights, `projected` is still the input, of this depth, and the cell multiplies it.
  Ref input_weights;
  Ref input_bias;
  int64_t input_depth;
  Rows projected;
  Rows initial[2];
  Rows state[2];
  Rows y;
  /// If a GRU that resets first is cut along its hidden units, each time step takes two turns. The
  /// first writes h times the reset gate here, all of which the second needs.
  Rows reset_state;
  /// A unit takes this many hidden units, rows and time steps. Only one that takes all hidden
  /// units takes several steps.
  int64_t width;
  int64_t height;
  int64_t span;
};

/// Units go by hidden units, then by rows, then by turn. Those of one turn are independent.
struct RecurrentArgs {
  Tiling tiling;
  const RecurrentCell* cell;
  int64_t first_turn;  // a turn is a span, or half of one
};

}  // namespace hunch::kernels
