#include "tools/io/elements.h"

#include <cmath>
#include <utility>

namespace hunch::io {
namespace {

/// False if `value` does not fit.
bool set_integer(Tensor& tensor, int64_t index, int64_t value) {
  bool fits = false;
  with_type(tensor.data_type(), [&]<class T>(T) {
    if constexpr (std::is_same_v<T, bool>) {
      fits = value == 0 || value == 1;
      tensor.as_mutable<T>()[static_cast<size_t>(index)] = value != 0;
    } else if constexpr (std::is_integral_v<T>) {
      fits = std::in_range<T>(value);
      tensor.as_mutable<T>()[static_cast<size_t>(index)] = static_cast<T>(value);
    } else {
      set_element(tensor, index, static_cast<double>(value));
      const double held = get_element(tensor, index);
      fits = std::abs(held) < 0x1p63 && static_cast<int64_t>(held) == value;
    }
  });
  return fits;
}

/// False if a finite `value` became infinite, or if an integer type cannot hold it exactly.
bool set_real(Tensor& tensor, int64_t index, double value) {
  if (!is_floating_point(tensor.data_type())) {
    const bool is_whole = std::abs(value) < 0x1p63 && value == std::trunc(value);
    return is_whole && set_integer(tensor, index, static_cast<int64_t>(value));
  }
  set_element(tensor, index, value);
  return !std::isfinite(value) || std::isfinite(get_element(tensor, index));
}

}  // namespace

double get_element(const TensorView& tensor, int64_t index) {
  double value = 0;
  with_type(tensor.type,
            [&]<class T>(T) { value = to_double(static_cast<const T*>(tensor.data)[index]); });
  return value;
}

void set_element(Tensor& tensor, int64_t index, double value) {
  with_type(tensor.data_type(), [&]<class T>(T) {
    T& element = reinterpret_cast<T*>(tensor.mutable_bytes().data())[index];
    if constexpr (std::is_same_v<T, Float16>) {
      element = to_float16(static_cast<float>(value));
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      element = to_bfloat16(static_cast<float>(value));
    } else {
      element = static_cast<T>(value);
    }
  });
}

std::string element_text(const TensorView& tensor, int64_t index) {
  std::string result;
  with_type(tensor.type, [&]<class T>(T) {
    const T element = static_cast<const T*>(tensor.data)[index];
    if constexpr (std::is_arithmetic_v<T>) {
      result = text("{}", element);
    } else {
      result = text("{:.5g}", to_float(element));
    }
  });
  return result;
}

Tensor convert(const TensorView& tensor, DataType type) {
  Tensor result = unwrap(Tensor::zeros(type, tensor.shape));
  const std::span<const int64_t> integers = tensor.as_if<int64_t>();
  const int64_t count = result.count();
  for (int64_t i = 0; i < count; ++i) {
    const bool fits = integers.empty() ? set_real(result, i, get_element(tensor, i))
                                       : set_integer(result, i, integers[static_cast<size_t>(i)]);
    if (!fits) {
      fail(ErrorCode::invalid_argument, "the {} value {} (element {}) does not fit in {}",
           to_string(tensor.type), element_text(tensor, i), i, to_string(type));
    }
  }
  return result;
}

Tensor dequantized(const Tensor& tensor, const Quantization& how) {
  if (is_floating_point(tensor.data_type()) || how.scales.empty()) return tensor;
  return same_values(tensor, how, DataType::float32, {});
}

std::string describe(const TensorView& tensor) {
  return text("{} {}", to_string(tensor.type), to_string(tensor.shape));
}

}  // namespace hunch::io
