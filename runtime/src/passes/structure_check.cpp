#include <algorithm>
#include <unordered_set>

#include "base/failure.h"
#include "base/limit_checks.h"
#include "graph/model_access.h"
#include "hunch/layer_types.h"
#include "layers/check_layer.h"
#include "layers/custom_registry.h"
#include "passes/checks.h"

namespace hunch {
namespace {

using Kind = Finding::Kind;
using Layers = std::vector<const Layer*>;

Layers readers_of(const Layer& layer) {
  Layers readers;
  for (int i = 0; i < layer.output_count(); ++i) {
    for (const InputSlot* reader : layer.output(i).readers()) readers.push_back(&reader->layer());
  }
  return readers;
}

/// Each layer after all that a depth-first walk along readers reaches from it.
Layers finishing_order(const Model& model) {
  Layers finished;
  std::unordered_set<const Layer*> seen;
  std::vector<std::pair<const Layer*, bool>> stack;  // true once its readers are above it
  for (const Layer* layer : model.layers()) stack.emplace_back(layer, false);
  while (!stack.empty()) {
    const auto [layer, is_open] = stack.back();
    stack.pop_back();
    if (is_open) finished.push_back(layer);
    if (is_open || !seen.insert(layer).second) continue;
    stack.emplace_back(layer, true);
    for (const Layer* reader : readers_of(*layer)) stack.emplace_back(reader, false);
  }
  return finished;
}

/// The groups of layers that all depend on each other, each after its sources: Kosaraju's way.
std::vector<Layers> components(const Model& model) {
  std::vector<Layers> groups;
  std::unordered_set<const Layer*> placed;
  const Layers finished = finishing_order(model);
  for (auto root = finished.rbegin(); root != finished.rend(); ++root) {
    if (!placed.insert(*root).second) continue;
    Layers& group = groups.emplace_back(1, *root);
    for (size_t next = 0; next < group.size(); ++next) {
      const Layer& layer = *group[next];
      for (int i = 0; i < layer.input_count(); ++i) {
        const OutputSlot* source = layer.input(i).source();
        if (source && placed.insert(&source->layer()).second) group.push_back(&source->layer());
      }
    }
    std::ranges::sort(group, {}, &Layer::id);
  }
  return groups;
}

class StructureCheck : public Structure {
 public:
  StructureCheck(const CustomRegistry* registry, const Limits& limits)
      : registry_(registry), limits_(limits) {}

  /// `holder` is the layer of the model itself that `graph` is inside, at the place `where`.
  void check(const Model& graph, const Layer* holder, const std::string& where, int depth) {
    for (const Layers& group : components(graph)) {
      const size_t obstacles = obstacles_;
      const auto reporter = [&](const Layer& layer) {
        return [&, id = (holder ? *holder : layer).id()](Kind kind, const std::string& message) {
          findings.push_back({kind, id, where + message});
          if (kind != Kind::unused) ++obstacles_;
        };
      };
      if (group.size() > 1 || std::ranges::count(readers_of(*group[0]), group[0]) > 0) {
        const auto name = [](const Layer* layer) { return describe(*layer); };
        reporter (*group[0])(Kind::cycle, "a cycle runs through " + join(group, ", ", name));
      }
      for (const Layer* layer : group) {
        const auto report = reporter(*layer);
        check_alone(*layer, report);
        for (const auto& [name, subgraph] : subgraphs_of(*layer)) {
          if (too_deep) break;
          if (const Status allowed = guarded([&] { check_subgraph_depth(limits_, depth + 1); });
              !allowed) {
            report(Kind::bad_layer, text("{}: {}", describe(*layer), allowed.error().message));
            too_deep = true;
            continue;
          }
          check(subgraph, holder ? holder : layer,
                text("{}{}: {}: ", where, describe(*layer), name), depth + 1);
        }
      }
      if (!holder && obstacles == obstacles_) sound.push_back(group[0]);
    }
  }

 private:
  template <class Report>
  void check_alone(const Layer& layer, const Report& report) {
    if (!is_graph_end(layer.type()) && !layer.has_flag(LayerFlags::preserve) &&
        readers_of(layer).empty()) {
      report(Kind::unused, describe(layer) + ": nothing reads it");
    }
    const size_t obstacles = obstacles_;
    if (layer.type() == "Output" && !layer.input(0).source()) {
      report(Kind::loose_slot, describe(layer) + ": it has no source");
    }
    const LayerTypeInfo* type = find_layer_type(layer.type());
    const int listed = type ? static_cast<int>(type->inputs.size()) : 0;
    const bool variadic = listed > 0 && type->inputs.back().variadic;
    for (int i = 0; i < listed || (variadic && i < layer.input_count()); ++i) {
      const OperandInfo& input = type->inputs[static_cast<size_t>(std::min(i, listed - 1))];
      if (input.optional || (i < layer.input_count() && layer.input(i).source())) continue;
      report(Kind::loose_slot,
             text("{}: input {} ({}) is not connected", describe(layer), i, input.name));
    }
    if (obstacles != obstacles_) return;

    if (const Status checked = guarded([&] { check_layer(layer); }); !checked) {
      report(Kind::bad_layer, checked.error().message);
    } else if (layer.type() == "StandIn" && !registry_) {
      report(Kind::unchecked, describe_stand_in(layer) + ": its shapes take a context to know");
    } else if (layer.type() == "StandIn" && !registry_->find(layer)) {
      report(Kind::bad_layer, describe_stand_in(layer) + ": that type is not registered");
    }
  }

  const CustomRegistry* registry_;
  const Limits& limits_;
  size_t obstacles_ = 0;  // findings that keep a layer from being lowered
};

}  // namespace

Structure check_structure(const Model& model, const CustomRegistry* registry,
                          const Limits& limits) {
  StructureCheck check(registry, limits);
  check.check(model, nullptr, "", 0);
  return std::move(static_cast<Structure&>(check));
}

}  // namespace hunch
