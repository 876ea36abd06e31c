#include <cmath>
#include <new>

#include "base/failure.h"
#include "quantized.h"

namespace hunch::test {
namespace {

struct Storage {
  DataType type;
  const char* gemv;
  const char* gemm;

  Slot weights(Net& net, const Shape& shape, int axis, double unit = 1.0 / 512) const {
    if (type != DataType::float16) return quantized_weights(net, shape, axis, false, type, unit);
    const Tensor halves = tensor(type, shape, numbers(net.noise(shape)));
    return net.add("Cast", {net.constant(halves)}, {{"to", 1}});
  }
};

const Storage storages[] = {{DataType::float16, "gemv f16 weights", "gemm f16 weights"},
                            {DataType::int8, "gemv int8 weights", "gemm int8 weights"},
                            {DataType::uint8, "gemv int8 weights", "gemm int8 weights"}};

/// The bytes that a context's allocator has handed out, now and at most.
struct Usage {
  size_t now = 0;
  size_t peak = 0;

  Allocator allocator() {
    return {[](size_t bytes, size_t, void* user) {
              auto& usage = *static_cast<Usage*>(user);
              usage.peak = std::max(usage.peak, usage.now += bytes);
              return operator new (bytes, std::align_val_t{64});
            },
            [](void* memory, size_t bytes, void* user) {
              static_cast<Usage*>(user)->now -= bytes;
              operator delete (memory, std::align_val_t{64});
            },
            this};
  }
};

/// Dequantised constant weights, with scales that are powers of two for each `block` of `axis`; or
/// with a block of 0, for each index of it. With `shifted`, they have as many zero points.
Slot scaled_weights(Net& net, const Shape& shape, int axis, int64_t block, bool shifted,
                    DataType type = DataType::int8) {
  if (block == 0) return quantized_weights(net, shape, axis, shifted, type);
  Shape blocks = shape;
  blocks[axis] = (shape[axis] + block - 1) / block;
  std::vector<double> scales(static_cast<size_t>(blocks.count()));
  for (double& scale : scales) scale = net.pick({0x1p-9, 0x1p-8, -0x1p-8});
  return net.add(
      "DequantizeLinear",
      {net.constant(random_codes(net, type, shape)), net.constant(floats(blocks, scales)),
       shifted ? net.constant(random_codes(net, type, blocks)) : nullptr},
      {{"axis", axis}, {"block_size", block}});
}

}  // namespace

TEST_CASE("narrow weights: every tail of the rows and the columns") {
  for (int i = 0; const int64_t columns : {5, 6, 7, 8, 9, 16, 17, 31, 33, 64, 65, 97, 128, 211}) {
    for (const Storage& storage : {storages[0], storages[1 + ++i % 2]}) {
      Net net;
      const bool flip = i % 3 == 0;
      const int64_t depth = 256 / columns + 1;  // the optimiser widens fewer weights
      const Slot w =
          storage.weights(net, flip ? Shape{columns, depth} : Shape{depth, columns}, !flip);
      net.output(net.add(
          "Gemm",
          {net.input("x", {"m", depth}), w, i % 4 ? net.constant(net.noise({columns})) : nullptr},
          {{"transB", int64_t{flip}}}));
      std::vector<Inputs> runs;
      if (storage.type != DataType::float16) {
        for (const int64_t rows : {70, 17, 13, 12})
          runs.push_back({{"x", net.noise({rows, depth})}});
      }
      for (int64_t rows = 8; rows >= 0; --rows) runs.push_back({{"x", net.noise({rows, depth})}});
      compare_rebound(net, runs, {storage.gemm});
    }
  }
}

TEST_CASE("narrow weights: blocks and zero points, at every tail of rows, columns and depth") {
  for (int i = 0; const int64_t columns : {5, 8, 9, 16, 17, 31, 33, 64, 65, 97, 128, 211}) {
    for (const int64_t block : {0, 4, 7, 32}) {
      Net net(static_cast<uint64_t>(++i));
      const int64_t depth = 64 + i % 7;
      const bool flip = i % 3 == 0;
      const int axis = flip == (block > 0) ? 1 : 0;
      const Slot w =
          scaled_weights(net, flip ? Shape{columns, depth} : Shape{depth, columns}, axis, block,
                         block == 0 || i % 5 < 3, net.pick({DataType::int8, DataType::uint8}));
      net.output(net.add("Gemm",
                         {net.input("x", {"m", depth}), w, net.constant(net.noise({columns}))},
                         {{"transB", int64_t{flip}}}));
      std::vector<Inputs> runs;
      for (const int64_t rows : {53, 17, 13, 12, 5, 4, 3, 2, 1, 0}) {
        runs.push_back({{"x", net.noise({rows, depth})}});
      }
      compare_rebound(net, runs, {"gemm int8 weights"});
    }
  }
}

TEST_CASE("narrow weights: blocks are found through views of the weights") {
  const auto check = [](int64_t depth, const char* kernel, Slot (*weights)(Net&)) {
    Net net;
    net.output(net.add("MatMul", {net.input(net.noise({1, depth})), weights(net)}));
    compare(net, {kernel});
  };
  const char* const narrow = "gemv int8 weights";
  check(48, narrow, [](Net& net) {  // each block is a row of its own
    const Slot rows = scaled_weights(net, {37, 3, 16}, 2, 16, true);
    return net.transpose(net.add("Reshape", {rows, net.list({37, 48})}), {1, 0});
  });
  check(37, narrow, [](Net& net) {
    return net.slice(net.slice(scaled_weights(net, {70, 50}, 0, 8, true), 0, 16, 53), 1, 3, 50, 2);
  });
  check(20, narrow, [](Net& net) {  // a scale for each head of 12 columns
    const Slot heads = scaled_weights(net, {3, 12, 20}, 0, 0, true);
    return net.transpose(net.add("Reshape", {heads, net.list({36, 20})}), {1, 0});
  });
  check(37, "gemv", [](Net& net) {  // it starts inside a block
    return net.slice(scaled_weights(net, {70, 50}, 0, 8, true), 0, 15, 52);
  });
}

TEST_CASE("narrow weights: zero points and blocks in a deep product") {
  for (const int64_t block : {0, 100}) {
    Net net;
    const Slot w = scaled_weights(net, {4099, 70}, block == 0 ? 1 : 0, block, true);
    net.output(net.add("MatMul", {net.input("x", {"m", 4099}), w}));
    compare_rebound(net, {{{"x", net.noise({5, 4099})}}, {{"x", net.noise({1, 4099})}}},
                    {"gemm int8 weights"});
  }
}

TEST_CASE("narrow weights: every epilogue, over several units and matrices") {
  for (int i = 0; const Epilogue kind : epilogues) {
    const Storage& storage = storages[i++ % 2];
    Net net;
    const Slot sums = net.add(
        "MatMul", {laid_out(net, {2, 3, 200}, {2, 1, 0}), storage.weights(net, {200, 1301}, 1)});
    net.output(add_epilogue(net, sums, kind, {2, 3, 1301}, {0, 1, 2}));
    compare(net, {storage.gemm, {}, "map"});
  }
}

TEST_CASE("narrow weights: every float16 widens exactly") {
  Net net;
  Tensor halves = unwrap(Tensor::zeros(DataType::float16, {1, 65536}));
  for (size_t i = 0; std::byte & part : halves.mutable_bytes()) {
    part = static_cast<std::byte>(i % 2 ? i >> 9 : i >> 1);
    ++i;
  }
  net.output(net.add("MatMul", {net.input(floats({1, 1}, {1})),
                                net.add("Cast", {net.constant(halves)}, {{"to", 1}})}));
  compare(net, {storages[0].gemv});
}

TEST_CASE("narrow weights: a row has the same bits alone as in a crowd") {
  for (const Storage& storage : storages) {
    Net net;
    const Slot sums = net.add(
        "MatMul", {net.input("x", {"m", 300}), storage.weights(net, {300, 150}, 1, 0.0137)});
    const Slot hidden =
        net.add("Tanh", {net.add("Add", {sums, net.constant(net.noise({150}, 0.3f))})});
    net.output(net.add("MatMul", {hidden, storage.weights(net, {150, 2}, 1, 0.0137)}));
    const Tensor crowd = net.noise({40, 300}, 0.0031f);
    const std::vector<double> rows = numbers(crowd);
    Worker worker = net.worker();
    const std::vector<double> together = numbers(run(worker, {{"x", crowd}})[0]);
    CHECK(kernels_of(worker).starts_with(storage.gemm) == (storage.type != DataType::float16));
    const Tensor first = floats({1, 300}, {rows.begin(), rows.begin() + 300});
    CHECK(numbers(run(worker, {{"x", first}})[0]) ==
          std::vector(together.begin(), together.begin() + 2));
    CHECK(kernels_of(worker).starts_with(storage.gemv));
  }
}

TEST_CASE("narrow weights: with blocks and zero points too, a row's bits are its own") {
  Net net;
  net.output(
      net.add("MatMul", {net.input("x", {"m", 75}), scaled_weights(net, {75, 150}, 0, 9, true)}));
  const std::vector<double> rows = numbers(net.noise({40, 75}, 0.0031f));
  Worker worker = net.worker();
  const auto first_row = [&](int64_t count) {
    const Tensor x = floats({count, 75}, {rows.begin(), rows.begin() + count * 75});
    std::vector<double> result = numbers(run(worker, {{"x", x}})[0]);
    result.resize(150);
    return result;
  };
  const std::vector<double> alone = first_row(1);
  for (const int64_t count : {2, 5, 40}) CHECK(first_row(count) == alone);
}

TEST_CASE("narrow weights: a recurrent cell with blocks and zero points") {
  Net net;
  const int64_t size = 213;
  const Slot w = net.constant(net.noise({1, 3 * size, 3}, 0.03F));
  const Slot r = scaled_weights(net, {1, 3 * size, size}, 2, 32, true);
  net.output(net.add("GRU", {net.input(net.noise({2, 3, 3})), w, r}));
  compare(net, {"recurrent int8 weights", {1e-5}});
}

TEST_CASE("narrow weights: every recurrent cell, in both directions, at every tail") {
  const std::tuple<const char*, int64_t, std::vector<Attribute>> cells[] = {
      {"RNN", 1, {}}, {"GRU", 3, {}}, {"GRU", 3, {{"linear_before_reset", 1}}}, {"LSTM", 4, {}}};
  for (int i = 0; auto [type, gates, attributes] : cells) {
    attributes.push_back({"direction", "bidirectional"});
    for (const int64_t tail : {13, 16, 17}) {
      const Storage& storage = storages[i++ % 4 % 3];
      const bool halves = storage.type == DataType::float16;
      const int64_t size = tail + (halves ? 0 : gates == 1 ? 352 : 208);  // fewer bytes are widened
      Net net;
      const Slot w = net.constant(net.noise({2, gates * size, 3}, 0.03F));
      const Slot r = storage.weights(net, {2, gates * size, size}, 1, 1.0 / 4096);
      net.output(net.add(type, {net.input("x", {3, "m", 3}), w, r}, attributes));
      std::vector<Inputs> runs;
      for (const int64_t rows : {halves ? 8 : 13, 2, 1}) {
        runs.push_back({{"x", net.noise({3, rows, 3})}});
      }
      compare_rebound(net, runs,
                      {halves ? "recurrent f16 weights" : "recurrent int8 weights", {1e-5}});
    }
  }
}

TEST_CASE("narrow weights: a Gather widens only what it takes") {
  for (const Storage& storage : storages) {
    for (const int scale_axis : {0, 1}) {
      for (const int64_t axis : {0, 1}) {
        Net net;
        net.output(net.add("Gather",
                           {storage.weights(net, {29, 13}, scale_axis, 0.0137),
                            net.input(longs({2, 2}, {12, -1, 0, 3}))},
                           {{"axis", axis}}));
        compare(net, {"gather"});
      }
    }
  }
}

TEST_CASE("narrow weights: a Gather from a table with blocks and zero points") {
  for (const int64_t block : {0, 5}) {
    for (const int64_t axis : {0, 1}) {
      Net net;
      net.output(net.add(
          "Gather",
          {scaled_weights(net, {29, 13}, 1, block, true), net.input(longs({2, 2}, {12, -1, 0, 3}))},
          {{"axis", axis}}));
      compare(net, {"gather"});
    }
  }
}

TEST_CASE("narrow weights: no float32 copy is ever made") {
  // A tied embedding, as a language model has. At this size, it stays narrow for a prompt too.
  const Shape shape = {2048, 256};
  for (const Storage& storage : storages) {
    Net net;
    const bool in_blocks = storage.type == DataType::uint8;
    const Slot table = in_blocks ? scaled_weights(net, shape, 1, 32, true, storage.type)
                                 : storage.weights(net, shape, 0);
    const Slot rows = net.add("Gather", {table, net.input("x", {"n"}, DataType::int64)});
    net.output(net.add("Gemm", {rows, table}, {{"transB", 1}}));
    Usage usage;
    Worker worker = net.worker({}, Context({.allocator = usage.allocator()}));
    Worker reference = net.worker({.backend = Backend::reference});
    for (const int64_t count : {1, 19}) {
      const Inputs inputs = {{"x", ramp({count}, DataType::int64)}};
      CHECK(difference(run(worker, inputs)[0], run(reference, inputs)[0], {1e-5}) == "");
    }
    const auto count = static_cast<size_t>(shape.count());
    const size_t blocks = in_blocks ? count / 32 * (sizeof(float) + 1) : 0;  // scales, zero points
    const size_t stored = count * size_of(storage.type) + blocks;
    CHECK(usage.now >= stored);
    CHECK(usage.peak < stored + stored / 2);
  }
}

}  // namespace hunch::test
