// What the vector kernels that slide a window over one or two axes share when they are bound.
#pragma once

#include <array>

#include "backends/cpu/candidates.h"
#include "kernels/cpu/window_args.h"

namespace hunch {

/// A window over one axis is one over an image of a single row.
struct Axis {
  Dim input = 1;
  Dim output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  Dim pad_before = 0;
  Dim pad_after = 0;

  int64_t span() const { return (kernel - 1) * dilation + 1; }
  bool stays_inside() const {
    // Whether padding is reached can depend on the size, and asking would tie the plan to it.
    const bool unpadded = pad_after.is_static() && pad_after <= 0;
    return pad_before.is_static() && pad_before <= 0 && (unpadded || input.is_static()) &&
           (output - 1) * stride - pad_before + span() <= input;
  }
};

/// Of a Conv or Pool: y, then x.
std::array<Axis, 2> axes_of(const Node& node);

/// Replaces the node's data by a channels-last copy, unless it is channels-last already.
void make_channels_contiguous(Builder& builder, Node& node);

/// Binds all but the tiling, with units of about `pixels`: a `multiple` wide or the whole
/// width, and a multiple of `rows` high. Returns the scratch for the epilogue.
size_t bind_window(Binder& binder, kernels::WindowArgs& args, const Node& node, int64_t pixels,
                   int64_t multiple, int64_t rows = 1);

/// Turns a Conv into a Winograd one if that is faster.
bool try_winograd(Builder& builder, Node& node);

}  // namespace hunch
