#include <algorithm>
#include <cmath>

#include "editor/panels/charts.h"
#include "editor/panels/tensor_views.h"
#include "tools/io/elements.h"

namespace hunch::editor {

int64_t TensorPlot::draw(const TensorSlice& slice) {
  const io::MeasuredTensor& value = *slice.value;
  const int axis = slice.slicing.column_axis;
  const int64_t length = slice.slicing.extent(axis);
  const int64_t stride = slice.slicing.stride(axis);
  const int64_t start = slice.slicing.first_element({axis});
  if (std::exchange(length_, length) != length) shown_ = {};

  ui::Chart chart("tensor plot", ui::scaled(70));
  chart.zoom(shown_, {-0.5, static_cast<double>(length) - 0.5}, 4);
  const auto first = std::min(static_cast<int64_t>(std::ceil(chart.x.low)), length - 1);
  const int64_t count =
      std::clamp<int64_t>(static_cast<int64_t>(chart.x.high) + 1 - first, 1, length - first);

  // Where elements outnumber pixels, each point stands for the range of several.
  const int64_t points =
      std::min(count, static_cast<int64_t>(chart.area.width() / ui::scaled(1)) + 1);
  const auto start_of = [&](int64_t point) { return first + count * point / points; };
  std::vector<io::Interval> ranges;
  chart.y = {};
  for (int64_t i = 0; i < points; ++i) {
    ranges.push_back(
        value.range_of(start + start_of(i) * stride, stride, start_of(i + 1) - start_of(i)));
    chart.y.add(ranges.back());
  }
  if (chart.y.empty()) chart.y = {0, 1};
  if (chart.y.low == chart.y.high)
    chart.y.add({chart.y.low == 0 ? -1.0 : 0.0, chart.y.low == 0 ? 1.0 : 0.0});
  if (const double margin = chart.y.high / 25 - chart.y.low / 25; margin < 1e300)
    chart.y = {chart.y.low - margin, chart.y.high + margin};
  chart.x_axis([](double index) { return text("{:.0f}", index); }, 1);
  chart.y_axis([](double level) { return text("{:.4g}", level); });

  std::optional<ImVec2> previous;
  for (int64_t i = 0; const io::Interval& range : ranges) {
    const float x = chart.screen_x(static_cast<double>(start_of(i++)));
    if (range.empty()) {
      chart.list.AddLine({x, chart.area.min.y}, {x, chart.area.max.y}, theme::error);
      previous.reset();
      continue;
    }
    const float low = chart.screen_y(range.low);
    const float high = chart.screen_y(range.high);
    if (points < count) {
      const float joined = previous ? previous->y : low;
      chart.list.AddRectFilled({x, std::min(high, joined)},
                               {x + ui::scaled(1.5f), std::max(low, joined) + 1}, theme::accent);
    } else if (previous) {
      chart.list.AddLine(*previous, {x, low}, theme::accent, ui::scaled(1.5f));
    }
    if (count <= 64) chart.list.AddCircleFilled({x, low}, ui::scaled(3), theme::accent);
    previous = {x, (low + high) / 2};
  }

  if (!chart.hovered) return -1;
  const int64_t index = std::clamp<int64_t>(std::llround(chart.mouse_x()), 0, length - 1);
  const int64_t element = start + index * stride;
  if (const double level = io::get_element(value.tensor, element); std::isfinite(level)) {
    chart.list.AddCircleFilled({chart.screen_x(static_cast<double>(index)), chart.screen_y(level)},
                               ui::scaled(4), theme::text);
  }
  ui::show_tip(slice.describe(element));
  return chart.clicked ? element : -1;
}

}  // namespace hunch::editor
