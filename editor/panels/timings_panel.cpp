#include <algorithm>

#include "editor/panels/panels.h"
#include "editor/panels/widgets.h"
#include "internal.h"
#include "tools/io/amounts.h"

namespace hunch::editor {
namespace {

std::string operators_of(const StepTiming& timing) {
  if (timing.layers.empty()) return timing.step.type;
  return join(timing.layers, "+", [](const Layer* layer) { return operator_of(*layer); });
}

struct TimingColumn {
  const char* name;
  float width;  // negative: a share of what the others leave
  bool descending;
  bool (*less)(const StepTiming& a, const StepTiming& b);
  bool (*matters)(const StepTiming& step) = nullptr;  // null: for every step
};

using S = const StepTiming&;
constexpr TimingColumn timing_columns[] = {
    {"#", 28, false, [](S a, S b) { return &a < &b; }},
    {"Layer", -1.2f, false, [](S a, S b) { return a.title() < b.title(); }},
    {"Operators", -1, false, [](S a, S b) { return a.step.type < b.step.type; }},
    {"Kernel", -0.75f, false, [](S a, S b) { return a.step.kernel < b.step.kernel; }},
    {"Back end", 74, false, [](S a, S b) { return a.step.backend < b.step.backend; },
     [](S a) { return a.step.backend == Backend::opencl; }},
    {"Median", 60, true, [](S a, S b) { return a.median < b.median; }},
    {"99th", 52, true, [](S a, S b) { return a.p99 < b.p99; }},
    {"Share", 52, true, [](S a, S b) { return a.share < b.share; }},
    {"GFLOP/s", 72, true, [](S a, S b) { return a.flops() < b.flops(); }},
    {"Near limit", 100, false, [](S a, S b) { return a.nearness() < b.nearness(); },
     [](S a) { return a.nearness() > 0; }}};
constexpr int median_column = 5;

void draw_nearness(const StepTiming& timing, const io::MachineSpeed& machine) {
  // A short step is mostly the cost of starting it and of reading the clock.
  const bool is_slow = timing.nearness() < 0.2 && timing.share >= 0.05 && timing.median >= 2e-6;
  ui::bar_cell(text("{} {:.0f}%", timing.limit.bound(), timing.nearness() * 100), timing.nearness(),
               theme::with_alpha(theme::good, 80), is_slow ? theme::warning : theme::text);
  ui::tip(text("The machine needs at least {} for this step's {}.\nIt does {}.",
               io::time_text(timing.limit.seconds), timing.limit.by_memory ? "bytes" : "operations",
               io::describe(machine)));
}

void draw_run_summary(const Timings& timings) {
  ui::strong_line(io::time_text(timings.median));
  ImGui::SameLine();
  std::string words =
      text("median of {}, 99th percentile {}, {}",
           io::count_text(std::max<size_t>(timings.samples, 1), "run"), io::time_text(timings.p99),
           io::count_text(timings.steps.size(), "step"));
  if (timings.multiply_adds > 0 && timings.median > 0) {
    words += text(", {:.1f} GFLOP/s", 2e-9 * timings.multiply_adds / timings.median);
  }
  ui::line(words, theme::dim_text);
  ui::tip("Times include reading the clock around each step.");
  if (timings.stats.fallback_layers > 0) {
    const std::string fallbacks =
        io::count_text(static_cast<size_t>(timings.stats.fallback_layers), "layer") +
        " fell back to the CPU";
    ui::line_beside(fallbacks, theme::warning);
  }
}

}  // namespace

bool explain_no_timings(const Document& document) {
  if (document.timings()) return false;
  if (!document.run_error().empty()) {
    ui::placeholder(document.run_error(), theme::error);
  } else {
    ui::placeholder(document.activity() ? "Running..."
                                        : "There are no timings until the model has run.");
  }
  return true;
}

void TimingsPanel::draw(Document& document) {
  if (explain_no_timings(document)) return;
  const std::shared_ptr<const Timings> timings = document.timings();
  draw_run_summary(*timings);
  if (!ImGui::BeginTable("steps", std::size(timing_columns),
                         ui::list_flags | ImGuiTableFlags_Sortable))
    return;
  for (int i = 0; const TimingColumn& column : timing_columns) {
    // Columns that would say nothing leave their room to the names.
    const bool is_shown = !column.matters || std::ranges::any_of(timings->steps, column.matters);
    ui::table_column(column.name, column.width,
                     (column.descending ? ImGuiTableColumnFlags_PreferSortDescending : 0) |
                         (is_shown ? 0 : ImGuiTableColumnFlags_Disabled) |
                         (i++ == median_column ? ImGuiTableColumnFlags_DefaultSort : 0));
  }
  ui::table_headings();

  ImGuiTableSortSpecs& sort = *ImGui::TableGetSortSpecs();
  if (std::exchange(sort.SpecsDirty, false) || sorted_ != timings) {
    sorted_ = timings;
    order_.clear();
    for (const StepTiming& timing : timings->steps) order_.push_back(&timing);
    const auto less = timing_columns[sort.Specs[0].ColumnIndex].less;
    const bool rising = sort.Specs[0].SortDirection == ImGuiSortDirection_Ascending;
    std::ranges::stable_sort(
        order_, [&](auto* a, auto* b) { return rising ? less(*a, *b) : less(*b, *a); });
  }
  const Layer* selected = document.selection().layer;
  const auto holds_selection = [&](const StepTiming* timing) {
    return std::ranges::count(timing->layers, selected) > 0;
  };
  // The panel opens at the slowest steps, and then follows the selection.
  const bool was_shown =
      std::exchange(frame_, ImGui::GetFrameCount()) + 1 == ImGui::GetFrameCount();
  const bool moved = std::exchange(selected_, selected) != selected && was_shown;
  const auto first = moved ? std::ranges::find_if(order_, holds_selection) : order_.end();
  double largest_share = 0;
  for (const StepTiming& timing : timings->steps)
    largest_share = std::max(largest_share, timing.share);

  const auto at = [&](int row) { return order_[static_cast<size_t>(row)]; };
  const int clicked = ui::table_rows(
      static_cast<int>(order_.size()),
      first == order_.end() ? -1 : static_cast<int>(first - order_.begin()),
      [&](int row) { return holds_selection(at(row)); },
      [&](int row) {
        const StepTiming& timing = *at(row);
        ui::right_aligned(text("{}", &timing - timings->steps.data() + 1), theme::dim_text);
        ImGui::TableNextColumn();
        ui::line(timing.title());
        ui::observe(text("step {}", row), timing.title());
        for (const std::string& words : {operators_of(timing), timing.step.kernel,
                                         std::string(to_string(timing.step.backend))}) {
          ImGui::TableNextColumn();
          ui::line(words, theme::dim_text);
        }
        ImGui::TableNextColumn();
        ui::right_aligned(io::time_text(timing.median));
        ImGui::TableNextColumn();
        ui::right_aligned(io::time_text(timing.p99), theme::dim_text);
        ImGui::TableNextColumn();
        ui::bar_cell(text("{:.1f}%", timing.share * 100),
                     largest_share > 0 ? timing.share / largest_share : 0, theme::accent_fill);
        ImGui::TableNextColumn();
        if (timing.flops() > 0) ui::right_aligned(text("{:.1f}", timing.flops() * 1e-9));
        if (timings->machine && timing.nearness() > 0) {
          ImGui::TableNextColumn();
          draw_nearness(timing, *timings->machine);
        }
      });
  ImGui::EndTable();
  if (clicked >= 0 && !at(clicked)->layers.empty()) {
    selected_ = at(clicked)->layers[0];
    document.select({selected_});
  }
}

}  // namespace hunch::editor
