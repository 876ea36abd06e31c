// Each limit lets through what reaches it, and refuses by name what is past it.
#include <doctest/doctest.h>

#include <algorithm>

#include "base/failure.h"
#include "base/limit_checks.h"
#include "hunch/hunch.hpp"
#include "loops.h"
#include "support/temporary_folder.h"

namespace hunch::test {
namespace {

template <class T>
void check_past(const Result<T>& result, std::string_view limit, std::string_view part = "") {
  REQUIRE(!result);
  INFO(result.error().message);
  CHECK(result.error().code == ErrorCode::limit_exceeded);
  CHECK(result.error().message.find(text("raise {} in", limit)) != std::string::npos);
  CHECK(result.error().message.find(part) != std::string::npos);
}

Status run_within(const Net& net, const Limits& limits, Backend backend = Backend::cpu) {
  return guarded(
      [&] { unwrap(net.worker({.backend = backend}, Context({.limits = limits})).run()); });
}

/// Four layers, and a constant of 4,000 bytes.
Net biased() { return layer("Add", {ramp({1000}), fixed(ramp({1000}))}).net(); }

TEST_CASE("loading heeds the limits, wherever the bytes come from") {
  const TemporaryFolder folder;
  const std::string path = folder.path("net.hunch");
  unwrap(biased().model.save(path));
  const std::vector<std::byte> bytes = unwrap(biased().model.serialize());
  const auto read = [](void* buffer, size_t most, void* user) -> int64_t {
    auto& rest = *static_cast<std::span<const std::byte>*>(user);
    const size_t count = std::min(most, rest.size());
    std::copy_n(rest.begin(), count, static_cast<std::byte*>(buffer));
    rest = rest.subspan(count);
    return static_cast<int64_t>(count);
  };
  const auto load = [&](int way, const Limits& limits) {
    std::span<const std::byte> rest = bytes;
    if (way < 2) return Model::load(path, {.in_place = way == 1, .limits = limits});
    if (way == 2) return Model::load_memory(bytes, {.limits = limits});
    return Model::load(AssetReader{read, &rest, way == 3 ? bytes.size() : 0}, {.limits = limits});
  };
  for (int way = 0; way < 5; ++way) {
    CHECK(load(way, {.file_bytes = bytes.size(), .layers = 4, .tensor_bytes = 4000}));
    CHECK(load(way, no_limits()));
    check_past(load(way, {.file_bytes = bytes.size() - 1}), "file_bytes");
    check_past(load(way, {.layers = 3}), "layers");
    check_past(load(way, {.tensor_bytes = 3999}), "tensor_bytes", "float32 [1000]");
  }
  const AssetReader endless{[](void*, size_t most, void*) { return static_cast<int64_t>(most); }};
  check_past(Model::load(endless, {.limits = {.file_bytes = 1 << 20}}), "file_bytes");
}

TEST_CASE("compiling counts layers and depth, subgraphs too") {
  Net net = endless_loop(LoopBody::empty);
  CHECK(Context({.limits = {.layers = 9, .subgraph_depth = 1}}).compile(net.model));
  check_past(Context({.limits = {.layers = 8}}).compile(net.model), "layers");
  check_past(Context({.limits = {.subgraph_depth = 0}}).compile(net.model), "subgraph_depth");
  check_past(optimize(net.model, {.layers = 8}), "layers");
}

TEST_CASE("a layer that unrolls counts its operations") {
  const Net net =
      layer("ConvTranspose", {ramp({1, 1, 1, 1}), ramp({1, 1, 9, 9})}, {{"strides", Ints{8, 8}}})
          .net();
  CHECK(run_within(net, {.layers = 1000}));
  check_past(run_within(net, {.layers = 50}), "layers", "ConvTranspose");
}

TEST_CASE("inputs, results and views count as tensors") {
  CHECK(run_within(biased(), {.tensor_bytes = 4000}));
  check_past(run_within(biased(), {.tensor_bytes = 3999}), "tensor_bytes", "input 'n0'");
  const LayerCall vast = layer("Expand", {ramp({1}), longs({2}, {1 << 19, 1 << 19})});
  for (const Backend backend : tested_backends()) {
    check_past(run_within(layer("ReduceSum", {vast}).net(), {}, backend), "tensor_bytes", "Expand");
  }
  check_past(run_within(endless_loop(LoopBody::stacking), {.tensor_bytes = 1 << 16}),
             "tensor_bytes", "Loop");
}

TEST_CASE("a state that is only declared is refused before its zeros are made") {
  constexpr int64_t side = int64_t{1} << 19;
  Net net;
  net.output(net.add("Neg", {net.input("memory", {side, side})}));
  check_past(net.worker().feed_back("0", "memory"), "tensor_bytes", "input 'memory'");
  unwrap(net.model.feed_back("0", "memory"));
  check_past(Context().make_worker(net.model), "tensor_bytes", "input 'memory'");
  const Context context;
  check_past(context.make_batcher(unwrap(context.compile(net.model)), {.capacity = 2}),
             "tensor_bytes");
}

TEST_CASE("constants are folded within the limit") {
  const Operand square = layer("ConstantOfShape", {list({64, 64})});
  Net net = layer("MatMul", {square, square}).net();
  CHECK(run_within(net, {}));
  check_past(run_within(net, {.folding_operations = 10'000}), "folding_operations", "MatMul");
  // The optimiser leaves such a layer, since it may lie in a branch that is never taken.
  unwrap(optimize(net.model, {.folding_operations = 10'000}));
  CHECK(std::ranges::count(net.model.layers(), "MatMul", &Layer::type) == 1);

  const Operand vast = layer("ConstantOfShape", {list({8192, 8192})});
  check_past(run_within(layer("MatMul", {vast, vast}).net(), {}), "folding_operations");
}

TEST_CASE("images count their pixels, and those of their tensors") {
  std::vector<uint8_t> pixels(size_t{4} * 8 * 8);
  const ImageView image{pixels.data(), 8, 8};
  const TensorDescriptor any(DataType::float32, {1, 3, "height", "width"});
  CHECK(image_to_tensor(image, any, {}, {.image_pixels = 64}));
  check_past(image_to_tensor(image, any, {}, {.image_pixels = 63}), "image_pixels", "8x8");
  check_past(image_to_tensor(image, any, {.width = 60'000, .height = 60'000}), "image_pixels");

  Net net;
  net.output(net.add("Relu", {net.input("x", any.shape())}));
  Worker worker = net.worker({}, Context({.limits = {.image_pixels = 63}}));
  check_past(worker.set_input("x", image), "image_pixels", "input 'x'");
  check_past(worker.bind_output("0", MutableImageView{pixels.data(), 8, 8}), "image_pixels");
  CHECK(worker.set_input("x", ImageView{pixels.data(), 8, 7}));
}

TEST_CASE("a Scan that is too long is refused before its first pass") {
  Net body;
  body.output(body.input("row", {0}));
  const Subgraph graph = std::make_shared<const Model>(std::move(body.model));
  const Tensor rows = unwrap(Tensor::zeros(DataType::float32, {int64_t{1} << 39, 0}));
  check_past(run_within(layer("Scan", {rows}, {{"body", graph}, {"num_scan_inputs", 1}}).net(), {}),
             "loop_passes", "549755813888 passes");
}

TEST_CASE("size arithmetic cannot overflow, even with no limits") {
  constexpr int64_t vast = INT64_MAX;
  constexpr int64_t wide = int64_t{1} << 24;
  const Tensor image = ramp({1, 1, 2, 2});
  for (const LayerCall& call : {
           layer("Expand", {ramp({1}), list({vast, vast})}),
           layer("Expand", {ramp({1}), list({0, vast})}),
           layer("Tile", {ramp({2}), list({vast})}),
           layer("Pad", {ramp({2}), list({vast, vast})}),
           layer("Pad", {ramp({2}), list({INT64_MIN, 1})}),
           layer("Reshape", {ramp({0}), list({0, int64_t{1} << 32, int64_t{1} << 32})}),
           layer("Range", {longs({}, {INT64_MIN}), longs({}, {vast}), longs({}, {1})}),
           layer("OneHot", {longs({2}, {0, 1}), longs({}, {vast}), ramp({2})}),
           layer("Resize", {image, {}, {}, list({1, 1, vast, vast})}),
           layer("DepthToSpace", {image}, {{"blocksize", vast}}),
           layer("MaxPool", {image},
                 {{"kernel_shape", Ints{wide, wide}}, {"auto_pad", "SAME_UPPER"}}),
           layer("ConvTranspose", {image, image}, {{"dilations", Ints{INT32_MAX, INT32_MAX}}}),
           layer("DFT", {ramp({1, 2, 1}), longs({}, {vast})}),
       }) {
    for (const Backend backend : tested_backends()) {
      const Status status = run_within(call.net(), no_limits(), backend);
      REQUIRE_MESSAGE(!status, call.type);
      CHECK_MESSAGE(status.error().message.starts_with(call.type), status.error().message);
    }
  }
}

TEST_CASE("an output of too high a rank is refused with its layer's name") {
  layer("Unsqueeze", {ramp({1, 1, 1, 1, 1, 1, 1, 2}), list({0})})
      .fails_with(
          "Unsqueeze 'n2': a tensor of float32 [1, 1, 1, 1, 1, 1, 1, 1, 2] has a rank above 8");
}

TEST_CASE("the optimiser hides no wrong reshaping") {
  const Tensor x = ramp({2, 3});
  const auto flattened = [](const LayerCall& first) {
    return layer("Reshape", {first, list({-1})});
  };
  flattened(layer("Reshape", {x, list({5})})).fails_with("cannot reshape [2, 3] to [5]");
  flattened(layer("Reshape", {x, list({-1, 4})})).fails_with("cannot reshape");
  flattened(layer("Reshape", {x, list({-1, -1})})).fails_with("one -1");
  flattened(layer("Flatten", {x}, {{"axis", 3}})).fails_with("axis 3 is out of range");
  flattened(layer("Squeeze", {x, list({0})})).fails_with("should have extent 1");
  flattened(layer("Unsqueeze", {x, list({0, -4})})).fails_with("given twice");
  layer("Unsqueeze", {layer("Squeeze", {x, list({0})}), list({0})}).fails_with("extent 1");
  layer("Squeeze", {layer("Unsqueeze", {x, list({3})}), list({3})}).fails_with("out of range");
}

TEST_CASE("the workers of a context share its memory, and give it back" *
          doctest::test_suite("every back end")) {
  const Net net = layer("Relu", {ramp({1 << 18})}).net();
  for (const Backend backend : tested_backends()) {
    (void)context_for(backend);  // skips the test if there is no device
    const Context context({.limits = {.memory_bytes = 16 << 20}});
    std::vector<Worker> workers;
    const auto add_worker = [&] {
      return guarded([&] {
        Worker worker = net.worker({.backend = backend}, context);
        unwrap(worker.prepare());
        workers.push_back(std::move(worker));
      });
    };
    Status status;
    while (status && workers.size() < 16) status = add_worker();
    check_past(status, "memory_bytes");
    const size_t most = workers.size();
    REQUIRE(most >= 2);
    CHECK(numbers(run(workers[0])[0]).back() == (1 << 18) - 1);
    workers.clear();
    for (size_t i = 0; i < most; ++i) CHECK(add_worker());
  }
}

TEST_CASE("past the memory limit the allocator is not asked") {
  size_t largest = 0;
  const Allocator watching{
      [](size_t bytes, size_t alignment, void* user) {
        *static_cast<size_t*>(user) = std::max(*static_cast<size_t*>(user), bytes);
        return ::operator new (bytes, std::align_val_t{alignment});
      },
      [](void* memory, size_t, void*) { ::operator delete (memory, std::align_val_t{64}); },
      &largest};
  const Context context({.allocator = watching, .limits = {.memory_bytes = 1 << 20}});
  check_past(layer("Expand", {ramp({1}), list({1 << 24})}).net().worker({}, context).run(),
             "memory_bytes");
  CHECK(largest == sizeof(float));
  check_past(endless_loop(LoopBody::stacking).worker({}, context).run(), "memory_bytes");
}

}  // namespace
}  // namespace hunch::test
