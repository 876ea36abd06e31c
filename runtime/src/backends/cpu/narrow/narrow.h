// Keeps quantised tensors and float16 weights as narrow as they are stored. Lowering widens
// everything to float32; these passes find the stored numbers again behind the Maps that do so.
#pragma once

#include "ir/builder.h"
#include "plan/binder.h"
#include "plan/rewrite.h"

namespace hunch {

/// The most products of 8-bit differences whose sum always fits an int32.
inline constexpr int64_t max_integer_depth = 33'000;

/// Before fusion: puts convolutions, matrix products, max pooling and copies of quantised tensors
/// on integer kernels.
void use_integer_kernels(Builder& builder, Nodes& nodes);

/// Before fusion: has a Gather from a narrow table widen what it takes, instead of the table.
void gather_narrow_tables(Builder& builder, Nodes& nodes);

/// After fusion: has float32 matrix products read float16 and int8 weights as they are.
void keep_weights_narrow(Builder& builder, Nodes& nodes);

struct NarrowWeights {
  Value panels;
  Value scales;  // for int8
};

/// Packs the constant `weights` [groups, columns, depth] as they are stored, if that is narrower
/// and pays for so many rows. 8-bit weights must be at least `fewest_bytes`.
std::optional<NarrowWeights> pack_narrow(const Value& weights, int64_t rows,
                                         int64_t fewest_bytes = 0);

/// Adds the step for a Map over quantised tensors, or returns false if `node` is another Map.
bool bind_quantized_map(Binder& binder, const Node& node);

extern const NodeKernel integer_window_kernel;

}  // namespace hunch
