// Draws a scene at half size, and has a network double it, texture to texture. The network gets a
// budget in each frame, and takes as many frames as it needs.
#include <algorithm>
#include <cstdio>

#include "hunch/opengl.h"
#include "render.h"
#include "shaders.h"
#include "upscaler_hunch.h"

namespace {

constexpr int width = 320, height = 180;
constexpr hunch::TextureOptions bottom_up{.flip_y = true};

struct Game {
  GLuint scene = make_shader(scene_shader);
  GLuint cubic = make_shader(bicubic_shader);
  Target half{width, height};
  Target upscaled{2 * width, 2 * height};
  Target bicubic{2 * width, 2 * height};
  Target truth{2 * width, 2 * height};

  hunch::Context context{{.threads = 0, .opencl = {.share_with_opengl = true}}};
  hunch::Model model = check(hunch::Model::load_memory(upscaler_hunch()));
  hunch::GlTexture input = check(hunch::GlTexture::wrap(context, glfwGetProcAddress, half.texture));
  hunch::GlTexture output =
      check(hunch::GlTexture::wrap(context, glfwGetProcAddress, upscaled.texture));
  hunch::Worker worker = check(make_worker(hunch::Backend::cpu));

  float budget_ms = 6;
  bool on_gpu = false;
  bool paused = false;
  float time = 0;
  float drawn_time = 0;  // of what is in `half`
  int frames = 0;        // that the present run has had
  int frames_per_run = 0;
  std::string note;

  hunch::Result<hunch::Worker> make_worker(hunch::Backend backend) {
    hunch::Result<hunch::Worker> made =
        context.make_worker(model, {.backend = backend, .trace_slices = 4096});
    if (!made) return made;
    check(input.feed(*made, "image", bottom_up));
    check(output.receive(*made, "upscaled", bottom_up));
    check(made->prepare());
    return made;
  }

  void switch_to(bool gpu) {
    worker.cancel();
    auto made = make_worker(gpu ? hunch::Backend::opencl : hunch::Backend::cpu);
    note = made ? "" : made.error().message;
    if (!made) return;
    worker = *std::move(made);
    on_gpu = gpu;
  }

  // One frame's share of the work. Returns whether `upscaled` has a new picture.
  bool upscale() {
    if (worker.idle()) {
      half.fill(scene, drawn_time = time);
      check(input.feed(worker, "image", bottom_up));
      check(worker.schedule());
      frames = 0;
    }
    ++frames;
    const std::chrono::microseconds budget(static_cast<int>(1000 * budget_ms));
    if (check(worker.step(budget)) != hunch::Progress::done) return false;
    check(output.present());
    frames_per_run = frames;
    return true;
  }

  // Against the scene drawn at full size.
  std::string measure() const {
    truth.fill(scene, drawn_time);
    char text[100];
    std::snprintf(text, sizeof text, "network %.2f dB, bicubic %.2f dB", upscaled.psnr(truth),
                  bicubic.psnr(truth));
    return text;
  }
};

// Bicubic to the left of `split`, and the network's picture to its right.
void draw_pictures(const Game& game, float split) {
  ImDrawList& list = *ImGui::GetBackgroundDrawList();
  const ImVec2 size = ImGui::GetIO().DisplaySize;
  const float x = split * size.x;
  list.AddImage((ImTextureID)uintptr_t{game.bicubic.texture}, {0, 0}, {x, size.y}, {0, 1},
                {split, 0});
  list.AddImage((ImTextureID)uintptr_t{game.upscaled.texture}, {x, 0}, size, {split, 1}, {1, 0});

  const float em = ImGui::GetFontSize();
  const ImU32 dark = IM_COL32(23, 26, 33, 240);
  list.AddRectFilled({x - 4.6f * em, size.y - 3 * em}, {x + 4.6f * em, size.y - em}, dark, em);
  list.AddText({x - 3.7f * em, size.y - 2.5f * em}, IM_COL32_WHITE, "Bicubic");
  list.AddText({x + 0.6f * em, size.y - 2.5f * em}, IM_COL32_WHITE, "Network");
  list.AddRectFilled({x - 1, 0}, {x + 1, size.y}, IM_COL32_WHITE);
}

// The latest 120 times.
class TimeGraph {
 public:
  void draw(const char* name, double seconds, float top_ms) {
    std::shift_left(times_.begin(), times_.end(), 1);
    times_.back() = static_cast<float>(1000 * seconds);
    ImGui::Text("%s: %.1f ms, at worst %.1f", name, times_.back(), std::ranges::max(times_));
    ImGui::PushID(name);
    ImGui::PlotHistogram("##graph", times_.data(), static_cast<int>(times_.size()), 0, nullptr, 0,
                         top_ms, {16 * ImGui::GetFontSize(), 2.2f * ImGui::GetFontSize()});
    ImGui::PopID();
  }

