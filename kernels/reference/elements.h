// The reference's operations on plain arrays, for what vector kernels seldom meet.
#pragma once

#include "kernels/map_program.h"

namespace hunch::kernels {

struct ElementArray {
  const std::byte* data;
  int64_t mask;  // of each index: 0 repeats the first element, and -1 takes them all
};

/// out = op(a, b), for a cast or an operation of one or two operands of type `from`.
void apply_to_elements(Op op, Element from, Element to, ElementArray a, ElementArray b,
                       std::byte* out, int64_t count);

}  // namespace hunch::kernels
