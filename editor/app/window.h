// The editor's window: GLFW, OpenGL and an ImGui context. A process has at most one at a time.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hunch/editor_panels.h"
#include "tools/io/image.h"

namespace hunch::editor {

struct KeyPress {
  /// An upper-case character, or one of `function_key`.
  int key = 0;
  bool control = false;  // or Command
  bool shift = false;

  bool operator==(const KeyPress& other) const = default;
};

constexpr int function_key(int number) { return 256 + number; }

class EditorWindow {
 public:
  struct Size {
    float width = 0;
    float height = 0;
  };

  /// The size is before the screen's own scale. Throws if there is no display or no OpenGL 3.3.
  explicit EditorWindow(Size size);
  ~EditorWindow();

  /// Returns when there is an event, or `wake` is called, or the time is up.
  void wait(double seconds);
  /// Any thread may call it.
  void wake();
  /// Something has happened that the latest frames may not show.
  bool needs_frame() const;

  /// `zoom` multiplies the screen's own scale.
  void begin_frame(float zoom);
  /// Ends ImGui's frame, and shows it.
  void present();
  /// The same, and returns its pixels.
  io::Image present_and_read();

  /// What has happened since the last call.
  std::vector<KeyPress> take_keys();
  std::vector<std::string> take_dropped_files();
  bool closing() const;

  Size size() const;
  void set_title(const std::string& title);
  static PanelTextures textures();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Replaces the fonts of the current ImGui context. With none on the system, it has ImGui's own.
void load_fonts(float pixels);

}  // namespace hunch::editor
