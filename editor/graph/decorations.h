// What runs have found out about a model's layers, for the graph to show.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace hunch::editor {

enum class ColorMode { family, time, memory, backend, error };

enum class LayerMark { none, unsupported, failed };

struct LayerDecoration {
  /// Give a fused step's time to one of its layers, since the optimised graph adds them up.
  std::optional<double> seconds;
  std::optional<double> bytes;
  /// Relative to the largest magnitude in the other run's tensor. NaN counts as the worst.
  std::optional<double> error;
  std::string backend;
  /// The first layer of the step that does its work, if that step has others. The graph joins them.
  std::optional<uint32_t> fused_into;
  LayerMark mark = LayerMark::none;
  /// For the tooltip: why the layer is marked, or which kernel ran it.
  std::string note;
  /// The shape that each output's edges show. Where it is empty, they show the declared one.
  std::vector<std::string> shapes;
};

struct GraphDecorations {
  /// By id in the source model. Layers of subgraphs have none.
  std::unordered_map<uint32_t, LayerDecoration> layers;
  /// The layer before which a stepped run is paused.
  std::optional<uint32_t> next_layer;
};

}  // namespace hunch::editor
