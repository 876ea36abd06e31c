#include "tflite/file_tensor.h"

#include <algorithm>

namespace hunch::tflite {
namespace {

Term apply_scales(const char* type, const Term& x, const Quantization& quantization,
                  DataType stored) {
  Graph& graph = *x.graph;
  const Term scales = graph.reals(quantization.scales);
  const Integers& zeros = quantization.zero_points;
  if (!quantization.axis) {
    return compute(type, {x, reshape(scales, {}), cast(graph.scalar(zeros[0]), stored)});
  }
  const bool needless = x.type == stored && std::ranges::count(zeros, 0) == std::ssize(zeros);
  return compute(type, {x, scales, needless ? Term() : cast(graph.list(zeros), stored)},
                 {{"axis", *quantization.axis}});
}

}  // namespace

FileTensor::FileTensor(Term term, Quantization scales)
    : stored(std::move(term)), type(stored.type), quantization(std::move(scales)) {}

Term FileTensor::value() const {
  if (!stored) fail(ErrorCode::invalid_model, "expected a tensor, found a resource");
  return stored.type == type ? stored : cast(dequantized(), type);
}

Term FileTensor::real() const {
  return stored && stored.type == type && size_of(type) <= 2 ? dequantized() : value();
}

Term FileTensor::dequantized() const {
  if (block_scales) {
    return compute("DequantizeLinear", {stored, cast(block_scales, DataType::float32)},
                   {{"axis", -1}, {"block_size", block_size}});
  }
  if (quantization.scales.empty()) return stored ? stored : value();
  return apply_scales("DequantizeLinear", stored, quantization, stored.type);
}

float FileTensor::scale() const {
  require(quantization.scales.size() == 1, "expected a tensor with one scale, found one with {}",
          quantization.scales.size());
  return quantization.scales[0];
}

int64_t FileTensor::zero_point() const {
  return quantization.zero_points.empty() ? 0 : quantization.zero_points[0];
}

Term FileTensor::stored_zero() const {
  if (!stored) return value();
  return cast(stored.graph->scalar(stored.type == type ? zero_point() : 0), type);
}

FileTensor FileTensor::permuted(const Integers& order) const {
  if (block_scales || !stored) return FileTensor(transpose(dequantized(), order));
  FileTensor result = *this;
  result.stored = transpose(stored, order);
  result.quantization = tflite::permuted(quantization, order);
  return result;
}

FileTensor FileTensor::with_channels_first(bool first) const {
  if (first == channels_first) return *this;
  FileTensor result = *this;
  if (stored.is_constant() && stored.constant.shape().rank() < 4) {
    const Shape& shape = stored.constant.shape();
    if (shape.rank() == 0) return result;
    Integers extents(shape.begin(), shape.end());
    extents.insert(extents.begin(), 4 - extents.size(), 1);
    result.stored.constant = unwrap(stored.constant.reshaped(Shape(extents)));
    if (quantization.axis) result.quantization.axis = *quantization.axis + 4 - shape.rank();
  }
  result = result.permuted(first ? nhwc_to_nchw() : inverse_of(nhwc_to_nchw()));
  result.channels_first = first;
  return result;
}

Quantization permuted(Quantization quantization, const Integers& order) {
  if (quantization.axis) {
    quantization.axis =
        static_cast<int>(std::ranges::find(order, *quantization.axis) - order.begin());
  }
  return quantization;
}

Term quantize(const Term& real, const Quantization& quantization, DataType type) {
  return apply_scales("QuantizeLinear", real, quantization, type);
}

}  // namespace hunch::tflite
