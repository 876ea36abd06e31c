#include <algorithm>
#include <queue>
#include <unordered_map>

#include "internal.h"
#include "onnx/build_model.h"

namespace hunch::onnx {

std::vector<const NodeProto*> sort_nodes(const std::vector<NodeProto>& nodes) {
  std::unordered_map<Name, size_t> makers(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const Name output : nodes[i].outputs) {
      if (!output.empty()) makers.emplace(output, i);
    }
  }

  std::vector<std::vector<size_t>> readers(nodes.size());
  std::vector<size_t> waiting_for(nodes.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const Name name : names_read(nodes[i])) {
      const auto maker = makers.find(name);
      if (maker == makers.end()) continue;
      readers[maker->second].push_back(i);
      ++waiting_for[i];
    }
    if (waiting_for[i] == 0) ready.push(i);
  }

  std::vector<const NodeProto*> sorted;
  while (!ready.empty()) {
    const size_t next = ready.top();
    ready.pop();
    sorted.push_back(&nodes[next]);
    for (const size_t reader : readers[next]) {
      if (--waiting_for[reader] == 0) ready.push(reader);
    }
  }

  for (size_t i = 0; i < nodes.size(); ++i) {
    if (waiting_for[i] == 0) continue;
    const std::vector<Name> names = names_read(nodes[i]);
    const Name stuck = *std::ranges::find_if(names, [&](Name name) {
      return makers.contains(name) && waiting_for[makers.at(name)] > 0;
    });
    fail(ErrorCode::invalid_model, "the graph has a cycle, on which tensor '{}' depends", stuck);
  }
  return sorted;
}

}  // namespace hunch::onnx
