#include "editor/panels/charts.h"

#include <algorithm>
#include <cmath>

#include "editor/graph/card_text.h"

namespace hunch::editor::ui {
namespace {

constexpr ImU32 grid_color = theme::rgb(0xffffff, 14);

std::vector<double> ticks(const io::Interval& range, float count, double least, double unit) {
  const double rough = std::max((range.high - range.low) / std::max(count, 1.f), least) / unit;
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double step = unit * power *
                      (rough > 5 * power   ? 10
                       : rough > 2 * power ? 5
                       : rough > power     ? 2
                                           : 1);
  std::vector<double> values;
  const double first = std::ceil(range.low / step);
  for (int i = 0; i <= static_cast<int>(count) + 1 && (first + i) * step <= range.high; ++i) {
    values.push_back((first + i) * step + 0.0);  // which turns -0 into 0
  }
  return values;
}

}  // namespace

ImU32 family_color(const Layer* layer) {
  constexpr size_t last = std::size(theme::categories) - 1;
  return theme::categories[layer ? std::min(static_cast<size_t>(graph::category_of(*layer)), last)
                                 : last];
}

const char* family_name(const Layer* layer) {
  return layer ? graph::category_name(graph::category_of(*layer)) : "Inputs and outputs";
}

Chart::Chart(const char* id, float left)
    : list(*ImGui::GetWindowDrawList()), canvas_(remaining_box()) {
  const bool pressed = ImGui::InvisibleButton(id, canvas_.size());
  observe(id);
  area = canvas_.shrunk(std::round(left), std::round(scaled(12)), std::round(scaled(14)),
                        ImGui::GetFrameHeight());
  area.max = {std::max(area.max.x, area.min.x + 1), std::max(area.max.y, area.min.y + 1)};
  const ImGuiIO& io = ImGui::GetIO();
  dragged_ = ImGui::IsItemActive() && was_dragged();
  hovered = ImGui::IsItemHovered() && area.contains(io.MousePos) && !was_dragged();
  clicked = pressed && hovered;
  list.AddRectFilled(canvas_.min, canvas_.max, theme::canvas, scaled(4));
  list.PushClipRect(canvas_.min, canvas_.max, true);
}

Chart::~Chart() { list.PopClipRect(); }

void Chart::zoom(io::Interval& shown, const io::Interval& whole, double narrowest) {
  const ImGuiIO& io = ImGui::GetIO();
  if (hovered && ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left)) shown = {};
  x = shown.empty() ? whole : shown;
  const double all = whole.high - whole.low;
  const double anchor = (io.MousePos.x - area.min.x) / area.width();
  const double before = x.high - x.low;
  const double width =
      std::min(std::max(before * std::pow(0.75, hovered ? io.MouseWheel : 0), narrowest), all);
  double low = hovered ? x.low + (before - width) * anchor : x.low;
  if (dragged_) low -= io.MouseDelta.x / area.width() * width;
  low = std::max(std::min(low, whole.high - width), whole.low);
  x = {low, low + width};
  shown = width < all ? x : io::Interval();
}

void Chart::x_axis(const Label& label, double least) const {
  const float room = scaled(80);
  for (const double value : ticks(x, area.width() / room, least, 1)) {
    const float at = std::round(screen_x(value));
    list.AddRectFilled({at, area.min.y}, {at + 1, area.max.y + scaled(3)}, grid_color);
    const std::string text = label(value);
    const float left = std::min(at - width_of(text) / 2, canvas_.max.x - width_of(text) - 2);
    draw_text({left, area.max.y + scaled(4)}, text, theme::dim_text);
  }
}

void Chart::y_axis(const Label& label, double unit) const {
  for (const double value : ticks(y, area.height() / scaled(30), 0, unit)) {
    const float at = std::round(screen_y(value));
    list.AddRectFilled({area.min.x, at}, {area.max.x, at + 1}, grid_color);
    draw_text({canvas_.min.x, at - ImGui::GetFontSize() / 2}, label(value), theme::dim_text,
              area.min.x - canvas_.min.x - scaled(6), 1);
  }
}

void Chart::level(double value, std::string_view text, ImU32 color) const {
  const float at = std::round(screen_y(value));
  const float dash = std::max(std::round(scaled(5)), 1.f);
  for (int i = 0; i < static_cast<int>(area.width() / dash); i += 2) {
    const float left = area.min.x + static_cast<float>(i) * dash;
    list.AddRectFilled({left, at}, {left + dash, at + std::max(scaled(1), 1.f)}, color);
  }
  const ImVec2 corner{area.max.x - width_of(text) - scaled(4),
                      at - ImGui::GetFontSize() - scaled(2)};
  list.AddRectFilled({corner.x - scaled(4), corner.y}, {area.max.x, at - 1},
                     theme::with_alpha(theme::canvas, 220));
  draw_text(corner, text, color);
}

float Chart::screen_x(double value) const {
  return area.min.x + static_cast<float>(x.share(value)) * area.width();
}

float Chart::screen_y(double value) const {
  return area.max.y - static_cast<float>(y.share(value)) * area.height();
}

double Chart::mouse_x() const {
  return x.at((ImGui::GetIO().MousePos.x - area.min.x) / area.width());
}

}  // namespace hunch::editor::ui
