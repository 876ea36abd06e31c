// The arguments of Map.
#pragma once

#include "kernels/cpu/args.h"

namespace hunch::kernels {

/// Elements that each instruction handles at a time: a few registers of this size stay in L1.
inline constexpr int strip_size = 256;

/// `tanh_gelu` is x * sigmoid(x * (linear + cubic * x * x)).
inline constexpr float tanh_gelu_linear = 1.5957691216f;
inline constexpr float tanh_gelu_cubic = 0.0713548163f;

struct StripInstruction {
  Op op;
  Fused fused;  // if not `none`, instead of `op`
  Element type;
  uint8_t operands[3];
  uint8_t strip;  // where in the scratch its result goes
  float constant[max_lanes];
};

/// A MapProgram whose every value is exact as a float; booleans are 0 and 1.
struct StripProgram {
  int64_t size;
  const StripInstruction* code;
};

/// Each operand has its own loops over the same elements, so that one which is dense stays so.
struct MapOperand {
  Ref at;
  Element type;
  Nest<1> loops;
};

/// A unit is an element, and a tile a whole number of strips.
struct MapArgs {
  Tiling tiling;
  StripProgram program;
  const MapProgram* wide_program;  // in its place, for `run_wide_map`
  const MapOperand* inputs;
  MapOperand output;
};

}  // namespace hunch::kernels
