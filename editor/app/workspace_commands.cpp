// What a Workspace can be told to do. One table makes the menus, the shortcuts and the help.
#include <algorithm>
#include <cmath>
#include <thread>

#include "editor/app/workspace.h"
#include "internal.h"
#include "tools/io/amounts.h"
#include "tools/io/files.h"
#include "tools/io/npy.h"

namespace hunch::editor {
namespace {

constexpr KeyPress with_control(char key) { return {key, true}; }

constexpr KeyPress run_key{function_key(5)};
constexpr KeyPress stop_key{.key = function_key(5), .shift = true};
constexpr KeyPress continuous_key{function_key(6)};
constexpr KeyPress find_nan_key{function_key(8)};
constexpr KeyPress step_key{function_key(10)};
constexpr KeyPress step_back_key{.key = function_key(10), .shift = true};

std::string key_text(const KeyPress& press) {
  if (press.key == 0) return {};
  const std::string key = press.key > function_key(0)
                              ? text("F{}", press.key - function_key(0))
                              : std::string(1, static_cast<char>(press.key));
  return text("{}{}{}", press.control ? "Ctrl+" : "", press.shift ? "Shift+" : "", key);
}

void change_zoom(Preferences& preferences, float steps) {
  preferences.zoom =
      std::clamp(preferences.zoom + steps / 8, Preferences::least_zoom, Preferences::most_zoom);
}

constexpr std::pair<const char*, const char*> gestures[] = {
    {"Wheel, drag", "Zoom and pan a graph, picture or chart"},
    {"Double click", "Fit a picture or chart; enter a subgraph"},
    {"F, 1", "Fit the graph; show it at full size"},
    {"Arrows", "Walk along the graph's edges"},
    {"Enter, Backspace", "Enter and leave a subgraph"},
    {"Ctrl+click", "Type a number into a slider"}};

}  // namespace

struct Workspace::Command {
  enum class Needs { nothing, model, inputs, work };

