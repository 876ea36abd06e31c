// The arguments of Map.
#pragma once

#include "kernels/cpu/args.h"

namespace hunch::kernels {

/// Of the strip that each instruction handles at a time: a few of this size stay in L1.
inline constexpr int strip_bytes = 2048;
inline constexpr int max_vector_bytes = max_lanes * sizeof(float);
/// The scratch of one input or output: a strip, as much again for an input that repeats, and a
/// vector that reading may spill into.
inline constexpr int operand_scratch_bytes = 2 * strip_bytes + max_vector_bytes;

/// `tanh_gelu` is x * sigmoid(x * (linear + cubic * x * x)).
inline constexpr float tanh_gelu_linear = 1.5957691216f;
inline constexpr float tanh_gelu_cubic = 0.0713548163f;

/// The loops that run an instruction.
enum class Routine : uint8_t {
  float32,            // `op`, if it takes a few machine instructions
  float64,            // the same
  function,           // any other `op` of float32 or float64
  integer,            // `op`; and `select` of any type
  conversion,         // one of those that strip_conversion.cpp lists
  quantize,           // round(a / b) + c of float32, as 8 or 16 bits between the parameters
  dequantize,         // (a - b) * c, for such an a
  reference,          // `op`, an element at a time
  multiply_add,       // a * b + c, rounded twice; this and all below are of float32
  subtract_multiply,  // (a - b) * c
  clamp,              // a between the parameters
  // The rest are activation functions of a.
  sigmoid,
  tanh,
  swish,
  hard_swish,
  gelu,
  tanh_gelu,
  elu,  // the first parameter is its alpha
  mish
};

/// What an offset counts from. The inputs come first.
enum StripBase : uint8_t {
  strip_output = max_map_inputs,
  strip_scratch,
  strip_constants,
  strip_bases
};

struct StripPlace {
  uint32_t base;
  uint32_t offset;  // in bytes
};

/// Every strip holds its elements as a tensor does. A comparison gives 0 or 1 as wide as its
/// operands, and `select` takes such a condition.
struct StripInstruction {
  Routine routine;
  Op op;
  Element from;  // of a; for `select`, of b
  Element to;
  uint8_t element_size;  // of the result
  bool negates;          // the result of `equal`, or of `less` on integers
  StripPlace operands[3];
  StripPlace result;
  double parameters[2];  // for a conversion from real numbers to integers, the bounds
};

/// One number in every lane.
struct alignas(max_vector_bytes) StripConstant {
  std::byte bytes[max_vector_bytes];
};

/// A MapProgram, compiled. Only the last instruction writes the output.
struct StripProgram {
  int64_t size;
  const StripInstruction* code;
  const StripConstant* constants;
  int64_t length;   // the elements in a strip of its widest type
  int64_t granule;  // and in a vector of its narrowest, or of floats
};

/// Each operand has its own loops over the same elements, so that one which is dense stays so.
struct MapOperand {
  Ref at;
  int64_t element_size;
  Nest<1> loops;
};

/// A unit is an element, and a tile a whole number of granules. The scratch begins with that of the
/// operands.
struct MapArgs {
  Tiling tiling;
  StripProgram program;
  const MapOperand* operands;  // the inputs, and then the output
  int64_t input_count;
  bool streams;  // the operands come from memory, so they are fetched ahead
};

}  // namespace hunch::kernels
