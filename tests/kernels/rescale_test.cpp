// Softmax and the normalisations.
#include <cmath>

#include "rows.h"

namespace hunch::test {
namespace {

void add_softmaxes(Net& net, Slot x, int64_t axis) {
  net.output(net.add("Softmax", {x}, {{"axis", axis}}));
  net.output(net.add("LogSoftmax", {x}, {{"axis", axis}}));
}

void add_normalizations(Net& net, Slot x, int64_t axis) {
  net.output(net.add("LayerNormalization", {x, net.scalar(1)}, {{"axis", axis}}));
  net.output(net.add("RMSNormalization", {x, net.scalar(1)}, {{"axis", axis}}));
}

/// PyTorch's export of GroupNorm.
Slot add_exported_group_norm(Net& net, Slot x, int64_t groups) {
  const Slot grouped = net.add("Reshape", {x, net.list({0, groups, -1})});
  const Slot normal = net.add("InstanceNormalization", {grouped, net.constant(net.noise({groups})),
                                                        net.constant(net.noise({groups}))});
  return net.add("Reshape", {normal, net.add("Shape", {x})});
}

}  // namespace

TEST_CASE("softmax and normalize: every tail") {
  Net softmax;
  add_softmaxes(softmax, softmax.input("x", {3, "n"}), 1);
  compare_rebound(softmax, shrinking_rows(softmax, 0), {"softmax", {2e-6, 0.1}});
  Net normalize;
  add_normalizations(normalize, normalize.input("x", {3, "n"}), 1);
  compare_rebound(normalize, shrinking_rows(normalize, 0), {"normalize", {1e-6}});
}

TEST_CASE("softmax and normalize: any axis of any layout") {
  for (const Ints& order : {Ints{0, 1, 2}, {2, 0, 1}}) {
    for (const int64_t axis : {0, 1, 2}) {
      Net net;
      const Slot x = laid_out(net, {3, 18, 7}, order, axis);
      add_softmaxes(net, x, axis);
      add_normalizations(net, x, axis);
      compare(net, {"softmax", {1e-6}});
    }
  }
}

TEST_CASE("softmax: masked, huge and undefined entries in every place") {
  for (const int64_t length : {5, 37}) {
    Net net;
    add_softmaxes(
        net, net.input(special_rows(net, {-INFINITY, -1e30f, 1e30f, 200, INFINITY, NAN}, length)),
        1);
    compare(net, {"softmax", {2e-6, 0.1}});
  }
}

TEST_CASE("normalize: takes its scale and bias, at every tail") {
  for (const int64_t length : vector_edges) {
    if (length == 1) continue;
    Net net;
    const Slot x = net.input(net.noise({19, length}));
    const Slot scale = net.input(net.noise({length}));
    net.output(net.add("LayerNormalization", {x, scale, net.constant(net.noise({length}))}));
    net.output(net.add("RMSNormalization", {x, scale}));
    compare(net, {"normalize", {1e-6}, "map"});
  }
}

TEST_CASE("normalize: a large mean does not swamp the variance") {
  Net net;
  add_normalizations(net, net.add("Add", {net.input(net.noise({3, 64})), net.scalar(4096)}), 1);
  compare(net, {"normalize", {1e-6}});
}

TEST_CASE("softmax and normalize: short and strided rows, at every number of them") {
  for (const int64_t length : {2, 3, 4, 7, 16, 21, 70}) {
    for (const bool planar : {false, true}) {
      Net net;
      const Slot x = planar ? net.transpose(net.input("x", {length, "n"}), {1, 0})
                            : net.input("x", {"n", length});
      add_softmaxes(net, x, 1);
      net.output(net.add("LayerNormalization", {x, net.constant(net.noise({length})),
                                                net.constant(net.noise({length}))}));
      std::vector<Inputs> runs;
      for (const int64_t rows : {1100, 33, 17, 16, 15, 8, 5, 3, 2, 1, 0}) {
        runs.push_back({{"x", net.noise(planar ? Shape{length, rows} : Shape{rows, length})}});
      }
      compare_rebound(net, runs, {"softmax", {2e-6}});
    }
  }
}

TEST_CASE("softmax and normalize: rows too long for a tile become reductions") {
  for (const auto& [shape, axis] : {std::pair(Shape{1, 160'001}, 1), {Shape{1100, 3}, 0}}) {
    Net net;
    const Slot x = net.input(net.noise(shape));
    add_softmaxes(net, x, axis);
    add_normalizations(net, axis == 0 ? net.transpose(x, {1, 0}) : x, 1);
    compare(net, {"reduce", {1e-6, 0.1}, "softmax"});
  }
}

TEST_CASE("normalize: instances and groups in any layout") {
  for (const Ints& order : {Ints{0, 1, 2, 3}, {0, 2, 3, 1}}) {
    for (const auto& [channels, side] : {std::pair(6, 3), {6, 25}, {34, 17}}) {
      Net net;
      const Slot x = net.add("Add", {laid_out(net, {2, channels, side, side + 1}, order),
                                     net.scalar(side == 25 ? 100 : 0)});
      const Slot scale = net.constant(net.noise({channels}));
      const Slot bias = net.constant(net.noise({channels}));
      net.output(net.add("InstanceNormalization", {x, scale, bias}));
      net.output(net.add("GroupNormalization", {x, scale, bias}, {{"num_groups", 2}}));
      net.output(add_exported_group_norm(net, x, 2));
      net.output(net.add("MeanVarianceNormalization", {x}));
      // The mean of 100 is rounded to 4e-6.
      compare(net, {"reduce", {side == 25 ? 1e-5 : 1e-6}});
    }
  }
}

TEST_CASE("normalize: a flat image gives exactly the bias") {
  Net net;
  const Slot x = net.input(floats({1, 40, 50, 3}, std::vector(6000, 1234.567)));
  net.output(net.add("InstanceNormalization",
                     {net.transpose(x, {0, 3, 1, 2}), net.constant(net.noise({3})),
                      net.constant(net.noise({3}))}));
  compare(net, {"reduce"});
}

TEST_CASE("normalize: PyTorch's GroupNorm copies no channels-last image") {
  Net net;
  const Slot x = laid_out(net, {1, 32, 20, 20}, {0, 2, 3, 1});
  net.output(net.transpose(add_exported_group_norm(net, x, 4), {0, 2, 3, 1}));
  compare(net, {"reduce", {1e-6}, "transpose"});
}

TEST_CASE("normalize: takes a scale and bias from behind a Transpose") {
  Net net;
  const Slot x = net.input(net.noise({1, 5, 6, 40}));
  const Slot y = net.transpose(net.add("LayerNormalization", {x, net.scalar(1)}), {0, 3, 1, 2});
  const Slot scaled = net.add("Mul", {net.input(net.noise({40, 1, 1})), y});
  net.output(net.add("Add", {scaled, net.input(net.noise({40, 1, 1}))}));
  compare(net, {"normalize", {1e-6}, "map"});
}

TEST_CASE("softmax and normalize: several tiles") {
  for (const int64_t length : {9, 40}) {
    for (const auto& [kernel, add] :
         {std::pair("softmax", &add_softmaxes), {"normalize", &add_normalizations}}) {
      Net net;
      add(net, net.input(net.noise({5001, length})), 1);
      CHECK(compare(net, {kernel, {1e-6}}) > 2);
    }
  }
}

}  // namespace hunch::test
