#include <cmath>

#include "rows.h"

namespace hunch::test {
namespace {

constexpr const char* reductions[] = {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"};

void add_places(Net& net, Slot x, int64_t axis) {
  for (const char* type : {"ArgMax", "ArgMin"}) {
    for (const int64_t last : {0, 1}) {
      net.output(net.add(type, {x}, {{"axis", axis}, {"select_last_index", last}}));
    }
  }
}

void add_reductions(Net& net, Slot x, int64_t axis) {
  for (const char* type : reductions) net.output(net.add(type, {x, net.list({axis})}));
  add_places(net, x, axis);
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
  for (const int64_t axis : {0, 1, 2}) add_reductions(net, x, axis);
  add_reductions(net, net.input(special_rows(net, {NAN, INFINITY, -INFINITY}, 5)), 1);
  compare(net, {"reduce"});
}

TEST_CASE("reduce: places of the extremes, at every tail") {
  Net net;
  const Slot x = net.input("x", {3, "n"});
  for (const int64_t axis : {0, 1}) add_places(net, x, axis);
  add_places(net, net.input(floats({2, 3}, {0, 1e-42, 2e-42, -0.0, 0, -1e-42})), 1);
  compare_rebound(net, shrinking_rows(net, 1), {"reduce"});
}

TEST_CASE("reduce: short rows, at every number of them") {
  for (const int64_t length : {2, 3, 4, 5, 12, 21}) {
    Net net;
    add_reductions(net, net.input("x", {"n", length}), 1);
    std::vector<Inputs> runs;
    for (const int64_t rows : {1100, 33, 17, 16, 15, 8, 5, 3, 2, 1, 0}) {
      runs.push_back({{"x", net.noise({rows, length})}});
    }
    compare_rebound(net, runs, {"reduce"});
  }
}

TEST_CASE("reduce: long rows are cut into parts, also where few are interleaved") {
  for (const int64_t rows : {1, 3, 17, 70}) {
    Net net;
    const Slot x = net.input("x", {2, "n", rows});
    add_reductions(net, x, 1);
    net.output(net.add("ReduceSumSquare", {x, net.list({1})}));
    std::vector<Inputs> runs;
    for (const int64_t length : {rows < 17 ? 33'001 : 1100, 1024, 513, 64, 63, 1}) {
      runs.push_back({{"x", net.noise({2, length, rows})}});
    }
    compare_rebound(net, runs, {"reduce"});
  }
}

TEST_CASE("reduce: views that repeat or run backwards") {
  for (const int64_t rows : {3, 20}) {
    Net net;
    const Slot x = net.add("Expand", {net.input(net.noise({1101, rows, 1})), net.list({1, 1, 24})});
    for (const int64_t axis : {0, 1, 2}) {
      add_reductions(net, x, axis);
      add_reductions(net, net.slice(x, axis, -1, INT64_MIN, -1), 0);
    }
    compare(net, {"reduce"});
  }
}

TEST_CASE("reduce: a long reduction with one result divides into tiles") {
  Net net;
  net.output(net.add("ReduceMax", {net.input(net.noise({400'000}))}));
  CHECK(compare(net, {"reduce"}) > 3);
}

TEST_CASE("reduce: sums of squares and sizes take one pass") {
  Net net;
  for (const int64_t axis : {0, 1}) {
    const Slot x = net.slice(net.input(net.noise({38, 70})), 0, 1, 38);
    for (const char* type : {"ReduceL1", "ReduceSumSquare"}) {
      net.output(net.add(type, {x, net.list({axis})}));
    }
    net.output(net.add("ReduceMean", {net.add("Pow", {x, net.scalar(2)}), net.list({axis})}));
  }
  compare(net, {"reduce", {}, "map"});
}

TEST_CASE("reduce: every type") {
  using enum DataType;
  for (const DataType type :
       {float64, int64, uint64, int32, uint32, int16, uint16, int8, uint8, float32, boolean}) {
    for (const Shape& shape : {Shape{70, 3}, {9, 131}, {600, 5}}) {
      Net net;
      const Slot x = net.input(whole_numbers(net, type, shape, type == boolean ? 0 : -9, 9));
      const Slot signs = net.input(whole_numbers(net, type, shape, 1, 1 + (shape[0] < 600)));
      for (const int64_t axis : {0, 1}) {
        for (const std::string_view name : reductions) {
          const bool adds = name == "ReduceSum" || name == "ReduceMean";
          if ((type == boolean && adds) || (type == uint64 && name == "ReduceMean")) continue;
          net.output(net.add(std::string(name), {x, net.list({axis})}));
        }
        if (type == boolean) continue;
        net.output(net.add("ReduceProd", {signs, net.list({axis})}));
        add_places(net, x, axis);
      }
      compare(net, {"reduce"});
    }
    Net net;
    const Slot x = net.input("x", {"n", 2}, type);
    for (const char* name : {"ReduceMax", "ReduceMin"})
      net.output(net.add(name, {x, net.list({0})}));
    compare_rebound(
        net, {{{"x", whole_numbers(net, type, {3, 2}, 0, 1)}}, {{"x", tensor(type, {0, 2}, {})}}},
        {"reduce"});
  }
}

}  // namespace hunch::test
