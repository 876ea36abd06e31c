// Small controls that the panels share.
//
// Every string_view here is shown as it is: neither '%' nor "##" means anything in it, and bytes
// that cannot be printed are escaped. A `const char*` is the editor's own text.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "editor/panels/theme.h"

namespace hunch::editor::ui {

using theme::scaled;

struct Rect {
  ImVec2 min;
  ImVec2 max;

  float width() const { return max.x - min.x; }
  float height() const { return max.y - min.y; }
  ImVec2 size() const { return {width(), height()}; }
  bool contains(ImVec2 p) const {
    return p.x >= min.x && p.x < max.x && p.y >= min.y && p.y < max.y;
  }
  Rect shrunk(float left, float top, float right, float bottom) const {
    return {{min.x + left, min.y + top}, {max.x - right, max.y - bottom}};
  }
};

inline constexpr ImGuiWindowFlags no_scrolling =
    ImGuiWindowFlags_NoScrollbar | ImGuiWindowFlags_NoScrollWithMouse;

Rect item_box();
/// The rest of the current window, and never less than a pixel.
Rect remaining_box();

/// The left button has moved since it was pressed, and is down or was just released.
bool was_dragged();
/// ImGui's colour for a pixel whose lowest byte is red.
constexpr ImU32 color_of(uint32_t pixel, uint32_t alpha = 255) {
  return IM_COL32(pixel & 255U, pixel >> 8U & 255U, pixel >> 16U & 255U, alpha);
}

// Text

/// The heavier font, if the atlas has one of this name.
inline constexpr const char* strong_font_name = "Hunch strong";

/// One line, which gives up its middle if it is too long, and then shows in full in a tooltip.
/// `reserve` is the width to leave free to its right. A colour of 0 is the style's.
void line(std::string_view text, ImU32 color = 0, float reserve = 0);
/// A `line` to the right of the last item, or below it if there is no room.
void line_beside(std::string_view text, ImU32 color = 0);
void strong_line(std::string_view text, float reserve = 0);
void right_aligned(std::string_view text, ImU32 color = 0);
void paragraph(std::string_view text, ImU32 color = 0);
void heading(const char* text);
/// In the middle of the rest of the window, in place of its content.
void placeholder(std::string_view text, ImU32 color = theme::dim_text);
/// Draws at most `width` of it, and places no item. `align` is 0 for left and 1 for right.
void draw_text(ImVec2 position, std::string_view text, ImU32 color, float width = FLT_MAX,
               float align = 0);
float width_of(std::string_view text);

/// Shows a tooltip while the last item is hovered.
void tip(std::string_view text);
/// Shows a tooltip at the mouse now.
void show_tip(std::string_view text);

// Controls

/// Continues the line if there is room for `width` more.
void same_line_if_fits(float width);
/// Names the control that follows, and gives that `width`. A `spacing` of -1 is the style's.
void caption(std::string_view text, float width, float spacing = -1);
float button_width(const char* label);
bool button(const char* label, std::string_view tip_text = {}, bool highlighted = false);
/// Plain text unless it is `enabled`.
bool link(std::string_view text, ImU32 color = theme::accent, bool enabled = true);

struct Choice {
  const char* label;
  const char* tip = "";
  bool enabled = true;
};

/// These return whether the user chose one.
bool tabs(std::span<const Choice> choices, int& chosen);
bool segments(std::span<const Choice> choices, int& chosen);
float segments_width(std::span<const Choice> choices);
bool combo(const char* id, std::span<const Choice> choices, int& chosen);
/// A combo box for names that come from a model.
bool combo(const char* id, std::span<const std::string> names, int& chosen);

template <class Enum>
bool choose(bool (*control)(std::span<const Choice>, int&), std::span<const Choice> choices,
            Enum& chosen) {
  auto index = static_cast<int>(chosen);
  const bool clicked = control(choices, index);
  chosen = static_cast<Enum>(index);
  return clicked;
}

bool edit_text(const char* id, const char* hint, std::string& value, ImGuiInputTextFlags flags = 0);

/// Shows `visible` of `total` from `first`, exactly, however large they are.
void scrollbar(const char* id, const Rect& track, int64_t& first, int64_t visible, int64_t total);

/// A modal popup in the middle of the display. `size` is before scaling. End it with EndPopup.
bool begin_dialog(const char* title, ImVec2 size);

/// Names on the left and values on the right, for as long as it lives.
class Form {
 public:
  explicit Form(const char* id, float name_share = 0.4f);
  Form(const Form&) = delete;
  Form& operator=(const Form&) = delete;
  ~Form();

  /// Moves on to the value's cell. With `control`, the next item fills it.
  void row(std::string_view name, bool control = false);
  void fact(std::string_view name, std::string_view value, ImU32 color = 0);

 private:
  bool visible_;
};

/// A negative width is a share of what the other columns leave.
void table_column(const char* name, float width, ImGuiTableColumnFlags flags = 0);
void table_headings();
/// Draws the visible rows of the table that is being drawn. `cells` draws one, from its first cell
/// on. Returns the row that was clicked, or -1.
int table_rows(int count, int scroll_to, const std::function<bool(int)>& is_selected,
               const std::function<void(int)>& cells);
inline constexpr ImGuiTableFlags list_flags =
    ImGuiTableFlags_RowBg | ImGuiTableFlags_ScrollY | ImGuiTableFlags_Resizable |
    ImGuiTableFlags_PadOuterX | ImGuiTableFlags_NoBordersInBody | ImGuiTableFlags_NoSavedSettings;
/// A cell with a bar behind its text.
void bar_cell(std::string_view text, double share, ImU32 color, ImU32 text_color = 0);

// For scripts that drive the window

/// An observer is called for each control and value that is drawn, with its name, box and text.
using Observer = std::function<void(std::string_view name, const Rect& box, std::string_view text)>;
Observer& observer();
/// Tells the observer of the last item.
void observe(std::string_view name, std::string_view text = {});

}  // namespace hunch::editor::ui
