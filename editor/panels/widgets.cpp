#include "editor/panels/widgets.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "internal.h"

namespace hunch::editor::ui {
namespace {

/// In bytes. ImGui makes four vertices for each letter in every frame, and may count them in 16
/// bits.
constexpr size_t longest_text = 2000;

ImU32 or_text_color(ImU32 color) { return color != 0 ? color : ImGui::GetColorU32(ImGuiCol_Text); }

/// Names differ most at their ends, so the middle goes. `text` is printable.
std::string fitted(std::string text, float width) {
  const float full = width_of(text);
  if (full <= width + 0.5f) return text;
  const auto start_of_character = [&](size_t at) {
    while (at > 0 && at < text.size() && (static_cast<uint8_t>(text[at]) & 0xc0U) == 0x80U) --at;
    return at;
  };
  const auto guess =
      static_cast<size_t>(static_cast<float>(text.size()) * std::max(width, 0.f) / full);
  for (size_t kept = std::min(guess, text.size()); kept > 0; --kept) {
    std::string shorter = text.substr(0, start_of_character((kept + 1) / 2)) + "..." +
                          text.substr(start_of_character(text.size() - kept / 2));
    if (width_of(shorter) <= width) return shorter;
  }
  return {};
}

void colored_text(const std::string& text, ImU32 color) {
  ImGui::PushStyleColor(ImGuiCol_Text, or_text_color(color));
  ImGui::TextUnformatted(text.c_str());
  ImGui::PopStyleColor();
}

void push_strong_font() {
  ImFont* chosen = ImGui::GetFont();
  for (ImFont* font : ImGui::GetIO().Fonts->Fonts) {
    if (std::strcmp(font->GetDebugName(), strong_font_name) == 0) chosen = font;
  }
  compat::push_font(chosen);
}

}  // namespace

Rect item_box() { return {ImGui::GetItemRectMin(), ImGui::GetItemRectMax()}; }

Rect remaining_box() {
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  const ImVec2 size = ImGui::GetContentRegionAvail();
  return {
      corner,
      {corner.x + std::max(std::floor(size.x), 1.f), corner.y + std::max(std::floor(size.y), 1.f)}};
}

bool was_dragged() {
  const ImGuiIO& io = ImGui::GetIO();
  return (ImGui::IsMouseDown(ImGuiMouseButton_Left) ||
          ImGui::IsMouseReleased(ImGuiMouseButton_Left)) &&
         io.MouseDragMaxDistanceSqr[0] >= io.MouseDragThreshold * io.MouseDragThreshold;
}

float width_of(std::string_view text) { return compat::text_width(text, ImGui::GetFontSize()); }

void line(std::string_view text, ImU32 color, float reserve) {
  const std::string whole = printable(text, longest_text);
  const std::string shown = fitted(whole, ImGui::GetContentRegionAvail().x - reserve);
  colored_text(shown, color);
  if (shown != whole) tip(text);
}

void line_beside(std::string_view text, ImU32 color) {
  same_line_if_fits(width_of(text));
  line(text, color);
}

void strong_line(std::string_view text, float reserve) {
  push_strong_font();
  line(text, 0, reserve);
  ImGui::PopFont();
}

void right_aligned(std::string_view text, ImU32 color) {
  const float spare = ImGui::GetContentRegionAvail().x - std::ceil(width_of(text));
  ImGui::SetCursorPosX(ImGui::GetCursorPosX() + std::max(spare, 0.f));
  line(text, color);
}

void paragraph(std::string_view text, ImU32 color) {
  ImGui::PushTextWrapPos(0);
  colored_text(printable_lines(text, longest_text), color);
  ImGui::PopTextWrapPos();
}

void heading(const char* text) {
  ImGui::Spacing();
  strong_line(text);
  const Rect box = item_box();
  const float y = std::round((box.min.y + box.max.y) / 2);
  ImGui::GetWindowDrawList()->AddLine({box.max.x + scaled(8), y}, {remaining_box().max.x, y},
                                      theme::border);
}

void placeholder(std::string_view text, ImU32 color) {
  const Rect box = remaining_box();
  const std::string shown = printable_lines(text, longest_text);
  const float wrap = std::clamp(box.width() - scaled(24), 1.f, scaled(560));
  const ImVec2 size = ImGui::CalcTextSize(shown.c_str(), nullptr, false, wrap);
  ImGui::SetCursorScreenPos({std::round(box.min.x + (box.width() - size.x) / 2),
                             std::round(box.min.y + std::max(box.height() - size.y, 0.f) * 0.45f)});
  ImGui::PushTextWrapPos(ImGui::GetCursorPosX() + wrap);
  colored_text(shown, color);
  ImGui::PopTextWrapPos();
  observe("placeholder", text);
}

void draw_text(ImVec2 position, std::string_view text, ImU32 color, float width, float align) {
  const std::string shown = fitted(printable(text, longest_text), width);
  if (align > 0) position.x += (width - width_of(shown)) * align;
  ImGui::GetWindowDrawList()->AddText(position, or_text_color(color), shown.c_str());
}

void tip(std::string_view text) {
  const bool hovered = ImGui::IsItemHovered(ImGuiHoveredFlags_AllowWhenDisabled);
  if (hovered && !ImGui::IsItemActive() && !text.empty()) show_tip(text);
}

void show_tip(std::string_view text) {
  ImGui::PushStyleVar(ImGuiStyleVar_Alpha, 1);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {scaled(9), scaled(6)});
  ImGui::BeginTooltip();
  ImGui::PushTextWrapPos(scaled(420));
  colored_text(printable_lines(text, longest_text), theme::text);
  ImGui::PopTextWrapPos();
  observe("tooltip", text);
  ImGui::EndTooltip();
  ImGui::PopStyleVar(2);
}

