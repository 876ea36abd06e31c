// The CPU's passes that read quantised tensors and float16 weights as narrow as they are stored.
#pragma once

#include "kernels/cpu/product_args.h"
#include "plan/backend.h"

namespace hunch {

/// The most products of 8-bit differences whose sum always fits an int32.
inline constexpr int64_t max_integer_depth = 33'000;

/// Before `expand_quantization`: puts convolutions, matrix products, max pooling and copies of
/// quantised tensors on integer kernels.
void use_integer_kernels(Builder& builder, Nodes& nodes);

/// Before `expand_quantization`: makes a Gather from a narrow table widen only the elements that it
/// takes.
void gather_narrow_tables(Builder& builder, Nodes& nodes);

/// After fusion: makes float32 matrix products read float16 and 8-bit weights as they are.
void keep_weights_narrow(Builder& builder, Nodes& nodes);

/// Packs `weights` [groups, columns, depth] as they are stored, if they are constant and narrow,
/// and if that pays for `rows` rows. 8-bit weights must be at least `fewest_bytes`. They replace
/// the node's `input`, and the node gains two inputs and a size for `bind_narrow`.
bool pack_narrow(Node& node, size_t input, const Value& weights, int64_t rows,
                 int64_t fewest_bytes = 0);

/// Binds the weights that `pack_narrow` packed. Returns their name for a profile.
std::string bind_narrow(Binder& binder, kernels::NarrowWeights& args, const Node& node,
                        size_t input);

/// Adds the step for a Map over quantised tensors, or returns false if `node` is another Map.
bool bind_quantized_map(Binder& binder, const Node& node);

}  // namespace hunch
