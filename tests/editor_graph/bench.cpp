// Times the layout of graphs of 5,000 layers, and the building of frames that show them.
#include <algorithm>
#include <cstdio>
#include <ctime>

#include "editor/graph/scene.h"
#include "headless.h"
#include "large_models.h"

namespace {

using namespace hunch;

template <class Work>
double cpu_milliseconds(Work work) {
  const std::clock_t start = std::clock();
  work();
  return 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

double median_frame(test::HeadlessGraph& graph) {
  std::array<double, 15> times{};
  for (double& time : times) time = cpu_milliseconds([&] { graph.frame(); });
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void measure(const Model& model, const char* name) {
  editor::graph::SceneRequest request{std::make_shared<const Model>(model.clone())};
  request.font.widths.fill(0.5f);
  const double layout = cpu_milliseconds([&] { editor::graph::make_scene(request); });

  test::HeadlessGraph graph({1920, 1080});
  editor::GraphDecorations decorations;
  for (const Layer* layer : model.layers()) {
    decorations.layers[layer->id()].seconds = 1e-6 * (layer->id() % 97);
  }
  graph.view.set_model(model);
  graph.view.set_decorations(std::move(decorations));
  graph.view.set_color_mode(editor::ColorMode::time);
  graph.settle();
  graph.view.select(model.layers()[model.layers().size() / 2]->id());
  graph.settle();

  const double close = median_frame(graph);
  double worst = close;
  for (int step = 0; step < 40; ++step) {
    graph.mouse(*graph.view.locate_control("canvas"), false, -1);
    worst = std::max(worst, median_frame(graph));
  }
  graph.view.fit();
  graph.settle();
  const double whole = median_frame(graph);
  std::printf("%-30s %8.1f %12.2f %12.2f %12.2f\n", name, layout, close, whole,
              std::max(worst, whole));
}

}  // namespace

int main() {
  std::printf("Graphs of 5,000 layers, in milliseconds of CPU time. Frames are 1920x1080.\n");
  std::printf("%-30s %8s %12s %12s %12s\n", "", "layout", "frame, close", "whole graph",
              "worst zoom");
  for (const auto& [form, name] : test::all_forms) measure(test::large_model(form, 5000), name);
}
