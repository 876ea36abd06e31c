#include "editor/graph/coloring.h"

#include <cmath>
#include <map>

#include "editor/graph/card_text.h"
#include "editor/panels/theme.h"
#include "internal.h"
#include "tools/io/amounts.h"

namespace hunch::editor::graph {
namespace {

constexpr ImU32 port_color = theme::rgb(0xc9d1e0);
constexpr ImU32 unmeasured_color = theme::rgb(0x323744);
// From float32's rounding to plainly wrong.
constexpr double least_error = 1e-7;
constexpr double most_error = 1e-1;

std::optional<double> measure_of(const CardLook& look, ColorMode mode) {
  if (mode == ColorMode::time) return look.seconds;
  if (mode == ColorMode::memory) return look.bytes;
  return mode == ColorMode::error ? look.error : std::nullopt;
}

CardLook gather_look(const Card& card, const GraphDecorations& decorations) {
  CardLook look{unmeasured_color};
  for (const uint32_t id : card.source_ids) {
    const auto found = decorations.layers.find(id);
    if (found == decorations.layers.end()) continue;
    const LayerDecoration& layer = found->second;
    if (layer.seconds) look.seconds = look.seconds.value_or(0) + *layer.seconds;
    if (layer.bytes) look.bytes = look.bytes.value_or(0) + *layer.bytes;
    if (layer.error && (!look.error || std::isnan(*layer.error) || *layer.error > *look.error)) {
      look.error = layer.error;
    }
    if (look.backend.empty()) look.backend = layer.backend;
    if (!look.fused_into) look.fused_into = layer.fused_into;
    look.mark = std::max(look.mark, layer.mark);
  }
  return look;
}

void color_by_family(const Scene& scene, Coloring& coloring) {
  const auto color = [](size_t category) {
    return category < std::size(theme::categories) ? theme::categories[category] : port_color;
  };
  std::array<bool, static_cast<size_t>(Category::port) + 1> present{};
  for (size_t i = 0; i < scene.cards.size(); ++i) {
    const auto category = static_cast<size_t>(scene.cards[i].category);
    coloring.cards[i].color = color(category);
    present[category] = true;
  }
  for (size_t i = 0; i + 1 < present.size(); ++i) {
    if (present[i])
      coloring.swatches.emplace_back(color(i), category_name(static_cast<Category>(i)));
  }
}

void color_by_backend(Coloring& coloring) {
  std::map<std::string_view, ImU32> colors;
  for (const CardLook& look : coloring.cards) {
    if (!look.backend.empty()) colors.try_emplace(look.backend);
  }
  for (size_t i = 0; auto& [backend, color] : colors) {
    color = theme::categories[i++ % std::size(theme::categories)];
    coloring.swatches.emplace_back(color, backend);
  }
  for (CardLook& look : coloring.cards) {
    if (!look.backend.empty()) look.color = colors[look.backend];
  }
}

void color_by_measure(Coloring& coloring) {
  const bool errors = coloring.mode == ColorMode::error;
  std::optional<double> most;
  for (const CardLook& look : coloring.cards) {
    if (const auto value = measure_of(look, coloring.mode))
      most = std::max(most.value_or(0), *value);
  }
  if (!most) return;
  for (CardLook& look : coloring.cards) {
    const std::optional<double> value = measure_of(look, coloring.mode);
    if (!value) continue;
    // The square root keeps middling layers apart from negligible ones.
    const double heat = errors ? std::log(*value / least_error) / std::log(most_error / least_error)
                               : (*most > 0 ? std::sqrt(*value / *most) : 0);
    look.color = heat_color(std::isnan(heat) ? 1 : static_cast<float>(std::clamp(heat, 0.0, 1.0)));
  }
  if (errors) {
    coloring.ramp_labels = {"1e-7", "1e-4", "0.1"};
  } else {
    coloring.ramp_labels = {"0", measure_text(coloring.mode, *most / 4),
                            measure_text(coloring.mode, *most)};
  }
}

}  // namespace

std::string Coloring::badge(int card) const {
  if (mode == ColorMode::backend) return std::string(cards[card].backend);
  const std::optional<double> value = measure_of(cards[card], mode);
  return value ? measure_text(mode, *value) : std::string();
}

Coloring color_scene(const Scene& scene, const GraphDecorations& decorations, ColorMode mode) {
  Coloring coloring{mode};
  coloring.cards.reserve(scene.cards.size());
  for (const Card& card : scene.cards) coloring.cards.push_back(gather_look(card, decorations));
  if (mode == ColorMode::family) {
    color_by_family(scene, coloring);
    return coloring;
  }
  mode == ColorMode::backend ? color_by_backend(coloring) : color_by_measure(coloring);
  if (!scene.subject.path.empty()) {
    coloring.hint = "A subgraph is measured as a whole, with the layer that holds it.";
  } else if (coloring.swatches.empty() && coloring.ramp_labels.empty()) {
    coloring.hint = mode == ColorMode::error ? "Compare two runs to see errors."
                                             : "Run the model to see these colours.";
  }
  return coloring;
}

ImU32 heat_color(float heat) {
  static constexpr ImU32 stops[] = {theme::rgb(0x35406b), theme::rgb(0x70408f),
                                    theme::rgb(0xb8456b), theme::rgb(0xf08a4b),
                                    theme::rgb(0xffdf6e)};
  const float position = heat * (std::size(stops) - 1);
  const size_t stop = std::min(static_cast<size_t>(position), std::size(stops) - 2);
  return mixed(stops[stop], stops[stop + 1], position - static_cast<float>(stop));
}

ImU32 ink_on(ImU32 background) {
  const ImVec4 c = ImGui::ColorConvertU32ToFloat4(background);
  return 0.3f * c.x + 0.59f * c.y + 0.11f * c.z > 0.54f ? theme::canvas : IM_COL32_WHITE;
}

ImU32 mixed(ImU32 a, ImU32 b, float share_of_b) {
  const auto share = static_cast<uint32_t>(share_of_b * 256);
  ImU32 result = 0;
  for (uint32_t shift = 0; shift < 32; shift += 8) {
    result |=
        (((a >> shift) & 255U) * (256 - share) + ((b >> shift) & 255U) * share) >> 8U << shift;
  }
  return result;
}

std::string measure_text(ColorMode mode, double value) {
  if (mode == ColorMode::time) return io::time_text(value);
  if (mode == ColorMode::memory) return io::amount_text(value) + (value < 1000 ? " B" : "B");
  return std::isfinite(value) ? text("{:.2g}", value) : io::number_text(value);
}

}  // namespace hunch::editor::graph
