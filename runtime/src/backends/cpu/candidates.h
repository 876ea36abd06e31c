// The vector kernels' side of each primitive: does one apply, how are its weights packed, and how
// is it bound. Times in nanoseconds are rough figures for a 3 GHz AVX2 core, and only size tiles.
#pragma once

#include "backends/cpu/backend.h"
#include "backends/cpu/loops.h"
#include "ir/ops.h"
#include "kernels/cpu/product_args.h"

namespace hunch {

extern const NodeKernel map_kernel;
extern const NodeKernel copy_kernel;
extern const NodeKernel gather_kernel;
extern const NodeKernel scatter_kernel;
extern const NodeKernel iota_kernel;
extern const NodeKernel resize_kernel;
extern const NodeKernel resize_taps_kernel;
extern const NodeKernel sample_kernel;
extern const NodeKernel roi_align_kernel;
extern const NodeKernel rotate_kernel;
extern const NodeKernel typed_matmul_kernel;
extern const NodeKernel pool_places_kernel;
extern const NodeKernel matmul_kernel;
extern const NodeKernel conv_kernel;
extern const NodeKernel pool_kernel;
extern const NodeKernel softmax_kernel;
extern const NodeKernel normalize_kernel;
extern const NodeKernel recurrent_kernel;
extern const NodeKernel random_kernel;

/// How many agents' results `value` holds at the planned size; 1 outside a batch. An agent's bits
/// must not depend on that, so a choice that changes the order of sums goes by one agent's sizes.
inline int64_t agents_in(const Value& value) {
  const bool is_static = std::ranges::all_of(value.shape, &Dim::is_static);
  return is_static ? 1 : std::max<int64_t>(value.builder->sketch().agents.planned(), 1);
}

/// Whether the first input and the first output are stored as float32.
bool is_float(Sketch& sketch, const Node& node);

/// Compiles a program from one float32 input to float32, and returns the scratch that it needs.
size_t bind_program(Binder& binder, kernels::StripProgram& target,
                    const kernels::MapProgram& program);
/// Per element.
double program_ns(const kernels::MapProgram& program);

/// `matrices` [batch..., columns, depth...], with `depth_axes` of the last, as
/// [batch..., panels, depth, lanes]. Matrices that repeat along an axis are packed once.
Value pack_panels(const Value& matrices, int depth_axes);

/// Whether a product is faster as dot products, if its data has contiguous runs of this length.
bool suits_dots(Sketch& sketch, Dim columns, Dim run);
/// `weights` [batch..., runs..., run], with `run_axes` of the middle, and each run padded to whole
/// vectors: [batch..., runs..., vectors, lanes].
Value pack_runs(const Value& weights, int run_axes);

/// The most weights that a layer may have for Winograd's method, which adds four times as many.
int64_t most_for_winograd(Sketch& sketch, const Nodes& nodes);

/// After packing: makes gathers of rows read the packed form of their table, if it has one.
void gather_from_packed_weights(Builder& builder, Nodes& nodes);

/// Packs a MatMul's or Conv's bias and slope, for channels in `groups` that each start a panel.
void pack_epilogue(Node& node, Dim groups);
/// Returns the scratch that the epilogue's program needs.
size_t bind_epilogue(Binder& binder, kernels::EpilogueArgs& target, const Node& node);

/// How to cut a matrix product into units.
struct ProductBlocks {
  int64_t rows;
  int64_t columns;
  bool rows_first;  // go through the rows with one block of weights, which then stays in cache
};
ProductBlocks choose_blocks(int64_t rows, int64_t columns, int64_t depth, int64_t lanes);
/// Of one block of a product with `node`'s epilogue.
double product_ns(const Node& node, int64_t rows, int64_t columns, int64_t depth);

}  // namespace hunch
