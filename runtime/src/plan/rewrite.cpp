#include "plan/rewrite.h"

#include <algorithm>

namespace hunch {

Uses::Uses(const Trace& trace, const Nodes& nodes)
    : read(trace.buffers.size()), written(trace.buffers.size()) {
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

void take_running_nodes(Trace& trace, size_t first, Nodes& nodes) {
  for (Node& node : std::span(trace.nodes).subspan(first)) {
    if (!trace.buffer(node.outputs[0]).is_constant()) nodes.push_back(std::exchange(node, {}));
  }
}

void pack_each(Trace& trace, Nodes& nodes, const std::function<void(Node&)>& pack) {
  for (Node& node : std::exchange(nodes, {})) {
    const size_t first = trace.nodes.size();
    trace.layer = node.layers.empty() ? nullptr : node.layers[0];
    pack(node);
    take_running_nodes(trace, first, nodes);
    if (node.primitive) nodes.push_back(std::move(node));
  }
}

void remove_dead_nodes(Trace& trace, Nodes& nodes) {
  std::vector<bool> needed;
  needed.reserve(trace.buffers.size());
  for (const Buffer& buffer : trace.buffers) {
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
