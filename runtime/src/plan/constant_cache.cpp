#include "plan/constant_cache.h"

#include "base/checkpoint.h"
#include "base/failure.h"
#include "graph/describe.h"
#include "ir/known_values.h"
#include "ir/packing.h"

namespace hunch {
namespace {

ConstantKey key_of(Sketch& sketch, const Node& node) {
  std::vector<uint64_t> words = {reinterpret_cast<uintptr_t>(node.primitive),
                                 reinterpret_cast<uintptr_t>(node.kernel)};
  const auto add = [&](const Dims& dims) {
    words.push_back(dims.size());
    for (const Dim dim : dims) words.push_back(static_cast<uint64_t>(dim.planned()));
  };
  add(node.sizes);
  for (const auto* values : {&node.inputs, &node.outputs}) {
    for (const Value& value : *values) {
      add(value.shape);
      if (!value) continue;
      const Buffer& buffer = sketch.buffer(value);
      add(value.strides);
      add({value.offset, buffer.count, static_cast<int>(buffer.type)});
      words.insert(words.end(), {buffer.key.first, buffer.key.second});
    }
  }
  return hash_bytes(words.data(), words.size() * sizeof(uint64_t),
                    hash_bytes(node.raw_params.get(), node.params_size, {}));
}

/// An output's key so far is part of its writer's, so each writer of a buffer leaves its mark.
void assign_keys(Sketch& sketch) {
  for (const Node& node : sketch.nodes) {
    if (node.outputs.empty() || !sketch.buffer(node.outputs[0]).is_constant()) continue;
    const ConstantKey key = key_of(sketch, node);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i]) sketch.buffer(node.outputs[i]).key = hash_bytes(&i, sizeof i, key);
    }
  }
}

/// A writer with other outputs may have to run again, and must not write to shared memory.
bool stands_alone(Sketch& sketch, const Buffer& buffer) {
  return !buffer.writers.empty() && std::ranges::all_of(buffer.writers, [&](int writer) {
    return sketch.node(writer).outputs.size() == 1;
  });
}

/// For each of `wanted`, the large buffers that it is the last to be computed from.
std::vector<std::vector<int>> last_uses(Sketch& sketch, std::span<const int> wanted) {
  std::vector<std::vector<int>> spent(wanted.size());
  std::vector<bool> seen(sketch.buffers.size());
  for (size_t i = wanted.size(); i-- > 0;) {
    for (std::vector<int> pending = {wanted[i]}; !pending.empty();) {
      const int index = pending.back();
      pending.pop_back();
      if (seen[static_cast<size_t>(index)]) continue;
      seen[static_cast<size_t>(index)] = true;
      const Buffer& buffer = sketch.buffer(index);
      for (const int writer : buffer.writers) {
        for (const Value& input : sketch.node(writer).inputs) {
          if (input) pending.push_back(input.buffer);
        }
      }
      if (buffer.planned_bytes() >= Weights::fewest_bytes && stands_alone(sketch, buffer) &&
          !std::ranges::binary_search(wanted, index)) {
        spent[i].push_back(index);
      }
    }
  }
  return spent;
}

}  // namespace

ConstantCache::~ConstantCache() {
  for (const std::weak_ptr<Weights>& each : replaced_) {
    if (const std::shared_ptr<Weights> weights = each.lock()) weights->move_out_of(allocator_);
  }
}

std::shared_ptr<ConstantCache::Entry> ConstantCache::entry_of(const ConstantKey& key) {
  const std::lock_guard lock(mutex_);
  if (entries_.size() > 2 * swept_size_) {
    std::erase_if(entries_, [](const auto& pair) {
      if (pair.second.use_count() > 1) return false;
      const std::unique_lock unused(pair.second->mutex, std::try_to_lock);
      return unused && pair.second->elements.expired();
    });
    std::erase_if(replaced_, [](const auto& weights) { return weights.expired(); });
    swept_size_ = entries_.size();
  }
  if (const auto found = entries_.find(key); found != entries_.end()) return found->second;
  return entries_.emplace(key, std::make_shared<Entry>()).first->second;
}

void ConstantCache::resolve(Sketch& sketch, int index) {
  Buffer& buffer = sketch.buffer(index);
  if (buffer.weights) buffer.hold(buffer.weights->lease());
  if (buffer.writers.empty()) return;
  const auto take = [&](Weights::Lease found) {
    if (!found || !stands_alone(sketch, buffer)) return false;
    buffer.hold(std::move(found));
    buffer.kind = Buffer::Kind::constant;
    return true;
  };
  const std::shared_ptr<Weights> source =
      buffer.packing ? sketch.buffer(buffer.packing->source).weights : nullptr;
  if (source && take(source->find(buffer.key))) return;

  const std::shared_ptr<Entry> entry = entry_of(buffer.key);
  const std::lock_guard computing(entry->mutex);
  if (!take(entry->elements.lock())) {
    const std::vector<const Layer*>& layers = sketch.node(buffer.writers[0]).layers;
    with_context([&] { return layers.empty() ? "a constant" : describe(*layers[0]); },
                 [&] { compute_constant(sketch, index); });
    entry->elements = buffer.owner;
  }
  if (!source) return;
  {
    const std::lock_guard lock(mutex_);
    replaced_.insert(source);
  }
  source->replace_by({buffer.key, buffer.owner, sketch.allocator_of(buffer),
                      std::bind_front(&Packing::unpack, buffer.packing)});
}

void ConstantCache::resolve(Sketch& sketch, std::span<const int> buffers) {
  assign_keys(sketch);
  const std::vector<std::vector<int>> spent = last_uses(sketch, buffers);
  for (size_t i = 0; i < buffers.size(); ++i) {
    checkpoint(i, buffers.size());
    resolve(sketch, buffers[i]);
    for (const int index : spent[i]) {
      Buffer& buffer = sketch.buffer(index);
      if (!buffer.owner) continue;
      buffer.hold(nullptr);
      for (const int writer : buffer.writers) sketch.evaluated[static_cast<size_t>(writer)] = false;
    }
  }
}

}  // namespace hunch
