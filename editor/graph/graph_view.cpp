#include "editor/graph/graph_view.h"

#include <map>

#include "editor/graph/minimap.h"
#include "editor/graph/navigator.h"
#include "editor/panels/theme.h"
#include "editor/panels/widgets.h"
#include "internal.h"

namespace hunch::editor {

using graph::Box;
using graph::point_of;
using graph::Spot;
using graph::vec;
using graph::Vec2;

struct GraphView::State {
  graph::Navigator navigator;
  GraphDecorations decorations;
  ColorMode mode = ColorMode::family;
  graph::Coloring coloring;
  bool recolor = true;
  graph::Minimap minimap;
  bool show_minimap = true;

  std::array<char, 256> query{};
  bool focus_search = false;
  int searching_frames = 0;  // outlasts the frames in which Enter takes the focus away
  bool fit = false;
  bool on_show = true;  // the latest `draw` had room for the canvas
  double idle_at = 0;   // when the navigator last had no work, so that quick work shows no notice
  std::optional<Spot> hovered;
  std::optional<int> hovered_wire;
  std::map<std::string_view, Vec2> controls;

  void draw_toolbar() {
    const float width = ImGui::GetContentRegionAvail().x;
    const float spacing = ImGui::GetStyle().ItemSpacing.x;
    const float switch_width = ui::button_width("Source") + ui::button_width("Optimised") + 1;
    const float combo_width = ui::button_width("By back end") + ImGui::GetFrameHeight();
    const float rest = switch_width + combo_width + ui::button_width("Fit") +
                       ui::button_width("Map") + 4 * spacing;
    draw_search(std::clamp(std::floor(width - rest) - 1, theme::scaled(130), theme::scaled(300)));

    ui::same_line_if_fits(switch_width);
    const bool optimized = navigator.wanted().optimized;
    if (toggle("Source", !optimized)) navigator.show_optimized(false);
    name_control("source", "The layers as they are in the file");
    ImGui::SameLine(0, 1);
    if (toggle("Optimised", optimized)) navigator.show_optimized(true);
    name_control("optimized",
                 "The layers after folding and fusing. Each lists those that it absorbed.");

    ui::same_line_if_fits(combo_width);
    ImGui::SetNextItemWidth(combo_width);
    int choice = static_cast<int>(mode);
    if (ImGui::Combo("##color", &choice,
                     "By family\0By time\0By memory\0By back end\0By error\0")) {
      mode = static_cast<ColorMode>(choice);
      recolor = true;
    }
    name_control("color", "What the colours show");

    ui::same_line_if_fits(ui::button_width("Fit"));
    fit = ImGui::Button("Fit") || fit;
    name_control("fit",
                 "Show the whole graph (F). 1 goes back to full size.\n"
                 "The wheel zooms; with Shift it scrolls.");
    ui::same_line_if_fits(ui::button_width("Map"));
    if (toggle("Map", show_minimap)) show_minimap = !show_minimap;
    name_control("minimap", "Show or hide the minimap");
  }

  static bool toggle(const char* label, bool on) {
    // A game's own style may colour every button as if it were on.
    const ImU32 color = on ? theme::accent_fill : theme::raised;
    ImGui::PushStyleColor(ImGuiCol_Button, color);
    ImGui::PushStyleColor(ImGuiCol_ButtonHovered, graph::mixed(color, theme::text, 0.1f));
    const bool pressed = ImGui::Button(label);
    ImGui::PopStyleColor(2);
    return pressed;
  }

  void name_control(std::string_view name, const char* tip) {
    controls[name] =
        Box{point_of(ImGui::GetItemRectMin()), point_of(ImGui::GetItemRectMax())}.center();
    if (ImGui::IsItemHovered() && !ImGui::IsItemActive()) ImGui::SetTooltip("%s", tip);
  }