void same_line_if_fits(float width) {
  const float end = ImGui::GetItemRectMax().x + ImGui::GetStyle().ItemSpacing.x + width;
  if (end <= remaining_box().max.x) ImGui::SameLine();
}

void caption(std::string_view text, float width, float spacing) {
  ImGui::AlignTextToFramePadding();
  line(text, theme::dim_text);
  ImGui::SameLine(0, spacing);
  ImGui::SetNextItemWidth(width);
}

float button_width(const char* label) {
  return ImGui::CalcTextSize(label, nullptr, true).x + 2 * ImGui::GetStyle().FramePadding.x;
}

bool button(const char* label, std::string_view tip_text, bool highlighted) {
  if (highlighted) {
    ImGui::PushStyleColor(ImGuiCol_Button, theme::accent_fill);
    ImGui::PushStyleColor(ImGuiCol_ButtonHovered, theme::bright_fill);
  }
  const bool pressed = ImGui::Button(label);
  ImGui::PopStyleColor(highlighted ? 2 : 0);
  observe(label);
  tip(tip_text);
  return pressed;
}

bool link(std::string_view text, ImU32 color, bool enabled) {
  line(text, enabled ? color : 0);
  observe("link", text);
  if (!enabled || !ImGui::IsItemHovered()) return false;
  const Rect box = item_box();
  ImGui::GetWindowDrawList()->AddLine({box.min.x, box.max.y - 1}, {box.max.x, box.max.y - 1},
                                      color);
  ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
  return ImGui::IsMouseClicked(ImGuiMouseButton_Left);
}

bool tabs(std::span<const Choice> choices, int& chosen) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const Rect area = remaining_box();
  const float height = ImGui::GetFrameHeight() + std::round(scaled(2));
  const auto count = static_cast<float>(choices.size());
  float spare = area.width();
  for (const Choice& choice : choices) spare -= width_of(choice.label);
  const float padding = std::clamp(std::floor(spare / count / 2), 1.f, std::round(scaled(10)));
  const float bottom = area.min.y + height;
  list.AddRectFilled({area.min.x, bottom - 1}, {area.max.x, bottom}, theme::border);
  bool clicked = false;
  for (int i = 0; const Choice& choice : choices) {
    if (i > 0) ImGui::SameLine(0, 0);
    if (ImGui::InvisibleButton(choice.label, {width_of(choice.label) + 2 * padding, height})) {
      chosen = i;
      clicked = true;
    }
    observe(std::string("tab ") + choice.label);
    const Rect box = item_box();
    list.AddText({box.min.x + padding, box.min.y + std::round(scaled(3))},
                 i == chosen || ImGui::IsItemHovered() ? or_text_color(0) : theme::dim_text,
                 choice.label);
    if (i++ == chosen)
      list.AddRectFilled({box.min.x, bottom - std::round(scaled(2))}, box.max, theme::accent);
    tip(choice.tip);
  }
  return clicked;
}

