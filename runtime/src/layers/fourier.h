// The fast Fourier transform, as one batch of small matrix products for each factor of its length,
// so that it runs on every back end's tuned kernels and can pause anywhere.
#pragma once

#include "layers/operands.h"

namespace hunch {

inline constexpr int64_t max_fourier_length = int64_t{1} << 22;

/// Transforms the rows of `signal` [rows, samples, 1 or 2], real or complex, after cutting them or
/// padding them with zeros to `length`. Gives [rows, length, 2]. The inverse is not scaled.
Value fourier_transform(const Value& signal, int64_t length, bool inverse);

/// float64 [0, 1, ..., count - 1]
Value real_iota(Builder& builder, Dim count);

}  // namespace hunch
