// One copy of a model's weights, however many workers use them.
#include <thread>

#include "fixtures.h"
#include "support/net.h"

namespace hunch::test {
namespace {

constexpr int64_t side = 250;

/// Products by eight different matrices of `type`.
Net products(DataType type) {
  Net net;
  Slot x = net.input(net.noise({2, side}));
  for (int i = 0; i < 8; ++i) {
    const Tensor values = net.noise({side + 6, side}, 1);
    Slot weights = net.constant(tensor(type, values.shape(), numbers(values)));
    if (type == DataType::float16) weights = net.add("CastLike", {weights, x});
    if (type == DataType::int8) weights = net.add("DequantizeLinear", {weights, net.scalar(0.5)});
    net.output(net.add("Gemm", {x, weights}, {{"transB", 1}}));
  }
  return net;
}

struct Loaded {
  explicit Loaded(Net source)
      : net(std::move(source)),
        asset(unwrap(net.model.serialize())),
        model(unwrap(Model::load_memory(asset, {.allocator = allocator.hook()}))) {}

  Worker worker(const Context& maker) const {
    Worker made = unwrap(maker.make_worker(model));
    run(made, net.inputs);
    return made;
  }
  double copies(int64_t bytes) const {
    return static_cast<double>(bytes) / static_cast<double>(asset.size());
  }

  Net net;
  Bytes asset;
  CountingAllocator allocator;
  Model model;
};

TEST_CASE("workers of one model hold its weights once, and the model still has them all") {
  for (const DataType type : {DataType::float32, DataType::float16, DataType::int8}) {
    CAPTURE(std::string(to_string(type)));
    Loaded loaded(products(type));
    CHECK(loaded.copies(loaded.allocator.live_bytes) > 0.99);
    Worker expected = loaded.net.worker();
    run(expected);

    std::vector<Worker> workers;
    for (int i = 0; i < 3; ++i) {
      workers.push_back(loaded.worker(Context()));
      CHECK(output_bytes(workers.back()) == output_bytes(expected));
    }
    CHECK(loaded.copies(loaded.allocator.peak_bytes) < 1.3);
    CHECK(loaded.copies(loaded.allocator.total_bytes) > 1.9);
    CHECK(loaded.copies(loaded.allocator.total_bytes) < 2.1);
    CHECK(unwrap(loaded.model.serialize()) == loaded.asset);
    CHECK(loaded.copies(loaded.allocator.live_bytes) < 1.05);
  }
}

TEST_CASE("the elements of a constant stay where they are once they were asked for") {
  Loaded loaded(products(DataType::float32));
  const Worker first = loaded.worker(Context());
  std::vector<std::pair<TensorView, Bytes>> seen;
  for (const Layer* layer : loaded.net.model.layers()) {
    if (!layer->constant()) continue;
    seen.emplace_back(*loaded.model.find_layer(layer->id())->constant(),
                      bytes_of(*layer->constant()));
  }
  const Worker second = loaded.worker(Context());
  REQUIRE(seen.size() == 8);
  for (const auto& [view, expected] : seen) CHECK(bytes_of(view) == expected);
}

TEST_CASE("a model that outlives a context keeps nothing from its allocator") {
  Loaded loaded(products(DataType::float32));
  CountingAllocator other;
  {
    const Context context({.allocator = other.hook()});
    const Worker workers[] = {loaded.worker(context), loaded.worker(context)};
    CHECK(loaded.copies(other.live_bytes) > 1);
    CHECK(loaded.copies(other.live_bytes + loaded.allocator.live_bytes) < 1.1);
    loaded.allocator.failing_call = loaded.allocator.calls + 2;
  }
  CHECK(other.live_bytes == 0);
  CHECK(unwrap(loaded.model.serialize()) == loaded.asset);
  loaded.model = Model();
  CHECK(loaded.allocator.live_bytes == 0);
}

TEST_CASE("threads may pack, save and read one model's weights at once") {
  const Loaded loaded(products(DataType::float32));
  const Context context;
  Bytes results[2];
  Bytes saved_again;
  {
    const std::jthread first([&] { results[0] = output_bytes(loaded.worker(context)); });
    const std::jthread second([&] { results[1] = output_bytes(loaded.worker(context)); });
    saved_again = unwrap(loaded.model.serialize());
  }
  CHECK(results[0] == results[1]);
  CHECK(saved_again == loaded.asset);
}

TEST_CASE("an embedding that is also a product's weights stays one tensor") {
  Net net;
  const Slot table = net.constant(net.noise({1000, 96}));
  const Slot found = net.add("Gather", {table, net.input(longs({1, 4}, {0, 999, -2, 17}))});
  net.output(found);
  net.output(net.add("MatMul", {found, net.transpose(table, {1, 0})}));
  Worker reference = net.worker({.backend = Backend::reference});
  run(reference);
  unwrap(optimize(net.model));

  Loaded loaded(std::move(net));
  CHECK(loaded.asset.size() < 1000 * 96 * 5);
  Worker worker = loaded.worker(Context());
  CHECK(output_bytes(worker) == output_bytes(reference));
  CHECK(loaded.copies(loaded.allocator.live_bytes) < 1.05);
  unwrap(worker.set_input(worker.inputs()[0].id, longs({1, 4}, {0, 1000, 0, 0})));
  check_error(worker.run(), ErrorCode::invalid_argument, "index");
}

TEST_CASE("constants that depend on a size go with their plans") {
  Net net;
  const Slot x = net.input("x", {1, "n"});
  const Slot length = net.add("Gather", {net.add("Shape", {x}), net.list({1})});
  const Slot rows =
      net.add("Slice", {net.constant(net.noise({400, 200})), net.list({0}), length, net.list({0})});
  net.output(net.add("MatMul", {x, net.add("Tanh", {rows})}));
  CountingAllocator allocator;
  Worker worker = net.worker({.max_plans = 2}, Context({.allocator = allocator.hook()}));
  int64_t first = 0;
  for (int64_t n = 400; n > 300; --n) {
    run(worker, {{"x", noise({1, n}, 1)}});
    if (n == 398) first = allocator.live_bytes;
  }
  CHECK(worker.stats().plans == 100);
  CHECK(allocator.live_bytes <= first);
}

}  // namespace
}  // namespace hunch::test
