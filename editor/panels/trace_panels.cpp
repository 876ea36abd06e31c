// The timeline and the frames: two charts of a trace.
#include <algorithm>
#include <cmath>

#include "editor/panels/charts.h"
#include "editor/panels/panels.h"
#include "internal.h"
#include "tools/io/amounts.h"

namespace hunch::editor {
namespace {

constexpr float least_budget_ms = 0.005f;
constexpr float most_budget_ms = 50;

/// The layers that the steps of the selected one are named after.
std::vector<const Layer*> leaders_of_selection(const Document& document) {
  std::vector<const Layer*> leaders;
  const Timings& timings = *document.timings();
  for (auto [at, end] = timings.steps_of_layer.equal_range(document.selection().layer); at != end;
       ++at) {
    leaders.push_back(timings.steps[at->second].layers[0]);
  }
  return leaders;
}

/// Draws slices, and handles the tooltip and the click of the one under the mouse.
class SlicePainter {
 public:
  SlicePainter(Document& document, const ui::Chart& chart)
      : document_(document), chart_(chart), leaders_(leaders_of_selection(document)) {}

  bool is_selected(const TraceSlice& slice) const {
    return std::ranges::count(leaders_, slice.layer) > 0;
  }

  void paint(const TraceSlice& slice, const ui::Rect& box) {
    const bool hovered = chart_.hovered && box.contains(ImGui::GetIO().MousePos);
    const ui::Rect inner = box.shrunk(0, box.height() > 3 ? 1 : 0, box.width() > 3 ? 1 : 0, 0);
    const bool selected = is_selected(slice);
    chart_.list.AddRectFilled(inner.min, inner.max,
                              selected ? theme::accent : ui::family_color(slice.layer));
    if (hovered) {
      under_mouse_ = &slice;
      compat::add_outline(chart_.list, inner.min, inner.max, theme::text);
    }
    const float padding = ui::scaled(4);
    if (inner.width() > ui::scaled(44) && inner.height() >= ImGui::GetFontSize()) {
      ui::draw_text({inner.min.x + padding,
                     std::round(inner.min.y + (inner.height() - ImGui::GetFontSize()) / 2)},
                    slice.name, selected ? theme::canvas : theme::text,
                    inner.width() - 2 * padding);
    }
    if (ui::observer()) ui::observer()("slice", box, slice.name);
  }

  /// `prefix` starts the tooltip.
  void respond(const std::string& prefix = {}) const {
    if (!under_mouse_) {
      if (!prefix.empty()) ui::show_tip(prefix);
      return;
    }
    const TraceSlice& slice = *under_mouse_;
    ui::show_tip(text("{}{}{}\n{}{}{}", prefix, prefix.empty() ? "" : "\n", printable(slice.name),
                      io::time_text(slice.end - slice.begin), slice.kernel.empty() ? "" : " in ",
                      slice.kernel));
    if (chart_.clicked && slice.layer) document_.select({slice.layer});
  }

