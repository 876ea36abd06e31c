#include "tflite/weights.h"

#include <algorithm>

namespace hunch::tflite {

FileTensor weights_of(const Operation& op, int index, DataType x_type) {
  FileTensor weights = op.operand(index);
  // Old converters marked the signed weights of dynamic-range models as uint8.
  if (is_floating_point(x_type) && weights.type == DataType::uint8 &&
      weights.stored.is_constant()) {
    const Tensor bytes = weights.stored.constant;
    weights.stored.constant = unwrap(Tensor::borrow(
        {DataType::int8, bytes.shape(), bytes.view().data}, std::make_shared<const Tensor>(bytes)));
    weights.type = weights.stored.type = DataType::int8;
    std::ranges::fill(weights.quantization.zero_points, 0);
  }
  return weights;
}

Term bias_of(const Operation& op, int index, const FileTensor& x, const FileTensor& weights) {
  if (!op.has(index)) return {};
  FileTensor bias = op.operand(index);
  if (is_floating_point(bias.type) || weights.quantization.scales.empty()) return bias.real();
  // The interpreter adds the integers to its sums, whatever scale the bias declares.
  bias.quantization = weights.quantization;
  for (float& scale : bias.quantization.scales) scale *= x.scale();
  std::ranges::fill(bias.quantization.zero_points, 0);
  if (bias.quantization.axis) bias.quantization.axis = 0;
  return bias.dequantized();
}

}  // namespace hunch::tflite
