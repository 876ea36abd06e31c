// The editor: a window, a project, and the loop that draws only when there is something new.
#pragma once

#include <chrono>

#include "editor/app/workspace.h"

namespace hunch::editor {

class Application {
 public:
  /// With no path, nothing is remembered. Throws if no window can be opened.
  explicit Application(std::string preferences_path);
  ~Application();

  /// Waits for news, for at most `seconds`, and draws a frame if there is any. Returns whether it
  /// did.
  bool turn(double seconds = 1);
  /// No work is under way, and the latest frame shows all that has happened.
  bool is_settled() const;
  bool is_closing() const { return window_.closing() || workspace.wants_to_quit; }
  /// Draws a frame, and returns it.
  io::Image screenshot();
  /// The process's CPU time while the latest frame was built, before OpenGL drew it.
  double frame_seconds() const { return frame_seconds_; }

 private:
  using Time = std::chrono::steady_clock::time_point;

  void build_frame();
  void remember();

  std::string preferences_path_;
  Preferences preferences_;
  Preferences remembered_;
  EditorWindow window_;
  Time drawn_{};
  Time looked_at_files_{};
  bool was_busy_ = false;
  double frame_seconds_ = 0;

 public:
  Project project;
  Workspace workspace;
};

}  // namespace hunch::editor
