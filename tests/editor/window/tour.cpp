// Takes a screenshot of every panel, for the manual and for a look at a change.
//
//   editor_tour FOLDER SCALE MODEL LAYER [NAME=FILE]...
#include <cstdio>

#include "base/failure.h"
#include "driver.h"
#include "platform/file.h"
#include "tools/io/files.h"

namespace {

using namespace hunch;

void tour(const std::vector<std::string>& words) {
  const std::string& folder = words[0];
  const float scale = std::stof(words[1]);
  const std::string preferences = io::join_path(folder, "editor.ini");
  editor::Preferences{.width = 1280 * scale, .height = 720 * scale, .zoom = scale}.save(
      preferences);
  test::Driver user(preferences);
  const auto take = [&](const std::string& name) {
    user.move_to({1, 1});
    write_file_atomically(io::join_path(folder, name + ".png"),
                          io::encode_png(user.application.screenshot()));
  };
  take("start");
  user.application.project.open(words[2], {words.begin() + 4, words.end()});
  user.settle();
  take("model");
  user.select(words[3]);
  take("tensor");
  for (const std::string view : {"Table", "Heat map", "Plot"}) {
    user.click(view);
    take(fold_case(view.substr(0, view.find(' '))));
  }
  user.click("tab Import settings");
  user.click(user.graph_point("optimized"));
  user.application.workspace.graph.view.set_color_mode(editor::ColorMode::time);
  for (const std::string tab : {"Timings", "Timeline", "Frames", "Memory"}) {
    user.click("tab " + tab);
    take(fold_case(tab));
  }
  user.click(user.graph_point("source"));
  user.click("tab Compare");
  user.click("##against");
  user.click("option int8 weights");
  user.click("First divergence");
  take("compare");
  user.press("ctrl+o");
  take("browser");
  user.press("Escape");
  user.press("F1");
  take("help");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 5 || !test::Driver::is_possible()) {
    (void)std::fputs("usage: ./dev editor --tour FOLDER SCALE MODEL LAYER [NAME=FILE]...\n",
                     stderr);
    return 2;
  }
  const Status status = guarded([&] { tour({argv + 1, argv + argc}); });
  if (!status) (void)std::fprintf(stderr, "%s\n", status.error().message.c_str());
  return status ? 0 : 1;
}
