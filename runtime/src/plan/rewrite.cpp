#include "plan/rewrite.h"

#include <algorithm>

namespace hunch {

Uses::Uses(const Sketch& sketch, const Nodes& nodes)
    : read(sketch.buffers.size()), written(sketch.buffers.size()) {
  const auto note = [](std::vector<int>& users, int node) {
    if (users.empty() || users.back() != node) users.push_back(node);
  };
  for (int i = 0; const Node& node : nodes) {
    for (const Value& input : node.inputs) {
      if (input) note(readers(input), i);
    }
    for (const Value& output : node.outputs) {
      if (output) note(writers(output), i);
    }
    ++i;
  }
}

void take_running_nodes(Sketch& sketch, size_t first, Nodes& nodes) {
  for (Node& node : std::span(sketch.nodes).subspan(first)) {
    if (!sketch.buffer(node.outputs[0]).is_constant()) nodes.push_back(std::exchange(node, {}));
  }
}

void pack_each(Sketch& sketch, Nodes& nodes, const std::function<void(Node&)>& pack) {
  for (Node& node : std::exchange(nodes, {})) {
    const size_t first = sketch.nodes.size();
    sketch.layer = node.layers.empty() ? nullptr : node.layers[0];
    pack(node);
    take_running_nodes(sketch, first, nodes);
    if (node.primitive) nodes.push_back(std::move(node));
  }
  sketch.layer = nullptr;
}

void remove_dead_nodes(Sketch& sketch, Nodes& nodes) {
  std::vector<bool> needed;
  needed.reserve(sketch.buffers.size());
  for (const Buffer& buffer : sketch.buffers) {
    needed.push_back(buffer.kind == Buffer::Kind::output || buffer.preserved);
  }
  const auto is_needed = [&](const Value& v) { return v && needed[static_cast<size_t>(v.buffer)]; };
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, is_needed)) *node = {};
    for (const Value& input : node->inputs) {
      if (input) needed[static_cast<size_t>(input.buffer)] = true;
    }
  }
  std::erase_if(nodes, [](const Node& node) { return !node.primitive; });
}

}  // namespace hunch
