// Chains of layers that run band by band.
#include "compare.h"
#include "support/platform/system.h"

namespace hunch::test {
namespace {

/// Winograd's transforms round, and these nets are several layers deep.
constexpr Tolerance chain_tolerance = {2e-5, 2000};

Slot relu(Net& net, Slot x) { return net.add("Relu", {x}); }

/// Images from 61 rows down to one.
std::vector<Inputs> shorter_images(Net& net, int64_t channels) {
  std::vector<Inputs> runs;
  for (const int64_t height : {61, 60, 47, 33, 18, 9, 5, 4, 3, 2, 1}) {
    runs.push_back({{"x", net.noise({height > 60 ? 2 : 1 + height % 2, channels, height, 9})}});
  }
  return runs;
}

}  // namespace

TEST_CASE("bands: any window follows any other, in planes and channels-last") {
  for (size_t first = 0; first < std::size(windows); ++first) {
    for (const int64_t channels : {3, 17}) {
      Net net;
      const Window& second =
          windows[(3 * first + static_cast<size_t>(channels)) % std::size(windows)];
      Slot x = relu(net, Conv{2, channels}.add(net, laid_out(net, {1, 2, 150, 23}, planes)));
      x = net.add("MaxPool", {Conv{1, 1, channels, windows[first]}.add(net, x)},
                  Window().attributes());
      net.output(Conv{channels, 2, 1, second}.add(net, x));
      compare(net, {"bands", chain_tolerance});
    }
  }
}

TEST_CASE("bands: residuals, a Concat, an average and DepthToSpace, at every height") {
  Net net;
  const Slot stem = relu(net, Conv{2, 16}.add(net, net.input("x", {"n", 2, "h", 9})));
  const Slot block = Conv{16, 16}.add(net, relu(net, Conv{16, 16}.add(net, stem)));
  const Slot sum = net.add("Add", {block, stem});
  const Slot smooth =
      net.add("AveragePool", {sum}, Window().attributes({{"count_include_pad", 1}}));
  const Slot both = net.add("Concat", {smooth, net.add("Abs", {stem})}, {{"axis", 1}});
  const Slot parts = Conv{32, 12, 1, {{1, 1}, {0, 0, 0, 0}}}.add(net, both);
  net.output(net.add("Neg", {net.add("DepthToSpace", {parts}, {{"blocksize", 2}})}));
  compare_rebound(net, shorter_images(net, 2), {"bands", chain_tolerance});
}

TEST_CASE("bands: Winograd's squares, and so all bits, stay as they are") {
  Net net;
  Slot x = net.add("Sin", {laid_out(net, {2, 16, 90, 21}, channels_last)});
  for (const int64_t dilation : {1, 2, 1}) {
    x = Conv{16, 16, 1, {{3, 3}, {1, 1, 2, 1}, {1, 1}, {dilation, 1}}}.add(net, x);
  }
  net.output(x);
  std::vector<std::vector<Tensor>> results;
  for (const char* method : {"bands", "whole"}) {
    set_environment("HUNCH_CPU_METHOD", method);
    Worker worker = net.worker({}, Context());
    results.push_back(run(worker, net.inputs));
    const std::string kernels = kernels_of(worker);
    CHECK((kernels.find("winograd in bands") != std::string::npos) == (results.size() == 1));
  }
  set_environment("HUNCH_CPU_METHOD", "");
  CHECK(difference(results[0][0].view(), results[1][0], {}).empty());
}

TEST_CASE("bands: a tensor that is also needed later stays whole") {
  Net net;
  const Slot first = Conv{2, 16}.add(net, laid_out(net, {1, 2, 70, 9}, planes));
  const Slot second = Conv{1, 1, 16}.add(net, Conv{1, 1, 16}.add(net, first));
  net.output(net.add("Mul", {first, net.add("GlobalMaxPool", {second})}));
  compare(net, {"bands"});
}

TEST_CASE("bands: a large transposition is not cut into single rows") {
  Net net;
  net.output(net.add("Neg", {net.transpose(net.input(net.noise({24, 30'000})), {1, 0})}));
  Worker worker = net.worker({}, Context());
  run(worker, net.inputs);
  CHECK(kernels_of(worker).find("transpose") != std::string::npos);
}

TEST_CASE("bands: weights that the chain makes are never cut along their depth") {
  for (const int64_t rows : {2, 8}) {
    Net net;
    const Slot values =
        net.transpose(net.add("Abs", {net.input(net.noise({8, 40, 16}))}), {1, 0, 2});
    net.output(net.add("MatMul", {net.input(net.noise({40, rows, 8})), values}));
    compare(net, {"bands"});
  }
}

TEST_CASE("bands: rows of a perceptron, for any batch") {
  Net net;
  Slot x = net.input("x", {"n", 5});
  for (int64_t inputs = 5; const int64_t outputs : {19, 33, 3}) {
    x = relu(net, net.add("MatMul", {x, net.constant(net.noise({inputs, outputs}))}));
    inputs = outputs;
  }
  net.output(net.add("Softmax", {net.add("Mul", {x, net.scalar(0x1p-10)})}));
  std::vector<Inputs> runs;
  for (const int64_t rows : {101, 100, 7, 1, 0}) runs.push_back({{"x", net.noise({rows, 5})}});
  compare_rebound(net, runs, {"bands", {1e-5, 0.01}});
}

TEST_CASE("bands: attention goes head by head, and by queries within each") {
  Net net;
  const auto heads = [&] {
    return net.transpose(net.input(net.noise({1, 37, 3, 8})), {0, 2, 1, 3});
  };
  const Slot scores = net.add("MatMul", {heads(), net.transpose(heads(), {0, 1, 3, 2})});
  const Slot masked =
      net.add("Add", {net.add("Mul", {scores, net.scalar(0.125)}), net.input(net.noise({37, 37}))});
  net.output(net.add("MatMul", {net.add("Softmax", {masked}, {{"axis", -1}}), heads()}));
  compare(net, {"bands", {1e-5, 1}});
}

}  // namespace hunch::test