  void draw_search(float width) {
    if (std::exchange(focus_search, false)) ImGui::SetKeyboardFocusHere();
    ImGui::SetNextItemWidth(width);
    const std::string before = query.data();
    const bool entered = ImGui::InputTextWithHint(
        "##search", "Search", query.data(), query.size(),
        ImGuiInputTextFlags_EnterReturnsTrue | ImGuiInputTextFlags_AutoSelectAll);
    if (ImGui::IsItemDeactivated() && compat::key_pressed(ImGuiKey_Escape)) query[0] = 0;
    name_control("search",
                 "Find layers by name, type or tensor (/).\nEnter selects the next, Shift+Enter "
                 "the one before.");
    searching_frames = ImGui::IsItemActive() || entered ? 3 : std::max(searching_frames - 1, 0);
    if (before != query.data()) {
      navigator.search(query.data());
      minimap.invalidate();
    }
    if (entered) {
      navigator.step_match(!ImGui::GetIO().KeyShift);
      focus_search = true;
    }
    if (query[0] == 0) return;

    const size_t count = navigator.matches().size();
    const std::optional<size_t> current = navigator.current_match();
    const std::string tally =
        current ? text("{} of {}", *current + 1, count) : text("{} found", count);
    const ImVec2 padding = ImGui::GetStyle().FramePadding;
    const float left = ImGui::GetItemRectMax().x - padding.x - ImGui::CalcTextSize(tally.c_str()).x;
    if (ImGui::GetItemRectMin().x + 2 * padding.x + ImGui::CalcTextSize(query.data()).x > left)
      return;
    ImGui::GetWindowDrawList()->AddText({left, ImGui::GetItemRectMin().y + padding.y},
                                        count > 0 ? theme::dim_text : theme::error, tally.c_str());
  }

  void draw_breadcrumbs() {
    const std::vector<graph::PathStep>& path = navigator.scene()->subject.path;
    const Box& canvas = navigator.camera.screen;
    const Vec2 start = canvas.min + Vec2{1, 1} * theme::scaled(8);
    ImGui::SetCursorScreenPos(vec(start));
    for (size_t depth = 0; depth <= path.size() && !path.empty(); ++depth) {
      // A label would treat "##" in a name as markup.
      const std::string text = depth == 0 ? "Model" : "» " + path[depth - 1].label;
      const ImVec2 padding = ImGui::GetStyle().FramePadding;
      const float width = compat::text_width(text, ImGui::GetFontSize()) + 2 * padding.x;
      if (depth > 0 && ImGui::GetItemRectMax().x + width < canvas.max.x) ImGui::SameLine(0, 2);
      if (ImGui::GetCursorScreenPos().x < start.x) {
        ImGui::SetCursorScreenPos({start.x, ImGui::GetCursorScreenPos().y});
      }
      ImGui::PushID(static_cast<int>(depth));
      if (ImGui::Button("##crumb", {width, 0})) navigator.leave_to(depth);
      ImGui::PopID();
      if (depth == 0)
        name_control("model", "Back to the whole model. Backspace goes up one level.");
      ImGui::GetWindowDrawList()->AddText(
          vec(point_of(ImGui::GetItemRectMin()) + point_of(padding)),
          depth == path.size() ? theme::text : theme::accent, text.c_str());
    }
  }

  void enter_first_subgraph(int card) {
    for (const graph::CardRow& row : navigator.scene()->cards[card].rows) {
      if (row.subgraph != nullptr) return navigator.enter(card, *row.subgraph);
    }
  }

  // The canvas must be ImGui's latest item.
  void handle_mouse(bool clicked) {
    const ImGuiIO& io = ImGui::GetIO();
    const graph::Scene& scene = *navigator.scene();
    graph::Camera& camera = navigator.camera;
    const auto pan = [&](Vec2 pixels) {
      camera.jump({camera.view().center - pixels * (1 / camera.scale()), camera.view().zoom});
    };
    const bool dragged =
        std::ranges::any_of(std::array{0, 1, 2}, [](int b) { return ImGui::IsMouseDragging(b); });
    if (ImGui::IsItemActive() && dragged) return pan(point_of(io.MouseDelta));
    if (!ImGui::IsItemHovered()) return;
    const Vec2 mouse = point_of(io.MousePos);
    if (io.MouseWheel != 0 || io.MouseWheelH != 0) {
      if (io.KeyShift || io.MouseWheel == 0) {
        pan(Vec2{io.MouseWheelH, io.MouseWheel} * theme::scaled(80));
      } else {
        camera.zoom_about(mouse, std::pow(1.2f, io.MouseWheel));
      }
    }

    hovered = scene.spot_at(camera.to_graph(mouse));
    if (hovered && camera.view().zoom < graph::detail_zoom) hovered->row = -1;
    if (!hovered)
      hovered_wire = scene.wire_at(camera.to_graph(mouse), 5 / std::max(camera.view().zoom, 0.2f));
    const Attribute* subgraph = hovered && hovered->row >= 0
                                    ? scene.cards[hovered->card].rows[hovered->row].subgraph
                                    : nullptr;
    if (hovered && subgraph == nullptr && ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left)) {
      camera.reveal(scene.layout.nodes[hovered->card]);
      enter_first_subgraph(hovered->card);
    }
    if (!clicked || !ImGui::IsMouseReleased(ImGuiMouseButton_Left) || ui::was_dragged()) return;
    if (hovered_wire) {
      navigator.pick(Spot{scene.wires[*hovered_wire].from}, scene.wires[*hovered_wire].output);
    } else {
      navigator.pick(hovered);
    }
    if (subgraph != nullptr) navigator.enter(hovered->card, *subgraph);
  }

