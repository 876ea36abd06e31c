#include "passes/rewriter.h"

#include <algorithm>
#include <set>

#include "base/failure.h"
#include "graph/model_access.h"
#include "hunch/layer_types.h"

namespace hunch {
namespace {

size_t reader_count(const Layer& layer) {
  size_t count = 0;
  for (int i = 0; i < layer.output_count(); ++i) count += layer.output(i).readers().size();
  return count;
}

bool is_dead(const Layer& layer) {
  return reader_count(layer) == 0 && layer.type() != "Input" && layer.type() != "Output" &&
         !is_or_contains(layer, is_preserved);
}

}  // namespace

bool is_preserved(const Layer& layer) { return layer.has_flag(LayerFlags::preserve); }

bool is_random(const Layer& layer) {
  const LayerTypeInfo* type = find_layer_type(layer.type());
  return type != nullptr && std::ranges::any_of(type->attributes, [](const AttributeInfo& info) {
           return info.name == "seed";
         });
}

const OutputSlot* source_of(const Layer& layer, int input) {
  return input < layer.input_count() ? layer.input(input).source() : nullptr;
}

Layer* producer_of(Layer& layer, int input) {
  if (source_of(layer, input) == nullptr) return nullptr;
  Layer& producer = layer.input(input).source()->layer();
  return is_preserved(producer) ? nullptr : &producer;
}

const Tensor* constant_input(const Layer& layer, int input) {
  const OutputSlot* source = source_of(layer, input);
  return source != nullptr && !is_preserved(source->layer()) ? source->layer().constant() : nullptr;
}

bool widens_weights(const Layer& layer) {
  const Tensor* like = layer.type() == "CastLike" ? constant_input(layer, 1) : nullptr;
  const Tensor* stored = like || layer.type() == "Cast" ? constant_input(layer, 0) : nullptr;
  return stored != nullptr && stored->count() >= min_small_weights &&
         is_floating_point(stored->data_type()) && size_of(stored->data_type()) == 2 &&
         (like ? like->holds<float>()
               : attribute_or<int64_t>(layer, "to", 0) == static_cast<int64_t>(DataType::float32));
}

const Tensor* stored_weights(const Layer& layer, int input) {
  const OutputSlot* source = source_of(layer, input);
  if (source == nullptr) return nullptr;
  const bool decodes =
      widens_weights(source->layer()) || source->layer().type() == "DequantizeLinear";
  return decodes ? constant_input(source->layer(), 0) : constant_input(layer, input);
}

std::optional<std::span<const int64_t>> constant_integers(const Layer& layer, int input) {
  const Tensor* tensor = constant_input(layer, input);
  if (tensor == nullptr || tensor->data_type() != DataType::int64 || tensor->shape().rank() != 1) {
    return std::nullopt;
  }
  return tensor->as<int64_t>();
}

bool are_distinct_axes(std::span<const int64_t> axes, int64_t rank) {
  std::set<int64_t> seen;
  return std::ranges::all_of(axes, [&](int64_t axis) {
    return axis >= -rank && axis < rank && seen.insert(axis < 0 ? axis + rank : axis).second;
  });
}

bool has_one_reader(const Layer& layer) { return reader_count(layer) == 1; }

bool only_first_output_is_read(const Layer& layer) {
  return reader_count(layer) == layer.output().readers().size();
}

Rewriter::Rewriter(Model& model, bool is_subgraph, Limits& limits)
    : model_(model), is_subgraph_(is_subgraph), limits_(limits), spare_elements_(int64_t{1} << 20) {
  // The constants may double, and a little more.
  for (const Layer* layer : model.layers()) {
    if (const Tensor* tensor = layer->constant()) spare_elements_ += tensor->count();
  }
}

std::vector<uint32_t> Rewriter::sorted_ids() const {
  std::vector<uint32_t> ids;
  for (const Layer* layer : unwrap(model_.sorted_layers())) ids.push_back(layer->id());
  return ids;
}

void Rewriter::rewire(Layer& layer, int input, OutputSlot& source) {
  layer.set_input_count(std::max(layer.input_count(), input + 1));
  InputSlot& slot = layer.input(input);
  OutputSlot* old = slot.source();
  slot.disconnect();
  slot.override_descriptor(std::nullopt);
  unwrap(source.connect(slot));
  if (old != nullptr) remove_if_dead(old->layer());
}

void Rewriter::bypass(Layer& layer, OutputSlot& source) {
  source.layer().absorb(layer);
  unwrap(layer.output().move_readers_to(source));
  remove_if_dead(layer);
}

void Rewriter::merge_into(Layer& layer, OutputSlot& source) {
  known_.erase(source.layer().id());
  source.set_name(layer.output().name());
  source.set_descriptor(layer.output().descriptor());
  bypass(layer, source);
}

bool Rewriter::remove_if_dead(Layer& layer) {
  if (!is_dead(layer)) return false;
  std::vector<uint32_t> candidates{layer.id()};
  while (!candidates.empty()) {
    Layer* candidate = model_.find_layer(candidates.back());
    candidates.pop_back();
    if (candidate == nullptr || !is_dead(*candidate)) continue;
    for (int i = 0; i < candidate->input_count(); ++i) {
      const OutputSlot* source = source_of(*candidate, i);
      if (source != nullptr) candidates.push_back(source->layer().id());
    }
    unwrap(model_.remove(*candidate));
  }
  return true;
}

}  // namespace hunch
