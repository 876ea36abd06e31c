#include "graph_text.h"

#include <algorithm>
#include <cstdlib>

#include "hunch/layer_types.h"
#include "kernels/hash.h"
#include "tools/io/elements.h"

namespace hunch::fuzz {
namespace {

constexpr int64_t max_elements = 20'000;

void expect(bool condition, std::string_view word) {
  if (!condition) fail(ErrorCode::bad_format, "'{}' makes no sense here", word);
}

int64_t to_integer(const std::string& word) { return std::strtoll(word.c_str(), nullptr, 10); }
float to_real(const std::string& word) { return std::strtof(word.c_str(), nullptr); }

template <class T>
std::vector<T> to_list(const Words& words, T (*convert)(const std::string&)) {
  std::vector<T> list;
  list.reserve(words.size());
  for (const std::string& word : words) list.push_back(convert(word));
  return list;
}

template <class T>
T to_element(const std::string& word) {
  if constexpr (std::is_same_v<T, Float16>) {
    return to_float16(to_real(word));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return to_bfloat16(to_real(word));
  } else if constexpr (std::is_floating_point_v<T>) {
    return to_real(word);
  } else {
    return static_cast<T>(to_integer(word));
  }
}

/// Eighths, so that sums of products are exact; any byte; and indices that most axes have.
Words made_up_values(DataType type, int64_t count) {
  constexpr int64_t period = 61;
  Words values;
  for (int64_t i = 0; i < std::min(count, period); ++i) {
    const auto bits = static_cast<int>(kernels::random_bits(count, i) >> 40U);
    const bool is_byte = type == DataType::int8 || type == DataType::uint8;
    values.push_back(is_floating_point(type) ? text("{}e-3", (bits % 33 - 16) * 125)
                                             : std::to_string(bits % (is_byte ? 256 : 2)));
  }
  return values;
}

class GraphReader {
 public:
  GraphReader(std::string_view layers, std::span<const Subgraph> subgraphs)
      : subgraphs_(subgraphs) {
    for (const std::string& layer : split(layers, " ; ")) add_layer(split(layer, " "));
    for (OutputSlot* result : results_) {
      if (!result || !result->readers().empty() || result->layer().type() == "Input") continue;
      unwrap(graph.model.add_output(next_name(), *result));
    }
  }

  Graph graph;

 private:
  std::string next_name() { return text("n{}", names_++); }

  OutputSlot* operand(const std::string& word) {
    if (word == "_") return nullptr;
    if (word.starts_with('%')) {
      const auto index = static_cast<size_t>(to_integer(word.substr(1)));
      expect(index < results_.size(), word);
      return results_[index];
    }
    const TensorText value = TensorText::parse(word).value_or(TensorText{.is_input = word == "@"});
    const Tensor tensor = value.tensor();
    if (!value.is_input) return &graph.model.add_constant(next_name(), tensor);
    std::vector<Dimension> shape(tensor.shape().begin(), tensor.shape().end());
    for (size_t i = 0; i < value.shape.size(); ++i) {
      if (value.shape[i].ends_with('?')) shape[i] = value.shape[i];
    }
    graph.inputs.push_back(value);
    return unwrap(graph.model.add_input(
        next_name(),
        word == "@" ? TensorDescriptor() : TensorDescriptor(tensor.data_type(), shape)));
  }

  AttributeValue attribute(AttributeKind kind, const std::string& value) const {
    if (kind == AttributeKind::integer) return to_integer(value);
    if (kind == AttributeKind::real) return to_real(value);
    if (kind == AttributeKind::string) return value;
    if (kind == AttributeKind::integers) return to_list(split(value, ","), to_integer);
    if (kind == AttributeKind::reals) return to_list(split(value, ","), to_real);
    if (kind == AttributeKind::strings) return split(value, ",");
    if (kind == AttributeKind::tensor) {
      return TensorText::parse(value).value_or(TensorText()).tensor();
    }
    const auto index = static_cast<size_t>(to_integer(value));
    expect(index < subgraphs_.size(), value);
    return subgraphs_[index];
  }

