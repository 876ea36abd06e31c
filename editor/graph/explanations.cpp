// The legend and the tooltips.
#include "editor/graph/card_text.h"
#include "editor/graph/painter.h"
#include "editor/panels/theme.h"

namespace hunch::editor::graph {
namespace {

void tip_line(std::string_view text, ImU32 color = theme::text) {
  if (text.empty()) return;
  ImGui::PushStyleColor(ImGuiCol_Text, color);
  ImGui::TextUnformatted(&text.front(), &text.back() + 1);
  ImGui::PopStyleColor();
}

void tip_fact(std::string_view key, std::string_view value) {
  if (value.empty()) return;
  tip_line(key, theme::dim_text);
  ImGui::SameLine();
  tip_line(value);
}

void explain_absorbed(const Layer& layer) {
  constexpr size_t most = 12;
  const std::span<const std::string> names = layer.absorbed();
  if (names.empty()) return;
  ImGui::Separator();
  tip_line(layer.constant() != nullptr ? "Computed in advance from" : "Also does the work of",
           theme::good);
  for (const std::string& name : names.first(std::min(names.size(), most))) tip_line(clipped(name));
  if (names.size() > most)
    ImGui::TextDisabled("and %d more", static_cast<int>(names.size() - most));
}

void explain_weight(const Layer& constant) {
  tip_line(clipped(constant.name().empty() ? constant.output().name() : constant.name(), 400));
  tip_line(to_string(TensorDescriptor(constant.constant()->view())), theme::dim_text);
  explain_absorbed(constant);
}

void explain_card(const SceneFrame& picture, int index) {
  const Card& card = picture.scene.cards[index];
  const CardLook& look = picture.coloring.cards[index];
  tip_fact(card.category == Category::port ? card.layer->type() : card.title,
           card.layer->name().empty() ? "(no name)" : clipped(card.layer->name(), 400));
  for (int i = 0; i < std::min(card.layer->output_count(), 6); ++i) {
    tip_fact("Makes", picture.shape_of(index, i));
  }
  if (look.seconds) tip_fact("Time", measure_text(ColorMode::time, *look.seconds));
  if (look.bytes) tip_fact("Memory", measure_text(ColorMode::memory, *look.bytes));
  if (look.error) tip_fact("Error", measure_text(ColorMode::error, *look.error));
  tip_fact("Back end", look.backend);
  if (const Layer* first =
          look.fused_into ? picture.scene.subject.source->find_layer(*look.fused_into) : nullptr;
      first != nullptr && first->id() != card.source_ids[0]) {
    tip_fact("In one step with", clipped(first->name()));
  }
  for (const uint32_t id : card.source_ids) {
    const auto found = picture.decorations.layers.find(id);
    if (found == picture.decorations.layers.end()) continue;
    const bool marked = found->second.mark != LayerMark::none;
    if (marked || id == card.source_ids[0]) {
      tip_line(clipped(found->second.note, 600), marked ? theme::error : theme::dim_text);
    }
  }
  explain_absorbed(*card.layer);
}

void explain_wire(const SceneFrame& picture, int index) {
  const LayoutEdge& wire = picture.scene.wires[index];
  const Card& from = picture.scene.cards[wire.from];
  const Card& to = picture.scene.cards[wire.to];
  tip_line(clipped(from.layer->output(wire.output).name(), 400));
  tip_fact("Shape", picture.shape_of(wire.from, wire.output));
  tip_fact("From", from.title + " " + from.name);
  tip_fact("To", to.title + " " + to.name);
  if (to.layer->input_count() > 1)
    tip_fact("As", input_name(*to.layer, picture.scene.wire_inputs[index]));
}

// Puts the parts of a legend one after another.
struct LegendPen {
  Vec2 at;
  float size;

  void write(const std::string& text, float space_after) {
    ImGui::GetWindowDrawList()->AddText(ImGui::GetFont(), size, vec(at), theme::dim_text,
                                        text.c_str());
    at.x += std::round(compat::text_width(text, size) + theme::scaled(space_after));
  }

  // Takes the colour of each point from its share of the way, from 0 to 1.
  template <class Color>
  void bar(float width, Color color) {
    const float inset = std::round(theme::scaled(2));
    for (int x = 0; x < static_cast<int>(width); ++x) {
      const float left = at.x + static_cast<float>(x);
      ImGui::GetWindowDrawList()->AddRectFilled({left, at.y + inset},
                                                {left + 1, at.y + size - inset},
                                                color(static_cast<float>(x) / width));
    }
    at.x += std::round(width + theme::scaled(5));
  }
};

}  // namespace

void paint_legend(const Coloring& coloring, const Box& strip) {
  const float size = std::floor(theme::scaled(detail_size));
  LegendPen pen{{strip.min.x + theme::scaled(2), std::round(strip.center().y - size / 2) + 1},
                size};
  if (coloring.hint != nullptr) return pen.write(coloring.hint, 0);
  for (size_t i = 0; i < coloring.ramp_labels.size(); ++i) {
    const float start = static_cast<float>(i) / 2 - 0.5f;
    if (i > 0)
      pen.bar(theme::scaled(64), [&](float share) { return heat_color(start + share / 2); });
    pen.write(coloring.ramp_labels[i], 5);
  }
  for (const auto& swatch : coloring.swatches) {
    // Cards name their types and back ends anyway.
    if (pen.at.x + size + compat::text_width(swatch.second, size) > strip.max.x) break;
    pen.bar(theme::scaled(10), [&](float) { return swatch.first; });
    pen.write(swatch.second, 12);
  }
}

void show_tooltip(const SceneFrame& picture) {
  if (!picture.hovered && !picture.hovered_wire) return;
  ImGui::BeginTooltip();
  ImGui::PushTextWrapPos(theme::scaled(480));
  if (picture.hovered) {
    const Spot spot = *picture.hovered;
    const CardRow* row = spot.row >= 0 ? &picture.scene.cards[spot.card].rows[spot.row] : nullptr;
    if (row != nullptr && row->constant != nullptr) {
      explain_weight(*row->constant);
    } else if (row != nullptr && row->subgraph != nullptr) {
      tip_line("Click to enter this subgraph");
    } else {
      explain_card(picture, spot.card);
    }
  } else {
    explain_wire(picture, *picture.hovered_wire);
  }
  ImGui::PopTextWrapPos();
  ImGui::EndTooltip();
}

}  // namespace hunch::editor::graph
