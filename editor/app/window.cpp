#include "editor/app/window.h"

#include <GLFW/glfw3.h>
#include <imgui_impl_glfw.h>
#include <imgui_impl_opengl3.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "editor/app/input_queue.h"
#include "editor/panels/theme.h"
#include "internal.h"

namespace hunch::editor {
namespace {

/// ImGui takes this many frames to show all that follows from one event.
constexpr int frames_per_event = 3;
/// Windows's gl.h stops at version 1.1.
constexpr GLint clamp_to_edge = 0x812f;

const char* glfw_error() {
  const char* description = nullptr;
  glfwGetError(&description);
  return description ? description : "no cause was given";
}

struct GlfwLibrary {
  GlfwLibrary() {
    if (!glfwInit())
      fail(ErrorCode::io, "there is no display to open a window on ({})", glfw_error());
  }
  GlfwLibrary(const GlfwLibrary&) = delete;
  GlfwLibrary& operator=(const GlfwLibrary&) = delete;
  ~GlfwLibrary() { glfwTerminate(); }
};

/// Letters and signs go by the keyboard's layout, and digits by their place. 0 for other keys.
int shortcut_key(int key) {
  if (key >= GLFW_KEY_F1 && key <= GLFW_KEY_F12) return function_key(key - GLFW_KEY_F1 + 1);
  if (key >= GLFW_KEY_0 && key <= GLFW_KEY_9) return key;
  const char* name = key == GLFW_KEY_UNKNOWN ? nullptr : glfwGetKeyName(key, 0);
  if (!name) return 0;
  if (name[1] != 0) return key;  // not Latin
  return name[0] >= 'a' && name[0] <= 'z' ? name[0] - 'a' + 'A' : name[0] == '=' ? '+' : name[0];
}

uintptr_t create_texture(const uint8_t* pixels, int width, int height, void* /*user*/) {
  GLuint texture = 0;
  glGenTextures(1, &texture);
  glBindTexture(GL_TEXTURE_2D, texture);
  for (const GLenum filter : {GL_TEXTURE_MIN_FILTER, GL_TEXTURE_MAG_FILTER})
    glTexParameteri(GL_TEXTURE_2D, filter, GL_NEAREST);
  for (const GLenum wrap : {GL_TEXTURE_WRAP_S, GL_TEXTURE_WRAP_T})
    glTexParameteri(GL_TEXTURE_2D, wrap, clamp_to_edge);
  glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
  return texture;
}

void destroy_texture(uintptr_t handle, void* /*user*/) {
  const auto texture = static_cast<GLuint>(handle);
  glDeleteTextures(1, &texture);
}

}  // namespace

struct EditorWindow::State {
  using Kind = InputQueue::Event::Kind;

  /// Returns a window's state to a callback, and asks for the frames that show the event.
  static State& of(GLFWwindow* window) {
    State& state = *static_cast<State*>(glfwGetWindowUserPointer(window));
    state.frames_due = frames_per_event;
    return state;
  }

  void listen() {
    glfwSetWindowUserPointer(window, this);
    glfwSetWindowRefreshCallback(window, [](GLFWwindow* w) { of(w); });
    glfwSetFramebufferSizeCallback(window, [](GLFWwindow* w, int, int) { of(w); });
    glfwSetWindowContentScaleCallback(window, [](GLFWwindow* w, float, float) { of(w); });
    glfwSetWindowFocusCallback(window, [](GLFWwindow* w, int) { of(w); });
    glfwSetDropCallback(window, [](GLFWwindow* w, int count, const char** paths) {
      of(w).dropped.assign(paths, paths + count);
    });
    glfwSetCursorPosCallback(window, [](GLFWwindow* w, double x, double y) {
      of(w).queue.add({Kind::move, 0, 0, {static_cast<float>(x), static_cast<float>(y)}});
    });
    glfwSetCursorEnterCallback(window, [](GLFWwindow* w, int entered) {
      State& state = of(w);
      if (!entered && !ImGui::IsAnyMouseDown())
        state.queue.add({Kind::move, 0, 0, {-FLT_MAX, -FLT_MAX}});
    });
    glfwSetMouseButtonCallback(window, [](GLFWwindow* w, int button, int action, int) {
      of(w).queue.add({Kind::button, button, action});
    });
    glfwSetScrollCallback(window, [](GLFWwindow* w, double x, double y) {
      of(w).queue.add({Kind::scroll, 0, 0, {static_cast<float>(x), static_cast<float>(y)}});
    });
    glfwSetCharCallback(window, [](GLFWwindow* w, unsigned code) {
      of(w).queue.add({Kind::character, static_cast<int>(code)});
    });
    glfwSetKeyCallback(window, [](GLFWwindow* w, int key, int, int action, int modifiers) {
      State& state = of(w);
      state.queue.add({Kind::key, key, action});
      if (action == GLFW_RELEASE || (modifiers & GLFW_MOD_ALT) != 0) return;
      state.keys.push_back({shortcut_key(key),
                            (modifiers & (GLFW_MOD_CONTROL | GLFW_MOD_SUPER)) != 0,
                            (modifiers & GLFW_MOD_SHIFT) != 0});
    });
  }

  /// Pixels for each of the window's own units: 2 on a Retina screen, and 1 on most systems.
  float density() const {
    int units = 0;
    int pixels = 0;
    glfwGetWindowSize(window, &units, nullptr);
    glfwGetFramebufferSize(window, &pixels, nullptr);
    return units > 0 && pixels > 0 ? static_cast<float>(pixels) / static_cast<float>(units) : 1;
  }

  /// What the screen's scale leaves to the application.
  float screen_scale() const {
    float content = 1;
    glfwGetWindowContentScale(window, &content, nullptr);
    return std::clamp(content / density(), 0.5f, 8.f);
  }

