#include <algorithm>
#include <cmath>

#include "editor/panels/charts.h"
#include "editor/panels/panels.h"
#include "internal.h"
#include "tools/io/amounts.h"

namespace hunch::editor {

void MemoryPanel::draw(Document& document) {
  if (explain_no_timings(document)) return;
  const std::shared_ptr<const Timings> timings = document.timings();
  const std::vector<StepTiming>& steps = timings->steps;
  if (steps.empty()) return ui::placeholder("The run has no steps.");
  const auto alive = [](const StepTiming& timing) { return timing.step.arena_bytes; };
  const StepTiming& peak = *std::ranges::max_element(steps, {}, alive);
  const size_t arena = timings->stats.arena_bytes;
  ui::strong_line(io::size_text(arena));
  ImGui::SameLine();
  ui::line(text("in the arena. At most {} are alive, during {}.", io::size_text(alive(peak)),
                peak.title()),
           theme::dim_text);

  ui::Chart chart("memory", ui::scaled(84));
  chart.zoom(shown_, {0.5, static_cast<double>(steps.size()) + 0.5}, 4);
  chart.y = {0, static_cast<double>(std::max({arena, alive(peak), size_t{64}})) * 1.12};
  chart.x_axis([](double step) { return text("step {:.0f}", step); }, 1);
  chart.y_axis([](double bytes) { return io::size_text(static_cast<size_t>(bytes)); },
               chart.y.high > 2e6   ? 1024 * 1024
               : chart.y.high > 2e3 ? 1024
                                    : 1);
  const double under_mouse = chart.hovered ? std::round(chart.mouse_x()) : 0;
  ImVec2 painted{};  // the right edge and the top of the latest bar
  for (double number = 0; const StepTiming& timing : steps) {
    ++number;
    if (number + 0.5 < chart.x.low || number - 0.5 > chart.x.high) continue;
    const float left = std::floor(chart.screen_x(number - 0.5));
    float right = std::floor(chart.screen_x(number + 0.5));
    right = right - left > 4 ? right - 1 : std::max(right, left + 1);
    const float top = std::min(std::round(chart.screen_y(static_cast<double>(alive(timing)))),
                               chart.area.max.y - 1);
    const bool selected = std::ranges::count(timing.layers, document.selection().layer) > 0;
    if (right <= painted.x && top >= painted.y && !selected && number != under_mouse) continue;
    painted = {right, top};
    const Layer* layer = timing.layers.empty() ? nullptr : timing.layers[0];
    chart.list.AddRectFilled({left, top}, {right, chart.area.max.y},
                             number == under_mouse ? theme::text
                             : selected            ? theme::accent
                                                   : ui::family_color(layer));
    if (number != under_mouse) continue;
    ui::show_tip(text("{}\n{} alive\nwrites {}", printable(timing.title()),
                      io::size_text(alive(timing)), to_string(timing.step.shape)));
    if (chart.clicked && layer) document.select({layer});
  }
  if (arena > 0) chart.level(static_cast<double>(arena), "arena", theme::warning);
}

}  // namespace hunch::editor
