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

void explain_card(const Picture& picture, int index) {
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

void explain_wire(const Picture& picture, int index) {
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

void paint_ramp(ImDrawList& list, const std::vector<std::string>& labels, const Box& box,
                float size) {
  constexpr int steps = 16;
  const float bottom = box.max.y - size - theme::scaled(3);
  for (int i = 0; i < steps; ++i) {
    const float from = static_cast<float>(i) / steps;
    const float to = static_cast<float>(i + 1) / steps;
    list.AddRectFilledMultiColor({box.min.x + from * box.width(), box.min.y},
                                 {box.min.x + to * box.width(), bottom}, heat_color(from),
                                 heat_color(to), heat_color(to), heat_color(from));
  }
  for (size_t i = 0; i < labels.size(); ++i) {
    const float spare = box.width() - compat::text_width(labels[i], size);
    list.AddText(ImGui::GetFont(), size,
                 {box.min.x + spare * static_cast<float>(i) / 2, box.max.y - size}, theme::dim_text,
                 labels[i].c_str());
  }
}

}  // namespace

void paint_legend(const Coloring& coloring, const Box& canvas) {
  const float size = std::floor(theme::scaled(detail_size));
  const float line = size + theme::scaled(3);
  Point extent;
  if (coloring.hint != nullptr) {
    extent = {compat::text_width(coloring.hint, size), size};
  } else if (!coloring.ramp_labels.empty()) {
    extent = {theme::scaled(190), line + theme::scaled(9)};
  } else {
    for (const auto& [color, name] : coloring.swatches) {
      extent = {std::max(extent.x, line + compat::text_width(name, size)), extent.y + line};
    }
    // Cards name their types anyway, so in a small pane the room is better left to them.
    if (extent.y == 0 || (coloring.mode == ColorMode::family && extent.x * 4 > canvas.width()))
      return;
    extent.y -= line - size;
  }

  ImDrawList& list = *ImGui::GetWindowDrawList();
  const float margin = theme::scaled(16);
  const Point corner{canvas.min.x + margin, std::round(canvas.max.y - margin - extent.y)};
  const Box box{corner, corner + extent};
  const Box plate = box.grown(margin / 2);
  list.AddRectFilled(vec(plate.min), vec(plate.max), theme::with_alpha(theme::surface, 235),
                     theme::scaled(6));
  if (coloring.hint != nullptr) {
    list.AddText(ImGui::GetFont(), size, vec(corner), theme::dim_text, coloring.hint);
    return;
  }
  if (!coloring.ramp_labels.empty()) paint_ramp(list, coloring.ramp_labels, box, size);
  for (Point at = corner; const auto& [color, name] : coloring.swatches) {
    const Box swatch = Box{at, at + Point{size, size}}.grown(-theme::scaled(2));
    list.AddRectFilled(vec(swatch.min), vec(swatch.max), color, theme::scaled(2));
    list.AddText(ImGui::GetFont(), size, {at.x + line, at.y}, theme::dim_text, name.c_str());
    at.y += line;
  }
}

void show_tooltip(const Picture& picture) {
  if (!picture.hovered && !picture.hovered_wire) return;
  ImGui::BeginTooltip();
  ImGui::PushTextWrapPos(theme::scaled(480));
  if (picture.hovered) {
    const Spot spot = *picture.hovered;
    const Row* row = spot.row >= 0 ? &picture.scene.cards[spot.card].rows[spot.row] : nullptr;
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
