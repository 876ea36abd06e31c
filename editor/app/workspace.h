// All that is in the window: the menus, the panes and their panels.
#pragma once

#include "editor/app/preferences.h"
#include "editor/app/project_panels.h"
#include "editor/app/window.h"
#include "editor/panels/graph_panel.h"
#include "editor/panels/panels.h"
#include "editor/panels/tensor_panel.h"

namespace hunch::editor {

class Workspace {
 public:
  enum class Analysis { tensor, timings, timeline, frames, memory, compare };

  Workspace(Project& project, Preferences& preferences, const PanelTextures& textures);

  /// Fills ImGui's display. `keys` were pressed since the last frame.
  void draw(std::span<const KeyPress> keys);
  /// Whether the window changes from frame to frame without any input.
  bool is_moving() const { return project_.document.outline() && graph.view.busy(); }

  GraphPanel graph;
  Analysis analysis = Analysis::tensor;
  bool wants_to_quit = false;

 private:
  enum class Inspection { layer, model };
  enum class Setup { inputs, import };

  // workspace_commands.cpp

  struct Command;
  static std::span<const Command> commands();
  bool is_enabled(const Command& command) const;
  void obey(std::span<const KeyPress> keys);
  void draw_menus();
  void draw_recent_menu();
  void draw_run_controls();
  void draw_help();
  void browse_for_model();
  TensorExport tensor_export();

  // workspace.cpp

  void follow_document();
  void draw_welcome();
  void draw_error();
  void draw_panes(const ui::Rect& area);
  void draw_analysis();
  void draw_status(const ui::Rect& area);

  Project& project_;
  Preferences& preferences_;
  FileBrowser browser_;
  TensorPanel tensor_;
  TimingsPanel timings_;
  TimelinePanel timeline_;
  FramesPanel frames_;
  MemoryPanel memory_;
  ComparePanel compare_;
  Inspection inspection_ = Inspection::model;
  Setup setup_ = Setup::inputs;
  bool shows_help_ = false;

  // What `follow_document` saw last.
  std::string path_;
  Selection selection_;
  uint64_t reveals_ = 0;
};

}  // namespace hunch::editor
