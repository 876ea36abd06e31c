// The editor's panels, for a game that has its own Dear ImGui. Link hunch::editor_panels.
//
//   hunch::EditorPanels panels;
//   // every frame
//   if (ImGui::Begin("Upscaler")) panels.draw(worker);
//   ImGui::End();
//
// Timings are the worker's own. Tensors are recomputed from its inputs by a copy of its model, on a
// thread of the panels, so the game's results and state never change. The panels follow the game's
// ImGui font and style.
#pragma once

#include "hunch/worker.h"

namespace hunch {

/// How the panels make ImGui textures. Without it, pictures of tensors are coarse.
struct PanelTextures {
  /// From rows of 8-bit RGBA with no gap. Returns what ImGui takes as an ImTextureID, or 0.
  uintptr_t (*create)(const uint8_t* pixels, int width, int height, void* user) = nullptr;
  /// Never called in the frame that last drew the texture, but by the panels' destructor.
  void (*destroy)(uintptr_t texture, void* user) = nullptr;
  void* user = nullptr;
};

class EditorPanels {
 public:
  enum class Panel { graph, inspector, tensor, timings, timeline, frames, memory };

  explicit EditorPanels(const PanelTextures& textures = {});
  EditorPanels(EditorPanels&& other) noexcept;
  EditorPanels& operator=(EditorPanels&& other) noexcept;
  ~EditorPanels();

  /// Fills the current ImGui window with a tab for each panel, and turns the worker's profiling on.
  /// It counts as using the worker, allocates, and reads memory that was given to `bind_input`. It
  /// learns nothing during a background run. Given a worker of another Program, it starts afresh.
  void draw(Worker& worker);
  /// The same with one panel, for a layout of the game's own. All panels share one selection.
  void draw(Worker& worker, Panel panel);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hunch
