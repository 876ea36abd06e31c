// The panels on a game's worker.
#include "hunch/editor_panels.h"

#include "editor/document/worker_watch.h"
#include "editor/panels/graph_panel.h"
#include "editor/panels/panels.h"
#include "editor/panels/tensor_panel.h"
#include "internal.h"

namespace hunch {

struct EditorPanels::State {
  explicit State(const PanelTextures& textures) : tensor(textures) {}

  /// False if there is nothing to draw but the error.
  bool watch(Worker& worker, Panel panel) {
    const editor::WorkerWatch::Needs needs{
        .inputs = panel != Panel::timings && panel != Panel::memory,
        .trace = panel == Panel::timeline && !timeline.zoomed()};
    const Status status =
        guarded([&] { watcher.update(worker, document, needs, ImGui::GetTime()); });
    if (!status) editor::ui::placeholder(status.error().message, editor::theme::error);
    return status.ok();
  }

  void draw(Panel panel) {
    switch (panel) {
      case Panel::graph:
        return graph.draw(document);
      case Panel::inspector:
        if (document.selection().layer) editor::draw_layer_inspector(document);
        if (document.selection().layer) editor::ui::heading("Model");
        return editor::draw_model_inspector(document);
      case Panel::tensor:
        if (!document.notice.text.empty())
          editor::ui::paragraph(document.notice.text, editor::theme::warning);
        return tensor.draw(document);
      case Panel::timings:
        return timings.draw(document);
      case Panel::timeline:
        return timeline.draw(document);
      case Panel::frames:
        return frames.draw(document);
      case Panel::memory:
        return memory.draw(document);
    }
  }

  editor::Document document;
  editor::WorkerWatch watcher;
  editor::GraphPanel graph;
  editor::TensorPanel tensor;
  editor::TimingsPanel timings;
  editor::TimelinePanel timeline;
  editor::FramesPanel frames;
  editor::MemoryPanel memory;
  Panel tab = Panel::timings;
  uint64_t reveals = 0;
};

EditorPanels::EditorPanels(const PanelTextures& textures)
    : state_(std::make_unique<State>(textures)) {}
EditorPanels::EditorPanels(EditorPanels&& other) noexcept = default;
EditorPanels& EditorPanels::operator=(EditorPanels&& other) noexcept = default;
EditorPanels::~EditorPanels() = default;

void EditorPanels::draw(Worker& worker) {
  namespace ui = editor::ui;
  constexpr ui::Choice names[] = {{"Graph"},    {"Inspector"}, {"Tensor"}, {"Timings"},
                                  {"Timeline"}, {"Frames"},    {"Memory"}};
  if (std::exchange(state_->reveals, state_->document.reveals()) != state_->document.reveals()) {
    state_->tab = Panel::tensor;
  }
  ImGui::PushID("hunch tabs");
  ui::choose(ui::tabs, names, state_->tab);
  ImGui::PopID();
  draw(worker, state_->tab);
}

void EditorPanels::draw(Worker& worker, Panel panel) {
  // A window that takes its size from its content has no room to fill.
  const ImVec2 room = ImGui::GetContentRegionAvail();
  const ImVec2 least{editor::ui::scaled(480), editor::ui::scaled(260)};
  const ImVec2 size =
      room.y < ImGui::GetFrameHeight() ? ImVec2(std::max(room.x, least.x), least.y) : ImVec2();
  ImGui::PushID(static_cast<int>(panel));
  const bool visible = editor::compat::begin_child("hunch panel", size);
  if (visible && state_->watch(worker, panel)) state_->draw(panel);
  ImGui::EndChild();
  ImGui::PopID();
}

}  // namespace hunch
