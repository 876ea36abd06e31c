// Limits.
#include "bindings/c/call.h"

namespace hunch::capi {
namespace {

static_assert(sizeof(hunch_limits) - offsetof(hunch_limits, file_bytes) == sizeof(Limits));

hunch_limits limit_defaults() {
  const Limits l;
  return {sizeof(hunch_limits), l.file_bytes,   l.layers,
          l.subgraph_depth,     l.tensor_bytes, l.memory_bytes,
          l.folding_operations, l.image_pixels, l.loop_passes};
}

}  // namespace

Limits to_limits(const hunch_limits* given) {
  const hunch_limits l = read_options(given, limit_defaults());
  return {l.file_bytes,         l.layers,       l.subgraph_depth, l.tensor_bytes, l.memory_bytes,
          l.folding_operations, l.image_pixels, l.loop_passes};
}

}  // namespace hunch::capi

hunch_status hunch_limits_init(hunch_limits* limits, size_t size) {
  return hunch::capi::init_options(__func__, limits, size, hunch::capi::limit_defaults());
}
