#include <algorithm>
#include <cmath>

#include "editor/app/project_panels.h"
#include "editor/panels/widgets.h"
#include "internal.h"
#include "tools/io/amounts.h"

namespace hunch::editor {
namespace {

constexpr ui::Choice rivals[] = {
    {"The reference back end", "Plain kernels and no optimisation"},
    {"The CPU back end"},
    {"The OpenCL back end"},
    {"float16 weights", "The same model and back end, with weights as an asset would hold them"},
    {"int8 weights", "The same model and back end, with weights as an asset would hold them"},
    {"Another model file", "Such as a quantised export. Tensors are matched by name."}};

std::string error_text(double error) { return error == 0 ? "0" : text("{:.2e}", error); }

void draw_verdict(const Comparison& comparison, const Difference* first, double tolerance) {
  const double worst = std::ranges::max(comparison.rows, {}, &Difference::relative).relative;
  const std::string tensors = io::count_text(comparison.rows.size(), "tensor");
  const auto beyond = std::ranges::count_if(
      comparison.rows, [&](const Difference& row) { return row.relative > tolerance; });
  const std::string words =
      first ? text("{}: {} of {} diverge, first at {}.", comparison.label, beyond, tensors,
                   title_of(first->tensor->layer()))
            : text("{}: all {} agree, within {}.", comparison.label, tensors, error_text(worst));
  ui::line(words, first ? theme::warning : theme::good);
  ui::observe("verdict", words);
  if (comparison.unmatched == 0) return;
  ui::line_beside(text("Without a match: {}.", comparison.unmatched), theme::dim_text);
  ui::tip("The other model has folded them away, or has them under another name or type.");
}

}  // namespace

void ComparePanel::start(Project& project, FileBrowser& browser) const {
  Document& document = project.document;
  Rival rival{rivals[static_cast<int>(against_)].label, document.settings().backend};
  if (against_ == Against::file) {
    return browser.open({"Compare with", false, model_extensions, project.path(),
                         [&project](const std::string& path) { project.compare_with(path); }});
  }
  if (against_ <= Against::opencl) {
    rival.backend = against_ == Against::cpu      ? Backend::cpu
                    : against_ == Against::opencl ? Backend::opencl
                                                  : Backend::reference;
  } else {
    const WeightFormat weights =
        against_ == Against::int8_weights ? WeightFormat::int8 : WeightFormat::f16;
    rival.make_model = [weights](const Model& own) {
      return unwrap(apply_settings(own, {.weights = weights}));
    };
  }
  document.compare_with(std::move(rival));
}

void ComparePanel::draw_rows(Document& document, const Comparison& comparison) {
  if (!ImGui::BeginTable("differences", 6, ui::list_flags)) return;
  ui::table_column("#", 32);
  ui::table_column("Layer", -1.6f);
  ui::table_column("Operator", -1);
  ui::table_column("Largest error", 96);
  ui::table_column("RMS error", 80);
  ui::table_column("Relative error", 130);
  ui::table_headings();
  const auto at = [&](int row) -> const Difference& {
    return comparison.rows[static_cast<size_t>(row)];
  };
  const Layer* selected = document.selection().layer;
  const auto count = static_cast<int>(comparison.rows.size());
  int scroll_to = -1;
  for (int row = count - 1; row >= 0 && selected != selected_; --row) {
    if (&at(row).tensor->layer() == selected) scroll_to = row;
  }
  const int clicked = ui::table_rows(
      count, scroll_to, [&](int row) { return &at(row).tensor->layer() == selected; },
      [&](int row) {
        const Difference& found = at(row);
        const Layer& layer = found.tensor->layer();
        const bool diverges = found.relative > tolerance_;
        ui::right_aligned(text("{}", row + 1), theme::dim_text);
        ImGui::TableNextColumn();
        ui::line(layer.output_count() > 1 ? title_of(*found.tensor) : std::string(title_of(layer)),
                 diverges ? theme::warning : 0);
        ImGui::TableNextColumn();
        ui::line(found.note.empty() ? operator_of(layer) : found.note,
                 found.note.empty() ? theme::dim_text : theme::error);
        ImGui::TableNextColumn();
        ui::right_aligned(error_text(found.largest));
        ImGui::TableNextColumn();
        ui::right_aligned(error_text(found.root_mean_square), theme::dim_text);
        ImGui::TableNextColumn();
        // From float32's rounding to an error as large as the values.
        ui::bar_cell(error_text(found.relative), 1 + std::log10(found.relative) / 8,
                     diverges ? theme::rgb(0x8a5a22) : theme::accent_fill);
      });
  ImGui::EndTable();
  selected_ = selected;
  if (clicked < 0) return;
  document.select(*at(clicked).tensor);
  if (ImGui::GetIO().MouseClickedLastCount[0] == 2) {
    document.side = Side::difference;
    document.reveal(*at(clicked).tensor, at(clicked).worst_element);
  }
}

bool ComparePanel::draw(Project& project, FileBrowser& browser) {
  Document& document = project.document;
  const Comparison* comparison = document.comparison();
  const Difference* first = comparison ? comparison->first_beyond(tolerance_) : nullptr;
  ui::caption(text("Compare {} with", to_string(document.settings().backend)),
              ui::button_width(rivals[0].label) + ImGui::GetFrameHeight());
  auto against = static_cast<int>(against_);
  bool started = ui::combo("##against", rivals, against);
  against_ = static_cast<Against>(against);
  ui::same_line_if_fits(ui::button_width("Compare"));
  started |=
      ui::button("Compare", "Run both on the same inputs, and compare every tensor", !comparison);
  if (started) start(project, browser);

  ui::same_line_if_fits(ui::width_of("Tolerance") + ui::scaled(76));
  ui::caption("Tolerance", ui::scaled(64));
  ImGui::InputDouble("##tolerance", &tolerance_, 0, 0, "%g");
  ui::observe("tolerance");
  ui::tip(
      "A tensor diverges if an element differs by more than this share of its largest magnitude.");
  ui::same_line_if_fits(ui::button_width("First divergence"));
  ImGui::BeginDisabled(!first);
  if (ui::button(
          "First divergence",
          "Select the first layer that diverges. A double click on a row shows its difference.") &&
      first) {
    document.select(*first->tensor);
    selected_ = nullptr;
  }
  ImGui::EndDisabled();

  if (!document.comparison_error().empty()) {
    ui::placeholder(document.comparison_error(), theme::error);
  } else if (!comparison) {
    ui::placeholder(document.activity() ? "Running..."
                                        : "Find the first layer at which two runs part ways.");
  } else {
    draw_verdict(*comparison, first, tolerance_);
    draw_rows(document, *comparison);
  }
  return started;
}

}  // namespace hunch::editor
