// The fixed-point arithmetic of integer inference engines, bit for bit, on int64 Values.
#pragma once

#include "ir/ops.h"

namespace hunch {

/// `x` within the range of int16.
Value saturate_to_16_bits(const Value& x);

/// `x / 2^bits`, with ties away from zero.
Value shift_rounding(const Value& x, int bits);

/// Multiplies by real factors, each kept as 31 bits and an exponent. The product is rounded twice.
class Rescaling {
 public:
  Rescaling() = default;
  /// One factor, or one for each index of the last axis. Throws unless they are from 0 to 2^30.
  Rescaling(Builder& builder, const std::vector<float>& factors);

  /// `x` must fit int32.
  Value operator()(const Value& x) const;

 private:
  Value multiplier_, first_half_, first_shift_, second_half_, second_shift_, tie_;
};

/// Functions from 16 bits to 16 bits, of which 15 are after the point.
class FixedFunction {
 public:
  /// Of numbers with 12 bits after the point.
  static FixedFunction sigmoid(Builder& builder);
  /// Of numbers with 9 to 15 `fraction_bits`.
  static FixedFunction tanh(Builder& builder, int fraction_bits);

  Value operator()(const Value& x) const;

 private:
  explicit FixedFunction(Value table) : table_(std::move(table)) {}

  Value table_;
};

}  // namespace hunch
