#include <algorithm>
#include <cstdlib>
#include <functional>

#include "base/format.h"
#include "corpus.h"
#include "graph_text.h"
#include "hunch/layer_types.h"
#include "mutate.h"

namespace hunch::fuzz {
namespace {

using Layers = std::vector<Words>;

/// What string attributes may be, in groups. A word changes into another of its group.
constexpr std::string_view choices[] = {
    "NOTSET SAME_UPPER SAME_LOWER VALID",
    "forward reverse bidirectional",
    "constant reflect edge wrap",
    "nearest linear cubic circular",
    "zeros border reflection",
    "none add mul max min avg",
    "none tanh sigmoid relu silu swish",
    "linear gated delta gated_delta",
    "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric",
    "half_pixel tf_half_pixel_for_nn tf_crop_and_resize output_half_pixel",
    "round_prefer_floor round_prefer_ceil floor ceil",
    "stretch not_larger not_smaller",
    "up down nearest",
    "LEFT RIGHT",
    "DCR CRD",
    "Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu",
    "Tanh Sigmoid ScaledTanh HardSigmoid Elu Softsign Softplus"};

Layers parse_layers(std::string_view graph) {
  Layers layers;
  for (const std::string& layer : split(graph, " ; ")) {
    if (!layer.empty()) layers.push_back(split(layer, " "));
  }
  return layers;
}

bool is_attribute(const std::string& word) { return word.find('=') != std::string::npos; }

class GraphMutator {
 public:
  GraphMutator(Layers& layers, Dice& dice)
      : layers_(layers), dice_(dice), layer_(any_of(dice, layers)) {}

  void mutate() {
    using M = GraphMutator;
    (this->*dice_.pick({&M::change_word, &M::change_word, &M::change_word, &M::change_word,
                        &M::add_attribute, &M::add_attribute, &M::change_extents,
                        &M::change_extents, &M::change_extents, &M::change_ranks, &M::change_types,
                        &M::change_operands, &M::change_layer, &M::compute_operand,
                        &M::append_layers}))();
  }

 private:
  const LayerTypeInfo* type() const {
    return find_layer_type(std::string_view(layer_[0]).substr(0, layer_[0].find(':')));
  }

  /// Null if the layer has only its type.
  std::string* any_word() {
    const std::span words = std::span(layer_).subspan(1);
    return words.empty() ? nullptr : &any_of(dice_, words);
  }

  std::optional<TensorText> any_tensor() {
    const std::string* word = any_word();
    return word ? TensorText::parse(*word) : std::nullopt;
  }

  void for_tensors(const std::function<void(TensorText&)>& change) {
    for (Words& layer : layers_) {
      for (std::string& word : std::span(layer).subspan(1)) {
        std::optional<TensorText> tensor = TensorText::parse(word);
        if (!tensor) continue;
        change(*tensor);
        word = tensor->word();
      }
    }
  }

  std::string other_item(const std::string& old, bool is_real) {
    if (is_real && !dice_.one_in(3)) {
      return dice_.pick({"nan", "inf", "-inf", "3e38", "-3e38", "1e-40", "1e-6", "1e10", "0",
                         "0.25", "0.5", "0.75", "1.5", "-0.5"});
    }
    return std::to_string(awkward_integer(dice_, std::strtoll(old.c_str(), nullptr, 10)));
  }

  std::string other_string(std::string old) {
    Words others;
    for (const std::string_view group : choices) {
      const Words words = split(group, " ");
      if (old.empty() || std::ranges::count(words, old) > 0) {
        others.insert(others.end(), words.begin(), words.end());
      }
    }
    if (!others.empty()) return any_of(dice_, others);
    // An equation.
    return old.replace(static_cast<size_t>(dice_.between(0, std::ssize(old))), dice_.one_in(2),
                       dice_.pick({"", "i", "j", "k", "b", ",", "...", "->"}));
  }

  void change_list(Words& items, const std::function<std::string(const std::string&)>& other) {
    const auto place =
        items.begin() + dice_.between(0, std::max<int64_t>(std::ssize(items) - 1, 0));
    if (items.empty() || dice_.one_in(8)) {
      items.insert(place, other(items.empty() ? "" : *place));
    } else if (dice_.one_in(8)) {
      items.erase(place);
    } else if (dice_.one_in(4)) {
      std::ranges::fill(items, other(*place));
    } else {
      *place = other(*place);
    }
  }

