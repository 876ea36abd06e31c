#include "editor/app/input_queue.h"

#include <GLFW/glfw3.h>
#include <imgui_impl_glfw.h>

#include <algorithm>

namespace hunch::editor {

void InputQueue::add(const Event& event) {
  if (!compat::queues_input) events_.push_back(event);
}

void InputQueue::feed(GLFWwindow* window) {
  if (compat::queues_input) return;
  using enum Event::Kind;
  ImGuiIO& io = ImGui::GetIO();
  bool moved = false;
  for (bool go_on = true; go_on && !events_.empty(); events_.pop_front()) {
    const Event& event = events_.front();
    if (event.kind == move) {
      mouse_ = event.amount;
      moved = true;
    } else if (event.kind == button) {
      if (moved) break;  // an item must be hovered for a frame before it can be clicked
      if (event.code < std::ssize(buttons_)) buttons_[event.code] = event.action == GLFW_PRESS;
      go_on = false;
    } else if (event.kind == scroll) {
      ImGui_ImplGlfw_ScrollCallback(window, event.amount.x, event.amount.y);
    } else if (event.kind == character) {
      ImGui_ImplGlfw_CharCallback(window, static_cast<unsigned>(event.code));
    } else {
      ImGui_ImplGlfw_KeyCallback(window, event.code, 0, event.action, 0);
      go_on = event.code < GLFW_KEY_ESCAPE && !io.KeyCtrl && !io.KeySuper;  // plain typing
    }
  }
  io.MousePos = mouse_;
  std::ranges::copy(buttons_, io.MouseDown);
}

}  // namespace hunch::editor
