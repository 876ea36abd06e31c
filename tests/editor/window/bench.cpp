// Times the building of the whole editor's frames, and what it uses while idle.
#include <algorithm>
#include <cstdio>
#include <ctime>

#include "driver.h"
#include "editor_graph/large_models.h"
#include "support/temporary_folder.h"

namespace {

using namespace hunch;

class FrameBench {
 public:
  explicit FrameBench(const std::string& preferences) : user(preferences) {}

  void open(const Model& model) {
    const std::string path = folder_.path(text("{}.hunch", ++files_));
    unwrap(model.save(path));
    user.application.project.open(path);
    user.settle();
  }

  /// Frames in which nothing changes, and frames that zoom or scroll at `point`.
  void measure(const std::string& name, ImVec2 point) {
    std::vector<double> still;
    std::vector<double> moving;
    user.move_to(point);
    // Finding things on the screen is no part of a frame.
    const editor::ui::Observer observer = std::exchange(editor::ui::observer(), {});
    std::vector<double> frames;
    user.on_frame = [&] { frames.push_back(user.application.frame_seconds() * 1000); };
    for (int notch = 0; notch < 9; ++notch) {
      frames.clear();
      user.click(point, notch < 5 ? 4 : 5);
      still.push_back(frames.back());
      moving.push_back(std::ranges::max(frames));
    }
    user.on_frame = {};
    editor::ui::observer() = observer;
    user.move_to({1, 1});
    std::ranges::sort(still);
    std::ranges::sort(moving);
    std::printf("%-44s %8.2f %8.2f %8.2f\n", name.c_str(), still[still.size() / 2],
                moving[moving.size() / 2], moving.back());
  }

  test::Driver user;

 private:
  test::TemporaryFolder folder_;
  int files_ = 0;
};

Model model_with_output(const std::vector<Dimension>& shape) {
  Model model;
  OutputSlot* x = unwrap(model.add_input("x", {DataType::float32, shape}));
  unwrap(model.add_output("y", unwrap(model.add_layer("Log", "log", {x}))->output()));
  return model;
}

void run_benchmark() {
  const test::TemporaryFolder folder;
  editor::Preferences{.width = 1920, .height = 1080}.save(folder.path("editor.ini"));
  FrameBench bench(folder.path("editor.ini"));
  test::Driver& user = bench.user;
  std::printf("The whole editor at 1920x1080, in milliseconds of CPU time to build a frame.\n");
  std::printf("%-44s %8s %8s %8s\n", "", "still", "wheel", "worst");

  bench.open(test::large_model(test::Form::residual, 5000));
  bench.measure("5,000 layers, graph", user.graph_point("canvas"));
  const ImVec2 lower{1400, 800};
  for (const std::string tab : {"Timings", "Timeline", "Frames", "Memory"}) {
    user.click("tab " + tab);
    bench.measure("5,000 layers, " + tab, lower);
  }

  user.click("tab Tensor");
  bench.open(model_with_output({1, 4, 1250, 2000}));
  for (const std::string view : {"Table", "Heat map", "RGB", "Channels"}) {
    user.click(view);
    bench.measure("[1, 4, 1250, 2000], " + view, lower);
  }
  bench.open(model_with_output({10'000'000}));
  user.click("Plot");
  bench.measure("[10000000], Plot", lower);

  constexpr std::chrono::seconds idle{5};
  const auto end = std::chrono::steady_clock::now() + idle;
  const std::clock_t start = std::clock();
  while (std::chrono::steady_clock::now() < end) user.application.turn();
  std::printf("Idle: %.3f%% of one core\n",
              100.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / idle.count());
}

}  // namespace

int main() {
  const Status status = guarded([] {
    if (!test::Driver::is_possible()) fail(ErrorCode::invalid_state, "run ./dev bench --editor");
    run_benchmark();
  });
  if (!status) (void)std::fprintf(stderr, "%s\n", status.error().message.c_str());
  return status ? 0 : 1;
}
