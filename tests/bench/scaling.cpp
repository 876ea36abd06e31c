// What ten times the layers, batch or pixels cost, from the source file to a warm run.
#include <chrono>
#include <cmath>
#include <ctime>
#include <fstream>

#include "graph_forms.h"
#include "hunch/import_settings.h"
#include "process.h"
#include "subject.h"
#include "support/temporary_folder.h"
#include "tools/io/files.h"

namespace hunch::bench {
namespace {

/// What a trial measures: milliseconds, but for the last.
enum Cost : size_t { importing, optimising, saving, loading, planning, running, whole, memory };

/// A workload at a size, and at ten times that.
struct Pair {
  std::string group;
  std::string title;
  /// May write a model to `path`.
  std::function<Workload(int64_t size, const std::string& path)> make;
  int64_t size;

  const std::string& name() const { return title; }
};

double cpu_milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

std::vector<NamedTensor> zeros_for(const Model& model) {
  std::vector<NamedTensor> inputs;
  for (const Port& port : model.inputs()) {
    std::vector<int64_t> extents;
    for (const Dimension& dimension : port.descriptor.shape()) {
      extents.push_back(dimension.is_dynamic() ? 2 : dimension.extent);
    }
    inputs.push_back({port.name, unwrap(Tensor::zeros(DataType::float32, Shape(extents)))});
  }
  return inputs;
}

/// Each part includes freeing what the parts after it do not need.
std::vector<double> go_the_whole_way(Workload workload, const std::string& asset) {
  const MemoryWatch watch;
  std::vector<double> costs;
  const double start = cpu_milliseconds();
  auto end_part = [&costs, before = start]() mutable {
    const double now = cpu_milliseconds();
    costs.push_back(now - std::exchange(before, now));
  };
  Model model = unwrap(import_model(workload.model_path));
  if (workload.inputs.empty()) workload.inputs = zeros_for(model);
  end_part();
  model = unwrap(apply_settings(model, {}));
  end_part();
  unwrap(model.save(asset));
  model = {};
  end_part();
  const std::unique_ptr<Runner> runner = load_with_hunch(workload, asset);
  end_part();
  runner->run();
  end_part();
  runner->run();
  end_part();
  costs.push_back(cpu_milliseconds() - start);
  costs.push_back(watch.peak_megabytes());
  return costs;
}

Workload generate(const GraphForm& form, int64_t nodes, const std::string& path) {
  // Here it would leave the heap in pieces, and the more so the larger the graph.
  in_own_process([&] {
    const test::OnnxModel model{.graph = form.make(static_cast<int>(nodes))};
    std::ofstream(path, std::ios::binary) << encode(model);
    return std::vector<double>();
  });
  return {path};
}

/// The case with `axis` of each input at `size`, and its elements repeated to fill that.
Workload stretch(const std::string& folder, int axis, int64_t size) {
  const io::Case files = io::open_case(folder);
  Workload workload{
      files.model, 1,
      io::read_data_set(files.data_sets[0], unwrap(import_model(files.model))).inputs};
  for (auto& [name, tensor] : workload.inputs) {
    Shape shape = tensor.shape();
    shape[axis] = size;
    Tensor stretched = unwrap(Tensor::zeros(tensor.data_type(), shape));
    const std::span<const std::byte> source = tensor.view().bytes();
    for (size_t i = 0; std::byte & byte : stretched.mutable_bytes()) {
      byte = source[i++ % source.size()];
    }
    tensor = std::move(stretched);
  }
  return workload;
}

std::vector<Pair> all_pairs(const Options& options) {
  std::vector<Pair> pairs;
  for (const int64_t nodes : {500, 5000}) {
    for (const GraphForm& form : graph_forms()) {
      pairs.push_back({text("layers-{}", nodes), text("{}, {} nodes", form.name, nodes),
                       std::bind_front(generate, form), nodes});
    }
  }
  constexpr struct {
    const char* group;
    const char* model;
    int axis;
    int64_t size;
  } dynamic_models[] = {
      {"batch", "godot_rl_robot_fps", 0, 100},    {"batch", "mlagents_soccer_twos", 0, 100},
      {"batch", "mlagents_hallway_lstm", 0, 100}, {"batch", "mlagents_sorter_attention", 0, 64},
      {"batch", "mlagents_visual_food", 0, 20},   {"batch", "espcn_x3", 0, 1},
      {"pixels", "yunet_dynamic", 2, 256},        {"pixels", "yunet_int8", 2, 256},
      {"pixels", "openlipsync_tcn", 1, 200},
  };
  for (const auto& [group, model, axis, size] : dynamic_models) {
    const auto make = [folder = io::join_path(options.models, model), axis = axis](
                          int64_t extent, const std::string&) {
      return stretch(folder, axis, extent);
    };
    pairs.push_back({group, text("{} at {}", model, size), make, size});
  }
  return pairs;
}

std::vector<Figure> compare_sizes(const Pair& pair, double seconds) {
  const test::TemporaryFolder folder;
  const std::string asset = folder.path("model.hunch");
  const Workload tiny = generate(graph_forms()[0], 10, folder.path("tiny.onnx"));
  const Workload workloads[] = {pair.make(pair.size, folder.path("small.onnx")),
                                pair.make(pair.size * 10, folder.path("large.onnx"))};
  // Whatever else the machine does only adds time, so the least of the trials is the best guess.
  std::vector<double> least[2];
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (least[0].empty() || std::chrono::steady_clock::now() < end) {
    for (size_t i = 0; i < 2; ++i) {
      const std::vector<double> costs = in_own_process([&] {
        go_the_whole_way(tiny, asset);  // or paging in the code would flatter the ratios
        return go_the_whole_way(workloads[i], asset);
      });
      least[i].resize(costs.size(), HUGE_VAL);
      for (size_t k = 0; k < costs.size(); ++k) least[i][k] = std::min(least[i][k], costs[k]);
    }
  }
  std::vector<Figure> figures{{least[1][whole]}, {least[1][memory]}};
  for (size_t k = 0; k <= memory; ++k) figures.push_back(Figure{least[1][k]} / Figure{least[0][k]});
  return figures;
}

}  // namespace

Table measure_scaling(const Options& options) {
  Table table(
      "Milliseconds of processor time and megabytes at ten times a size, and each cost there over "
      "the cost at the size.",
      {{"ms"},
       {"MB"},
       {"Import", Column::ratio},
       {"Optimise", Column::ratio},
       {"Save", Column::ratio},
       {"Load", Column::ratio},
       {"Plan and first run", Column::ratio},
       {"Run", Column::ratio},
       {"All time", Column::cost},
       {"Memory", Column::cost}});
  for (const Pair& pair : select_cases<Pair>(options.filters, all_pairs(options))) {
    table.add_row(pair.group, pair.title, [&] { return compare_sizes(pair, options.seconds); });
  }
  return table;
}

}  // namespace hunch::bench
