#include "onnx/proto.h"

#include <algorithm>
#include <unordered_set>

#include "onnx/wire.h"

namespace hunch::onnx {
namespace {

// The field numbers of onnx.proto.
namespace model_field {
enum { producer_name = 2, graph = 7, opset_import = 8, metadata_props = 14, functions = 25 };
}
namespace opset_field {
enum { domain = 1, version = 2 };
}
namespace function_field {
enum { name = 1, input = 4, output = 5, attribute = 6, node = 7, opset_import = 9, domain = 10 };
enum { attribute_proto = 11, value_info = 12, overload = 13 };
}  // namespace function_field
namespace graph_field {
enum { node = 1, name = 2, initializer = 5, input = 11, output = 12, value_info = 13, sparse = 15 };
}
namespace node_field {
enum { input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7, overload = 8 };
}
namespace attribute_field {
enum { name = 1, f = 2, i = 3, s = 4, t = 5, g = 6, floats = 7, ints = 8, strings = 9 };
enum { type = 20, ref_attr_name = 21, sparse_tensor = 22 };
}  // namespace attribute_field
namespace tensor_field {
enum { dims = 1, data_type = 2, segment = 3, name = 8, raw_data = 9, external = 13, location = 14 };
}
namespace sparse_field {
enum { values = 1, indices = 2, dims = 3 };
}
namespace entry_field {
enum { key = 1, value = 2 };
}
namespace value_field {
enum { name = 1, type = 2 };
}
namespace type_field {
enum { tensor = 1, sequence = 4, map = 5, opaque = 7, sparse_tensor = 8, optional = 9 };
}
namespace tensor_type_field {
enum { elem_type = 1, shape = 2 };
}
namespace shape_field {
enum { dim = 1 };
}
namespace dimension_field {
enum { value = 1, param = 2 };
}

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
  budget.spend(map_entry_bytes);
  Name domain;
  int64_t version = 0;
  for_each_field(bytes, [&](Field& field) {
    if (field.number() == opset_field::domain) domain = canonical_domain(field.bytes());
    if (field.number() == opset_field::version) version = field.integer();
  });
  // Of several imports of one domain, ONNX binds nodes to the highest.
  opsets[domain] = std::max(opsets[domain], version);
}

std::pair<std::string_view, std::string_view> parse_entry(std::string_view bytes) {
  std::string_view key;
  std::string_view value;
  for_each_field(bytes, [&](Field& field) {
    if (field.number() == entry_field::key) key = field.bytes();
    if (field.number() == entry_field::value) value = field.bytes();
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
  StoredTensor tensor{.indices = TensorProto()};
  for_each_field(bytes, [&](Field& field) {
    if (field.number() == sparse_field::values) tensor.values = parse_tensor(field.bytes(), budget);
    if (field.number() == sparse_field::indices)
      tensor.indices = parse_tensor(field.bytes(), budget);
    if (field.number() == sparse_field::dims) append(field, tensor.dense_dims, budget);
  });
  return tensor;
}

Dimension parse_dimension(std::string_view bytes) {
  Dimension dimension;
  for_each_field(bytes, [&](Field& field) {
    if (field.number() == dimension_field::value) {
      dimension = std::max(field.integer(), Dimension::dynamic);
    }
    if (field.number() == dimension_field::param) dimension = std::string(field.bytes());
  });
  return dimension;
}

void parse_tensor_type(std::string_view bytes, ValueInfoProto& value, ImportBudget& budget) {
  for_each_field(bytes, [&](Field& field) {
    if (field.number() == tensor_type_field::elem_type) value.data_type = field.integer();
    if (field.number() != tensor_type_field::shape) return;
    value.shape.emplace();
    for_each_field(field.bytes(), [&](Field& dim) {
      if (dim.number() == shape_field::dim) add(*value.shape, parse_dimension(dim.bytes()), budget);
    });
  });
}

ValueInfoProto parse_value_info(std::string_view bytes, ImportBudget& budget) {
  ValueInfoProto value;
  for_each_field(bytes, [&](Field& field) {
    if (field.number() == value_field::name) value.name = field.bytes();
    if (field.number() != value_field::type) return;
    for_each_field(field.bytes(), [&](Field& type) {
      if (type.number() == type_field::tensor) parse_tensor_type(type.bytes(), value, budget);
      if (type.number() == type_field::sequence) value.non_tensor = "a sequence";
      if (type.number() == type_field::map) value.non_tensor = "a map";
      if (type.number() == type_field::opaque) value.non_tensor = "an opaque value";
      if (type.number() == type_field::sparse_tensor) value.non_tensor = "a sparse tensor";
      if (type.number() == type_field::optional) value.non_tensor = "an optional";
    });
  });
  return value;
}

/// The value of an attribute of this type that has no value field: writers may leave out zeros.
std::optional<AttributeValue> zero_of(AttributeType type) {
  switch (type) {
    case AttributeType::real:
      return 0.0F;
    case AttributeType::integer:
      return int64_t{0};
    case AttributeType::string:
      return std::string();
    case AttributeType::reals:
      return std::vector<float>();
    case AttributeType::integers:
      return std::vector<int64_t>();
    case AttributeType::strings:
      return std::vector<std::string>();
    default:
      return std::nullopt;
  }
}

GraphProto parse_graph(std::string_view bytes, int depth, ImportBudget& budget);

AttributeProto parse_attribute(std::string_view bytes, int depth, ImportBudget& budget) {
  budget.spend(sizeof(AttributeProto));
  AttributeProto attribute;
  AttributeType type = AttributeType::undefined;
  std::map<AttributeType, AttributeValue> found;
  const auto list = [&]<class T>(AttributeType kind, const std::vector<T>& empty) -> auto& {
    return std::get<std::vector<T>>(found.try_emplace(kind, empty).first->second);
  };
  for_each_field(bytes, [&](Field& field) {
    switch (field.number()) {
      case attribute_field::name:
        attribute.name = field.bytes();
        break;
      case attribute_field::ref_attr_name:
        attribute.reference = field.bytes();
        break;
      case attribute_field::type:
        type = static_cast<AttributeType>(field.integer());
        break;
      case attribute_field::f:
        found[AttributeType::real] = field.real<float>();
        break;
      case attribute_field::i:
        found[AttributeType::integer] = field.integer();
        break;
      case attribute_field::s:
        found[AttributeType::string] = std::string(field.bytes());
        break;
      case attribute_field::floats:
        append(field, list(AttributeType::reals, std::vector<float>()), budget);
        break;
      case attribute_field::ints:
        append(field, list(AttributeType::integers, std::vector<int64_t>()), budget);
        break;
      case attribute_field::strings:
        add(list(AttributeType::strings, std::vector<std::string>()), std::string(field.bytes()),
            budget);
        break;
      case attribute_field::t:
        attribute.tensor = std::make_unique<StoredTensor>();
        attribute.tensor->values = parse_tensor(field.bytes(), budget);
        break;
      case attribute_field::sparse_tensor:
        attribute.tensor =
            std::make_unique<StoredTensor>(parse_sparse_tensor(field.bytes(), budget));
        break;
      case attribute_field::g:
        attribute.graph =
            std::make_unique<GraphProto>(parse_graph(field.bytes(), depth + 1, budget));
        break;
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
  budget.add_layers(1);
  NodeProto node;
  for_each_field(bytes, [&](Field& field) {
    const uint32_t number = field.number();
    if (number == node_field::input) add(node.inputs, field.bytes(), budget);
    if (number == node_field::output) add(node.outputs, field.bytes(), budget);
    if (number == node_field::name) node.name = field.bytes();
    if (number == node_field::op_type) node.type = field.bytes();
    if (number == node_field::domain) node.domain = canonical_domain(field.bytes());
    if (number == node_field::overload) node.overload = field.bytes();
    if (number == node_field::attribute) {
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
  check_subgraph_depth(budget.limits, depth);
  GraphProto graph;
  for_each_field(bytes, [&](Field& field) {
    namespace tag = graph_field;
    const uint32_t number = field.number();
    if (number == tag::initializer || number == tag::sparse || number == tag::input ||
        number == tag::output || number == tag::value_info) {
      budget.spend(std::max(sizeof(StoredTensor), sizeof(ValueInfoProto)));
    }
    if (number == tag::name) graph.name = field.bytes();
    if (number == tag::node) graph.nodes.push_back(parse_node(field.bytes(), depth, budget));
    if (number == tag::initializer)
      graph.initializers.push_back({parse_tensor(field.bytes(), budget)});
    if (number == tag::sparse)
      graph.initializers.push_back(parse_sparse_tensor(field.bytes(), budget));
    if (number == tag::input) graph.inputs.push_back(parse_value_info(field.bytes(), budget));
    if (number == tag::output) graph.outputs.push_back(parse_value_info(field.bytes(), budget));
    if (number == tag::value_info)
      graph.value_info.push_back(parse_value_info(field.bytes(), budget));
  });
  if (depth > 0) graph.free_names = find_free_names(graph);
  return graph;
}

void parse_function(std::string_view bytes, ModelProto& model, ImportBudget& budget) {
  budget.spend(sizeof(FunctionProto) + map_entry_bytes);
  FunctionProto function;
  Name domain;
  Name name;
  Name overload;
  for_each_field(bytes, [&](Field& field) {
    namespace tag = function_field;
    const uint32_t number = field.number();
    if (number == tag::domain) domain = canonical_domain(field.bytes());
    if (number == tag::name) name = field.bytes();
    if (number == tag::overload) overload = field.bytes();
    if (number == tag::input) add(function.inputs, field.bytes(), budget);
    if (number == tag::output) add(function.outputs, field.bytes(), budget);
    if (number == tag::attribute) add(function.parameters, field.bytes(), budget);
    if (number == tag::node) function.nodes.push_back(parse_node(field.bytes(), 0, budget));
    if (number == tag::value_info) {
      budget.spend(sizeof(ValueInfoProto));
      function.value_info.push_back(parse_value_info(field.bytes(), budget));
    }
    if (number == tag::opset_import) parse_opset(field.bytes(), function.opsets, budget);
    if (number == tag::attribute_proto) {
      function.defaults.push_back(parse_attribute(field.bytes(), 0, budget));
    }
  });
  if (!model.functions.try_emplace({domain, name, overload}, std::move(function)).second) {
    fail(ErrorCode::invalid_model, "function '{}' is defined twice", name);
  }
}

}  // namespace

const FunctionProto* ModelProto::find_function(const NodeProto& node) const {
  const auto found = functions.find({node.domain, node.type, node.overload});
  return found == functions.end() ? nullptr : &found->second;
}

ModelProto parse_model(std::string_view bytes, const Limits& limits) {
  ImportBudget budget(limits);
  ModelProto model;
  int graphs = 0;
  for_each_field(bytes, [&](Field& field) {
    if (field.number() == model_field::opset_import)
      parse_opset(field.bytes(), model.opsets, budget);
    if (field.number() == model_field::producer_name) model.producer = field.bytes();
    if (field.number() == model_field::functions) parse_function(field.bytes(), model, budget);
    if (field.number() == model_field::metadata_props) {
      budget.spend(map_entry_bytes);
      model.metadata.insert(parse_entry(field.bytes()));
    }
    if (field.number() == model_field::graph) {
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
  TensorProto tensor{.message = bytes};
  for_each_field(bytes, [&](Field& field) {
    const uint32_t number = field.number();
    if (number == tensor_field::dims) append(field, tensor.dims, budget);
    if (number == tensor_field::data_type) tensor.data_type = field.integer();
    if (number == tensor_field::segment) tensor.is_segment = true;
    if (number == tensor_field::name) tensor.name = field.bytes();
    if (number == tensor_field::raw_data) tensor.raw_data = field.bytes();
    if (number == tensor_field::external) parse_external_entry(field.bytes(), tensor);
    if (number == tensor_field::location) tensor.is_external = field.integer() != 0;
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
