// The cell of a QuantizedLSTM that has `gate_scales`. It computes as LiteRT's integer kernel does:
// gates are 16-bit numbers, which saturate after each of their terms.
#pragma once

#include "layers/fixed_point.h"
#include "layers/lowering.h"

namespace hunch {

/// The places of the inputs of ExtendedLSTM and QuantizedLSTM.
enum LstmInput {
  x_at,
  w_at,
  r_at,
  bias_at,
  h_at,
  c_at,
  peepholes_at,
  norm_at,
  projection_at,
  projection_bias_at,
  w_scale_at,
  r_scale_at,
  projection_scale_at
};

class IntegerLstmCell {
 public:
  /// The types and shapes of the layer's inputs, and its other attributes, have been checked.
  explicit IntegerLstmCell(const Lowering& l);

  /// What X adds to each gate, for all time steps.
  Value input_terms() const;
  /// One time step, with its part of `input_terms`. `h` and `c` are the stored integers.
  void advance(const Value& terms, Value& h, Value& c) const;

 private:
  /// A matrix of weights, with what turns its sums into steps of the result's scale.
  struct Product {
    Value weights;
    Value data_zero;
    Value bias;
    Rescaling rescaling;
  };

  Value zero_point(const char* name, DataType type) const;
  /// `result_scales` each hold for an equal share of the rows.
  Product make_product(LstmInput weights, LstmInput scales, const char* data_scale,
                       const char* data_zero, const Value& bias,
                       const std::vector<float>& result_scales) const;
  Value multiply(const Product& product, const Value& data) const;
  Value part(const Value& all, int gate) const;
  Value gate_input(const Value& sums, int gate, const Value& c) const;
  Value clipped(const Value& x, const char* limit, const char* scale) const;
  Value stored(const Value& steps, const char* zero_point) const;

  const Lowering& l_;
  DataType type_;
  int gates_;
  Dim size_;
  std::vector<float> gate_scales_;
  int cell_bits_;  // after the point
  FixedFunction sigmoid_, gate_tanh_, cell_tanh_;
  Product input_, recurrent_, projection_;
  Rescaling to_hidden_;
};

}  // namespace hunch
