// The memory of several workers of one large model, against its file.
#include <filesystem>

#include "hunch/context.h"
#include "hunch/import_settings.h"
#include "process.h"
#include "subject.h"
#include "support/temporary_folder.h"

namespace hunch::bench {
namespace {

using Slot = OutputSlot*;
using Ints = std::vector<int64_t>;

struct Net {
  Slot input(const char* name, std::vector<Dimension> shape, DataType type = DataType::float32) {
    return unwrap(model.add_input(name, {type, std::move(shape)}));
  }
  Slot add(const char* type, const std::vector<Slot>& sources,
           const std::vector<Attribute>& attributes = {}) {
    Layer* layer = unwrap(model.add_layer(type, "", sources));
    for (const auto& [name, value] : attributes) layer->set_attribute(name, value);
    return &layer->output();
  }
  void output(Slot source) { unwrap(model.add_output("y", *source)); }

  Model model;
  uint32_t state = 1;
};

Slot weights(Net& net, const Shape& shape) {
  Tensor values = unwrap(Tensor::zeros(DataType::float32, shape));
  for (float& value : values.as_mutable<float>())
    value =
        static_cast<float>((net.state = net.state * 1664525 + 1013904223) >> 16) / 4e6F - 0.008F;
  return &net.model.add_constant("", values);
}

void add_blocks(Net& net, Slot& x, int64_t width, int count) {
  for (int i = 0; i < count; ++i) {
    const Slot wide = net.add("Gelu", {net.add("MatMul", {x, weights(net, {width, 4 * width})})});
    x = net.add("Add", {x, net.add("MatMul", {wide, weights(net, {4 * width, width})})});
  }
}

Model dense(int blocks) {
  Net net;
  Slot x = net.input("x", {16, 768});
  add_blocks(net, x, 768, blocks);
  net.output(x);
  return std::move(net.model);
}

Model tied() {
  Net net;
  const Slot table = weights(net, {24'000, 512});
  Slot x = net.add("Gather", {table, net.input("ids", {4}, DataType::int64)});
  add_blocks(net, x, 512, 18);
  net.output(net.add("MatMul", {x, net.add("Transpose", {table})}));
  return std::move(net.model);
}

Model convolutions() {
  Net net;
  Slot x = net.input("x", {1, 32, 112, 112});
  for (int64_t inputs = 32; const int64_t width : {64, 128, 256, 512}) {
    for (int i = 0; i < (width == 512 ? 20 : 6); ++i, inputs = width) {
      x = net.add("Relu", {net.add("Conv", {x, weights(net, {width, inputs, 3, 3})},
                                   {{"pads", Ints(4, 1)}, {"strides", Ints(2, i > 0 ? 1 : 2)}})});
    }
  }
  net.output(x);
  return std::move(net.model);
}

std::vector<double> weigh(const Options& options, const std::string& asset) {
  const MemoryWatch watch;
  const Context context({.threads = options.threads});
  const Model model = unwrap(Model::load(asset));
  const double loading = watch.peak_megabytes();
  std::vector<Worker> workers;
  for (int i = 0; i < 3; ++i)
    unwrap(workers.emplace_back(unwrap(context.make_worker(model))).prepare());
  return {loading, watch.peak_megabytes(), watch.megabytes()};
}

}  // namespace

Table measure_sharing(const Options& options) {
  Table table("Resident memory over the file's size, with a Model and three prepared workers.",
              {{"File, MB"},
               {"Peak in loading", Column::cost},
               {"Peak in preparing", Column::cost},
               {"Held", Column::cost}});
  const auto add = [&](const char* name, const char* type, const std::function<Model()>& make) {
    table.add_row("large", name, [&] {
      const test::TemporaryFolder folder;
      const std::string asset = folder.path("model.hunch");
      in_own_process([&] {
        const auto settings = ImportSettings::from_json(text(R"({{"weights": "{}"}})", type));
        unwrap(unwrap(apply_settings(make(), unwrap(settings))).save(asset));
        return std::vector<double>();
      });
      const Figure file{static_cast<double>(std::filesystem::file_size(asset)) / 1e6};
      std::vector<Figure> figures{file};
      for (const double megabytes : in_own_process([&] { return weigh(options, asset); }))
        figures.push_back(Figure{megabytes} / file);
      return figures;
    });
  };
  add("dense", "f32", [] { return dense(11); });
  add("dense, float16", "f16", [] { return dense(21); });
  add("dense, int8", "int8", [] { return dense(42); });
  add("tied embedding", "f32", tied);
  add("convolutions", "f32", convolutions);
  return table;
}

}  // namespace hunch::bench
