// Binds the kernels that work on blocks of rows: reductions, Softmax, Normalize, scans and TopK.
#pragma once

#include "backends/cpu/candidates.h"
#include "kernels/cpu/reduce_args.h"

namespace hunch {

/// in [rows..., terms] gives out [rows..., parts]. The optional second input and output are those
/// of ReduceArgs, and the sizes are its `divisor` and `longer_rows`.
extern const kernels::Primitive reduce_stage;

extern const NodeKernel scan_kernel;
extern const NodeKernel top_k_kernel;
extern const NodeKernel suppress_kernel;
extern const NodeKernel unique_kernel;
extern const NodeKernel compact_kernel;
extern const NodeKernel compress_kernel;
extern const NodeKernel determinant_kernel;
extern const NodeKernel linear_attention_kernel;

/// The loops over the rows of an output, an input and any further operands, which lie along their
/// last axes. The first is the one to take blocks from: the innermost in memory if that has
/// `fewest` rows, and else the longest.
Loops loops_over_rows(const std::vector<Value>& operands, int64_t fewest);

/// Binds all but the tiling, for blocks of `block` rows from the first of `loops`. Returns the
/// number of units.
Dim bind_row_blocks(Binder& binder, kernels::RowBlocks& blocks, const Value& out, const Value& in,
                    Loops loops, int64_t block);

/// How many rows of `length` have about `elements` together: whole vectors of them, from `fewest`
/// to 1,024.
int64_t rows_side_by_side(Dim length, int64_t elements, int64_t fewest);

/// Replaces each reduction by stages that the vector kernel takes: one for each run of its axes in
/// memory, and more where a run is too long for a tile. Takes in a square or an absolute value that
/// only a sum reads.
void divide_reductions(Builder& builder, Nodes& nodes);

/// The sums of `terms` along its last `axes`, in stages already. For constants, which no pass sees.
Value sum_in_stages(const Value& terms, int axes);

/// Before fusion: where a Map reads a Normalize's result through a Transpose, turns the Map's axes
/// to match, so that it can become the scale or bias.
void align_with_normalizations(Sketch& sketch, Nodes& nodes);

}  // namespace hunch