bool segments(std::span<const Choice> choices, int& chosen) {
  const int before = chosen;
  bool clicked = false;
  for (int i = 0; const Choice& choice : choices) {
    if (i > 0) ImGui::SameLine(0, 1);
    ImGui::BeginDisabled(!choice.enabled);
    if (button(choice.label, choice.tip, i == before)) {
      chosen = i;
      clicked = true;
    }
    ImGui::EndDisabled();
    ++i;
  }
  return clicked;
}

float segments_width(std::span<const Choice> choices) {
  float width = -1;
  for (const Choice& choice : choices) width += button_width(choice.label) + 1;
  return width;
}

bool combo(const char* id, std::span<const Choice> choices, int& chosen) {
  const char* shown = choices[static_cast<size_t>(chosen)].label;
  if (!ImGui::BeginCombo(id, shown)) {
    observe(id, shown);
    return false;
  }
  bool clicked = false;
  for (int i = 0; const Choice& choice : choices) {
    if (ImGui::Selectable(choice.label, i == chosen,
                          choice.enabled ? 0 : ImGuiSelectableFlags_Disabled)) {
      chosen = i;
      clicked = true;
    }
    observe(std::string("option ") + choice.label);
    tip(choice.tip);
    ++i;
  }
  ImGui::EndCombo();
  return clicked;
}

bool combo(const char* id, std::span<const std::string> names, int& chosen) {
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  const ImVec2 padding = ImGui::GetStyle().FramePadding;
  const float width = ImGui::CalcItemWidth() - ImGui::GetFrameHeight() - padding.x;
  bool clicked = false;
  if (ImGui::BeginCombo(id, "")) {
    for (int i = 0; const std::string& name : names) {
      ImGui::PushID(i);
      const ImVec2 at = ImGui::GetCursorScreenPos();
      if (ImGui::Selectable("##name", i == chosen, 0,
                            {std::max(width, std::min(width_of(name), scaled(400))), 0})) {
        chosen = i;
        clicked = true;
      }
      observe("option", name);
      draw_text(at, name, 0, scaled(400));
      ImGui::PopID();
      ++i;
    }
    ImGui::EndCombo();
  } else {
    observe(id, names[static_cast<size_t>(chosen)]);
  }
  draw_text({corner.x + padding.x, corner.y + padding.y}, names[static_cast<size_t>(chosen)], 0,
            width);
  return clicked;
}

bool edit_text(const char* id, const char* hint, std::string& value, ImGuiInputTextFlags flags) {
  const auto resize = [](ImGuiInputTextCallbackData* data) {
    auto& edited = *static_cast<std::string*>(data->UserData);
    edited.resize(static_cast<size_t>(data->BufTextLen));
    data->Buf = edited.data();
    return 0;
  };
  const bool changed =
      ImGui::InputTextWithHint(id, hint, value.data(), value.capacity() + 1,
                               flags | ImGuiInputTextFlags_CallbackResize, resize, &value);
  observe(id, value);
  return changed;
}

void scrollbar(const char* id, const Rect& track, int64_t& first, int64_t visible, int64_t total) {
  const int64_t last = std::max<int64_t>(total - visible, 0);
  first = std::clamp<int64_t>(first, 0, last);
  if (last == 0 || track.width() < 1 || track.height() < 1) return;
  const bool upright = track.height() > track.width();
  const auto along = [&](ImVec2& point) -> float& { return upright ? point.y : point.x; };
  const float length = std::max(track.width(), track.height());
  const float grab = std::min(
      length * 0.9f,
      std::max(scaled(24), length * static_cast<float>(visible) / static_cast<float>(total)));
  ImGui::SetCursorScreenPos(track.min);
  ImGui::InvisibleButton(id, track.size());
  observe(id);
  Rect thumb = track;
  if (ImGui::IsItemActive()) {
    ImVec2 mouse = ImGui::GetIO().MousePos;
    const double share =
        std::clamp((along(mouse) - along(thumb.min) - grab / 2) / (length - grab), 0.f, 1.f);
    first = std::llround(share * static_cast<double>(last));
  }
  along(thumb.min) += (length - grab) * static_cast<float>(first) / static_cast<float>(last);
  along(thumb.max) = along(thumb.min) + grab;
  thumb = thumb.shrunk(2, 2, 2, 2);
  const bool lit = ImGui::IsItemActive() || ImGui::IsItemHovered();
  ImGui::GetWindowDrawList()->AddRectFilled(thumb.min, thumb.max,
                                            lit ? theme::line : theme::hovered, scaled(4));
}

