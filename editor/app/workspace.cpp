// A Workspace's layout.
#include "editor/app/workspace.h"

#include <algorithm>
#include <cmath>

#include "editor/panels/panels.h"
#include "internal.h"
#include "tools/io/amounts.h"
#include "tools/io/files.h"

namespace hunch::editor {
namespace {

/// Cuts `area` in two, with a bar between the parts that the user can drag.
std::pair<ui::Rect, ui::Rect> split(const char* id, const ui::Rect& area, bool side_by_side,
                                    float& share) {
  const auto along = [&](auto& point) -> auto& { return side_by_side ? point.x : point.y; };
  const float thickness = std::round(ui::scaled(5));
  const float length = std::max(along(area.max) - along(area.min) - thickness, 1.f);
  const float least = std::min(ui::scaled(side_by_side ? 150 : 90) / length, 0.5f);
  ui::Rect first = area;
  ui::Rect second = area;
  ui::Rect bar = area;
  along(bar.min) = along(first.max) =
      along(area.min) + std::round(length * std::clamp(share, least, 1 - least));
  along(bar.max) = along(second.min) = along(bar.min) + thickness;

  ImGui::SetCursorScreenPos(bar.min);
  ImGui::InvisibleButton(id, {std::max(bar.width(), 1.f), std::max(bar.height(), 1.f)});
  ui::observe(id);
  if (ImGui::IsItemActive() && ui::was_dragged()) {
    share = std::clamp((along(ImGui::GetIO().MousePos) - along(area.min) - thickness / 2) / length,
                       least, 1 - least);
  }
  if (ImGui::IsItemActive() || ImGui::IsItemHovered()) {
    ImGui::SetMouseCursor(side_by_side ? ImGuiMouseCursor_ResizeEW : ImGuiMouseCursor_ResizeNS);
    ImGui::GetWindowDrawList()->AddRectFilled(bar.min, bar.max, theme::accent_fill);
  }
  return {first, second};
}

template <class Content>
void pane(const char* id, const ui::Rect& box, ImU32 ground, Content content) {
  ImGui::SetCursorScreenPos(box.min);
  ImGui::PushStyleColor(ImGuiCol_ChildBg, ground);
  const bool visible = compat::begin_child(
      id, {std::max(box.width(), 1.f), std::max(box.height(), 1.f)}, true, ui::no_scrolling);
  ImGui::PopStyleColor();
  if (visible) content();
  ImGui::EndChild();
}

/// Tabs, above the chosen one's content, which scrolls by itself.
template <class Enum, class Content>
void tabbed_pane(const char* id, const ui::Rect& box, std::span<const ui::Choice> names,
                 Enum& chosen, Content content) {
  pane(id, box, theme::surface, [&] {
    ImGui::SetCursorPosY(std::round(ui::scaled(4)));
    ui::choose(ui::tabs, names, chosen);
    ImGui::SetCursorPosY(ImGui::GetCursorPosY() + std::round(ui::scaled(2)));
    if (compat::begin_child(text("content {}", static_cast<int>(chosen)).c_str())) content();
    ImGui::EndChild();
  });
}

void draw_progress(const Activity& activity) {
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  const float width = ui::scaled(110);
  const float top = std::round(corner.y + ImGui::GetFontSize() / 2 - ui::scaled(2));
  const float bottom = top + std::round(ui::scaled(5));
  // Work of unknown length has a part that goes to and fro.
  const float start =
      activity.share < 0 ? 0.35f * (1 + static_cast<float>(std::sin(ImGui::GetTime() * 3))) : 0;
  const float end = activity.share < 0 ? start + 0.3f : activity.share;
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.AddRectFilled({corner.x, top}, {corner.x + width, bottom}, theme::hovered, ui::scaled(2));
  list.AddRectFilled({corner.x + width * start, top}, {corner.x + width * end, bottom},
                     theme::accent, ui::scaled(2));
  ImGui::Dummy({width, ImGui::GetFontSize()});
  ui::observe("progress", activity.label);
  ImGui::SameLine();
  ui::line(activity.label + "...");
}

}  // namespace

Workspace::Workspace(Project& project, Preferences& preferences, const PanelTextures& textures)
    : project_(project), preferences_(preferences), tensor_(textures, tensor_export()) {}

void Workspace::follow_document() {
  const Document& document = project_.document;
  if (std::exchange(path_, project_.path()) != project_.path() && !path_.empty()) {
    preferences_.add_recent(path_);
    if (graph.view.color_mode() == ColorMode::error) graph.view.set_color_mode(ColorMode::family);
  }
  if (std::exchange(reveals_, document.reveals()) != document.reveals())
    analysis = Analysis::tensor;
  if (std::exchange(selection_, document.selection()) != document.selection()) {
    inspection_ = selection_ == Selection() ? Inspection::model : Inspection::layer;
  }
}

void Workspace::draw_welcome() {
  const ui::Rect area = ui::remaining_box();
  const float width = std::min(area.width(), ui::scaled(520));
  ImGui::SetCursorScreenPos({std::round(area.min.x + (area.width() - width) / 2),
                             std::round(area.min.y + area.height() * 0.2f)});
  if (compat::begin_child("welcome", {width, 0})) {
    ui::strong_line("Open a model");
    ui::paragraph(
        "An ONNX file, a TFLite file or a Hunch asset. Drop it on this window, or choose it here. "
        "It runs at once, so that you can see each layer's values and time.",
        theme::dim_text);
    ImGui::Spacing();
    if (ui::button("Open...", "Ctrl+O", true)) browse_for_model();
    ImGui::Spacing();
    if (!preferences_.recent.empty()) ui::heading("Recent");
    for (const std::string& path : preferences_.recent) {
      if (ui::link(io::name_of(path))) project_.open(path);
      ImGui::SameLine();
      ui::line(io::parent_of(path), theme::dim_text);
    }
  }
  ImGui::EndChild();
}

void Workspace::draw_error() {
  const std::string message = printable(project_.error, 2000);
  const ImGuiStyle& style = ImGui::GetStyle();
  ui::Rect box = ui::remaining_box();
  const float dismiss = ui::button_width("Dismiss");
  const float wrap = std::max(box.width() - dismiss - 3 * style.WindowPadding.x, 1.f);
  const float height = ImGui::CalcTextSize(message.c_str(), nullptr, false, wrap).y +
                       2 * (style.WindowPadding.y + style.FramePadding.y);
  box.max.y = box.min.y + std::min(height, box.height() / 2);
  pane("error", box, theme::rgb(0x4d232a), [&] {
    ImGui::PushTextWrapPos(style.WindowPadding.x + wrap);
    ImGui::AlignTextToFramePadding();
    ImGui::TextUnformatted(message.c_str());
    ui::observe("error", message);
    ImGui::PopTextWrapPos();
    ImGui::SetCursorPos({box.width() - dismiss - style.WindowPadding.x, style.WindowPadding.y});
    if (ui::button("Dismiss")) project_.error.clear();
  });
}

void Workspace::draw_analysis() {
  Document& document = project_.document;
  switch (analysis) {
    case Analysis::tensor:
      return tensor_.draw(document);
    case Analysis::timings:
      return timings_.draw(document);
    case Analysis::timeline:
      return timeline_.draw(document);
    case Analysis::frames:
      return frames_.draw(document);
    case Analysis::memory:
      return memory_.draw(document);
    case Analysis::compare:
      if (compare_.draw(project_, browser_)) graph.view.set_color_mode(ColorMode::error);
  }
}

void Workspace::draw_panes(const ui::Rect& area) {
  Document& document = project_.document;
  const auto [left, right] = split("graph splitter", area, true, preferences_.graph_width);
  const auto [upper, lower] = split("upper splitter", right, false, preferences_.upper_height);
  const auto [middle, corner] =
      split("inspector splitter", upper, true, preferences_.inspector_width);
  pane("graph", left, theme::surface, [&] { graph.draw(document); });

  constexpr ui::Choice inspections[] = {{"Layer", "The selected layer"},
                                        {"Model", "Sizes, inputs, outputs and metadata"}};
  tabbed_pane("inspector", middle, inspections, inspection_, [&] {
    inspection_ == Inspection::layer ? draw_layer_inspector(document)
                                     : draw_model_inspector(document);
  });
  constexpr ui::Choice setups[] = {{"Inputs", "What the model runs on"},
                                   {"Import settings", "What goes into the asset"}};
  tabbed_pane("setup", corner, setups, setup_, [&] {
    setup_ == Setup::inputs ? draw_inputs_panel(project_, browser_)
                            : draw_import_panel(project_, browser_);
  });
  constexpr ui::Choice analyses[] = {{"Tensor", "The selected layer's values (Ctrl+1)"},
                                     {"Timings", "The time of each step (Ctrl+2)"},
                                     {"Timeline", "The steps on each thread or queue (Ctrl+3)"},
                                     {"Frames", "How a budget cuts the run into frames (Ctrl+4)"},
                                     {"Memory", "The arena over the run (Ctrl+5)"},
                                     {"Compare", "Two runs, layer by layer (Ctrl+6)"}};
  tabbed_pane("analysis", lower, analyses, analysis, [&] { draw_analysis(); });
}

void Workspace::draw_status(const ui::Rect& area) {
  const Document& document = project_.document;
  const float margin = ImGui::GetStyle().WindowPadding.x;
  const float top = std::round(area.min.y + (area.height() - ImGui::GetFontSize()) / 2);
  std::string figures;
  if (document.outline()) figures = io::count_text(document.outline()->working_layers, "layer");
  if (document.timings()) {
    figures += text("  ·  {} on {}", io::time_text(document.timings()->median),
                    to_string(document.settings().backend));
  }
  ui::draw_text({area.min.x, top}, figures, theme::dim_text, area.width() - margin, 1);

  ImGui::SetCursorScreenPos({area.min.x + margin, top});
  if (const std::optional<Activity> activity = project_.activity()) {
    draw_progress(document.continuous() ? Activity{"Running continuously"} : *activity);
    ImGui::SameLine();
  }
  using enum Notice::Tone;
  const Notice notice = document.notice.text.empty() && !document.run_error().empty()
                            ? Notice{document.run_error(), bad}
                            : document.notice;
  ui::line(notice.text,
           notice.tone == bad    ? theme::error
           : notice.tone == good ? theme::good
                                 : theme::text,
           ui::width_of(figures) + 3 * margin);
  ui::observe("notice", notice.text);
}

void Workspace::draw(std::span<const KeyPress> keys) {
  obey(keys);
  follow_document();
  const ImGuiStyle& style = ImGui::GetStyle();
  ImGui::SetNextWindowPos({0, 0});
  ImGui::SetNextWindowSize(ImGui::GetIO().DisplaySize);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {0, 0});
  ImGui::PushStyleVar(ImGuiStyleVar_WindowRounding, 0);
  // The menu bar is taller than a button, to hold the run's controls.
  ImGui::PushStyleVar(ImGuiStyleVar_FramePadding,
                      {style.FramePadding.x, style.FramePadding.y + std::round(ui::scaled(5))});
  ImGui::Begin("Hunch", nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoMove |
                   ImGuiWindowFlags_NoBackground | ImGuiWindowFlags_NoBringToFrontOnFocus |
                   ImGuiWindowFlags_MenuBar | ui::no_scrolling);
  ImGui::PopStyleVar(3);
  draw_menus();
  if (!project_.error.empty()) draw_error();
  const ui::Rect rest = ui::remaining_box();
  const ui::Rect area = rest.shrunk(0, 0, 0, ImGui::GetFrameHeight());
  if (project_.document.outline()) {
    draw_panes(area);
  } else {
    pane("start", area, theme::surface, [&] { draw_welcome(); });
  }
  draw_status({{rest.min.x, area.max.y}, rest.max});
  browser_.draw();
  draw_help();
  ImGui::End();
}

}  // namespace hunch::editor