  void add_layer(const Words& words) {
    expect(!words.empty() && !words[0].empty(), "");
    std::vector<OutputSlot*> sources;
    for (const std::string& word : std::span(words).subspan(1)) {
      if (word.find('=') == std::string::npos) sources.push_back(operand(word));
    }
    if (words[0] == "Let") {
      results_.insert(results_.end(), sources.begin(), sources.end());
      return;
    }
    const Words head = split(words[0], ":");
    const LayerTypeInfo* type = find_layer_type(head[0]);
    const int64_t outputs = head.size() > 1 ? to_integer(head[1]) : 1;
    expect(type && outputs >= 0 && outputs <= 64, words[0]);
    Layer& layer =
        *unwrap(graph.model.add_layer(head[0], next_name(), sources, static_cast<int>(outputs)));
    for (int i = 0; i < outputs; ++i) results_.push_back(&layer.output(i));
    for (const AttributeInfo& info : type->attributes) {
      for (const std::string& word : words) {
        if (!word.starts_with(info.name + "=")) continue;
        layer.set_attribute(info.name, attribute(info.kind, word.substr(info.name.size() + 1)));
      }
    }
  }

  std::span<const Subgraph> subgraphs_;
  std::vector<OutputSlot*> results_;
  int names_ = 0;
};

}  // namespace

Words split(std::string_view list, std::string_view separator) {
  Words parts;
  for (size_t start = 0; !list.empty() && start <= list.size();) {
    const size_t end = std::min(list.find(separator, start), list.size());
    parts.emplace_back(list.substr(start, end - start));
    start = end + separator.size();
  }
  return parts;
}

std::span<const TypeName> type_names() {
  using enum DataType;
  static constexpr TypeName names[] = {
      {"f32", float32}, {"f64", float64}, {"f16", float16}, {"bf16", bfloat16}, {"bool", boolean},
      {"i8", int8},     {"i16", int16},   {"i32", int32},   {"i64", int64},     {"u8", uint8},
      {"u16", uint16},  {"u32", uint32},  {"u64", uint64}};
  return names;
}

std::optional<TensorText> TensorText::parse(std::string_view word) {
  TensorText parts{.is_input = word.starts_with('@')};
  word.remove_prefix(parts.is_input ? 1 : 0);
  const size_t open = word.find('[');
  const size_t close = word.find(']');
  if (word.empty() || word.find_first_of("=%_") != std::string_view::npos) return std::nullopt;
  if (open < close && close < word.size()) {
    parts.type = word.substr(0, open);
    parts.shape = split(word.substr(open + 1, close - open - 1), ",");
    word.remove_prefix(close + 1);
  }
  parts.values = split(word, ",");
  return parts;
}

std::string TensorText::word() const {
  return text("{}{}{}", is_input ? "@" : "",
              type.empty() ? "" : text("{}[{}]", type, join(shape, ",")), join(values, ","));
}

Tensor TensorText::tensor(int64_t shrink) const {
  const auto named = std::ranges::find(type_names(), type.empty() ? "i64" : type, &TypeName::name);
  expect(named != type_names().end(), type);
  std::vector<int64_t> extents = to_list(shape, to_integer);
  for (size_t i = 0; i < shape.size(); ++i) extents[i] /= shape[i].ends_with('?') ? shrink : 1;
  const Shape full = type.empty() ? Shape{std::ssize(values)} : Shape(extents);
  expect(full.valid() && full.count() <= max_elements, word());
  Tensor result = unwrap(Tensor::zeros(named->type, full));
  io::with_type(named->type, [&]<class T>(T) {
    const auto period =
        to_list(values.empty() ? made_up_values(named->type, full.count()) : values, to_element<T>);
    for (size_t i = 0; T & element : result.as_mutable<T>()) element = period[i++ % period.size()];
  });
  return result;
}

Graph build_graph(std::string_view line) {
  const Words graphs = split(line, " | ");
  expect(!graphs.empty(), line);
  std::vector<Subgraph> subgraphs;
  for (const std::string& layers : std::span(graphs).first(graphs.size() - 1)) {
    Model body = std::move(GraphReader(layers, subgraphs).graph.model);
    subgraphs.push_back(std::make_shared<const Model>(std::move(body)));
  }
  return std::move(GraphReader(graphs.back(), subgraphs).graph);
}

}  // namespace hunch::fuzz
