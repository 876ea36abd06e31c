// What the windowed samples share: a GLFW window with OpenGL 3.3 and Dear ImGui, and a way to stop
// on an error.
#pragma once

#include <GLFW/glfw3.h>
#include <imgui.h>

#include "hunch/result.h"

/// Prints the message, and exits with status 1.
[[noreturn]] void quit(const std::string& message);

/// A game would rather carry on without the model.
template <class T>
T check(hunch::Result<T> result) {
  if (!result) quit(result.error().message);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

class Window {
 public:
  explicit Window(const char* title);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  /// Shows the last ImGui frame and starts the next. False once the user closes the window, or
  /// presses Escape.
  bool next_frame();
  void set_title(const char* title) { glfwSetWindowTitle(window_, title); }

  /// Whether this character was typed, other than into a text field.
  static bool typed(char character);
  /// As ImGui::Begin, for a small fixed panel in the top left corner.
  static void begin_panel();

 private:
  GLFWwindow* window_;
  bool in_frame_ = false;
};
