// Parts of quantised nets. With scales that are powers of two, the reference rounds nothing before
// it quantises, so results can be compared exactly.
#pragma once

#include "compare.h"

namespace hunch::test {

/// Over the whole range of an 8-bit type.
inline Tensor random_codes(Dice& dice, DataType type, const Shape& shape) {
  Tensor codes = tensor(type, shape, std::vector<double>(static_cast<size_t>(shape.count())));
  for (std::byte& code : codes.mutable_bytes()) code = static_cast<std::byte>(dice.between(0, 255));
  return codes;
}

/// How one tensor is quantised.
struct Steps {
  DataType type = DataType::uint8;
  double scale = 0.25;
  double zero = 0;

  Slot zero_point(Net& net) const { return net.constant(tensor(type, {}, {zero})); }
  Slot dequantize(Net& net, Slot codes) const {
    return net.add("DequantizeLinear", {codes, net.scalar(scale), zero_point(net)});
  }
  Slot quantize(Net& net, Slot reals) const {
    return net.add("QuantizeLinear", {reals, net.scalar(scale), zero_point(net)});
  }
  /// A dequantised input of random codes.
  Slot input(Net& net, const Shape& shape) const {
    return dequantize(net, net.input(random_codes(net, type, shape)));
  }
};

inline const Steps unsigned_steps = {DataType::uint8, 0.25, 131};
inline const Steps signed_steps = {DataType::int8, 0.5, -7};

/// Dequantised constant weights with a scale for each index of `axis`: `unit` or twice that. With
/// `shifted`, they have zero points too.
inline Slot quantized_weights(Net& net, const Shape& shape, int axis, bool shifted = false,
                              DataType type = DataType::int8, double unit = 1.0 / 512) {
  std::vector<double> scales(static_cast<size_t>(shape[axis]));
  for (double& scale : scales) scale = net.pick({unit, 2 * unit});
  const Tensor middle = tensor(type, {shape[axis]},
                               std::vector(scales.size(), type == DataType::uint8 ? 128.0 : 0.0));
  return net.add(
      "DequantizeLinear",
      {net.constant(random_codes(net, type, shape)), net.constant(floats({shape[axis]}, scales)),
       net.constant(shifted ? random_codes(net, type, {shape[axis]}) : middle)},
      {{"axis", axis}});
}

}  // namespace hunch::test
