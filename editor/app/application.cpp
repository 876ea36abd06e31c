#include "editor/app/application.h"

#include <algorithm>
#include <ctime>

#include "internal.h"
#include "tools/io/files.h"

namespace hunch::editor {
namespace {

/// For a display that does not pace frames itself.
constexpr double shortest_frame = 1.0 / 120;
constexpr double progress_frame = 1.0 / 12;
constexpr double between_looks_at_files = 0.3;

double seconds_since(std::chrono::steady_clock::time_point time) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - time).count();
}

}  // namespace

Application::Application(std::string preferences_path)
    : preferences_path_(std::move(preferences_path)),
      preferences_(Preferences::load(preferences_path_)),
      remembered_(preferences_),
      window_({preferences_.width, preferences_.height}),
      project([this] { window_.wake(); }),
      workspace(project, preferences_, EditorWindow::textures()) {}

Application::~Application() { remember(); }

void Application::remember() {
  const EditorWindow::Size size = window_.size();
  if (size.width > 0 && size.height > 0) {
    preferences_.width = size.width;
    preferences_.height = size.height;
  }
  if (preferences_path_.empty() || std::exchange(remembered_, preferences_) == preferences_) return;
  const Status saved = guarded([&] { preferences_.save(preferences_path_); });
  if (!saved) project.document.notice = {saved.error().message, Notice::Tone::bad};
}

void Application::build_frame() {
  const std::clock_t start = std::clock();
  if (std::vector<std::string> dropped = window_.take_dropped_files(); !dropped.empty())
    project.drop(std::move(dropped));
  project.update();
  window_.set_title(project.path().empty() ? "Hunch"
                                           : printable(io::name_of(project.path())) + " - Hunch");
  window_.begin_frame(preferences_.zoom);
  workspace.draw(window_.take_keys());
  frame_seconds_ = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  drawn_ = std::chrono::steady_clock::now();
  // What has just come to rest takes one more frame to show.
  const bool is_busy = workspace.is_moving() || project.activity();
  if (std::exchange(was_busy_, is_busy) && !is_busy) window_.wake();
}

bool Application::turn(double seconds) {
  const auto until_frame = [&] {
    if (window_.needs_frame() || workspace.is_moving())
      return shortest_frame - seconds_since(drawn_);
    return was_busy_ || project.activity() ? progress_frame - seconds_since(drawn_) : seconds + 1;
  };
  window_.wait(
      std::min({seconds, until_frame(), between_looks_at_files - seconds_since(looked_at_files_)}));
  if (seconds_since(looked_at_files_) >= between_looks_at_files) {
    looked_at_files_ = std::chrono::steady_clock::now();
    project.follow_files();
    if (!ImGui::IsAnyMouseDown()) remember();
  }
  if (until_frame() > 0) return false;
  build_frame();
  window_.present();
  return true;
}

bool Application::is_settled() const {
  return !window_.needs_frame() && !workspace.is_moving() && !was_busy_ && !project.activity();
}

io::Image Application::screenshot() {
  build_frame();
  return window_.present_and_read();
}

}  // namespace hunch::editor
