#include "driver.h"

#include <cmath>
#include <cstdlib>

#include "base/failure.h"

namespace hunch::test {
namespace {

/// Only so that a test that goes wrong ends.
constexpr std::chrono::minutes patience{3};

bool xdotool(const std::string& arguments) {
  // NOLINTNEXTLINE(bugprone-command-processor)
  return std::system(("xdotool " + arguments).c_str()) == 0;
}

}  // namespace

bool Driver::is_possible() {
  // Never on a desktop, whose mouse and keyboard it would take over.
  return std::getenv("HUNCH_TEST_OWNS_DISPLAY") && xdotool("mousemove 0 0");
}

Driver::Driver(const std::string& preferences_path) : application(preferences_path) {
  editor::ui::observer() = [this](std::string_view name, const editor::ui::Rect& box,
                                  std::string_view text) {
    being_drawn_.push_back({std::string(name), box, std::string(text)});
  };
  move_to({1, 1});
}

Driver::~Driver() { editor::ui::observer() = {}; }

void Driver::turn(double seconds) {
  being_drawn_.clear();
  if (!application.turn(seconds)) return;
  drawn_.swap(being_drawn_);
  if (on_frame) on_frame();
}

void Driver::until(std::string_view what, const std::function<bool()>& condition) {
  const auto end = std::chrono::steady_clock::now() + patience;
  for (turn(0); !condition(); turn(0.1)) {
    if (std::chrono::steady_clock::now() > end)
      fail(ErrorCode::internal, "waited in vain for {}", what);
  }
}

void Driver::settle() {
  until("the editor to settle", [&] { return application.is_settled(); });
}

void Driver::send(const std::string& arguments) {
  // It waits for the X server as it ends, and by then the events have been passed on.
  if (!xdotool(arguments)) fail(ErrorCode::internal, "xdotool {} failed", arguments);
  if (settles) settle();
}

void Driver::press(std::string_view keys) { send(text("key --delay 0 {}", keys)); }

void Driver::type(std::string_view words) {
  if (words.find('\'') != std::string_view::npos)
    fail(ErrorCode::internal, "cannot type {}", words);
  send(text("type --delay 0 -- '{}'", words));
}

void Driver::move_to(ImVec2 point) { send(text("mousemove {:.0f} {:.0f}", point.x, point.y)); }

void Driver::click(ImVec2 point, int button, int times) {
  // Whether two clicks make a double one must not depend on how fast the machine is.
  ImGui::GetIO().MouseDoubleClickTime = times > 1 ? 1e6f : 0;
  // ImGui's own queue gives no frame between a move and a press, as any hand does.
  if (editor::compat::queues_input) move_to(point);
  send(text("mousemove {:.0f} {:.0f} click --delay 0 --repeat {} {}", point.x, point.y, times,
            button));
}

void Driver::drag(ImVec2 from, ImVec2 to) {
  move_to(from);
  xdotool("mousedown 1");
  until("the press", [] { return ImGui::IsMouseDown(ImGuiMouseButton_Left); });
  xdotool(text("mousemove {:.0f} {:.0f}", to.x, to.y));
  until("the move", [&] {
    return std::abs(ImGui::GetIO().MousePos.x - to.x) < 1 &&
           std::abs(ImGui::GetIO().MousePos.y - to.y) < 1;
  });
  send("mouseup 1");
}

void Driver::fill(std::string_view name, std::string_view value, std::string_view text) {
  click(name, text);
  press("ctrl+a");
  type(value);
  press("Return");
}

void Driver::choose_file(std::string_view path) {
  require("##file name", {});
  type(path);
  press("Return");
}

void Driver::open(std::string_view path) {
  press("ctrl+o");
  choose_file(path);
}

void Driver::select(std::string_view layer) {
  press("ctrl+f");
  type(layer);
  press("Return");
  press("Escape");
}

const Driver::Drawn* Driver::find(std::string_view name, std::string_view text) const {
  for (const Drawn& drawn : drawn_) {
    if (drawn.name == name && (text.empty() || drawn.text == text)) return &drawn;
  }
  return nullptr;
}

const Driver::Drawn& Driver::require(std::string_view name, std::string_view text) const {
  if (const Drawn* drawn = find(name, text)) return *drawn;
  fail(ErrorCode::internal, "the window shows no '{}' '{}', but: {}", name, text,
       join(drawn_, "; ", [](const Drawn& drawn) { return drawn.name + ' ' + drawn.text; }));
}

bool Driver::shows(std::string_view name, std::string_view text) const {
  return find(name, text) != nullptr;
}

editor::ui::Rect Driver::box_of(std::string_view name, std::string_view text) const {
  return require(name, text).box;
}

ImVec2 Driver::middle_of(std::string_view name, std::string_view text) const {
  const editor::ui::Rect box = box_of(name, text);
  return {(box.min.x + box.max.x) / 2, (box.min.y + box.max.y) / 2};
}

std::string Driver::text_of(std::string_view name) const { return require(name, {}).text; }

ImVec2 Driver::graph_point(std::string_view control) const {
  const auto point = application.workspace.graph.view.locate_control(control).value();
  return {point.x, point.y};
}

ImVec2 Driver::layer_point(std::string_view name) const {
  const Layer* layer = document.outline()->find_layer(name);
  if (!layer) fail(ErrorCode::internal, "there is no layer '{}'", name);
  const auto point = application.workspace.graph.view.locate_layer(layer->id()).value();
  return {point.x, point.y};
}

}  // namespace hunch::test
