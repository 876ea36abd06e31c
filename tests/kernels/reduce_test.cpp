#include <algorithm>
#include <cmath>

#include "compare.h"

namespace hunch::test {
namespace {

constexpr const char* reductions[] = {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"};

/// Three rows, of every length up to several of the widest vectors.
std::vector<Inputs> shrinking_rows(Net& net, int64_t shortest) {
  std::vector<Inputs> runs;
  for (int64_t length = 135; length >= shortest; length -= length > 70 ? 13 : 1) {
    runs.push_back({{"x", net.noise({3, length})}});
  }
  return runs;
}

/// Rows of 37 in which a special value takes each place in turn; then rows of nothing else.
Tensor special_rows(Net& net, std::initializer_list<float> specials) {
  Tensor rows = net.noise({std::ssize(specials) * 38, 37});
  float* row = rows.as_mutable<float>().data();
  for (const float special : specials) {
    for (int place = 0; place < 37; ++place, row += 37) row[place] = special;
    row = std::fill_n(row, 37, special);
  }
  return rows;
}

void add_softmaxes(Net& net, Slot x, int64_t axis) {
  net.output(net.add("Softmax", {x}, {{"axis", axis}}));
  net.output(net.add("LogSoftmax", {x}, {{"axis", axis}}));
}

void add_normalizations(Net& net, Slot x, int64_t axis) {
  net.output(net.add("LayerNormalization", {x, net.scalar(1)}, {{"axis", axis}}));
  net.output(net.add("RMSNormalization", {x, net.scalar(1)}, {{"axis", axis}}));
}

}  // namespace

TEST_CASE("reduce: along and across rows, at every tail") {
  Net net;
  const Slot x = net.input("x", {3, "n"});
  for (const char* type : reductions) {
    for (const int64_t axis : {0, 1}) net.output(net.add(type, {x, net.list({axis})}));
    net.output(net.add(type, {net.slice(x, 1, 0, INT64_MAX, 2), net.list({1})}));
  }
  compare_rebound(net, shrinking_rows(net, 0), {"reduce"});
}

TEST_CASE("reduce: any axes of any layout") {
  for (const Ints& order : {Ints{0, 1, 2, 3}, {0, 2, 3, 1}, {3, 1, 0, 2}}) {
    for (const int64_t gap : {0, 3}) {
      Net net;
      const Slot x = laid_out(net, {2, 19, 3, 5}, order, gap);
      for (int chosen = 1; chosen < 16; ++chosen) {
        Ints axes;
        for (int axis = 0; axis < 4; ++axis) {
          if (chosen >> axis & 1) axes.push_back(axis);
        }
        net.output(net.add(reductions[(chosen + gap) % 4], {x, net.list(axes)}));
      }
      compare(net, {"reduce"});
    }
  }
}

TEST_CASE("reduce: NaN and infinity in every place") {
  Net net;
  const Tensor rows = special_rows(net, {NAN, INFINITY, -INFINITY});
  const Slot x = net.input(*rows.reshaped({57, 2, 37}));
  for (const char* type : reductions) {
    for (const int64_t axis : {1, 2}) net.output(net.add(type, {x, net.list({axis})}));
  }
  compare(net, {"reduce"});
}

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
  Net net;
  add_softmaxes(net, net.input(special_rows(net, {-INFINITY, -1e30f, 1e30f, 200, INFINITY, NAN})),
                1);
  compare(net, {"softmax", {2e-6, 0.1}});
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

TEST_CASE("reduce, softmax and normalize: several tiles") {
  const auto check = [](const char* kernel, const auto& add) {
    Net net;
    add(net, net.input(net.noise({5001, 9})), 1);
    CHECK(compare(net, {kernel, {1e-6}}) > 2);
  };
  check("softmax", add_softmaxes);
  check("normalize", add_normalizations);
  check("reduce", [](Net& net, Slot x, int64_t axis) {
    for (const char* type : reductions) net.output(net.add(type, {x, net.list({axis})}));
  });
}

}  // namespace hunch::test
