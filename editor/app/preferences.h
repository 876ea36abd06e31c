// What the editor remembers from one session to the next.
#pragma once

#include <string>
#include <vector>

namespace hunch::editor {

struct Preferences {
  static constexpr float least_zoom = 0.5f;
  static constexpr float most_zoom = 4;

  /// A file in the user's folder of settings; empty if the environment names none.
  static std::string default_path();
  /// What is missing or damaged keeps its default.
  static Preferences load(const std::string& path);
  /// Throws Failures.
  void save(const std::string& path) const;

  void add_recent(const std::string& path);
  bool operator==(const Preferences& other) const = default;

  /// The window's size, before the screen's own scale.
  float width = 1280;
  float height = 720;
  float zoom = 1;
  // Where the splitters are, as shares.
  float graph_width = 0.41f;
  float upper_height = 0.42f;
  float inspector_width = 0.52f;
  std::vector<std::string> recent;  // the latest first
};

}  // namespace hunch::editor
