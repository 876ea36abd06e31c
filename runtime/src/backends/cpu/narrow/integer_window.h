// The operands of the integer kernel: what `use_integer_kernels` makes, and binding reads.
#pragma once

#include "kernels/cpu/narrow_args.h"
#include "plan/backend.h"

namespace hunch {

/// Runs a Conv, MatMul or Pool node whose inputs and parameters are those below. With a window, the
/// data and the result are [images, groups, y, x, channels], and the node's sizes are the padding
/// before y and before x. Without, they are matrices [..., rows, channels].
extern const NodeKernel integer_window_kernel;

enum IntegerInput {
  integer_data,
  integer_zero,         // one code, or one for each index of the first axis
  integer_weights,      // absent for a maximum
  integer_weight_sums,  // only for a byte product
  integer_offsets,      // optional
  integer_scales,
  integer_biases,
  integer_factors,  // optional: [1] or [columns]
  integer_input_count
};

struct IntegerWindowParams {
  struct Axis {
    int64_t kernel = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
  };

  kernels::IntegerOp op = kernels::IntegerOp::product;
  bool has_window = false;
  /// The taps go by channel, y and x, instead of by y, x and channel.
  bool planar = false;
  Axis y;
  Axis x;
  int64_t channels = 0;  // of a group
  int64_t columns = 0;
  /// How many taps follow one another in the patch. A product takes `together` at a time.
  int64_t run = 0;
  int64_t together = 2;
  /// Set if the weights are matrices of codes that change in each run: their zero point.
  std::optional<int64_t> unpacked_zero;
  /// For each axis of the result, the packed columns from one such matrix to the next.
  int64_t matrix_strides[kernels::max_dims] = {};
  float low = 0;
  float high = 0;
  kernels::Encoding encoding = {};
};

/// Emits the node that packs a product's weights, which have an `unpacked_zero`.
void pack_in_each_run(Builder& builder, Node& product);

}  // namespace hunch
