// A step that turns a tensor into another of the same layout can write over it, if nothing reads it
// later. That halves the memory that passes through the caches.
#include <algorithm>

#include "backends/cpu/backend.h"

namespace hunch {
namespace {

/// Whether the node's kernel is done with each element before it writes the one in its place.
bool may_overwrite(const Node& node) {
  return node.is(kernels::map) || node.is(kernels::normalize) ||
         (node.is(kernels::softmax) && !node.params<kernels::SoftmaxParams>().log);
}

bool is_plain(const Buffer& buffer) {
  return buffer.kind == Buffer::Kind::temporary && buffer.type == DataType::float32 &&
         !buffer.is_constant() && !buffer.preserved;
}

}  // namespace

void work_in_place(Sketch& sketch, Nodes& nodes) {
  // Smaller ones stay in L1 either way.
  constexpr int64_t fewest_elements = 4096;
  Uses uses(sketch, nodes);
  std::vector<int> homes(sketch.buffers.size(), -1);
  for (int index = 0; index < std::ssize(nodes); ++index) {
    const Node& node = nodes[static_cast<size_t>(index)];
    const Value& out = node.outputs[0];
    if (!may_overwrite(node) || !is_plain(sketch.buffer(out)) || uses.writers(out).size() != 1 ||
        out.count().planned() < fewest_elements) {
      continue;
    }
    for (const Value& input : node.inputs) {
      if (!input || !is_plain(sketch.buffer(input)) || uses.readers(input).back() != index ||
          uses.writers(input).empty() || uses.writers(input).back() > index) {
        continue;
      }
      // In rounds, it must be a band that this round has made.
      const std::vector<int>& writers = uses.writers(input);
      if (node.band &&
          (writers.size() > 1 || !node.runs_with(nodes[static_cast<size_t>(writers[0])]))) {
        continue;
      }
      Value mirror = out;
      mirror.buffer = input.buffer;
      const auto in_step = [&](const Value& view) {
        return view.buffer != input.buffer || same_view(view, mirror);
      };
      if (!same(sketch.buffer(input).count, sketch.buffer(out).count) ||
          !std::ranges::all_of(node.inputs, in_step)) {
        continue;
      }
      const int home = homes[static_cast<size_t>(input.buffer)];
      homes[static_cast<size_t>(out.buffer)] = home < 0 ? input.buffer : home;
      break;
    }
  }
  for (Node& node : nodes) {
    for (auto* views : {&node.inputs, &node.outputs}) {
      for (Value& view : *views) {
        if (view && homes[static_cast<size_t>(view.buffer)] >= 0) {
          view.buffer = homes[static_cast<size_t>(view.buffer)];
        }
      }
    }
  }
}

}  // namespace hunch