  /// Returns the width and height that it drew, in pixels.
  std::pair<int, int> render() const {
    ImGui::Render();
    int width = 0;
    int height = 0;
    glfwGetFramebufferSize(window, &width, &height);
    glViewport(0, 0, width, height);
    const ImVec4 ground = ImGui::ColorConvertU32ToFloat4(theme::canvas);
    glClearColor(ground.x, ground.y, ground.z, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
    return {width, height};
  }

  GlfwLibrary library;
  GLFWwindow* window = nullptr;
  InputQueue queue;
  std::vector<KeyPress> keys;
  std::vector<std::string> dropped;
  std::string title;
  float font_pixels = 0;
  float font_size = 0;
  int frames_due = frames_per_event;
  std::atomic<bool> woken = false;
};

EditorWindow::EditorWindow(Size size) : state_(std::make_unique<State>()) {
  glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
  glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 3);
  glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
  glfwWindowHint(GLFW_OPENGL_FORWARD_COMPAT, GLFW_TRUE);
  glfwWindowHint(GLFW_DEPTH_BITS, 0);
  glfwWindowHint(GLFW_STENCIL_BITS, 0);
  glfwWindowHint(GLFW_SCALE_TO_MONITOR, GLFW_TRUE);
  GLFWwindow* window = state_->window = glfwCreateWindow(
      static_cast<int>(size.width), static_cast<int>(size.height), "Hunch", nullptr, nullptr);
  if (!window)
    fail(ErrorCode::unsupported, "cannot open a window with OpenGL 3.3 ({})", glfw_error());
  glfwSetWindowSizeLimits(window, 640, 400, GLFW_DONT_CARE, GLFW_DONT_CARE);
  glfwMakeContextCurrent(window);
  glfwSwapInterval(1);
  state_->listen();

  IMGUI_CHECKVERSION();
  ImGui::CreateContext();
  ImGuiIO& io = ImGui::GetIO();
  io.IniFilename = nullptr;
  io.ConfigInputTextCursorBlink = false;  // which would need frames while nothing happens
  // With callbacks of its own, the back end passes each event on to ours.
  ImGui_ImplGlfw_InitForOpenGL(window, compat::queues_input);
  ImGui_ImplOpenGL3_Init("#version 330");
}

EditorWindow::~EditorWindow() {
  ImGui_ImplOpenGL3_Shutdown();
  ImGui_ImplGlfw_Shutdown();
  ImGui::DestroyContext();
}

void EditorWindow::wait(double seconds) {
  seconds > 0 && !state_->woken ? glfwWaitEventsTimeout(seconds) : glfwPollEvents();
  if (state_->woken.exchange(false)) state_->frames_due = std::max(state_->frames_due, 2);
}

void EditorWindow::wake() {
  state_->woken = true;
  glfwPostEmptyEvent();
}

bool EditorWindow::needs_frame() const {
  return state_->frames_due > 0 || state_->woken || ImGui::IsAnyMouseDown();
}

void EditorWindow::begin_frame(float zoom) {
  State& state = *state_;
  const float scale = state.screen_scale() * zoom;
  const float pixels = std::round(theme::base_font_size * scale * state.density());
  const float size = pixels / state.density();
  if (pixels != state.font_pixels || size != state.font_size) {
    if (state.font_pixels == 0 || !compat::scales_fonts) load_fonts(pixels);
    // The back end makes them again, with the new font.
    if (state.font_pixels != 0 && !compat::scales_fonts) ImGui_ImplOpenGL3_DestroyDeviceObjects();
    theme::apply_style(scale);
    compat::set_font_size(size, state.density());
    state.font_pixels = pixels;
    state.font_size = size;
    state.frames_due = frames_per_event;
  }
  ImGui_ImplOpenGL3_NewFrame();
  ImGui_ImplGlfw_NewFrame();
  const bool had_input = !state.queue.empty() || compat::has_queued_input();
  state.frames_due = had_input ? frames_per_event - 1 : std::max(state.frames_due - 1, 0);
  state.queue.feed(state.window);
  ImGui::NewFrame();
}

void EditorWindow::present() {
  state_->render();
  glfwSwapBuffers(state_->window);
}

io::Image EditorWindow::present_and_read() {
  const auto [width, height] = state_->render();
  const auto row = static_cast<size_t>(width) * 3;
  io::Image image{width, height, 3, std::vector<uint16_t>(row * static_cast<size_t>(height))};
  glPixelStorei(GL_PACK_ALIGNMENT, 1);
  for (int y = 0; y < height; ++y) {
    glReadPixels(0, height - 1 - y, width, 1, GL_RGB, GL_UNSIGNED_SHORT,
                 &image.samples[row * static_cast<size_t>(y)]);
  }
  glfwSwapBuffers(state_->window);
  return image;
}

std::vector<KeyPress> EditorWindow::take_keys() { return std::exchange(state_->keys, {}); }
std::vector<std::string> EditorWindow::take_dropped_files() {
  return std::exchange(state_->dropped, {});
}
bool EditorWindow::closing() const { return glfwWindowShouldClose(state_->window) != 0; }

EditorWindow::Size EditorWindow::size() const {
  int width = 0;
  int height = 0;
  glfwGetWindowSize(state_->window, &width, &height);
  const float scale = state_->screen_scale();
  return {static_cast<float>(width) / scale, static_cast<float>(height) / scale};
}

void EditorWindow::set_title(const std::string& title) {
  if (std::exchange(state_->title, title) != title)
    glfwSetWindowTitle(state_->window, title.c_str());
}

PanelTextures EditorWindow::textures() { return {create_texture, destroy_texture}; }

}  // namespace hunch::editor
