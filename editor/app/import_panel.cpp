#include <algorithm>
#include <set>

#include "editor/app/project_panels.h"
#include "editor/panels/widgets.h"
#include "internal.h"
#include "tools/io/amounts.h"
#include "tools/io/files.h"
#include "tools/io/numbers.h"

namespace hunch::editor {
namespace {

/// Draws a checkbox with a name from the model beside it.
bool named_checkbox(const std::string& name, bool& checked) {
  ImGui::PushID(name.data(), name.data() + name.size());
  const bool changed = ImGui::Checkbox("##on", &checked);
  ui::observe("checkbox", name);
  ImGui::PopID();
  ImGui::SameLine();
  ui::line(name);
  return changed;
}

/// 0 stands for a dimension that stays dynamic.
bool edit_fixed_extent(const std::string& key, int64_t& extent) {
  ImGui::PushID(key.data(), key.data() + key.size());
  std::string words = extent > 0 ? text("{}", extent) : "";
  const bool changed =
      ui::edit_text("##fixed", "dynamic", words,
                    ImGuiInputTextFlags_CharsDecimal | ImGuiInputTextFlags_AutoSelectAll);
  ui::observe("fixed extent", key);
  ui::tip("A number fixes the dimension in the asset.");
  ImGui::PopID();
  if (changed) extent = io::parse_number<int64_t>(words, 1, INT32_MAX).value_or(0);
  return changed;
}

void edit_dimensions(Project& project) {
  const Outline& outline = *project.document.outline();
  ImportSettings& settings = project.settings;
  const auto has_dynamic = [](const Port& port) {
    return port.descriptor.has_shape() && !port.descriptor.fixed_shape();
  };
  if (std::ranges::none_of(outline.inputs, has_dynamic)) return;
  ui::heading("Fixed dimensions");
  ui::Form form("dimensions", 0.55f);
  std::set<std::string> shown;
  for (size_t i = 0; i < outline.inputs.size(); ++i) {
    const Port& input = outline.inputs[i];
    const std::vector<Dimension>& axes = input.descriptor.shape();
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      const std::string key = io::dimension_key(input, static_cast<int>(axis));
      if (!axes[axis].is_dynamic() || !shown.insert(key).second) continue;
      form.row(key, true);
      if (!axes[axis].name.empty()) {
        int64_t extent = settings.dimensions.contains(key) ? settings.dimensions[key] : 0;
        if (edit_fixed_extent(key, extent)) {
          settings.dimensions[key] = extent;
          if (extent == 0) settings.dimensions.erase(key);
        }
      } else {
        project.edit_input(i, [&](InputSettings& edited) {
          int64_t extent = axis < edited.shape.size() ? edited.shape[axis] : 0;
          if (!edit_fixed_extent(key, extent)) return;
          edited.shape.resize(axes.size(), -1);
          edited.shape[axis] = extent > 0 ? extent : -1;
        });
      }
      if (ImGui::IsItemDeactivatedAfterEdit()) project.apply_inputs();
    }
  }
}

void edit_outputs(Project& project) {
  const Document& document = project.document;
  ImportSettings& settings = project.settings;
  const Outline& outline = *document.outline();
  std::vector<std::string> own;
  own.reserve(outline.outputs.size());
  for (const Port& port : outline.outputs) own.push_back(port.name);
  std::vector<std::string> before = settings.keep_outputs.empty() ? own : settings.keep_outputs;
  for (std::string& name : before) {
    const std::optional<size_t> port = try_find_port(project.source()->outputs, name);
    if (port && !settings.keep_outputs.empty()) name = own[*port];
  }
  std::vector<std::string> offered = own;
  const auto offer = [&](const std::string& name) {
    if (std::ranges::count(offered, name) == 0) offered.push_back(name);
  };
  for (const std::string& name : before) offer(name);
  if (const Layer* layer = document.selection().layer;
      layer && does_work(*layer) && !outline.place_of(*layer)->holder) {
    const OutputSlot* tensor = tensor_of(*layer, document.selection().output);
    if (tensor && !try_find_port(project.source()->outputs, title_of(*tensor)))
      offer(title_of(*tensor));
  }

  ui::heading("Outputs to keep");
  ui::tip("Select a layer to offer its tensor too. Layers that no output needs are left out.");
  std::vector<std::string> kept;
  bool changed = false;
  for (const std::string& name : offered) {
    bool checked = std::ranges::count(before, name) > 0;
    ImGui::BeginDisabled(checked && before.size() == 1);
    changed |= named_checkbox(name, checked);
    ImGui::EndDisabled();
    if (checked) kept.push_back(name);
  }
  if (changed) settings.keep_outputs = kept == own ? std::vector<std::string>() : kept;
}

void edit_labels(Project& project, FileBrowser& browser) {
  const SourceFile& source = *project.source();
  const std::vector<Port>& shown = project.document.outline()->outputs;
  ui::heading("Labels");
  ui::Form form("labels", 0.55f);
  for (size_t i = 0; i < shown.size(); ++i) {
    size_t count = source.outputs[i].labels.size();
    for (const auto& [name, output] : project.settings.outputs) {
      if (!output.labels.empty() && try_find_port(source.outputs, name) == i)
        count = output.labels.size();
    }
    form.row(shown[i].name, true);
    ImGui::PushID(static_cast<int>(i));
    if (ui::button((count == 0 ? "Read..." : io::count_text(count, "label") + "...").c_str(),
                   "Read the names of its classes from lines, JSON or CSV")) {
      browser.open({"Open labels",
                    false,
                    {".txt", ".json", ".csv", ".tsv", ".names", ".labels"},
                    project.path(),
                    [&project, i](const std::string& path) { project.read_labels(i, path); }});
    }
    ImGui::PopID();
  }
}

void edit_signature(Project& project) {
  const SourceFile& source = *project.source();
  if (source.signature.empty()) return;
  ui::heading("Signature");
  for (const std::string& name : source.signatures) {
    bool checked = name == source.signature;
    if (named_checkbox(name, checked)) project.open(project.path(), {}, name);
  }
}

}  // namespace

