// Small ONNX files, and the tensors that go with them.
#pragma once

#include "base/failure.h"
#include "platform/file.h"
#include "support/onnx_writer.h"

namespace hunch::test {

inline Tensor floats(const Shape& shape, const std::vector<float>& values) {
  return unwrap(Tensor::copy_of({values.data(), shape}));
}

inline std::vector<float> floats_of(const TensorView& tensor) {
  return {tensor.as<float>().begin(), tensor.as<float>().end()};
}

inline void write(const std::string& path, std::string_view content) {
  write_file_atomically(path, bytes_of(content));
}

/// y = Relu(Sqrt(x - shift) * 2), over [batch, 4]. With inputs from 0 to 1, "root" makes a NaN in
/// column 2 if `planted` is above 1.
inline std::string root_model(float planted) {
  const TensorDescriptor rows(DataType::float32, {"batch", 4});
  return encode({.graph = {.inputs = {{"x", rows}},
                           .initializers = {{"shift", floats({4}, {0, 0, planted, 0})},
                                            {"two", floats({}, {2})}},
                           .nodes = {{"Sub", {"x", "shift"}, {"moved"}, {}, "move"},
                                     {"Sqrt", {"moved"}, {"rooted"}, {}, "root"},
                                     {"Mul", {"rooted", "two"}, {"doubled"}, {}, "100%s##twice"},
                                     {"Relu", {"doubled"}, {"y"}, {}, "clamp"}},
                           .outputs = {{"y", rows}}}});
}

/// y = Tanh(MatMul(Abs(x), w)), with weights that 8 bits cannot hold exactly.
inline std::string dense_model() {
  std::vector<float> weights(64 * 64);
  for (size_t i = 0; i < weights.size(); ++i)
    weights[i] = static_cast<float>(i * i % 1009) / 5003 - 0.1f;
  const TensorDescriptor rows(DataType::float32, {"batch", 64});
  return encode({.graph = {.inputs = {{"x", rows}},
                           .initializers = {{"w", floats({64, 64}, weights)}},
                           .nodes = {{"Abs", {"x"}, {"sizes"}, {}, "size"},
                                     {"MatMul", {"sizes", "w"}, {"sums"}, {}, "dense"},
                                     {"Tanh", {"sums"}, {"y"}, {}, "squash"}},
                           .outputs = {{"y", rows}}}});
}

/// y = Neg(Mystery(Abs(x))), where Mystery is an operator that Hunch lacks.
inline std::string mystery_model() {
  return encode({.graph = {.inputs = {{"x", {DataType::float32, {3}}}},
                           .nodes = {{"Abs", {"x"}, {"a"}, {}, "before"},
                                     {"Mystery", {"a"}, {"b"}, {}, "odd", "com.example"},
                                     {"Neg", {"b"}, {"y"}, {}, "after"}},
                           .outputs = {{"y"}}},
                 .domains = {"com.example"}});
}

/// Adds 1 to `x` in each of `count` passes, and gives the last sum.
inline std::string loop_model() {
  const TensorDescriptor pair(DataType::float32, {2});
  const OnnxGraph body{.inputs = {{"i"}, {"go"}, {"sum"}},
                       .initializers = {{"one", floats({}, {1})}},
                       .nodes = {{"Add", {"sum", "one"}, {"next"}, {}, "increment"}},
                       .outputs = {{"go"}, {"next"}}};
  return encode(
      {.graph = {.inputs = {{"x", pair}, {"count", {DataType::int64, {}}}},
                 .nodes = {{"Loop", {"count", "", "x"}, {"y"}, {{"body", body}}, "repeat"}},
                 .outputs = {{"y", pair}}}});
}

}  // namespace hunch::test
