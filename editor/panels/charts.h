// What the charts share: their frame, axes, zoom and colours.
#pragma once

#include "editor/panels/widgets.h"
#include "hunch/layer.h"
#include "tools/io/statistics.h"

namespace hunch::editor::ui {

/// The colour that the graph gives a layer's family. Null stands for work of no layer.
ImU32 family_color(const Layer* layer);
const char* family_name(const Layer* layer);

/// Fills the rest of the window with a canvas, which is ImGui's last item, and clips to it while it
/// lives. Values run over `x` from left to right, and over `y` from the bottom up.
class Chart {
 public:
  using Label = std::function<std::string(double)>;

  /// `left` is the room for labels.
  Chart(const char* id, float left);
  Chart(const Chart&) = delete;
  Chart& operator=(const Chart&) = delete;
  ~Chart();

  /// Sets `x` to the part `shown` of `whole`, which the wheel zooms, a drag moves and a double
  /// click resets. An empty `shown` is all of it.
  void zoom(io::Interval& shown, const io::Interval& whole, double narrowest);
  /// Ticks are at multiples of 1, 2 or 5 times a power of ten of `unit`, at least `least` apart.
  void x_axis(const Label& label, double least = 0) const;
  void y_axis(const Label& label, double unit = 1) const;
  /// A line across, with its text.
  void level(double value, std::string_view text, ImU32 color) const;

  /// These stay within the area.
  float screen_x(double value) const;
  float screen_y(double value) const;
  double mouse_x() const;

  ImDrawList& list;
  Rect area;
  io::Interval x{0, 1};
  io::Interval y{0, 1};
  bool hovered = false;
  bool clicked = false;

 private:
  Rect canvas_;
  bool dragged_ = false;
};

}  // namespace hunch::editor::ui