 private:
  std::array<float, 120> times_{};
};

void draw_controls(Game& game, bool& show_panels) {
  ImGui::SetNextItemWidth(16 * ImGui::GetFontSize());
  ImGui::SliderFloat("##budget", &game.budget_ms, 0.25f, 16, "Budget: %.2f ms a frame",
                     ImGuiSliderFlags_AlwaysClamp);
  bool gpu = game.on_gpu;
  if (ImGui::Checkbox("GPU (G)", &gpu) || Window::typed('g')) game.switch_to(!game.on_gpu);
  ImGui::SameLine();
  ImGui::Checkbox("Editor's panels (E)", &show_panels);
  if (Window::typed('e')) show_panels = !show_panels;
  ImGui::Checkbox("Pause and measure (Space)", &game.paused);
  if (Window::typed(' ')) game.paused = !game.paused;
  ImGui::TextDisabled("Frames for each picture: %d", game.frames_per_run);
  ImGui::PushTextWrapPos(17 * ImGui::GetFontSize());
  if (!game.note.empty()) ImGui::TextUnformatted(game.note.c_str());
  ImGui::PopTextWrapPos();
}

}  // namespace

int main() {
  Window window("Upscale");
  Game game;
  hunch::EditorPanels panels(panel_textures);
  TimeGraph frame_times, network_times;
  bool show_panels = false;
  bool measured = false;
  float split = 0.5f;

  while (window.next_frame()) {
    const ImGuiIO& io = ImGui::GetIO();
    if (!game.paused) game.time += io.DeltaTime;
    if (!game.paused && std::exchange(measured, false)) {
      game.note.clear();
      window.set_title("Upscale");
    }
    if (io.MouseDown[0] && !io.WantCaptureMouse)
      split = std::clamp(io.MousePos.x / io.DisplaySize.x, 0.0f, 1.0f);

    const double start = glfwGetTime();
    const bool fresh = game.upscale();
    const double taken = glfwGetTime() - start;
    if (fresh) game.bicubic.fill(game.cubic, 0, game.half.texture);
    if (fresh && game.paused && game.drawn_time == game.time) {
      game.note = game.measure();
      measured = true;
      char title[200];
      std::snprintf(title, sizeof title, "Upscale: %s, budget %.2f ms, frames %d, %s",
                    game.on_gpu ? "GPU" : "CPU", game.budget_ms, game.frames_per_run,
                    game.note.c_str());
      window.set_title(title);
    }
    draw_pictures(game, split);

    Window::begin_panel();
    draw_controls(game, show_panels);
    frame_times.draw("Frame", io.DeltaTime, 40);
    network_times.draw("Upscaling", taken, 20);
    ImGui::End();

    if (!show_panels) continue;
    ImGui::SetNextWindowPos({0.48f * io.DisplaySize.x, ImGui::GetFontSize()}, ImGuiCond_Once);
    ImGui::SetNextWindowSize({0.51f * io.DisplaySize.x, 0.72f * io.DisplaySize.y}, ImGuiCond_Once);
    if (ImGui::Begin("Upscaler", &show_panels)) panels.draw(game.worker);
    ImGui::End();
  }
}
