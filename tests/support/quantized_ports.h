// Models with quantised ports, and reading their outputs as floats.
#pragma once

#include "base/failure.h"
#include "support/run_layer.h"

namespace hunch::test {

struct Scale {
  float step;
  int64_t zero_point = 0;

  TensorDescriptor int8(std::vector<Dimension> shape) const {
    return TensorDescriptor(DataType::int8, std::move(shape))
        .set_quantization({{step}, {zero_point}});
  }
  Slot convert(Net& net, const char* type, Slot source) const {
    const Tensor zero = tensor(DataType::int8, {}, {static_cast<double>(zero_point)});
    return net.add(type, {source, net.scalar(step), net.constant(zero)});
  }
  /// The real values of a new int8 input.
  Slot input(Net& net, const char* name, const std::vector<Dimension>& shape) const {
    return convert(net, "DequantizeLinear", unwrap(net.model.add_input(name, int8(shape))));
  }
  void output(Net& net, const char* name, Slot reals, const std::vector<Dimension>& shape) const {
    Slot codes = convert(net, "QuantizeLinear", reals);
    codes->set_descriptor(int8(shape));
    unwrap(net.model.add_output(name, *codes));
  }
};

/// y = gain * x, with int8 ports.
inline Model int8_gain(double gain, Scale in, Scale out,
                       const std::vector<Dimension>& shape = {"n", 2}) {
  Net net;
  out.output(net, "y", net.add("Mul", {in.input(net, "x", shape), net.scalar(gain)}), shape);
  return std::move(net.model);
}

inline std::vector<double> real_values(const Worker& worker, Binding output) {
  std::vector<float> values(static_cast<size_t>(unwrap(worker.output_shape(output)).count()));
  unwrap(worker.read_output(output, values));
  return {values.begin(), values.end()};
}

}  // namespace hunch::test
