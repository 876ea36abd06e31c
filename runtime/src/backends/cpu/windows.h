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

/// Of a Conv or Pool, whose PoolParams begins with one.
inline const kernels::Window& window_of(const Node& node) { return node.params<kernels::Window>(); }

/// Of a Conv or Pool: y, then x.
std::array<Axis, 2> axes_of(const Node& node);

kernels::ChannelOp operation_of(const Node& node);

/// What estimates go by, at the planned sizes. A Pool has a group for each channel.
struct WindowSizes {
  double lanes;
  double groups;
  double inputs;  // in each group
  double outputs;
  double taps;
  double pixels;   // of the output, in all of one agent's images
  double strides;  // input pixels that are read for each output pixel
  bool planar_data;
  bool scattered_data;  // neither its pixels nor its channels are contiguous
  bool planar_output;
};

/// To take a vector of floats between planes and channels-last.
inline constexpr double transpose_cycles = 4;

/// To read this many vectors of a layer's weights once. A network has many layers, so they are
/// taken to come from L3 or, if they are large, from memory.
double fetch_cycles(const WindowSizes& sizes, double vectors);

/// One way to compute a Conv or Pool over one or two axes.
struct WindowMethod {
  /// Of its steps. Null for a primitive that it does not take.
  const char* conv_name;
  const char* pool_name;
  /// For each output pixel, on a core with two multiply-add units; nothing if it does not apply.
  std::optional<double> (*cycles)(const WindowSizes& sizes, const Node& node);
  void (*pack)(Builder& builder, Node& node);
  /// Otherwise the channels of the output and the residual must be contiguous.
  bool takes_any_layout = false;
};

extern const WindowMethod pointwise_method;
extern const WindowMethod direct_method;
extern const WindowMethod winograd_method;
extern const WindowMethod small_winograd_method;
extern const WindowMethod channelwise_method;
extern const WindowMethod planar_method;

/// Chooses the method for a Conv or Pool, and packs the node for it.
void pack_window(Builder& builder, Node& node);

/// Rewrites a window over three or more axes, or a large one, as smaller windows, and packs
/// them. Returns false if it leaves the node alone.
bool split_window(Builder& builder, Node& node);

/// If a Conv does nothing along its last axis, takes the pixels along its last two as one long row,
/// with a wider dilation. Returns false if it leaves the node alone.
bool join_last_axes(Node& node);

/// Emits `node`, packed, and puts in its place a copy from `source`, a view of its result, to
/// `target`.
void follow_with_copy(Builder& builder, Node& node, const Value& source, const Value& target);

/// The part of `image` along `axis` that the windows reach, from the first one's start. Where that
/// leaves the image, it is a copy in `order`, filled up with `padding`.
Value with_reach(const Value& image, int axis, const Axis& along, double padding,
                 const std::vector<int>& order);

/// Replaces an image by a channels-last copy, unless it is channels-last already or absent.
void make_channels_contiguous(Value& image);

/// Copies a Conv's weights if they repeat, since kernels find each group and tap at a fixed place.
void spell_out_weights(Node& node);

/// Binds all but the tiling, with units of about `pixels`: a `multiple` wide or the whole
/// width, and a multiple of `rows` high. Returns the scratch for the epilogue.
size_t bind_window(Binder& binder, kernels::WindowArgs& args, const Node& node, int64_t pixels,
                   int64_t multiple, int64_t rows = 1);

}  // namespace hunch
