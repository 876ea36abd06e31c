// The colour of each card, and the legend that explains it.
#pragma once

#include "editor/graph/decorations.h"
#include "editor/graph/scene.h"
#include "editor/panels/imgui_compat.h"

namespace hunch::editor::graph {

struct CardLook {
  ImU32 color = 0;
  LayerMark mark = LayerMark::none;
  /// Over all the layers that it stands for: the sums of times and sizes, and the worst error.
  std::optional<double> seconds, bytes, error;
  std::string_view backend;  // points into the decorations
  std::optional<uint32_t> fused_into;
};

struct Coloring {
  ColorMode mode = ColorMode::family;
  std::vector<CardLook> cards;

  /// The legend has swatches, or the labels of a ramp's start, middle and end, or only a hint.
  std::vector<std::pair<ImU32, std::string>> swatches;
  std::vector<std::string> ramp_labels;
  const char* hint = nullptr;

  /// What a card shows in place of its name, if anything.
  std::string badge(int card) const;
};

Coloring color_scene(const Scene& scene, const GraphDecorations& decorations, ColorMode mode);

/// From cool at 0 to hot at 1.
ImU32 heat_color(float heat);
/// Light or dark, whichever is readable on `background`.
ImU32 ink_on(ImU32 background);
ImU32 mixed(ImU32 a, ImU32 b, float share_of_b);
/// Formats a time, a size or an error, as `mode` says.
std::string measure_text(ColorMode mode, double value);

}  // namespace hunch::editor::graph
