// Merges layers that do the same to the same tensors, and equal constants.
#include <algorithm>
#include <unordered_set>

#include "base/failure.h"
#include "graph/model_access.h"
#include "passes/passes.h"
#include "tensor/weights.h"

namespace hunch {
namespace {

template <class T>
std::string_view bits_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

// Numbers are compared as bits, so that 0 and -0 differ and a NaN equals itself.
struct Bits {
  std::string_view operator()(const int64_t& value) const { return bits_of(std::span(&value, 1)); }
  std::string_view operator()(const float& value) const { return bits_of(std::span(&value, 1)); }
  std::string_view operator()(const std::string& value) const { return value; }
  std::string_view operator()(const std::vector<int64_t>& all) const {
    return bits_of(std::span(all));
  }
  std::string_view operator()(const std::vector<float>& all) const {
    return bits_of(std::span(all));
  }
  std::string_view operator()(const Tensor& tensor) const {
    const std::shared_ptr<Weights> weights = Weights::behind(tensor);
    return weights ? bits_of(std::span(&weights->key(), 1)) : bits_of(tensor.bytes());
  }
  std::string_view operator()(const std::vector<std::string>& /*texts*/) const { return {}; }
  std::string_view operator()(const Subgraph& /*graph*/) const { return {}; }
};

bool same_attribute(const Attribute& a, const Attribute& b) {
  if (a.name != b.name || a.value.index() != b.value.index()) return false;
  if (const auto* texts = std::get_if<std::vector<std::string>>(&a.value)) {
    return *texts == std::get<std::vector<std::string>>(b.value);
  }
  if (const auto* tensor = std::get_if<Tensor>(&a.value)) {
    const auto& other = std::get<Tensor>(b.value);
    if (tensor->data_type() != other.data_type() || tensor->shape() != other.shape()) return false;
  }
  return std::visit(Bits{}, a.value) == std::visit(Bits{}, b.value);
}

struct SameWork {
  bool operator()(const Layer* a, const Layer* b) const {
    if (a->type() != b->type() || a->input_count() != b->input_count() ||
        a->output_count() != b->output_count()) {
      return false;
    }
    for (int i = 0; i < a->input_count(); ++i) {
      if (source_of(*a, i) != source_of(*b, i)) return false;
    }
    for (int i = 0; i < a->output_count(); ++i) {
      if (a->output(i).descriptor().quantization() != b->output(i).descriptor().quantization()) {
        return false;
      }
    }
    return std::ranges::equal(a->attributes(), b->attributes(), same_attribute);
  }
};

struct WorkHash {
  size_t operator()(const Layer* layer) const {
    // Weights differ at their ends if they differ at all, and reading the rest would be slow.
    constexpr size_t sample = 512;
    size_t hash = 0;
    const auto mix = [&](size_t value) { hash = hash * 1000003 + value; };
    const std::hash<std::string_view> hash_of;
    mix(hash_of(layer->type()));
    for (int i = 0; i < layer->input_count(); ++i) {
      mix(std::hash<const OutputSlot*>()(source_of(*layer, i)));
    }
    for (const Attribute& attribute : layer->attributes()) {
      const std::string_view bits = std::visit(Bits{}, attribute.value);
      mix(bits.size());
      mix(hash_of(bits.substr(0, sample)));
      if (bits.size() > sample) mix(hash_of(bits.substr(bits.size() - sample)));
    }
    return hash;
  }
};

bool may_merge(const Layer& layer) {
  return layer.type() != "Input" && layer.type() != "Output" && !is_preserved(layer) &&
         subgraphs_of(layer).empty() && !is_random(layer) && layer.type() != "StandIn";
}

}  // namespace

bool merge_duplicates(Rewriter& rewriter) {
  // A layer's sources are settled before its turn, so nothing changes under the set.
  const std::vector<uint32_t> ids = rewriter.sorted_ids();
  std::unordered_set<Layer*, WorkHash, SameWork> seen(ids.size());
  bool changed = false;
  for (const uint32_t id : ids) {
    Layer& layer = *rewriter.model().find_layer(id);
    if (!may_merge(layer)) continue;
    const auto [first, is_new] = seen.insert(&layer);
    if (is_new) continue;
    (*first)->absorb(layer);
    unwrap(rewriter.model().replace(layer, **first));
    changed = true;
  }
  return changed;
}

}  // namespace hunch
