#include "compare.h"

namespace hunch::test {

TEST_CASE("typed gemm: every tail, deep sums, batches, biases and transposed operands") {
  for (const DataType type : {DataType::float64, DataType::int32, DataType::uint32}) {
    Net net;
    // The products of integers wrap, and those of float64 stay exact.
    const auto matrix = [&](const Shape& shape) {
      std::vector<double> values(static_cast<size_t>(shape.count()));
      for (double& value : values)
        value = static_cast<double>(net.between(type == DataType::uint32 ? 0 : -99'999, 99'999));
      return net.input(tensor(type, shape, values));
    };
    for (const int64_t columns : vector_edges) {
      net.output(net.add("MatMul", {matrix({2, 1 + columns % 6, 5}), matrix({5, columns})}));
    }
    net.output(net.add("MatMul", {matrix({2, 1, 3, 4}), matrix({3, 4, 9})}));
    net.output(net.add("MatMul", {matrix({200, 7}), matrix({7, 3})}));
    net.output(net.add("Gemm", {matrix({2, 0}), matrix({0, 3}), matrix({3})}));
    net.output(net.add("Gemm", {matrix({300, 5}), matrix({53, 300}), matrix({53})},
                       {{"transA", 1}, {"transB", 1}}));
    compare(net, {"typed gemm"});
  }
}

}  // namespace hunch::test
