// A graph view in an ImGui context that has no window and no renderer.
#pragma once

#include <thread>

#include "editor/graph/graph_view.h"
#include "editor/panels/imgui_compat.h"

namespace hunch::test {

class HeadlessGraph {
 public:
  explicit HeadlessGraph(ImVec2 size) : context_(ImGui::CreateContext()) {
    ImGuiIO& io = ImGui::GetIO();
    io.IniFilename = nullptr;
    io.DisplaySize = size;
    io.DeltaTime = 1.0f / 60;
    io.BackendFlags |= ImGuiBackendFlags_RendererHasVtxOffset;
    ImFontConfig font;
    font.SizePixels = 16;
    io.Fonts->AddFontDefault(&font);
    editor::compat::build_fonts_without_renderer();
#if IMGUI_VERSION_NUM < 18700
    for (int key = 0; key < ImGuiKey_COUNT; ++key) io.KeyMap[key] = key;
#endif
  }
  HeadlessGraph(const HeadlessGraph&) = delete;
  HeadlessGraph& operator=(const HeadlessGraph&) = delete;
  ~HeadlessGraph() { ImGui::DestroyContext(context_); }

  /// Returns the number of vertices drawn.
  int frame() {
    ImGui::NewFrame();
    ImGui::SetNextWindowPos({0, 0});
    ImGui::SetNextWindowSize(ImGui::GetIO().DisplaySize);
    ImGui::Begin("graph", nullptr, ImGuiWindowFlags_NoDecoration);
    changes += view.draw() ? 1 : 0;
    ImGui::End();
    ImGui::Render();
    return ImGui::GetDrawData()->TotalVtxCount;
  }

  void settle() {
    for (int quiet = 0; quiet < 3; quiet = view.busy() ? 0 : quiet + 1) {
      frame();
      if (view.busy()) std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }

  void mouse(editor::GraphView::ScreenPoint point, bool down = false, float wheel = 0) {
    ImGuiIO& io = ImGui::GetIO();
#if IMGUI_VERSION_NUM >= 18700
    io.ConfigInputTrickleEventQueue = false;
    io.AddMousePosEvent(point.x, point.y);
    io.AddMouseButtonEvent(0, down);
    io.AddMouseWheelEvent(0, wheel);
#else
    io.MousePos = {point.x, point.y};
    io.MouseDown[0] = down;
    io.MouseWheel = wheel;
#endif
    frame();
  }

  void click(editor::GraphView::ScreenPoint point) {
    for (const bool down : {false, false, true, false}) mouse(point, down);
    settle();
  }

  void press(ImGuiKey key) {
    for (const bool down : {true, false}) {
#if IMGUI_VERSION_NUM >= 18700
      ImGui::GetIO().AddKeyEvent(key, down);
#else
      ImGui::GetIO().KeysDown[key] = down;
#endif
      frame();
    }
    settle();
  }

  void type(const char* text) {
    ImGui::GetIO().AddInputCharactersUTF8(text);
    settle();
  }

  editor::GraphView view;
  int changes = 0;  // of the selection, as `draw` reported them

 private:
  ImGuiContext* context_;
};

}  // namespace hunch::test