  void handle_keys() {
    const ImGuiIO& io = ImGui::GetIO();
    if (!ImGui::IsWindowFocused() || io.WantTextInput || io.KeyCtrl || io.KeyAlt) return;
    graph::Camera& camera = navigator.camera;
    const auto [center, zoom] = camera.goal();
    const std::optional<Spot> selected = navigator.selected();
    if (compat::typed('f') || compat::typed('F')) fit = true;
    if (compat::typed('/')) focus_search = true;
    if (compat::typed('+') || compat::typed('=')) camera.glide({center, zoom * 1.4f});
    if (compat::typed('-')) camera.glide({center, zoom / 1.4f});
    if (compat::typed('1'))
      camera.glide({selected ? navigator.scene()->box_of(*selected).center() : center, 1});

    const float page = 0.8f * camera.screen.height() / (zoom * camera.unit);
    const auto scroll = [&, x = center.x, z = zoom](ImGuiKey key, float y) {
      if (compat::key_pressed(key)) camera.glide({{x, y}, z});
    };
    scroll(ImGuiKey_PageUp, center.y - page);
    scroll(ImGuiKey_PageDown, center.y + page);
    scroll(ImGuiKey_Home, camera.content.min.y + page / 2);
    scroll(ImGuiKey_End, camera.content.max.y - page / 2);

    if (compat::key_pressed(ImGuiKey_UpArrow)) navigator.walk(0, -1);
    if (compat::key_pressed(ImGuiKey_DownArrow)) navigator.walk(0, 1);
    if (compat::key_pressed(ImGuiKey_LeftArrow)) navigator.walk(-1, 0);
    if (compat::key_pressed(ImGuiKey_RightArrow)) navigator.walk(1, 0);
    if (compat::key_pressed(ImGuiKey_Enter, false) && selected)
      enter_first_subgraph(selected->card);
    if (compat::key_pressed(ImGuiKey_Backspace, false))
      navigator.leave_to(navigator.wanted().path.size() - 1);
  }

  void update_scene() {
    if (navigator.outdated()) {
      graph::FontWidths font;
      for (char c = ' '; c <= '~'; ++c) {
        font.widths[c] = compat::text_width({&c, 1}, ImGui::GetFontSize()) / ImGui::GetFontSize();
      }
      navigator.set_font(font);
    }
    recolor = navigator.update() || recolor;
    if (navigator.scene() == nullptr || !std::exchange(recolor, false)) return;
    coloring = graph::color_scene(*navigator.scene(), decorations, mode);
    minimap.invalidate();
  }

  // Shows work under way, or a problem, along the top of the canvas.
  void draw_notice() const {
    const bool waiting = navigator.working() && ImGui::GetTime() - idle_at > 0.15;
    const char* text = waiting ? "Laying out..." : navigator.problem().c_str();
    if (*text == 0) return;
    const Box& canvas = navigator.camera.screen;
    const float wrap = std::max(canvas.width() - theme::scaled(48), 1.0f);
    const Vec2 size = point_of(ImGui::CalcTextSize(text, nullptr, false, wrap));
    const Vec2 corner{std::round(canvas.center().x - size.x / 2), canvas.min.y + theme::scaled(16)};
    const Box plate = Box{corner, corner + size}.grown(theme::scaled(8));
    ImDrawList& list = *ImGui::GetWindowDrawList();
    list.AddRectFilled(vec(plate.min), vec(plate.max), theme::raised, theme::scaled(6));
    list.AddText(nullptr, 0, vec(corner), waiting ? theme::text : theme::warning, text, nullptr,
                 wrap);
  }