bool begin_dialog(const char* title, ImVec2 size) {
  const ImVec2 display = ImGui::GetIO().DisplaySize;
  ImGui::SetNextWindowPos({display.x / 2, display.y / 2}, ImGuiCond_Always, {0.5f, 0.5f});
  ImGui::SetNextWindowSize(
      {std::min(scaled(size.x), display.x), std::min(scaled(size.y), display.y)});
  return ImGui::BeginPopupModal(title, nullptr,
                                ImGuiWindowFlags_NoResize | ImGuiWindowFlags_NoMove);
}

Form::Form(const char* id, float name_share)
    : visible_(ImGui::BeginTable(id, 2, ImGuiTableFlags_NoSavedSettings)) {
  if (!visible_) return;
  ImGui::TableSetupColumn("name", ImGuiTableColumnFlags_WidthStretch, name_share);
  ImGui::TableSetupColumn("value", ImGuiTableColumnFlags_WidthStretch, 1 - name_share);
}

Form::~Form() {
  if (visible_) ImGui::EndTable();
}

void Form::row(std::string_view name, bool control) {
  if (visible_) ImGui::TableNextColumn();
  if (control) ImGui::AlignTextToFramePadding();
  line(name, theme::dim_text);
  if (visible_) ImGui::TableNextColumn();
  if (control) ImGui::SetNextItemWidth(-FLT_MIN);
}

void Form::fact(std::string_view name, std::string_view value, ImU32 color) {
  row(name);
  paragraph(value, color);
  observe(name, value);
}

void table_column(const char* name, float width, ImGuiTableColumnFlags flags) {
  flags |= width < 0 ? ImGuiTableColumnFlags_WidthStretch : ImGuiTableColumnFlags_WidthFixed;
  ImGui::TableSetupColumn(name, flags, width < 0 ? -width : scaled(width));
}

void table_headings() {
  ImGui::TableSetupScrollFreeze(0, 1);
  ImGui::TableNextRow(ImGuiTableRowFlags_Headers);
  for (int column = 0; column < ImGui::TableGetColumnCount(); ++column) {
    ImGui::TableSetColumnIndex(column);
    ImGui::TableHeader(ImGui::TableGetColumnName(column));
    observe("heading", ImGui::TableGetColumnName(column));
  }
}

int table_rows(int count, int scroll_to, const std::function<bool(int)>& is_selected,
               const std::function<void(int)>& cells) {
  const float height = ImGui::GetTextLineHeight() + 2 * ImGui::GetStyle().CellPadding.y;
  if (scroll_to >= 0) {
    const float top = static_cast<float>(scroll_to) * height;
    const float page = ImGui::GetWindowHeight() - 2 * height;
    if (top < ImGui::GetScrollY() || top > ImGui::GetScrollY() + page)
      ImGui::SetScrollY(top - page / 2);
  }
  int clicked = -1;
  ImGuiListClipper clipper;
  clipper.Begin(count, height);
  while (clipper.Step()) {
    for (int row = clipper.DisplayStart; row < clipper.DisplayEnd; ++row) {
      ImGui::TableNextRow();
      ImGui::TableNextColumn();
      ImGui::PushID(row);
      if (ImGui::Selectable(
              "##row", is_selected(row),
              ImGuiSelectableFlags_SpanAllColumns | compat::selectable_allows_overlap)) {
        clicked = row;
      }
      ImGui::PopID();
      ImGui::SameLine(0, 0);
      cells(row);
    }
  }
  return clicked;
}

void bar_cell(std::string_view text, double share, ImU32 color, ImU32 text_color) {
  const Rect cell = remaining_box();
  const float width = cell.width() * static_cast<float>(std::clamp(share, 0.0, 1.0));
  if (width >= 1)
    ImGui::GetWindowDrawList()->AddRectFilled(
        cell.min, {cell.min.x + width, cell.min.y + ImGui::GetTextLineHeight()}, color, scaled(2));
  right_aligned(text, text_color);
}

Observer& observer() {
  static Observer current;
  return current;
}

void observe(std::string_view name, std::string_view text) {
  if (observer() && ImGui::IsItemVisible()) observer()(name, item_box(), text);
}

}  // namespace hunch::editor::ui
