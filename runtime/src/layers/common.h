// What one family of layers offers to others.
#pragma once

#include "layers/operands.h"
#include "layers/window.h"

namespace hunch {

/// The attributes of Conv.
std::vector<AttributeInfo> conv_attributes();

/// `weights` [G * M, C, kernel...] as [G, M, C, kernel...], checked against `data` and the
/// attribute `group`.
Value grouped_weights(const Lowering& l, const Value& data, const Value& weights);

/// ONNX's Conv, under the layer's attributes. `bias` may be absent.
Value convolve(const Lowering& l, const Value& data, const Value& weights, const Value& bias);

/// NumPy's matmul, where an operand of rank 1 is a row or a column whose axis the result lacks.
Value multiply_matrices(const Value& a, const Value& b);

/// MatMulInteger: the exact int32 product of two 8-bit tensors, less their optional zero points.
Value multiply_integers(const Value& a, const Value& a_zero, const Value& b, const Value& b_zero);

/// The best `k` values along `axis`, best first, and their int64 indices. Checks no operand.
std::pair<Value, Value> top_k(const Value& x, int axis, Dim k, bool largest);

/// Rows of batch, class and box, with room for `most` of each class, and the int64 count of those
/// that were written. `least_score` is optional. Checks no operand; see kernels::suppress.
std::pair<Value, Value> suppress(const Value& boxes, const Value& scores, Dim most,
                                 const Value& overlap, const Value& least_score, bool centered);

/// ONNX's Slice along one axis: negative bounds count from the end, and all are clamped.
Value slice_axis(const Value& x, int axis, Dim start, Dim end, int64_t step);

inline constexpr int64_t max_sequence_length = 1 << 16;

inline constexpr int64_t max_fourier_length = int64_t{1} << 22;

/// Transforms the rows of `signal` [rows, samples, 1 or 2], real or complex, after cutting them or
/// padding them with zeros to `length`. Gives [rows, length, 2]. The inverse is not scaled.
Value fourier_transform(const Value& signal, Dim length, bool inverse);

/// float64 [0, 1, ..., count - 1]
Value real_iota(Builder& builder, Dim count);

}  // namespace hunch
