// Runs the real editor in this process, and works it through the X server as a user would. Nothing
// here sleeps: each action waits until the editor has nothing left to do.
#pragma once

#include "editor/app/application.h"

namespace hunch::test {

/// Throws if what it looks for is not on the screen, or does not come about.
class Driver {
 public:
  /// There is an X server, and xdotool.
  static bool is_possible();

  explicit Driver(const std::string& preferences_path = {});
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver();

  void until(std::string_view what, const std::function<bool()>& condition);
  void settle();

  /// As xdotool names them: "ctrl+o", "Return".
  void press(std::string_view keys);
  void type(std::string_view text);
  void move_to(ImVec2 point);
  void click(ImVec2 point, int button = 1, int times = 1);
  void click(std::string_view name, std::string_view text = {}) { click(middle_of(name, text)); }
  void drag(ImVec2 from, ImVec2 to);
  /// Clicks a field, replaces what it holds, and presses Enter.
  void fill(std::string_view name, std::string_view value, std::string_view text = {});
  /// In the file browser.
  void choose_file(std::string_view path);
  void open(std::string_view path);
  /// Through the graph's search.
  void select(std::string_view layer);

  // What the latest frame drew. An empty `text` matches any.

  bool shows(std::string_view name, std::string_view text = {}) const;
  editor::ui::Rect box_of(std::string_view name, std::string_view text = {}) const;
  ImVec2 middle_of(std::string_view name, std::string_view text = {}) const;
  std::string text_of(std::string_view name) const;
  ImVec2 graph_point(std::string_view control) const;
  ImVec2 layer_point(std::string_view layer) const;

  editor::Application application;
  editor::Document& document = application.project.document;
  /// Off while the editor is meant to stay busy.
  bool settles = true;
  /// Called after each frame.
  std::function<void()> on_frame;

 private:
  struct Drawn {
    std::string name;
    editor::ui::Rect box;
    std::string text;
  };

  void send(const std::string& arguments);
  void turn(double seconds);
  const Drawn* find(std::string_view name, std::string_view text) const;
  const Drawn& require(std::string_view name, std::string_view text) const;

  std::vector<Drawn> drawn_;
  std::vector<Drawn> being_drawn_;
};

}  // namespace hunch::test
