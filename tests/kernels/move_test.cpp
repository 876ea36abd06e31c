#include "compare.h"

namespace hunch::test {
namespace {

using enum DataType;

constexpr DataType one_of_each_size[] = {uint8, int16, float32, int64};

Tensor counting(const Shape& shape, DataType type) {
  std::vector<double> values;
  values.reserve(static_cast<size_t>(shape.count()));
  for (int64_t i = 0; i < shape.count(); ++i) values.push_back(static_cast<double>(i % 251));
  return tensor(type, shape, values);
}

Slot counting_input(Net& net, const Shape& shape, DataType type) {
  return net.input(counting(shape, type));
}

/// Negative ones too.
Slot indices(Net& net, const Shape& shape, int64_t extent, DataType type) {
  std::vector<double> values(static_cast<size_t>(shape.count()));
  for (double& value : values) value = static_cast<double>(net.between(-extent, extent - 1));
  return net.input(tensor(type, shape, values));
}

}  // namespace

TEST_CASE("copy: contiguous, alternate, reversed and repeated elements at every tail") {
  Net net;
  const Slot x = net.input("x", {3, "n"});
  for (const int64_t step : {1, 2, 3}) {
    net.output(net.slice(x, 1, 0, INT64_MAX, step));
    net.output(net.slice(x, 1, 1, INT64_MAX, step));
  }
  net.output(net.slice(x, 1, -1, INT64_MIN, -1));
  net.output(net.add("Expand", {net.input(net.noise({3, 1})), net.add("Shape", {x})}));
  std::vector<Inputs> runs;
  for (int64_t length = 70; length > 0; --length) runs.push_back({{"x", net.noise({3, length})}});
  compare_rebound(net, runs, {"copy"});
}

TEST_CASE("copy: transposes at every tail of a block") {
  Net net;
  net.output(net.transpose(net.input("x", {2, "m", "n"}), {0, 2, 1}));
  std::vector<Inputs> runs = {{{"x", net.noise({2, 101, 150})}}};
  for (const int64_t rows : {1, 2, 3, 4, 5, 6, 7, 8, 9, 17, 49}) {
    for (const int64_t columns : {1, 2, 3, 4, 5, 6, 7, 8, 9, 17, 65}) {
      runs.push_back({{"x", net.noise({2, rows, columns})}});
    }
  }
  compare_rebound(net, runs, {"transpose"});
}

TEST_CASE("copy: elements of every size in every order of three axes") {
  for (const DataType type : one_of_each_size) {
    for (const Shape& shape : {Shape{2, 3, 19}, Shape{9, 6, 2}}) {
      Net net;
      const Slot x = counting_input(net, shape, type);
      for (const Ints& order :
           {Ints{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}}) {
        net.output(net.transpose(x, order));
      }
      net.output(net.add("Concat", {x, net.slice(x, 2, 0, INT64_MAX, 2)}, {{"axis", 2}}));
      compare(net, {"copy"});
    }
  }
}

TEST_CASE("copy: few channels of every size between planes and pixels") {
  for (const DataType type : one_of_each_size) {
    Net net;
    const Slot x = net.input("x", {"m", "n"}, type);
    net.output(net.transpose(x, {1, 0}));
    const auto image = [&](int64_t m, int64_t n) { return Inputs{{"x", counting({m, n}, type)}}; };
    std::vector<Inputs> runs = {image(300, 300)};
    for (const int64_t few : {1, 2, 3, 4, 5, 7, 8, 12, 16, 19, 67}) {
      for (const int64_t many : {4, 5, 8, 9, 15, 16, 17, 33, 131}) {
        runs.push_back(image(few, many));
        runs.push_back(image(many, few));
      }
    }
    compare_rebound(net, runs, {"transpose"});
  }
}

TEST_CASE("copy: steps, repeats and short runs of every size at every tail") {
  for (const DataType type : one_of_each_size) {
    Net net;
    const Slot x = net.input("x", {3, "n"}, type);
    for (const int64_t step : {2, 3, 4, 5}) net.output(net.slice(x, 1, step - 1, INT64_MAX, step));
    net.output(net.slice(x, 1, -1, INT64_MIN, -1));
    net.output(net.add("Concat", {x, x}, {{"axis", 1}}));
    const Slot column = net.add("Unsqueeze", {x, net.list({2})});
    for (const int64_t count : {2, 3, 4, 5, 16, 70}) {
      net.output(net.add("Expand", {column, net.list({count})}));
    }
    // Some of a pixel's channels, and all of them backwards.
    const Slot pixels = net.transpose(x, {1, 0});
    net.output(net.slice(pixels, 1, 1, 3));
    net.output(net.slice(pixels, 1, -1, INT64_MIN, -1));
    std::vector<Inputs> runs;
    for (int64_t length = 75; length > 4; --length) {
      runs.push_back({{"x", counting({3, length}, type)}});
    }
    compare_rebound(net, runs, {"copy"});
  }
}

TEST_CASE("copy: some of a pixel's channels into planes, forwards and backwards") {
  for (const DataType type : one_of_each_size) {
    for (const int64_t channels : {3, 4, 7}) {
      Net net;
      const Slot x = net.transpose(counting_input(net, {2, 41, channels}, type), {0, 2, 1});
      net.output(net.slice(x, 1, 1, INT64_MAX));
      net.output(net.slice(x, 1, 0, 2));
      net.output(net.slice(x, 1, -1, INT64_MIN, -1));
      compare(net, {"transpose"});
    }
  }
}

TEST_CASE("copy: several tiles") {
  Net net;
  const Slot x = net.input(net.noise({5, 20011}));
  net.output(net.slice(x, 1, 1, INT64_MAX));
  net.output(net.transpose(x, {1, 0}));
  CHECK(compare(net, {"copy"}) > 2);
}

TEST_CASE("gather: runs and single elements of every size, by indices of both widths") {
  for (const DataType type : one_of_each_size) {
    for (const DataType index_type : {int32, int64}) {
      Net net;
      const Shape shape = {4, 7, 9};
      const Slot x = counting_input(net, shape, type);
      for (const int axis : {0, 1, 2}) {
        const Slot places = indices(net, {2, 3}, shape[axis], index_type);
        net.output(net.add("Gather", {x, places}, {{"axis", axis}}));
        net.output(net.add("GatherElements", {x, indices(net, {3, 5, 6}, shape[axis], index_type)},
                           {{"axis", axis}}));
      }
      net.output(
          net.add("Gather", {net.transpose(x, {2, 0, 1}), indices(net, {5}, 9, index_type)}));
      net.output(net.add("GatherND", {x, indices(net, {5, 2}, 4, index_type)}));
      compare(net, {"gather"});
    }
  }
}

TEST_CASE("gather: several tiles") {
  Net net;
  net.output(net.add("Gather", {net.input(net.noise({50})), indices(net, {20000}, 50, int64)}));
  CHECK(compare(net, {"gather"}) > 1);
}

}  // namespace hunch::test