  std::string other_value(AttributeKind kind, const std::string& old) {
    using enum AttributeKind;
    const auto other = [&](const std::string& item) {
      return kind == string || kind == strings ? other_string(item)
                                               : other_item(item, kind == real || kind == reals);
    };
    if (kind == tensor) return other_tensor(TensorText::parse(old).value_or(TensorText{}));
    if (kind != integers && kind != reals && kind != strings) return other(old);
    Words items = split(old, ",");
    change_list(items, other);
    return join(items, ",");
  }

  std::string other_tensor(TensorText tensor) {
    if (dice_.one_in(5)) {
      tensor.is_input = !tensor.is_input;
    } else if (tensor.type.empty() || dice_.one_in(2)) {
      const bool is_real = tensor.type.find('f') != std::string::npos;
      change_list(tensor.values, [&](const std::string& old) { return other_item(old, is_real); });
    } else {
      change_list(tensor.shape, [&](const std::string& old) { return other_item(old, false); });
    }
    if (tensor.type.empty() && tensor.values.empty()) return "i64[0]";
    return tensor.word();
  }

  void change_word() {
    std::string* word = any_word();
    if (!word) return;
    if (const auto tensor = TensorText::parse(*word)) {
      *word = other_tensor(*tensor);
    } else if (!is_attribute(*word)) {
      *word = text("%{}", dice_.between(0, std::ssize(layers_)));
    } else if (const LayerTypeInfo* info = type()) {
      const size_t sign = word->find('=');
      const auto row =
          std::ranges::find(info->attributes, word->substr(0, sign), &AttributeInfo::name);
      if (row == info->attributes.end()) return;
      *word = row->name + "=" + other_value(row->kind, word->substr(sign + 1));
    }
  }

  void add_attribute() {
    const LayerTypeInfo* info = type();
    if (!info || info->attributes.empty()) return change_word();
    const AttributeInfo& row = any_of(dice_, info->attributes);
    const std::string* usual =
        row.default_value ? std::get_if<std::string>(&*row.default_value) : nullptr;
    std::string old = usual ? *usual : "";
    if (row.kind == AttributeKind::integers) old = dice_.pick({"1", "1,1", "1,1", "1,1,1,1"});
    std::erase_if(layer_,
                  [&](const std::string& word) { return word.starts_with(row.name + "="); });
    layer_.push_back(row.name + "=" + other_value(row.kind, old));
  }

  /// Equal extents mostly have to be, so they change together.
  void change_extents() {
    const auto example = any_tensor();
    if (!example || example->shape.empty()) return;
    const std::string old = any_of(dice_, example->shape);
    const bool varies = !old.ends_with('?') && dice_.one_in(4);
    const std::string extent = varies            ? old + "?"
                               : dice_.one_in(2) ? other_item(old, false)
                                                 : std::to_string(dice_.between(0, 40));
    const bool in_values = !varies && dice_.one_in(2);
    for_tensors([&](TensorText& tensor) {
      std::ranges::replace(tensor.shape, old, extent);
      if (in_values) std::ranges::replace(tensor.values, old, extent);
    });
  }

  /// Adds or drops the last axis of the tensors of one rank, and of the lists that describe them.
  void change_ranks() {
    const auto example = any_tensor();
    if (!example) return;
    const bool grows = dice_.one_in(2);
    const auto change = [&](Words& items) {
      if (grows) {
        items.push_back(items.empty() || dice_.one_in(3) ? "1" : items.back());
      } else if (!items.empty()) {
        items.pop_back();
      }
    };
    for_tensors([&](TensorText& tensor) {
      if (tensor.shape.size() == example->shape.size()) change(tensor.shape);
    });
    for (std::string& word : layer_) {
      if (!is_attribute(word) || word.find(',') == std::string::npos) continue;
      Words items = split(word, ",");
      for (int i = word.starts_with("pads=") ? 2 : 1; i > 0 && items.size() > 1; --i) change(items);
      word = join(items, ",");
    }
  }