  std::string_view menu;
  const char* label;
  KeyPress key;
  Needs needs;
  void (*act)(Workspace&);
  bool starts_group = false;
};

std::span<const Workspace::Command> Workspace::commands() {
  using enum Command::Needs;
  using W = Workspace&;
  static constexpr Command table[] = {
      {"File", "Open...", with_control('O'), nothing, [](W w) { w.browse_for_model(); }},
      {"File", "Reload", with_control('R'), model, [](W w) { w.project_.reload(); }},
      {"File", "Save asset...", with_control('S'), model,
       [](W w) { save_asset(w.project_, w.browser_); }, true},
      {"File", "Close", with_control('W'), model, [](W w) { w.project_.close(); }, true},
      {"File", "Quit", with_control('Q'), nothing, [](W w) { w.wants_to_quit = true; }},

      {"Run", "Run once", run_key, inputs, [](W w) { w.project_.document.run(); }},
      {"Run", "Run continuously", continuous_key, inputs,
       [](W w) { w.project_.document.set_continuous(!w.project_.document.continuous()); }},
      {"Run", "Stop", stop_key, work, [](W w) { w.project_.document.stop(); }},
      {"Run", "Step to the next layer", step_key, inputs,
       [](W w) { w.project_.document.step(true); }, true},
      {"Run", "Step back", step_back_key, inputs, [](W w) { w.project_.document.step(false); }},
      {"Run", "Find the first NaN", find_nan_key, inputs,
       [](W w) { w.project_.document.find_first_nan(); }, true},

      {"View", "Search the graph", with_control('F'), model,
       [](W w) { w.graph.view.focus_search(); }},
      {"View", "Source or optimised graph", with_control('G'), model,
       [](W w) { w.graph.view.show_optimized(!w.graph.view.shows_optimized()); }},
      {"View", "Tensor", with_control('1'), model, [](W w) { w.analysis = Analysis::tensor; },
       true},
      {"View", "Timings", with_control('2'), model, [](W w) { w.analysis = Analysis::timings; }},
      {"View", "Timeline", with_control('3'), model, [](W w) { w.analysis = Analysis::timeline; }},
      {"View", "Frames", with_control('4'), model, [](W w) { w.analysis = Analysis::frames; }},
      {"View", "Memory", with_control('5'), model, [](W w) { w.analysis = Analysis::memory; }},
      {"View", "Compare", with_control('6'), model, [](W w) { w.analysis = Analysis::compare; }},
      {"View", "Larger text", with_control('+'), nothing,
       [](W w) { change_zoom(w.preferences_, 1); }, true},
      {"View", "Smaller text", with_control('-'), nothing,
       [](W w) { change_zoom(w.preferences_, -1); }},
      {"View", "Reset text and panes", with_control('0'), nothing,
       [](W w) { w.preferences_ = {.recent = w.preferences_.recent}; }},

      {"Help", "Keys and mouse", {function_key(1)}, nothing, [](W w) { w.shows_help_ = true; }}};
  return table;
}

bool Workspace::is_enabled(const Command& command) const {
  using enum Command::Needs;
  const Document& document = project_.document;
  if (command.needs == work) return document.activity().has_value();
  return command.needs == inputs ? document.can_run()
                                 : command.needs == nothing || document.outline();
}

void Workspace::obey(std::span<const KeyPress> keys) {
  for (KeyPress key : keys) {
    key.shift &= key.key != '+';  // which many keyboards need for it
    const auto command = std::ranges::find(commands(), key, &Command::key);
    if (command != commands().end() && is_enabled(*command) && !browser_.is_open() && !shows_help_)
      command->act(*this);
  }
}

void Workspace::browse_for_model() {
  browser_.open({"Open a model", false, model_extensions,
                 preferences_.recent.empty() ? "" : preferences_.recent[0],
                 [this](const std::string& path) { project_.open(path); }});
}

TensorExport Workspace::tensor_export() {
  const auto ask = [this](const std::string& name, const char* extension,
                          std::function<std::vector<std::byte>()> encode) {
    const std::string file = io::safe_file_stems({&name, 1})[0] + extension;
    browser_.open({"Export the tensor",
                   true,
                   {extension},
                   io::join_path(io::parent_of(project_.path()), file),
                   [this, encode = std::move(encode)](const std::string& path) {
                     project_.write_file(path, encode);
                   }});
  };
  const auto npy = [ask](const std::string& name, const Tensor& tensor) {
    ask(name, ".npy", [tensor] { return io::encode_npy(tensor); });
  };
  const auto png = [ask](const std::string& name, const TensorSlice& slice, PictureKind kind,
                         double aspect) {
    ask(name, ".png", [value = slice.value, slicing = slice.slicing, kind, aspect] {
      const Picture picture(*value, slicing, kind, aspect);
      std::vector<Pixel> pixels(static_cast<size_t>(picture.width() * picture.height()));
      picture.paint({}, {}, static_cast<size_t>(picture.width()), pixels);
      io::Image image{picture.width(), picture.height(), 3};
      for (const Pixel pixel : pixels) {
        for (const uint32_t shift : {0, 8, 16})
          image.samples.push_back(static_cast<uint16_t>((pixel >> shift & 255U) * 257));
      }
      return io::encode_png(image);
    });
  };
  return {npy, png};
}

void Workspace::draw_recent_menu() {
  if (!ImGui::BeginMenu("Open recent", !preferences_.recent.empty())) return;
  for (int i = 0; const std::string& path : preferences_.recent) {
    const ImVec2 corner = ImGui::GetCursorScreenPos();
    ImGui::PushID(i++);
    if (ImGui::Selectable("##path", false, 0, {ui::scaled(460), 0})) project_.open(path);
    ImGui::PopID();
    ui::draw_text(corner, path, 0, ui::scaled(460));
  }
  ImGui::EndMenu();
}

void Workspace::draw_run_controls() {
  Document& document = project_.document;
  const auto control = [&](const char* label, const KeyPress& key, bool lit = false) {
    const Command& command = *std::ranges::find(commands(), key, &Command::key);
    ImGui::BeginDisabled(!is_enabled(command));
    if (ui::button(label, text("{} ({})", command.label, key_text(key)), lit)) command.act(*this);
    ImGui::EndDisabled();
    ImGui::SameLine();
  };
  control("Run", run_key);
  control("Continuous", continuous_key, document.continuous());
  control("Step", step_key);
  control("Stop", stop_key);
  ImGui::SameLine(0, ui::scaled(22));

  RunSettings settings = document.settings();
  constexpr ui::Choice backends[] = {
      {"CPU", "Vector kernels, fusion and threads"},
      {"Reference", "Plain kernels and no optimisation: slow, for checking results"},
      {"OpenCL", "The GPU, or the device that HUNCH_OPENCL_DEVICE names"}};
  ui::choose(ui::segments, backends, settings.backend);
  std::vector<std::string> counts;
  for (unsigned n = 1; n <= std::max(std::thread::hardware_concurrency(), 2U); ++n)
    counts.push_back(io::count_text(n, "thread"));
  ImGui::SameLine();
  ImGui::SetNextItemWidth(ui::button_width("00 threads") + ImGui::GetFrameHeight());
  if (int chosen = settings.threads - 1; ui::combo("##threads", counts, chosen))
    settings.threads = chosen + 1;
  project_.set_run_settings(settings);
}

void Workspace::draw_menus() {
  if (!ImGui::BeginMenuBar()) return;
  const float top = std::round(ui::scaled(5));
  // ImGui takes the bar for as high as a button.
  ImGui::PushClipRect({0, 0}, {ImGui::GetWindowWidth(), ImGui::GetFrameHeight() + 2 * top}, false);
  ImGui::SetCursorPos({ImGui::GetStyle().WindowPadding.x, top});
  for (const char* menu : {"File", "Run", "View", "Help"}) {
    const bool open = ImGui::BeginMenu(text("{}##menu", menu).c_str());
    if (!open) {
      ui::observe("menu", menu);
      continue;
    }
    for (const Command& command : commands()) {
      if (command.menu != menu) continue;
      if (command.starts_group) ImGui::Separator();
      if (ImGui::MenuItem(command.label, key_text(command.key).c_str(), false, is_enabled(command)))
        command.act(*this);
      ui::observe("command", command.label);
      if (&command == commands().data()) draw_recent_menu();
    }
    ImGui::EndMenu();
  }
  if (project_.document.outline()) {
    ImGui::SameLine(0, ui::scaled(26));
    draw_run_controls();
    ImGui::SameLine();
    const std::string name = io::name_of(project_.path());
    const float margin = ImGui::GetStyle().WindowPadding.x;
    ImGui::SetCursorPosX(
        std::max(ImGui::GetCursorPosX(), ImGui::GetWindowWidth() - ui::width_of(name) - margin));
    ui::line(name, 0, margin - 1);
    ui::tip(project_.path());
  }
  ImGui::PopClipRect();
  ImGui::EndMenuBar();
}

void Workspace::draw_help() {
  constexpr const char* title = "Keys and mouse";
  if (shows_help_ && !ImGui::IsPopupOpen(title)) ImGui::OpenPopup(title);
  if (!ui::begin_dialog(title, {760, 390})) return;
  const size_t half = (commands().size() + std::size(gestures) + 1) / 2;
  const ImVec2 size{ui::remaining_box().width() * 0.42f, -ImGui::GetFrameHeightWithSpacing()};
  for (const bool is_left : {true, false}) {
    if (compat::begin_child(is_left ? "left" : "right", {is_left ? size.x : 0, size.y})) {
      ui::Form form("keys", 0.32f);
      for (const Command& command : is_left ? commands().first(half) : commands().subspan(half))
        form.fact(key_text(command.key), command.label);
      for (const auto& [gesture, effect] :
           std::span(gestures).first(is_left ? 0 : std::size(gestures)))
        form.fact(gesture, effect);
    }
    ImGui::EndChild();
    if (is_left) ImGui::SameLine();
  }
  if (ui::button("Close", {}, true) || compat::key_pressed(ImGuiKey_Escape)) {
    shows_help_ = false;
    ImGui::CloseCurrentPopup();
  }
  ImGui::EndPopup();
}

}  // namespace hunch::editor