  void draw_canvas() {
    const Vec2 corner = point_of(ImGui::GetCursorScreenPos());
    const float legend = std::round(theme::scaled(24));
    const Vec2 size = point_of(ImGui::GetContentRegionAvail()) - Vec2{0, legend};
    on_show = size.x >= 1 && size.y >= 1;
    if (!on_show) return;
    const float strip =
        show_minimap && size.x > theme::scaled(280) ? std::round(theme::scaled(72)) : 0;
    graph::Camera& camera = navigator.camera;
    camera.screen = {corner, corner + size - Vec2{strip, 0}};
    camera.unit = theme::scaled(1);
    controls["canvas"] = camera.screen.center();
    if (!navigator.working() || navigator.outdated()) idle_at = ImGui::GetTime();
    update_scene();

    const bool clicked = compat::background_button("canvas", vec(camera.screen.max - corner),
                                                   ImGuiButtonFlags_MouseButtonLeft |
                                                       ImGuiButtonFlags_MouseButtonRight |
                                                       ImGuiButtonFlags_MouseButtonMiddle);
    ImDrawList& list = *ImGui::GetWindowDrawList();
    list.AddRectFilled(vec(corner), vec(corner + size), theme::canvas);
    if (navigator.scene() == nullptr) return draw_notice();

    hovered.reset();
    hovered_wire.reset();
    handle_mouse(clicked);
    handle_keys();
    if (std::exchange(fit, false)) camera.glide(camera.fitted());
    camera.advance(ImGui::GetIO().DeltaTime);

    const graph::SceneFrame picture{*navigator.scene(),   coloring, decorations,  camera,
                                    navigator.selected(), hovered,  hovered_wire, navigator.found(),
                                    searching_frames > 0};
    list.PushClipRect(vec(camera.screen.min), vec(camera.screen.max), true);
    graph::paint_graph(picture);
    list.PopClipRect();
    graph::paint_legend(coloring, {corner + Vec2{0, size.y}, corner + size + Vec2{0, legend}});
    draw_breadcrumbs();
    draw_notice();
    if (strip > 0) {
      const auto held = minimap.draw(picture, {{camera.screen.max.x, corner.y}, corner + size});
      if (held) camera.jump({*held, camera.view().zoom});
    }
    if (!ImGui::IsAnyMouseDown() && !camera.gliding()) graph::show_tooltip(picture);
  }
};

GraphView::GraphView() : state_(std::make_unique<State>()) {}
GraphView::~GraphView() = default;

void GraphView::set_model(const Model& model) {
  state_->navigator.set_model(model, false);
  state_->query = {};
  state_->navigator.search({});
  set_decorations({});
}

void GraphView::reload_model(const Model& model) { state_->navigator.set_model(model, true); }

void GraphView::set_decorations(GraphDecorations decorations) {
  state_->decorations = std::move(decorations);
  state_->recolor = true;
}

bool GraphView::draw() {
  ImGui::PushID(this);
  state_->draw_toolbar();
  state_->on_show = false;
  if (compat::begin_child("graph", {0, 0}, false,
                          ui::no_scrolling | ImGuiWindowFlags_NoMove | ImGuiWindowFlags_NoNav)) {
    state_->draw_canvas();
  }
  ImGui::EndChild();
  ImGui::PopID();
  return state_->navigator.take_picked();
}

bool GraphView::busy() const {
  // Only drawing moves things on, so a hidden view would be busy for ever.
  if (!state_->on_show) return false;
  return state_->navigator.working() || state_->navigator.camera.gliding() || state_->focus_search;
}

const GraphSelection& GraphView::selection() const { return state_->navigator.selection(); }
void GraphView::select(std::optional<uint32_t> layer_id) { state_->navigator.select(layer_id); }
ColorMode GraphView::color_mode() const { return state_->mode; }

void GraphView::set_color_mode(ColorMode mode) {
  state_->recolor = std::exchange(state_->mode, mode) != mode || state_->recolor;
}

bool GraphView::shows_optimized() const { return state_->navigator.wanted().optimized; }
void GraphView::show_optimized(bool on) { state_->navigator.show_optimized(on); }
void GraphView::fit() { state_->fit = true; }
void GraphView::focus_search() { state_->focus_search = true; }

std::optional<GraphView::ScreenPoint> GraphView::locate_control(std::string_view name) const {
  const auto control = state_->controls.find(name);
  if (control == state_->controls.end()) return std::nullopt;
  return control->second;
}

std::optional<GraphView::ScreenPoint> GraphView::locate_layer(uint32_t layer_id) const {
  const graph::Scene* scene = state_->navigator.scene();
  if (scene == nullptr || !scene->spots.contains(layer_id)) return std::nullopt;
  return state_->navigator.camera.to_screen(scene->box_of(scene->spots.at(layer_id)).center());
}

}  // namespace hunch::editor