  void change_types() {
    const auto example = any_tensor();
    if (!example) return;
    const std::span names = type_names();
    const char* name = any_of(dice_, names).name;
    const bool all = !dice_.one_in(3);
    for_tensors([&](TensorText& tensor) {
      if (tensor.type != example->type || (!all && dice_.one_in(2))) return;
      if (tensor.type.empty()) tensor.shape = {std::to_string(tensor.values.size())};
      tensor.type = name;
    });
  }

  void change_operands() {
    std::string* word = any_word();
    if (!word || dice_.one_in(3)) {
      layer_.emplace_back(word && dice_.one_in(2) ? *word
                                                  : dice_.pick({"_", "f32[]", "i64[]", "1"}));
    } else if (dice_.one_in(3)) {
      *word = "_";
    } else if (dice_.one_in(2)) {
      std::swap(*word, *any_word());
    } else {
      layer_.erase(layer_.begin() + (word - layer_.data()));
    }
  }

  void change_layer() {
    const LayerTypeInfo* old = type();
    if (!old) return;
    if (dice_.one_in(3)) {
      layer_[0] = text("{}:{}", old->name, dice_.between(0, 4));
    } else if (layers_.size() > 1 && dice_.one_in(3)) {
      layers_.pop_back();
    } else {
      std::vector<const LayerTypeInfo*> others(layer_types().begin(), layer_types().end());
      if (!dice_.one_in(4))
        std::erase_if(others, [&](auto* t) { return t->family != old->family; });
      layer_[0] = any_of(dice_, others)->name;
    }
  }

  static void renumber(Layers& layers, int64_t by) {
    for (Words& layer : layers) {
      for (std::string& word : layer) {
        if (word.starts_with('%')) word = text("%{}", std::strtol(&word[1], nullptr, 10) % 99 + by);
      }
    }
  }

  /// An operand of the same shape that is a view with odd strides, or is only known mid-run.
  void compute_operand() {
    std::string* word = any_word();
    std::optional<TensorText> source = word ? TensorText::parse(*word) : std::nullopt;
    if (!source || source->shape.empty()) return;
    const int64_t axis = dice_.between(0, std::ssize(source->shape) - 1);
    std::string& extent = source->shape[static_cast<size_t>(axis)];
    const int64_t count = std::strtoll(extent.c_str(), nullptr, 10) % 1000;
    Words producer;
    if (dice_.one_in(4)) {
      std::ranges::reverse(source->shape);
      producer = {"Transpose", source->word()};
    } else if (dice_.one_in(3)) {
      const std::string shape = join(source->shape, ",");
      extent = "1";
      producer = {"Expand", source->word(), shape};
    } else if (dice_.one_in(2)) {
      extent = std::to_string(count * 2);
      producer = {"Slice", source->word(), "-1", "-9999", std::to_string(axis), "-2"};
    } else {
      producer = {dice_.pick({"Abs", "Neg", "Relu"}), source->word()};
    }
    renumber(layers_, 1);
    *word = "%0";
    layers_.insert(layers_.begin(), producer);
  }

  /// The layers of one of our own graphs, of which the first reads the last result here.
  void append_layers() {
    const std::string& donor = any_of(dice_, own_graphs()).graph;
    if (donor.find('|') != std::string::npos || layers_.size() > 8) return;
    int64_t results = 0;
    for (const Words& layer : layers_) {
      const Words head = split(layer[0], ":");
      results += layer[0] == "Let" ? std::ssize(layer) - 1
                 : head.size() > 1 ? std::strtol(head[1].c_str(), nullptr, 10) % 99
                                   : 1;
    }
    Layers added = parse_layers(donor);
    renumber(added, results);
    if (added[0].size() > 1) added[0][1] = text("%{}", results - 1);
    layers_.insert(layers_.end(), added.begin(), added.end());
  }

  Layers& layers_;
  Dice& dice_;
  Words& layer_;
};

}  // namespace

void mutate_graph(std::string& line, Dice& dice) {
  Words graphs = split(line, " | ");
  std::string* graph = graphs.empty() ? nullptr : &any_of(dice, graphs);
  Layers layers = parse_layers(graph ? *graph : "");
  if (layers.empty()) {
    line = any_of(dice, own_graphs()).graph;
    return;
  }
  GraphMutator(layers, dice).mutate();
  *graph = join(layers, " ; ", [](const Words& words) { return join(words, " "); });
  line = join(graphs, " | ");
}

}  // namespace hunch::fuzz
