// Whether a number keeps its value in an element type.
#pragma once

#include <cmath>

#include "base/failure.h"
#include "hunch/data_type.h"

namespace hunch {

/// Throws a Failure of `code` if an integer `type` would cut or wrap `number`.
inline void require_fit(double number, DataType type, ErrorCode code) {
  using enum DataType;
  if (type == undefined || is_floating_point(type)) return;
  const bool is_signed = type == int8 || type == int16 || type == int32 || type == int64;
  const int bits = type == boolean ? 1 : static_cast<int>(size_of(type)) * 8 - (is_signed ? 1 : 0);
  const double end = std::ldexp(1.0, bits);
  if (number == std::trunc(number) && number <= end - 1 && number >= (is_signed ? -end : 0)) return;
  fail(code, "the number {} does not fit {}; cast the other operand first", number,
       to_string(type));
}

}  // namespace hunch
