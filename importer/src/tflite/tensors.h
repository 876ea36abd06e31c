// What a file declares about a tensor, and the elements of its constants.
#pragma once

#include <map>

#include "hunch/tensor_descriptor.h"
#include "tflite/file.h"

namespace hunch::tflite {

bool is_complex(const schema::Tensor& tensor);

/// Type, shape and quantisation. There are as many zero points as scales, and each fits the type.
/// A type under 8 bits is widened to 8, and a complex type is that of its parts. Throws for one
/// that Hunch lacks.
TensorDescriptor descriptor_of(File& file, const schema::Tensor& tensor);

/// Reads each stretch of the file once, however many tensors share it.
class Constants {
 public:
  explicit Constants(File& file) : file_(file) {}

  /// Dense, and with a last axis of 2 if complex. No tensor if `tensor` is not a constant.
  Tensor read(const schema::Tensor& tensor);

 private:
  Tensor elements(const schema::Tensor& tensor, std::span<const std::byte> data);

  File& file_;
  std::map<const schema::Tensor*, Tensor> tensors_;
  std::map<std::tuple<const std::byte*, size_t, schema::ElementType>, Tensor> elements_;
};

/// `values`, in the order that `sparsity` describes, among zeros.
Tensor densify(File& file, const schema::Sparsity& sparsity, const Shape& shape,
               const Tensor& values);

}  // namespace hunch::tflite
