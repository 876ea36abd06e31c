// What the tuned MatMul, Conv and depthwise Conv share: the host's side of product_vectors.cl.
//
// Once packed, a node's weights are [batch..., panels, depth, columns], with one panel unless their
// Buffer is `packed`. A Conv's batch is its groups, and a depthwise one has none. Bias and slope
// are always there.
#pragma once

#include "backends/gpu/launch.h"

namespace hunch::gpu {

/// Whether the device is a CPU, which wants wide vectors in place of many work-items.
bool runs_serially(const GpuBackend& backend);
/// The floats in a kernel's vector.
int product_lanes(const GpuBackend& backend);
/// The columns in a panel of packed weights.
int panel_columns(const GpuBackend& backend);

/// The stride of `axis`, or 1 if it has only one index.
Dim step_along(const Value& value, int axis);
/// Whether `value` is contiguous along `axis`, and each `run` of elements along it is made of
/// whole, aligned vectors at every size.
bool has_whole_vectors(const GpuBackend& backend, const Value& value, int axis, Dim run);

/// Adds the operands and the epilogue. The channels of data and result lie along `channel_axis`,
/// and each of an item's sums has at most `terms`.
void add_product_operands(Launch& launch, Sketch& sketch, const Node& node, int channel_axis,
                          int64_t terms);
/// Adds a Conv's window, and the extents and strides of its images.
void add_product_window(Launch& launch, const Node& node);
/// Roughly what the epilogue takes for one result.
double epilogue_operations(const Node& node);

void bind_product(Binder& binder, const Node& node);
void bind_depthwise(Binder& binder, const Node& node);
void bind_plain_matmul(Binder& binder, const Node& node);
void bind_plain_conv(Binder& binder, const Node& node);

}  // namespace hunch::gpu
