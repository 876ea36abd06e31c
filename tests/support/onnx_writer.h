// Writes small ONNX files, so that tests need no fixtures.
//
//   OnnxModel file{.graph = {.inputs = {{"x", {DataType::float32, {"batch", 4}}}},
//                            .nodes = {{"LeakyRelu", {"x"}, {"y"}, {{"alpha", 0.5F}}}},
//                            .outputs = {{"y"}}}};
//   auto model = import_model_memory(bytes_of(encode(file)));
#pragma once

#include <utility>

#include "hunch/layer.h"

namespace hunch::test {

/// Any protobuf message, field by field: for what the structs below cannot say.
class Proto {
 public:
  Proto& number(uint32_t field, int64_t value);
  Proto& real(uint32_t field, float value);
  Proto& bytes(uint32_t field, std::string_view value);
  Proto& packed(uint32_t field, const std::vector<int64_t>& values);
  const std::string& str() const { return encoded_; }

 private:
  std::string encoded_;
};

struct OnnxGraph;

struct OnnxAttribute {
  OnnxAttribute(std::string_view name, const AttributeValue& value);
  OnnxAttribute(std::string_view name, const OnnxGraph& graph);
  explicit OnnxAttribute(const Proto& message) : encoded(message.str()) {}
  /// Inside a function: takes the value of the function's attribute `parameter`.
  static OnnxAttribute reference(std::string_view name, std::string_view parameter);

  std::string encoded;
};

struct OnnxNode {
  std::string type;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<OnnxAttribute> attributes;
  std::string name;
  std::string domain;
};

/// With an empty descriptor, the value is written without a type.
struct OnnxValue {
  std::string name;
  TensorDescriptor descriptor;
};

struct OnnxInitializer {
  std::string name;
  Tensor tensor;
};

struct OnnxGraph {
  std::vector<OnnxValue> inputs;
  std::vector<OnnxInitializer> initializers;
  std::vector<OnnxNode> nodes;
  std::vector<OnnxValue> outputs;
  std::vector<OnnxValue> value_info;
  Proto extra;  // more fields of the GraphProto
};

struct OnnxFunction {
  std::string domain;
  std::string name;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<OnnxNode> nodes;
  std::vector<OnnxAttribute> defaults;
  int64_t opset = 27;
};

struct OnnxModel {
  int64_t opset = 27;
  OnnxGraph graph;
  std::vector<OnnxFunction> functions;
  std::vector<std::string> domains;  // imported besides the default one, at version 1
};

std::string encode(const OnnxModel& model);
/// A TensorProto with raw data: the content of a `.pb` file.
std::string encode_tensor(std::string_view name, const TensorView& tensor);

inline std::span<const std::byte> bytes_of(std::string_view encoded) {
  return std::as_bytes(std::span(encoded));
}

}  // namespace hunch::test
