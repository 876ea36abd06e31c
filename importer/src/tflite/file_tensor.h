// One of the file's tensors, in the form in which the model holds it.
#pragma once

#include "tflite/graph.h"

namespace hunch::tflite {

struct FileTensor {
  FileTensor() = default;
  explicit FileTensor(Term term, Quantization scales = {});

  /// Absent for a resource.
  Term stored;
  /// As the file declares it. It differs from that of `stored` for a constant that has been through
  /// DEQUANTIZE, which is put off until its reader has rearranged it.
  DataType type = DataType::undefined;
  Quantization quantization;  // of `stored`
  /// Set instead of `quantization`: a scale for each block of the last axis.
  Term block_scales;
  int64_t block_size = 0;
  /// Of a complex tensor, whose real part is `stored`.
  Term imaginary;
  /// An NHWC image that is held as NCHW, so that no Transpose comes between two convolutions.
  bool channels_first = false;
  /// The model's input whose axes this tensor still has, if any.
  OutputSlot* origin = nullptr;
  /// The variable that a resource stands for.
  std::string variable;

  /// In the declared type: the stored integers of a quantised tensor.
  Term value() const;
  /// The numbers that it stands for. Integers above 16 bits only stand for themselves.
  Term real() const;
  /// `real` at any width.
  Term dequantized() const;
  /// Throws unless there is one scale.
  float scale() const;
  int64_t zero_point() const;
  /// The scalar of `type` that stands for 0.
  Term stored_zero() const;

  FileTensor permuted(const Integers& order) const;
  /// As NCHW or as the file has it. A constant of lower rank first gets leading axes.
  FileTensor with_channels_first(bool first) const;
};

inline Integers nhwc_to_nchw() { return {0, 3, 1, 2}; }

/// `quantization` of a tensor after its axes are put in `order`.
Quantization permuted(Quantization quantization, const Integers& order);
Term quantize(const Term& real, const Quantization& quantization, DataType type);

}  // namespace hunch::tflite
