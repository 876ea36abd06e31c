// The messages of onnx.proto, as far as Hunch reads them. Every view points into the file's bytes.
// Parsing checks the encoding alone, and decodes no weights.
#pragma once

#include <map>
#include <tuple>

#include "hunch/layer.h"
#include "import_budget.h"

namespace hunch::onnx {

using Name = std::string_view;
using Integers = std::vector<int64_t>;
using Reals = std::vector<float>;

struct TensorProto {
  Name name;
  int64_t data_type = 0;
  std::vector<int64_t> dims;
  std::optional<std::string_view> raw_data;
  std::string_view message;  // the whole of it, for the typed data fields
  bool is_segment = false;
  bool is_external = false;
  std::string_view location, offset, length;  // of external data
};

/// A TensorProto, or a SparseTensorProto if it has indices.
struct StoredTensor {
  TensorProto values;
  std::optional<TensorProto> indices;
  std::vector<int64_t> dense_dims;
};

struct ValueInfoProto {
  Name name;
  const char* non_tensor = nullptr;  // "a sequence", "a map" and so on
  int64_t data_type = 0;
  std::optional<std::vector<Dimension>> shape;
};

struct GraphProto;

/// Holds one of a reference, a value, a tensor and a graph, or none for a kind that no layer takes.
struct AttributeProto {
  Name name;
  Name reference;  // to an attribute of the enclosing function
  std::optional<AttributeValue> value;
  std::unique_ptr<StoredTensor> tensor;
  std::unique_ptr<GraphProto> graph;
  size_t value_bytes = 0;  // the encoded size, if there is a `value`
};

struct NodeProto {
  Name name;
  Name type;
  Name domain;  // empty for ONNX's own, however the file spells it
  Name overload;
  std::vector<Name> inputs;
  std::vector<Name> outputs;
  std::vector<AttributeProto> attributes;
};

struct GraphProto {
  Name name;
  std::vector<NodeProto> nodes;
  std::vector<StoredTensor> initializers;
  std::vector<ValueInfoProto> inputs;
  std::vector<ValueInfoProto> outputs;
  std::vector<ValueInfoProto> value_info;
  std::vector<Name> free_names;  // read here or in a subgraph, and defined outside
};

/// Versions by domain.
using Opsets = std::map<Name, int64_t>;

struct FunctionProto {
  std::vector<Name> inputs;
  std::vector<Name> outputs;
  std::vector<Name> parameters;  // attributes without a default
  std::vector<AttributeProto> defaults;
  std::vector<NodeProto> nodes;
  std::vector<ValueInfoProto> value_info;
  Opsets opsets;
};

struct ModelProto {
  Name producer;
  GraphProto graph;
  Opsets opsets;
  std::map<std::tuple<Name, Name, Name>, FunctionProto> functions;  // by domain, name and overload
  std::map<Name, std::string_view> metadata;

  /// Null if `node` is not a call.
  const FunctionProto* find_function(const NodeProto& node) const;
};

ModelProto parse_model(std::string_view bytes, const Limits& limits);
TensorProto parse_tensor(std::string_view bytes, ImportBudget& budget);

/// The node's inputs, then what its subgraphs read from outside.
std::vector<Name> names_read(const NodeProto& node);

}  // namespace hunch::onnx
