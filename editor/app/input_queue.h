// Before version 1.87, ImGui sees only the state of keys and buttons at the start of each frame,
// and so misses a click or a key press that is shorter than one. This spreads them over frames.
#pragma once

#include <deque>

#include "editor/panels/imgui_compat.h"

struct GLFWwindow;

namespace hunch::editor {

class InputQueue {
 public:
  struct Event {
    enum class Kind { move, button, scroll, key, character };
    Kind kind = Kind::move;
    int code = 0;
    int action = 0;
    ImVec2 amount{};
  };

  /// Does nothing where ImGui has a queue of its own.
  void add(const Event& event);
  bool empty() const { return events_.empty(); }
  /// Between the platform back end's NewFrame and ImGui's.
  void feed(GLFWwindow* window);

 private:
  std::deque<Event> events_;
  ImVec2 mouse_{-FLT_MAX, -FLT_MAX};
  bool buttons_[3] = {};
};

}  // namespace hunch::editor
