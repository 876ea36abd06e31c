#include "common/window.h"

#include <imgui_impl_glfw.h>
#include <imgui_impl_opengl3.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace {

void set_style(float scale) {
  ImGuiStyle& style = ImGui::GetStyle();
  style.WindowRounding = 8;
  style.FrameRounding = style.GrabRounding = 4;
  style.WindowBorderSize = 0;
  style.WindowPadding = {12, 10};
  style.ItemSpacing = {8, 6};
  style.Colors[ImGuiCol_WindowBg] = {0.09f, 0.10f, 0.13f, 0.96f};
  style.Colors[ImGuiCol_TextDisabled] = {0.6f, 0.63f, 0.71f, 1};
  style.ScaleAllSizes(scale);
  for (const char* font :
       {"/usr/share/fonts/truetype/roboto/unhinted/RobotoTTF/Roboto-Regular.ttf",
        "C:/Windows/Fonts/segoeui.ttf", "/System/Library/Fonts/Supplemental/Arial.ttf"}) {
    if (std::ifstream(font)) ImGui::GetIO().Fonts->AddFontFromFileTTF(font, 16 * scale);
  }
}

}  // namespace

void quit(const std::string& message) {
  std::fprintf(stderr, "%s\n", message.c_str());
  std::exit(1);
}

Window::Window(const char* title) {
  if (!glfwInit()) quit("There is no display to open a window on.");
  glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
  glfwWindowHint(GLFW_OPENGL_FORWARD_COMPAT, GLFW_TRUE);
  for (const int part : {GLFW_CONTEXT_VERSION_MAJOR, GLFW_CONTEXT_VERSION_MINOR})
    glfwWindowHint(part, 3);
  glfwWindowHint(GLFW_SCALE_TO_MONITOR, GLFW_TRUE);
  window_ = glfwCreateWindow(1280, 720, title, nullptr, nullptr);
  if (window_ == nullptr) quit("This sample needs OpenGL 3.3.");
  glfwMakeContextCurrent(window_);
  glfwSwapInterval(1);
  glfwSetInputMode(window_, GLFW_STICKY_KEYS, GLFW_TRUE);

  ImGui::CreateContext();
  ImGui::GetIO().IniFilename = nullptr;
  int height = 0;
  glfwGetWindowSize(window_, nullptr, &height);
  set_style(height > 720 ? static_cast<float>(height) / 720 : 1);
  ImGui_ImplGlfw_InitForOpenGL(window_, true);
  ImGui_ImplOpenGL3_Init("#version 330");
}

Window::~Window() {
  ImGui_ImplOpenGL3_Shutdown();
  ImGui_ImplGlfw_Shutdown();
  ImGui::DestroyContext();
  glfwTerminate();
}

bool Window::next_frame() {
  if (std::exchange(in_frame_, true)) {
    ImGui::Render();
    glClear(GL_COLOR_BUFFER_BIT);
    ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
    glfwSwapBuffers(window_);
  }
  glfwPollEvents();
  const bool escape = glfwGetKey(window_, GLFW_KEY_ESCAPE) == GLFW_PRESS;
  if (glfwWindowShouldClose(window_) || (escape && !ImGui::GetIO().WantTextInput)) return false;
  ImGui_ImplOpenGL3_NewFrame();
  ImGui_ImplGlfw_NewFrame();
  ImGui::NewFrame();
  return true;
}

bool Window::typed(char character) {
  const ImGuiIO& io = ImGui::GetIO();
  return !io.WantTextInput && io.InputQueueCharacters.contains(static_cast<ImWchar>(character));
}

void Window::begin_panel() {
  ImGui::SetNextWindowPos({ImGui::GetFontSize(), ImGui::GetFontSize()});
  ImGui::Begin("panel", nullptr, ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_AlwaysAutoResize);
}
