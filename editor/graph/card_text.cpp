#include "editor/graph/card_text.h"

#include <cmath>
#include <functional>

#include "hunch/custom_layer.h"
#include "hunch/layer_types.h"
#include "tools/io/amounts.h"
#include "tools/io/elements.h"

namespace hunch::editor::graph {
namespace {

constexpr size_t most_weight_rows = 6;
constexpr size_t most_absorbed_rows = 4;

struct CategoryRow {
  const char* name;
  std::array<std::string_view, 4> families;
};

// In the order of Category.
constexpr CategoryRow category_rows[] = {
    {"Convolution", {"convolution"}},
    {"Pool, reduce", {"pooling", "resize", "sampling", "reduction"}},
    {"Arithmetic", {"arithmetic", "quantization"}},
    {"Recurrent", {"recurrent", "extended LSTM", "signal"}},
    {"Activation", {"activation"}},
    {"Norm", {"normalization"}},
    {"Index", {"indexing", "selection", "detection"}},
    {"Other", {}},
    {"Product", {"product", "einsum", "attention"}},
    {"Shape", {"shape", "rearranging", "padding", "generator"}},
    {"Input, output", {}},
};

// The attributes that tell most about a layer at a glance. Lists of ones tell nothing.
std::string attribute_summary(const Layer& layer) {
  struct Key {
    const char* attribute;
    const char* label;
    const char* separator;  // null: shown whatever its value
  };
  static constexpr Key keys[] = {{"kernel_shape", "", "×"},
                                 {"strides", "stride ", "×"},
                                 {"dilations", "dilation ", "×"},
                                 {"group", "groups ", "×"},
                                 {"hidden_size", "hidden ", nullptr},
                                 {"perm", "perm ", nullptr},
                                 {"axes", "axes ", nullptr},
                                 {"equation", "", nullptr},
                                 {"mode", "", nullptr}};
  std::string summary;
  for (const Key& key : keys) {
    const AttributeValue* value = layer.find_attribute(key.attribute);
    // A convolution's weights show its kernel.
    if (value == nullptr || (&key == keys && layer.input_count() > 1)) continue;
    std::string text;
    if (const auto* word = std::get_if<std::string>(value)) text = clipped(*word, 24);
    std::vector<int64_t> numbers;
    if (const auto* number = std::get_if<int64_t>(value)) numbers = {*number};
    if (const auto* list = std::get_if<std::vector<int64_t>>(value)) numbers = *list;
    if (key.separator != nullptr && std::ranges::count(numbers, 1) == std::ssize(numbers)) continue;
    numbers.resize(std::min<size_t>(numbers.size(), max_rank));
    text += join(numbers, key.separator != nullptr ? key.separator : " ");
    if (!text.empty()) summary += (summary.empty() ? "" : ", ") + (key.label + text);
  }
  return summary;
}

// The elements of a scalar or of a short list of integers; otherwise the shape.
std::string constant_label(const Tensor& tensor) {
  const bool is_list =
      tensor.shape().rank() <= 1 && tensor.count() <= 6 &&
      (tensor.data_type() == DataType::int64 || tensor.data_type() == DataType::int32);
  if (tensor.count() != 1 && !is_list) return shape_label(TensorDescriptor(tensor.view()));
  std::string text;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const double value = io::get_element(tensor.view(), i);
    if (i > 0) text += ", ";
    // A Slice that runs to the end says so with the largest integer.
    text +=
        is_list && std::abs(value) > 9e18 ? (value > 0 ? "max" : "min") : io::number_text(value);
  }
  return tensor.shape().rank() == 1 ? "[" + text + "]" : "= " + text;
}

void add_weight_rows(const Layer& layer, std::vector<CardRow>& rows) {
  size_t weights = 0;
  for (int i = 0; i < layer.input_count(); ++i) {
    const OutputSlot* source = layer.input(i).source();
    if (source == nullptr || !is_folded(source->layer()) || ++weights > most_weight_rows) continue;
    rows.push_back({CardRow::Kind::weight, input_name(layer, i),
                    constant_label(*source->layer().constant()), &source->layer()});
  }
  if (weights > most_weight_rows) {
    rows.push_back({CardRow::Kind::note, text("and {} more", weights - most_weight_rows)});
  }
}

void add_absorbed_rows(const Layer& layer,
                       const std::unordered_map<std::string_view, const Layer*>& sources,
                       std::vector<CardRow>& rows) {
  const std::span<const std::string> names = layer.absorbed();
  const size_t shown = names.size() > most_absorbed_rows ? most_absorbed_rows - 1 : names.size();
  for (const std::string& name : names.first(shown)) {
    const auto source = sources.find(name);
    const std::string type = source != sources.end() ? clipped(source->second->type()) : "";
    rows.push_back({CardRow::Kind::absorbed, "+ " + type, clipped(name)});
  }
  if (shown < names.size()) {
    rows.push_back({CardRow::Kind::absorbed, text("+ {} more", names.size() - shown)});
  }
}

}  // namespace

