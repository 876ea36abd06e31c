#include "plan/constant_cache.h"

#include "base/failure.h"
#include "layers/check_layer.h"
#include "plan/known_values.h"

namespace hunch {
namespace {

ConstantKey key_of(Trace& trace, const Node& node) {
  std::vector<uint64_t> words = {reinterpret_cast<uintptr_t>(node.primitive)};
  const auto add = [&](const Dims& dims) {
    words.push_back(dims.size());
    for (const Dim dim : dims) words.push_back(static_cast<uint64_t>(dim.planned()));
  };
  add(node.sizes);
  for (const auto* values : {&node.inputs, &node.outputs}) {
    for (const Value& value : *values) {
      add(value.shape);
      if (!value) continue;
      const Buffer& buffer = trace.buffer(value);
      add(value.strides);
      add({value.offset, buffer.count, static_cast<int>(buffer.type)});
      words.insert(words.end(), {buffer.key.first, buffer.key.second});
    }
  }
  return hash_bytes(words.data(), words.size() * sizeof(uint64_t),
                    hash_bytes(node.raw_params.get(), node.params_size, {}));
}

/// An output's key so far is part of its writer's, so each writer of a buffer leaves its mark.
void assign_keys(Trace& trace) {
  for (const Node& node : trace.nodes) {
    if (node.outputs.empty() || !trace.buffer(node.outputs[0]).is_constant()) continue;
    const ConstantKey key = key_of(trace, node);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i]) trace.buffer(node.outputs[i]).key = hash_bytes(&i, sizeof i, key);
    }
  }
}

}  // namespace

void ConstantCache::resolve(Trace& trace, std::span<const int> buffers) {
  assign_keys(trace);
  const std::lock_guard lock(mutex_);
  if (entries_.size() > 2 * swept_size_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    swept_size_ = entries_.size();
  }
  for (const int index : buffers) {
    Buffer& buffer = trace.buffer(index);
    if (buffer.writers.empty()) continue;
    std::weak_ptr<Block>& entry = entries_[buffer.key];
    if (std::shared_ptr<Block> cached = entry.lock()) {
      for (const int writer : buffer.writers) {
        // A writer with other outputs may still have to run, and must not write to shared memory.
        if (trace.node(writer).outputs.size() > 1) cached = nullptr;
      }
      if (cached) {
        buffer.known = cached->data();
        buffer.owner = std::move(cached);
        buffer.kind = Buffer::Kind::constant;
        continue;
      }
    }
    const std::vector<const Layer*>& layers = trace.node(buffer.writers[0]).layers;
    with_context([&] { return layers.empty() ? "a constant" : describe(*layers[0]); },
                 [&] { compute_constant(trace, index); });
    entry = buffer.owner;
    if (buffer.packed) packed_.push_back(buffer.owner);
  }
}

}  // namespace hunch