 private:
  Document& document_;
  const ui::Chart& chart_;
  std::vector<const Layer*> leaders_;
  const TraceSlice* under_mouse_ = nullptr;
};

/// A round budget that cuts the run into a handful of frames.
float suggest_budget_ms(double run_seconds) {
  float budget = 0.02f;  // about one tile
  for (const float round : {0.05f, 0.1f, 0.2f, 0.5f, 1.f, 2.f}) {
    if (round * 5 <= run_seconds * 1000) budget = round;
  }
  return budget;
}

std::string frames_summary(const RunTrace& trace, double longest) {
  const size_t frames = trace.frames.size();
  return text("{}{}, the longest {}. At 60 Hz the result takes {}{:.0f} ms.",
              trace.complete ? "" : "Over ", io::count_text(frames, "frame"),
              io::time_text(longest), trace.complete ? "" : "over ",
              static_cast<double>(frames) * 1000 / 60);
}

void explain_no_trace(const Document& document) {
  ui::placeholder(document.awaits_trace() ? "Tracing..."
                                          : "There is no trace. Run the model again.");
}

}  // namespace

void TimelinePanel::draw(Document& document) {
  if (explain_no_timings(document)) return;
  const std::shared_ptr<const RunTrace> trace = document.timeline();
  if (!trace) return explain_no_trace(document);
  if (trace->tracks.empty() || trace->duration <= 0)
    return ui::placeholder("The run has no steps.");
  ui::strong_line(io::time_text(trace->duration));
  ImGui::SameLine();
  ui::line("The wheel zooms, a drag pans, and a double click shows it all.", theme::dim_text);

  if (lanes_of_ != trace) lanes_ = make_lanes(*(lanes_of_ = trace));
  float names = 0;
  for (const Lane& lane : lanes_) names = std::max(names, ui::width_of(lane.name));
  ui::Chart chart("timeline", names + ui::scaled(20));
  chart.zoom(shown_, {0, trace->duration}, 1e-7);
  chart.x_axis(io::time_text);

  // The lanes of families give way to those of threads.
  const size_t room =
      static_cast<size_t>(chart.area.height() / (ImGui::GetFontSize() + ui::scaled(3)));
  const size_t count = std::clamp(room, trace->tracks.size(), lanes_.size());
  const float height =
      std::min((chart.area.height() - ui::scaled(10)) / static_cast<float>(count), ui::scaled(44));
  SlicePainter painter(document, chart);
  for (size_t i = 0; i < count; ++i) {
    const bool is_track = i < trace->tracks.size();
    const float top = std::round(chart.area.min.y + static_cast<float>(i) * height +
                                 (is_track ? 0 : ui::scaled(12)));
    const float bottom = top + std::max(std::round(height * 0.88f), 1.f);
    if (i == trace->tracks.size()) {
      const float y = std::round(top - height * 0.06f - ui::scaled(6));
      chart.list.AddRectFilled({chart.area.min.x - names - ui::scaled(10), y},
                               {chart.area.max.x, y + 1}, theme::border);
    }
    if (height >= ImGui::GetFontSize() * 0.8f) {
      ui::draw_text(
          {chart.area.min.x - names - ui::scaled(10), (top + bottom - ImGui::GetFontSize()) / 2},
          lanes_[i].name, is_track ? theme::text : theme::dim_text);
    }
    float painted = -FLT_MAX;  // one slice to a pixel is enough
    for (const TraceSlice* slice : lanes_[i].slices) {
      if (slice->end < chart.x.low) continue;
      if (slice->begin > chart.x.high) break;
      const float left = std::floor(chart.screen_x(slice->begin));
      const float right = std::max(std::floor(chart.screen_x(slice->end)), left + 1);
      if (right <= painted && !painter.is_selected(*slice)) continue;
      painted = right;
      painter.paint(*slice, {{left, top}, {right, bottom}});
    }
  }
  painter.respond();
}

std::vector<TimelinePanel::Lane> TimelinePanel::make_lanes(const RunTrace& trace) {
  std::vector<Lane> lanes;
  std::map<std::string, Lane> families;
  double total = 0;
  for (const TraceTrack& track : trace.tracks) {
    Lane& lane = lanes.emplace_back(Lane{track.name});
    for (const TraceSlice& slice : track.slices) {
      lane.slices.push_back(&slice);
      Lane& family = families[ui::family_name(slice.layer)];
      family.slices.push_back(&slice);
      family.seconds += slice.end - slice.begin;
      total += slice.end - slice.begin;
    }
  }
  for (auto& [name, family] : families) {
    family.name = text("{}  {:.0f}%", name, total > 0 ? family.seconds / total * 100 : 0);
    std::ranges::sort(family.slices, {}, &TraceSlice::begin);
    lanes.push_back(std::move(family));
  }
  std::ranges::sort(lanes.begin() + std::ssize(trace.tracks), lanes.end(), std::greater(),
                    &Lane::seconds);
  return lanes;
}

void FramesPanel::draw(Document& document) {
  if (explain_no_timings(document)) return;
  if (suggested_for_.lock() != document.outline()) {
    suggested_for_ = document.outline();
    suggested_ms_ = suggest_budget_ms(document.timings()->median);
  }
  float budget_ms = chosen_ms_.value_or(suggested_ms_);
  ui::caption("Budget", ui::scaled(200));
  if (ImGui::SliderFloat("##budget", &budget_ms, least_budget_ms, most_budget_ms,
                         budget_ms < 1 ? "%.3f ms" : "%.2f ms",
                         ImGuiSliderFlags_Logarithmic | ImGuiSliderFlags_AlwaysClamp)) {
    chosen_ms_ = budget_ms;
    shown_ = {};
  }
  ui::observe("budget");
  ui::tip(
      "What the game gives Worker::step in each frame. The model is run with it. Ctrl+click takes "
      "a number.");
  const std::shared_ptr<const RunTrace> trace = document.frames(budget_ms / 1000.0);
  if (!trace || trace->frames.empty()) return explain_no_trace(document);

  double longest = 0;
  for (const TraceFrame& frame : trace->frames)
    longest = std::max(longest, frame.end - frame.begin);
  const std::string summary = frames_summary(*trace, longest);
  ui::line_beside(summary);
  ui::observe("frames summary", summary);

  ui::Chart chart("frames", ui::scaled(66));
  chart.zoom(shown_, {0.5, std::max(static_cast<double>(trace->frames.size()), 6.0) + 0.5}, 3);
  chart.y = {0, std::max(longest, trace->budget) * 1.15};
  chart.x_axis([](double frame) { return text("{:.0f}", frame); }, 1);
  chart.y_axis(io::time_text);
  SlicePainter painter(document, chart);
  std::string frame_words;
  for (double number = 0; const TraceFrame& frame : trace->frames) {
    ++number;
    if (number + 0.5 < chart.x.low || number - 0.5 > chart.x.high) continue;
    const float left = std::floor(chart.screen_x(number - 0.44));
    const float right = std::max(std::floor(chart.screen_x(number + 0.44)), left + 1);
    const auto level = [&](double time) { return std::round(chart.screen_y(time - frame.begin)); };
    chart.list.AddRectFilled({left, level(frame.end)}, {right - 1, chart.area.max.y},
                             theme::hovered);
    for (size_t i = frame.first_slice; i < frame.end_slice; ++i) {
      const TraceSlice& slice = trace->tracks[frame.track].slices[i];
      if (level(slice.end) < level(slice.begin))
        painter.paint(slice, {{left, level(slice.end)}, {right, level(slice.begin)}});
    }
    if (chart.hovered && std::round(chart.mouse_x()) == number) {
      frame_words = text("Frame {:.0f}: {}", number, io::time_text(frame.end - frame.begin));
    }
  }
  chart.level(trace->budget, "budget", theme::warning);
  painter.respond(frame_words);
}

}  // namespace hunch::editor
