// Each parser begins with the field numbers that onnx.proto gives its message.
#include "onnx/proto.h"

#include <algorithm>
#include <unordered_set>

#include "onnx/wire.h"

namespace hunch::onnx {
namespace {

using Strings = std::vector<std::string>;

enum class AttributeType : int64_t {
  undefined = 0,
  real = 1,
  integer = 2,
  string = 3,
  reals = 6,
  integers = 7,
  strings = 8,
};

/// An item can be many times larger in memory than in the file.
template <class T>
void add(std::vector<T>& list, std::type_identity_t<T> item, ImportBudget& budget) {
  budget.spend(sizeof(T));
  list.push_back(std::move(item));
}

template <class T>
void append(Field& field, std::vector<T>& values, ImportBudget& budget) {
  field.each<T>([&](T value) { add(values, value, budget); });
}

constexpr size_t map_entry_bytes = 80;

Name canonical_domain(Name domain) { return domain == "ai.onnx" ? Name() : domain; }

void parse_opset(std::string_view bytes, Opsets& opsets, ImportBudget& budget) {
  enum { domain_tag = 1, version_tag = 2 };
  budget.spend(map_entry_bytes);
  Name domain;
  int64_t version = 0;
  for_each_field(bytes, [&](Field& field) {
    if (field.number() == domain_tag) domain = canonical_domain(field.bytes());
    if (field.number() == version_tag) version = field.integer();
  });
  // Of several imports of one domain, ONNX binds nodes to the highest.
  opsets[domain] = std::max(opsets[domain], version);
}

std::pair<std::string_view, std::string_view> parse_entry(std::string_view bytes) {
  enum { key_tag = 1, value_tag = 2 };
  std::string_view key;
  std::string_view value;
  for_each_field(bytes, [&](Field& field) {
    if (field.number() == key_tag) key = field.bytes();
    if (field.number() == value_tag) value = field.bytes();
  });
  return {key, value};
}

void parse_external_entry(std::string_view bytes, TensorProto& tensor) {
  const auto [key, value] = parse_entry(bytes);
  if (key == "location") tensor.location = value;
  if (key == "offset") tensor.offset = value;
  if (key == "length") tensor.length = value;
}

StoredTensor parse_sparse_tensor(std::string_view bytes, ImportBudget& budget) {
  enum { values_tag = 1, indices_tag = 2, dims_tag = 3 };
  StoredTensor tensor{.indices = TensorProto()};
  for_each_field(bytes, [&](Field& field) {
    if (field.number() == values_tag) tensor.values = parse_tensor(field.bytes(), budget);
    if (field.number() == indices_tag) tensor.indices = parse_tensor(field.bytes(), budget);
    if (field.number() == dims_tag) append(field, tensor.dense_dims, budget);
  });
  return tensor;
}

Dimension parse_dimension(std::string_view bytes) {
  enum { value_tag = 1, param_tag = 2 };
  Dimension dimension;
  for_each_field(bytes, [&](Field& field) {
    if (field.number() == value_tag) {
      dimension = std::max(field.integer(), Dimension::dynamic);
    }
    if (field.number() == param_tag) dimension = std::string(field.bytes());
  });
  return dimension;
}

void parse_tensor_type(std::string_view bytes, ValueInfoProto& value, ImportBudget& budget) {
  enum { elem_type_tag = 1, shape_tag = 2 };
  enum { dim_tag = 1 };  // of the shape
  for_each_field(bytes, [&](Field& field) {
    if (field.number() == elem_type_tag) value.data_type = field.integer();
    if (field.number() != shape_tag) return;
    value.shape.emplace();
    for_each_field(field.bytes(), [&](Field& dim) {
      if (dim.number() == dim_tag) add(*value.shape, parse_dimension(dim.bytes()), budget);
    });
  });
}

ValueInfoProto parse_value_info(std::string_view bytes, ImportBudget& budget) {
  enum { name_tag = 1, type_tag = 2 };
  // The fields of the type within it.
  enum { tensor_tag = 1, sequence_tag = 4, map_tag = 5, opaque_tag = 7, sparse_tag = 8 };
  enum { optional_tag = 9 };
  ValueInfoProto value;
  for_each_field(bytes, [&](Field& field) {
    if (field.number() == name_tag) value.name = field.bytes();
    if (field.number() != type_tag) return;
    for_each_field(field.bytes(), [&](Field& type) {
      if (type.number() == tensor_tag) parse_tensor_type(type.bytes(), value, budget);
      if (type.number() == sequence_tag) value.non_tensor = "a sequence";
      if (type.number() == map_tag) value.non_tensor = "a map";
      if (type.number() == opaque_tag) value.non_tensor = "an opaque value";
      if (type.number() == sparse_tag) value.non_tensor = "a sparse tensor";
      if (type.number() == optional_tag) value.non_tensor = "an optional";
    });
  });
  return value;
}

/// The value of an attribute of this type that has no value field: writers may leave out zeros.
std::optional<AttributeValue> zero_of(AttributeType type) {
  if (type == AttributeType::real) return 0.0F;
  if (type == AttributeType::integer) return int64_t{0};
  if (type == AttributeType::string) return std::string();
  if (type == AttributeType::reals) return Reals();
  if (type == AttributeType::integers) return Integers();
  if (type == AttributeType::strings) return Strings();
  return std::nullopt;
}

GraphProto parse_graph(std::string_view bytes, int depth, ImportBudget& budget);

AttributeProto parse_attribute(std::string_view bytes, int depth, ImportBudget& budget) {
  enum { name_tag = 1, f_tag = 2, i_tag = 3, s_tag = 4, t_tag = 5, g_tag = 6, floats_tag = 7 };
  enum { ints_tag = 8, strings_tag = 9, type_tag = 20, reference_tag = 21, sparse_tag = 22 };
  budget.spend(sizeof(AttributeProto));
  AttributeProto attribute;
  AttributeType type = AttributeType::undefined;
  std::map<AttributeType, AttributeValue> found;
  const auto list = [&]<class T>(AttributeType kind, const std::vector<T>& empty) -> auto& {
    return std::get<std::vector<T>>(found.try_emplace(kind, empty).first->second);
  };
  for_each_field(bytes, [&](Field& field) {
    const uint32_t number = field.number();
    if (number == name_tag) attribute.name = field.bytes();
    if (number == reference_tag) attribute.reference = field.bytes();
    if (number == type_tag) type = static_cast<AttributeType>(field.integer());
    if (number == f_tag) found[AttributeType::real] = field.real<float>();
    if (number == i_tag) found[AttributeType::integer] = field.integer();
    if (number == s_tag) found[AttributeType::string] = std::string(field.bytes());
    if (number == floats_tag) append(field, list(AttributeType::reals, Reals()), budget);
    if (number == ints_tag) append(field, list(AttributeType::integers, Integers()), budget);
    if (number == strings_tag) {
      add(list(AttributeType::strings, Strings()), std::string(field.bytes()), budget);
    }
    if (number == t_tag) {
      attribute.tensor = std::make_unique<StoredTensor>();
      attribute.tensor->values = parse_tensor(field.bytes(), budget);
    }
    if (number == sparse_tag) {
      attribute.tensor = std::make_unique<StoredTensor>(parse_sparse_tensor(field.bytes(), budget));
    }
    if (number == g_tag) {
      attribute.graph = std::make_unique<GraphProto>(parse_graph(field.bytes(), depth + 1, budget));
    }
  });
  // Early files do not state the type.
  if (type == AttributeType::undefined && found.size() == 1) type = found.begin()->first;
  const auto value = found.find(type);
  attribute.value = value == found.end() ? zero_of(type) : std::move(value->second);
  if (attribute.value) attribute.value_bytes = bytes.size();
  return attribute;
}

NodeProto parse_node(std::string_view bytes, int depth, ImportBudget& budget) {
  enum { input_tag = 1, output_tag = 2, name_tag = 3, op_type_tag = 4, attribute_tag = 5 };
  enum { domain_tag = 7, overload_tag = 8 };
  budget.add_layers(1);
  NodeProto node;
  for_each_field(bytes, [&](Field& field) {
    const uint32_t number = field.number();
    if (number == input_tag) add(node.inputs, field.bytes(), budget);
    if (number == output_tag) add(node.outputs, field.bytes(), budget);
    if (number == name_tag) node.name = field.bytes();
    if (number == op_type_tag) node.type = field.bytes();
    if (number == domain_tag) node.domain = canonical_domain(field.bytes());
    if (number == overload_tag) node.overload = field.bytes();
    if (number == attribute_tag) {
      node.attributes.push_back(parse_attribute(field.bytes(), depth, budget));
    }
  });
  if (node.type.empty()) fail(ErrorCode::bad_format, "damaged: a node has no operator type");
  return node;
}

std::vector<Name> find_free_names(const GraphProto& graph) {
  std::unordered_set<Name> seen{Name()};
  for (const ValueInfoProto& input : graph.inputs) seen.insert(input.name);
  for (const StoredTensor& tensor : graph.initializers) seen.insert(tensor.values.name);
  for (const NodeProto& node : graph.nodes) seen.insert(node.outputs.begin(), node.outputs.end());
  std::vector<Name> names;
  const auto read = [&](Name name) {
    if (seen.insert(name).second) names.push_back(name);
  };
  for (const NodeProto& node : graph.nodes) std::ranges::for_each(names_read(node), read);
  for (const ValueInfoProto& output : graph.outputs) read(output.name);
  return names;
}

GraphProto parse_graph(std::string_view bytes, int depth, ImportBudget& budget) {
  enum { node_tag = 1, name_tag = 2, initializer_tag = 5, input_tag = 11, output_tag = 12 };
  enum { value_info_tag = 13, sparse_tag = 15 };
  check_subgraph_depth(budget.limits, depth);
  GraphProto graph;
  for_each_field(bytes, [&](Field& field) {
    const uint32_t number = field.number();
    if (number == initializer_tag || number == sparse_tag || number == input_tag ||
        number == output_tag || number == value_info_tag) {
      budget.spend(std::max(sizeof(StoredTensor), sizeof(ValueInfoProto)));
    }
    if (number == name_tag) graph.name = field.bytes();
    if (number == node_tag) graph.nodes.push_back(parse_node(field.bytes(), depth, budget));
    if (number == initializer_tag)
      graph.initializers.push_back({parse_tensor(field.bytes(), budget)});
    if (number == sparse_tag)
      graph.initializers.push_back(parse_sparse_tensor(field.bytes(), budget));
    if (number == input_tag) graph.inputs.push_back(parse_value_info(field.bytes(), budget));
    if (number == output_tag) graph.outputs.push_back(parse_value_info(field.bytes(), budget));
    if (number == value_info_tag)
      graph.value_info.push_back(parse_value_info(field.bytes(), budget));
  });
  if (depth > 0) graph.free_names = find_free_names(graph);
  return graph;
}

void parse_function(std::string_view bytes, ModelProto& model, ImportBudget& budget) {
  enum { name_tag = 1, input_tag = 4, output_tag = 5, attribute_tag = 6, node_tag = 7 };
  enum { opset_import_tag = 9, domain_tag = 10, attribute_proto_tag = 11, value_info_tag = 12 };
  enum { overload_tag = 13 };
  budget.spend(sizeof(FunctionProto) + map_entry_bytes);
  FunctionProto function;
  Name domain;
  Name name;
  Name overload;
  for_each_field(bytes, [&](Field& field) {
    const uint32_t number = field.number();
    if (number == domain_tag) domain = canonical_domain(field.bytes());
    if (number == name_tag) name = field.bytes();
    if (number == overload_tag) overload = field.bytes();
    if (number == input_tag) add(function.inputs, field.bytes(), budget);
    if (number == output_tag) add(function.outputs, field.bytes(), budget);
    if (number == attribute_tag) add(function.parameters, field.bytes(), budget);
    if (number == node_tag) function.nodes.push_back(parse_node(field.bytes(), 0, budget));
    if (number == value_info_tag) {
      budget.spend(sizeof(ValueInfoProto));
      function.value_info.push_back(parse_value_info(field.bytes(), budget));
    }
    if (number == opset_import_tag) parse_opset(field.bytes(), function.opsets, budget);
    if (number == attribute_proto_tag) {
      function.defaults.push_back(parse_attribute(field.bytes(), 0, budget));
    }
  });
  require(model.functions.try_emplace({domain, name, overload}, std::move(function)).second,
          "function '{}' is defined twice", name);
}

}  // namespace

const FunctionProto* ModelProto::find_function(const NodeProto& node) const {
  const auto found = functions.find({node.domain, node.type, node.overload});
  return found == functions.end() ? nullptr : &found->second;
}

ModelProto parse_model(std::string_view bytes, const Limits& limits) {
  enum { producer_tag = 2, graph_tag = 7, opset_import_tag = 8, metadata_tag = 14 };
  enum { functions_tag = 25 };
  ImportBudget budget(limits);
  ModelProto model;
  int graphs = 0;
  for_each_field(bytes, [&](Field& field) {
    if (field.number() == opset_import_tag) parse_opset(field.bytes(), model.opsets, budget);
    if (field.number() == producer_tag) model.producer = field.bytes();
    if (field.number() == functions_tag) parse_function(field.bytes(), model, budget);
    if (field.number() == metadata_tag) {
      budget.spend(map_entry_bytes);
      model.metadata.insert(parse_entry(field.bytes()));
    }
    if (field.number() == graph_tag) {
      model.graph = parse_graph(field.bytes(), 0, budget);
      ++graphs;
    }
  });
  // A file cut between two fields is valid protobuf. The opsets come after the graph, so a model
  // that has them is whole, but for functions, whose loss leaves unknown operators.
  if (graphs == 0) fail(ErrorCode::bad_format, "truncated or damaged: it has no graph");
  if (graphs > 1) fail(ErrorCode::bad_format, "damaged: it has {} main graphs", graphs);
  if (model.opsets.empty()) fail(ErrorCode::bad_format, "truncated or damaged: it names no opset");
  return model;
}

TensorProto parse_tensor(std::string_view bytes, ImportBudget& budget) {
  enum { dims_tag = 1, data_type_tag = 2, segment_tag = 3, name_tag = 8, raw_data_tag = 9 };
  enum { external_tag = 13, location_tag = 14 };
  TensorProto tensor{.message = bytes};
  for_each_field(bytes, [&](Field& field) {
    const uint32_t number = field.number();
    if (number == dims_tag) append(field, tensor.dims, budget);
    if (number == data_type_tag) tensor.data_type = field.integer();
    if (number == segment_tag) tensor.is_segment = true;
    if (number == name_tag) tensor.name = field.bytes();
    if (number == raw_data_tag) tensor.raw_data = field.bytes();
    if (number == external_tag) parse_external_entry(field.bytes(), tensor);
    if (number == location_tag) tensor.is_external = field.integer() != 0;
  });
  return tensor;
}

std::vector<Name> names_read(const NodeProto& node) {
  std::vector<Name> names = node.inputs;
  for (const AttributeProto& attribute : node.attributes) {
    if (!attribute.graph) continue;
    const std::vector<Name>& free_names = attribute.graph->free_names;
    names.insert(names.end(), free_names.begin(), free_names.end());
  }
  return names;
}

}  // namespace hunch::onnx
