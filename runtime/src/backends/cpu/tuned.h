// The CPU back end: which nodes have a vector kernel, how their weights are packed, and how they
// are bound.
#pragma once

#include "ir/builder.h"
#include "plan/binder.h"
#include "plan/rewrite.h"

namespace hunch {

/// The kernels for this processor, or the ones that HUNCH_CPU_TARGET names. Throws if it names ones
/// that cannot run here.
const kernels::KernelSet& choose_kernels();
/// All that can run here, the best first.
std::vector<const kernels::KernelSet*> supported_kernels();
const char* name_of(const kernels::KernelSet& kernels);

bool is_vectorized(const kernels::MapProgram& program);
/// Whether `node` is a MatMul or Conv that a tuned kernel will run.
bool takes_epilogue(Sketch& sketch, const Node& node);
/// Whether `node` is a MatMul that `pack_weights` has given to the float32 kernel.
bool is_vector_matmul(const Node& node);
/// Whether `node` is a Normalize whose kernel takes a scale and a bias as further inputs.
bool takes_scale_and_bias(Sketch& sketch, const Node& node);

/// Gives each node that a tuned kernel will run its weights in that kernel's format. Constant ones
/// are packed while planning, and others by nodes that this inserts.
void pack_weights(Builder& builder, Nodes& nodes);

/// Adds the step for `node`, or returns false if only its reference kernel applies.
bool bind_tuned(Binder& binder, const Node& node);

}  // namespace hunch
