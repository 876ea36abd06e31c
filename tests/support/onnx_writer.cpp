#include "support/onnx_writer.h"

#include <protozero/pbf_writer.hpp>

// Field numbers are those of onnx.proto. They are spelt out again here, not shared with the
// importer, so that a wrong one there fails a test.

namespace hunch::test {
namespace {

std::string encode(const OnnxNode& node) {
  Proto out;
  for (const std::string& input : node.inputs) out.bytes(1, input);
  for (const std::string& output : node.outputs) out.bytes(2, output);
  out.bytes(3, node.name).bytes(4, node.type).bytes(7, node.domain);
  for (const OnnxAttribute& attribute : node.attributes) out.bytes(5, attribute.encoded);
  return out.str();
}

std::string encode(const OnnxValue& value) {
  Proto out;
  out.bytes(1, value.name);
  if (value.descriptor == TensorDescriptor()) return out.str();
  Proto tensor;
  tensor.number(1, static_cast<int64_t>(value.descriptor.data_type()));
  Proto shape;
  for (const Dimension& dimension : value.descriptor.shape()) {
    Proto entry;
    if (!dimension.is_dynamic()) entry.number(1, dimension.extent);
    if (!dimension.name.empty()) entry.bytes(2, dimension.name);
    shape.bytes(1, entry.str());
  }
  if (value.descriptor.has_shape()) tensor.bytes(2, shape.str());
  return out.bytes(2, Proto().bytes(1, tensor.str()).str()).str();
}

std::string encode(const OnnxGraph& graph) {
  Proto out;
  for (const OnnxNode& node : graph.nodes) out.bytes(1, encode(node));
  out.bytes(2, "graph");
  for (const auto& [name, tensor] : graph.initializers) out.bytes(5, encode_tensor(name, tensor));
  for (const OnnxValue& value : graph.inputs) out.bytes(11, encode(value));
  for (const OnnxValue& value : graph.outputs) out.bytes(12, encode(value));
  for (const OnnxValue& value : graph.value_info) out.bytes(13, encode(value));
  return out.str() + graph.extra.str();
}

void add_opsets(Proto& out, uint32_t field, int64_t opset, const OnnxModel& model) {
  out.bytes(field, Proto().number(2, opset).str());
  for (const std::string& domain : model.domains) {
    out.bytes(field, Proto().bytes(1, domain).number(2, 1).str());
  }
}

std::string encode(const OnnxFunction& function, const OnnxModel& model) {
  Proto out;
  out.bytes(1, function.name).bytes(10, function.domain);
  for (const std::string& input : function.inputs) out.bytes(4, input);
  for (const std::string& output : function.outputs) out.bytes(5, output);
  for (const OnnxNode& node : function.nodes) out.bytes(7, encode(node));
  for (const OnnxAttribute& attribute : function.defaults) out.bytes(11, attribute.encoded);
  add_opsets(out, 9, function.opset, model);
  return out.str();
}

}  // namespace

Proto& Proto::number(uint32_t field, int64_t value) {
  protozero::pbf_writer(encoded_).add_int64(field, value);
  return *this;
}

Proto& Proto::real(uint32_t field, float value) {
  protozero::pbf_writer(encoded_).add_float(field, value);
  return *this;
}

Proto& Proto::bytes(uint32_t field, std::string_view value) {
  protozero::pbf_writer(encoded_).add_bytes(field, std::string(value));
  return *this;
}

Proto& Proto::packed(uint32_t field, const std::vector<int64_t>& values) {
  protozero::pbf_writer(encoded_).add_packed_int64(field, values.begin(), values.end());
  return *this;
}

OnnxAttribute::OnnxAttribute(std::string_view name, const AttributeValue& value) {
  Proto out;
  out.bytes(1, name);
  if (const auto* real = std::get_if<float>(&value)) {
    out.number(20, 1).real(2, *real);
  } else if (const auto* integer = std::get_if<int64_t>(&value)) {
    out.number(20, 2).number(3, *integer);
  } else if (const auto* string = std::get_if<std::string>(&value)) {
    out.number(20, 3).bytes(4, *string);
  } else if (const auto* tensor = std::get_if<Tensor>(&value)) {
    out.number(20, 4).bytes(5, encode_tensor("", *tensor));
  } else if (const auto* reals = std::get_if<std::vector<float>>(&value)) {
    out.number(20, 6);
    for (const float item : *reals) out.real(7, item);
  } else if (const auto* integers = std::get_if<std::vector<int64_t>>(&value)) {
    out.number(20, 7);
    for (const int64_t item : *integers) out.number(8, item);
  } else {
    out.number(20, 8);
    for (const std::string& item : std::get<std::vector<std::string>>(value)) out.bytes(9, item);
  }
  encoded = out.str();
}

OnnxAttribute::OnnxAttribute(std::string_view name, const OnnxGraph& graph)
    : OnnxAttribute(Proto().bytes(1, name).number(20, 5).bytes(6, encode(graph))) {}

OnnxAttribute OnnxAttribute::reference(std::string_view name, std::string_view parameter) {
  return OnnxAttribute(Proto().bytes(1, name).bytes(21, parameter));
}

std::string encode(const OnnxModel& model) {
  Proto out;
  out.number(1, 10).bytes(2, "hunch tests").bytes(7, encode(model.graph));
  add_opsets(out, 8, model.opset, model);
  for (const OnnxFunction& function : model.functions) out.bytes(25, encode(function, model));
  return out.str();
}

std::string encode_tensor(std::string_view name, const TensorView& tensor) {
  Proto out;
  for (const int64_t extent : tensor.shape) out.number(1, extent);
  out.number(2, static_cast<int64_t>(tensor.type)).bytes(8, name);
  return out.bytes(9, {static_cast<const char*>(tensor.data), tensor.size_bytes()}).str();
}

}  // namespace hunch::test
