// Scans, TopK, NMS, NonZero, Compress and Unique.
#include <cmath>

#include "rows.h"

namespace hunch::test {
namespace {

constexpr DataType sorted_types[] = {DataType::float32, DataType::float64, DataType::int32,
                                     DataType::int64};

void add_scans(Net& net, const char* type, Slot x, int64_t axis) {
  for (const int64_t mode : {0, 1, 2, 3}) {
    net.output(net.add(type, {x, net.constant(longs({}, {axis}))},
                       {{"exclusive", mode & 1}, {"reverse", mode >> 1}}));
  }
}

void output_all(Net& net, Slot first) {
  for (int i = 0; i < first->layer().output_count(); ++i) net.output(&first->layer().output(i));
}

void add_top_k(Net& net, Slot x, int64_t axis, int64_t k) {
  for (const int64_t largest : {0, 1}) {
    output_all(net, net.add("TopK", {x, net.list({k})}, {{"axis", axis}, {"largest", largest}}, 2));
  }
}

/// Of all magnitudes, with some that are equal or differ only in their last bits.
Tensor scattered(Net& net, DataType type, const Shape& shape) {
  const double largest = type == DataType::int32 ? 20 : 50;
  std::vector<double> values(static_cast<size_t>(shape.count()));
  for (double& value : values) {
    value = static_cast<double>(net.between(-3, 3)) *
                std::exp2(static_cast<double>(net.between(0, static_cast<int64_t>(largest)))) +
            static_cast<double>(net.between(0, 2));
    if (is_floating_point(type) && net.one_in(40)) {
      value = net.pick<double>({NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0, 1e-42, 1e-300});
    }
  }
  return tensor(type, shape, values);
}

}  // namespace

TEST_CASE("scan: along and across rows, at every tail") {
  Net net;
  const Slot x = net.input("x", {3, "n"});
  for (const int64_t axis : {0, 1}) add_scans(net, "CumSum", x, axis);
  add_scans(net, "CumProd", x, 0);
  compare_rebound(net, shrinking_rows(net, 0), {"scan"});
}

TEST_CASE("scan: every type, and any axis of any layout") {
  for (const DataType type : sorted_types) {
    Net net;
    const Slot x = net.input(whole_numbers(net, type, {37, 3, 21}, -2, 2));
    for (const int64_t axis : {0, 1, 2}) {
      add_scans(net, "CumSum", x, axis);
      add_scans(net, "CumProd", net.slice(net.transpose(x, {2, 0, 1}), 0, 1, 21, 2), axis);
    }
    compare(net, {"scan"});
  }
}

TEST_CASE("scan: long rows carry on from tile to tile, in float64") {
  for (const auto& [shape, axis] :
       {std::pair(Shape{140'000, 1}, 0), {Shape{35, 4100}, 1}, {Shape{520, 270}, 0}}) {
    Net net;
    add_scans(net, "CumSum", net.input(net.noise(shape, 0.1f)), axis);
    CHECK(compare(net, {"scan"}) > 4);
  }
}

TEST_CASE("top k: along rows, at every tail") {
  for (const int64_t k : {1, 9, 33}) {
    Net net;
    add_top_k(net, net.slice(net.input("x", {3, "n"}), 0, 0, 1), 1, k);
    compare_rebound(net, shrinking_rows(net, k), {"top_k"});
  }
}

TEST_CASE("top k: across short rows, at every number of them") {
  for (const auto& [length, k] : {std::pair(2, 1), {3, 3}, {8, 2}, {21, 5}}) {
    Net net;
    add_top_k(net, net.input("x", {"n", length}), 1, k);
    std::vector<Inputs> runs;
    for (const int64_t rows : {1100, 33, 17, 16, 15, 8, 5, 3, 2, 1, 0}) {
      runs.push_back({{"x", net.noise({rows, length})}});
    }
    compare_rebound(net, runs, {"top_k"});
  }
}

TEST_CASE("top k: every type, with ties and special values, along any axis") {
  for (const DataType type : sorted_types) {
    Net net;
    const Slot x = net.input(scattered(net, type, {5, 300, 7}));
    for (const auto& [axis, k] : {std::pair(0, 2), {1, 1}, {1, 20}, {1, 300}, {2, 7}}) {
      add_top_k(net, x, axis, k);
    }
    compare(net, {"top_k"});
  }
}

TEST_CASE("top k: a long row can pause") {
  for (const DataType type : sorted_types) {
    for (const int64_t k : {50, 1100, 9000}) {
      Net net;
      add_top_k(net, net.input(scattered(net, type, {2, k == 50 ? 30'011 : 9001})), 1, k);
      CHECK(compare(net, {"top_k"}) > 2);
    }
  }
}

TEST_CASE("top k: rising, falling and flat rows") {
  Net net;
  add_top_k(net, net.input(ramp({3001})), 0, 40);
  add_top_k(net, net.input(floats({3001}, std::vector(3001, 0.0))), 0, 40);
  add_top_k(net, net.input(floats({3001}, std::vector<double>(3001, NAN))), 0, 40);
  compare(net, {"top_k"});
}

TEST_CASE("top k and scan: narrow integers are widened") {
  for (const DataType type : {DataType::int8, DataType::uint8, DataType::uint32}) {
    Net net;
    const Slot x = net.input(whole_numbers(net, type, {3, 70}, -100, 100));
    add_top_k(net, x, 1, 9);
    add_scans(net, "CumSum", x, 1);
    compare(net, {"top_k"});
  }
}

TEST_CASE("suppress: any number of boxes, classes and kept ones") {
  for (const int64_t boxes : {1, 17, 150, 2500}) {
    for (const int64_t centered : {0, 1}) {
      Net net;
      const Slot corners = laid_out(net, {2, boxes, 4}, centered ? Ints{0, 2, 1} : Ints{0, 1, 2});
      const Slot scores =
          net.transpose(net.input(scattered(net, DataType::float32, {2, boxes, 3})), {0, 2, 1});
      for (const auto& [most, least] :
           {std::pair(3.0, 0.0), {17, -1e9}, {900, 2}, {5, NAN}, {40, INFINITY}}) {
        std::vector<Slot> inputs{corners, scores, net.list({static_cast<int64_t>(most)}),
                                 net.scalar(0.4)};
        if (least != INFINITY) inputs.push_back(net.scalar(least));
        net.output(net.add("NonMaxSuppression", inputs, {{"center_point_box", centered}}));
      }
      compare(net, {.kernel = "suppress", .is_trimmed = true});
    }
  }
}

TEST_CASE("suppress: goes on to the worse boxes if the best hide each other") {
  Net net;
  std::vector<double> corners;
  for (int box = 0; box < 2000; ++box) {
    const double x = box < 1000 ? box % 7 * 10 : 100;
    corners.insert(corners.end(), {x, 0, x + 5, 5});
  }
  net.output(net.add("NonMaxSuppression",
                     {net.input(floats({1, 2000, 4}, corners)), net.input(ramp({1, 2, 2000})),
                      net.list({5}), net.scalar(0.5), net.scalar(3)}));
  compare(net, {.kernel = "suppress", .is_trimmed = true});
}

TEST_CASE("compact: every tail, type and rank") {
  Net rows;
  rows.output(rows.add("NonZero", {rows.input("x", {3, "n"})}));
  compare_rebound(rows, shrinking_rows(rows, 0), {.kernel = "compact", .is_trimmed = true});
  using enum DataType;
  for (const DataType type : {boolean, int8, int16, int32, int64, float32, float64}) {
    Net net;
    const Shape shape{3, 7, 1, 111};
    const Slot x = net.input(size_of(type) < 4 ? whole_numbers(net, type, shape, 0, 1)
                                               : scattered(net, type, shape));
    net.output(net.add("NonZero", {x}));
    net.output(net.add("NonZero", {net.transpose(x, {3, 1, 2, 0})}));
    compare(net, {.kernel = "compact", .is_trimmed = true});
  }
}

TEST_CASE("compact: Compress along any axis") {
  Net net;
  const Slot x = net.input(net.noise({9, 1100, 31}));
  for (const auto& [axis, extent] : {std::pair(0, 9), {1, 1100}, {1, 50}, {2, 31}}) {
    const Slot chosen = net.input(whole_numbers(net, DataType::boolean, {extent}, 0, 1));
    net.output(net.add("Compress", {x, chosen}, {{"axis", axis}}));
    net.output(net.add("Compress", {net.transpose(x, {2, 1, 0}), chosen}, {{"axis", 2 - axis}}));
  }
  compare(net, {.kernel = "compress", .is_trimmed = true});
}

TEST_CASE("compact: Compress moves float16 as it is") {
  Net net;
  const Slot x = net.input(whole_numbers(net, DataType::float16, {40, 33}, -99, 99));
  const Slot chosen = net.input(whole_numbers(net, DataType::boolean, {40}, 0, 1));
  net.output(net.add("Compress", {x, chosen}, {{"axis", 0}}));
  compare(net, {.kernel = "compress", .absent = "map", .is_trimmed = true});
}

TEST_CASE("unique: every type and order, in one tile and in several") {
  for (const DataType type : sorted_types) {
    Net net;
    for (const int64_t size : {1, 37, 5000}) {
      const Slot x = net.input(scattered(net, type, {size}));
      for (const int64_t sorted : {0, 1})
        output_all(net, net.add("Unique", {x}, {{"sorted", sorted}}, 4));
    }
    output_all(net, net.add("Unique", {net.input(whole_numbers(net, type, {999}, -9, 9))}, {}, 4));
    compare(net, {.kernel = "unique", .is_trimmed = true});
  }
}

}  // namespace hunch::test