Card describe_layer(const Layer& layer,
                    const std::unordered_map<std::string_view, const Layer*>& sources) {
  Card card{&layer, category_of(layer), clipped(layer.type()), clipped(layer.name())};
  if (card.category == Category::port) {
    card.title = std::exchange(card.name, layer.type() == "Input" ? "input" : "output");
  }
  if (const auto* type = layer.attribute<std::string>(stand_in_type)) card.title = clipped(*type);
  if (const Tensor* value = layer.constant()) {
    card.rows.push_back({CardRow::Kind::note, "value", constant_label(*value)});
  }
  if (std::string summary = attribute_summary(layer); !summary.empty()) {
    card.rows.push_back({CardRow::Kind::note, std::move(summary)});
  }
  add_weight_rows(layer, card.rows);
  for (const Attribute& attribute : layer.attributes()) {
    const auto* graph = std::get_if<Subgraph>(&attribute.value);
    if (graph == nullptr || !*graph) continue;
    const auto layers =
        std::ranges::count_if((*graph)->layers(), std::not_fn(is_graph_end), &Layer::type);
    card.rows.push_back({.kind = CardRow::Kind::subgraph,
                         .left = clipped(attribute.name),
                         .right = io::count_text(static_cast<size_t>(layers), "layer") + " »",
                         .subgraph = &attribute});
  }
  add_absorbed_rows(layer, sources, card.rows);
  return card;
}

Vec2 card_size(const Card& card, const FontWidths& font) {
  // Names may be cut short, and a heading keeps room for a time or a size.
  float width = font.of(card.title, title_size) + 72;
  for (const CardRow& row : card.rows) {
    const float right = font.of(row.right, detail_size);
    width =
        std::max(width, font.of(row.left, detail_size) + 16 +
                            (row.kind == CardRow::Kind::absorbed ? std::min(right, 48.0f) : right));
  }
  // A few widths look tidier than many.
  width = std::clamp(std::ceil((width + 2 * card_padding) / 32) * 32, 192.0f, 320.0f);
  const auto rows = static_cast<float>(card.rows.size());
  return {width, heading_height + (rows > 0 ? rows * row_height + 2 * rows_margin : 0)};
}

Category category_of(const Layer& layer) {
  if (layer.type() == "Input" || layer.type() == "Output") return Category::port;
  if (layer.constant() != nullptr) return Category::shape;
  const LayerTypeInfo* type = find_layer_type(layer.type());
  for (size_t i = 0; type != nullptr && i < std::size(category_rows); ++i) {
    if (std::ranges::count(category_rows[i].families, type->family) > 0) {
      return static_cast<Category>(i);
    }
  }
  return Category::other;
}

const char* category_name(Category category) {
  return category_rows[static_cast<int>(category)].name;
}

bool is_folded(const Layer& layer) {
  if (layer.constant() == nullptr || layer.output_count() == 0) return false;
  const auto readers = layer.output().readers();
  return !readers.empty() && std::ranges::none_of(readers, [](const InputSlot* reader) {
    return reader->layer().type() == "Output";
  });
}

std::string shape_label(const TensorDescriptor& descriptor) {
  if (!descriptor.has_shape()) return {};
  std::string text;
  for (const Dimension& dimension : descriptor.shape()) {
    if (!text.empty()) text += "×";
    // Exporters make up long names for sizes that they could not work out.
    const bool named = !dimension.name.empty() && dimension.name.size() <= 12;
    text += !dimension.is_dynamic() ? std::to_string(dimension.extent)
                                    : (named ? clipped(dimension.name) : "?");
  }
  return text.empty() ? "scalar" : text;
}

std::string input_name(const Layer& layer, int index) {
  const LayerTypeInfo* type = find_layer_type(layer.type());
  if (type != nullptr && index < std::ssize(type->inputs) && !type->inputs[index].variadic) {
    return type->inputs[index].name;
  }
  return text("input {}", index);
}

}  // namespace hunch::editor::graph
