// The expression that a Map computes for each element.
#pragma once

#include <span>

#include "kernels/kernel.h"

namespace hunch::kernels {

enum class Op : uint8_t {
  load,      // of input `a`
  constant,  // `real` or `integer`, as its type says
  cast,      // a float saturates into an integer type, with NaN as 0; an integer wraps
  // One operand
  abs,
  neg,
  sign,
  floor,
  ceil,
  round,  // ties to even
  sqrt,
  exp,
  log,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  erf,
  sigmoid,
  softplus,
  bit_not,  // logical, for booleans; so are the other bit operations
  // Two operands of one type. Integers wrap, and dividing one by zero gives zero.
  add,
  sub,
  mul,
  div,  // integers truncate
  pow,
  mod,   // takes the divisor's sign
  fmod,  // takes the dividend's sign
  min,   // NaN wins, here and in max
  max,
  prelu,  // a < 0 ? a * b : a
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  // Two operands of one type, giving a boolean
  equal,
  less,
  less_equal,
  // Three operands
  select,  // a ? b : c
};

/// How many earlier instructions `op` reads.
constexpr int arity(Op op) {
  if (op < Op::cast) return 0;
  if (op < Op::add) return 1;
  return op < Op::select ? 2 : 3;
}

constexpr bool is_comparison(Op op) { return op >= Op::equal && op <= Op::less_equal; }

/// Common expressions that a kernel may compute in one step, in place of their instructions.
enum class Fused : uint8_t {
  none,
  multiply_add,  // a * b + c, rounded twice
  clamp,         // a between two constants
  // The rest are activation functions of a.
  sigmoid,
  tanh,
  swish,
  hard_swish,
  gelu,
  tanh_gelu
};

struct Instruction {
  Op op = Op::load;
  Element type = Element::none;  // of the result
  uint8_t operands[3] = {};      // earlier instructions; for `load`, the input
  /// The activation function of the first operand that this instruction completes, if any. A kernel
  /// may compute that function and skip the other operand, or may ignore this field.
  Fused activation = Fused::none;
  uint8_t unused[2] = {};  // leaves no padding, so that equal programs hash alike
  union {
    double real;
    int64_t integer = 0;
  };
};

inline constexpr int max_instructions = 32;
inline constexpr int max_map_inputs = 8;

/// The last instruction is the result.
struct MapProgram {
  int64_t size = 0;
  Instruction code[max_instructions];

  std::span<const Instruction> instructions() const { return {code, static_cast<size_t>(size)}; }
};

/// One operation on one element. `b` is ignored by an operation with one operand. Comparisons give
/// 0 or 1.
double apply_real(Op op, double a, double b);

}  // namespace hunch::kernels