void save_asset(Project& project, FileBrowser& browser) {
  std::string target = io::join_path(io::parent_of(project.path()), io::stem_of(project.path()));
  target += target + ".hunch" == project.path() ? "-edited.hunch" : ".hunch";
  browser.open({"Save the asset", true, {".hunch"}, target, [&project](const std::string& path) {
                  project.save_asset(path);
                }});
}

void draw_import_panel(Project& project, FileBrowser& browser) {
  const Outline& outline = *project.document.outline();
  ImportSettings& settings = project.settings;
  if (!project.settings_error().empty())
    return ui::paragraph(project.settings_error(), theme::error);
  if (compat::begin_child("settings", {0, -ImGui::GetFrameHeightWithSpacing()})) {
    ImGui::AlignTextToFramePadding();
    ui::strong_line("Weights");
    constexpr ui::Choice formats[] = {
        {"As they are"},
        {"float16", "Half the size of float32. The Compare panel shows what it costs."},
        {"int8", "A quarter of the size of float32. The Compare panel shows what it costs."}};
    ui::same_line_if_fits(ui::segments_width(formats));
    ui::choose(ui::segments, formats, settings.weights);
    if (std::ranges::count(outline.layers(), "StandIn", &Layer::type) > 0) {
      ImGui::Checkbox("Keep unknown operators", &settings.stand_ins);
      ui::tip("As stand-ins, for the game to supply as custom layers");
    }
    edit_signature(project);
    edit_dimensions(project);
    edit_outputs(project);
    edit_labels(project, browser);
  }
  ImGui::EndChild();
  if (ui::button(
          "Save asset...",
          "Write a .hunch file, and these settings and the image options beside the model (Ctrl+S)",
          true))
    save_asset(project, browser);
}

}  // namespace hunch::editor
