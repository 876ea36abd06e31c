#include "plan/constant_cache.h"

#include "base/checkpoint.h"
#include "base/failure.h"
#include "graph/describe.h"
#include "ir/known_values.h"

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

}  // namespace

void ConstantCache::resolve(Sketch& sketch, std::span<const int> buffers) {
  assign_keys(sketch);
  const std::lock_guard lock(mutex_);
  if (entries_.size() > 2 * swept_size_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    swept_size_ = entries_.size();
  }
  for (size_t done = 0; const int index : buffers) {
    checkpoint(done++, buffers.size());
    Buffer& buffer = sketch.buffer(index);
    if (buffer.writers.empty()) continue;
    std::weak_ptr<Block>& entry = entries_[buffer.key];
    // A writer with other outputs may still have to run, and must not write to shared memory.
    const auto has_others = [&](int writer) { return sketch.node(writer).outputs.size() > 1; };
    if (auto cached = entry.lock(); cached && std::ranges::none_of(buffer.writers, has_others)) {
      buffer.known = cached->data();
      buffer.owner = std::move(cached);
      buffer.kind = Buffer::Kind::constant;
      continue;
    }
    const std::vector<const Layer*>& layers = sketch.node(buffer.writers[0]).layers;
    with_context([&] { return layers.empty() ? "a constant" : describe(*layers[0]); },
                 [&] { compute_constant(sketch, index); });
    entry = buffer.owner;
    if (buffer.packed) packed_.push_back(buffer.owner);
  }
}

}  // namespace hunch
