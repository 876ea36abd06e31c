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
      for (const int64_t many : {4, 5, 8, 9, 15, 16, 17, 32, 33, 131}) {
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

TEST_CASE("copy: the parts of a large Pad or Concat share a step, at any size") {
  Net net;
  const Slot x = net.input("x", {2, "n", 250});
  net.output(net.add("Pad", {x, net.list({0, 1, 3, 0, 1, 2})}, {{"mode", "edge"}}));
  net.output(net.add("Concat", {x, net.slice(x, 2, 0, 3), x}, {{"axis", 2}}));
  std::vector<Inputs> runs;
  for (const int64_t rows : {540, 97, 1}) runs.push_back({{"x", net.noise({2, rows, 250})}});
  compare_rebound(net, runs, {"copies"});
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

TEST_CASE("gather: lines of every length, by narrow indices and by three at once") {
  Net net;
  const Slot x = net.input(net.noise({3, 5, 6}));
  for (const int64_t count : vector_edges) {
    for (const DataType type : {int8, int32, int64}) {
      net.output(net.add("Gather", {x, indices(net, {count}, 6, type)}, {{"axis", 2}}));
    }
    net.output(net.add("Gather",
                       {net.input(net.noise({3, count})), indices(net, {19}, count, int64)},
                       {{"axis", 1}}));
    net.output(net.add("GatherND", {x, indices(net, {count, 3}, 3, int64)}));
    net.output(net.add("Gather", {net.input(net.noise({4, count})), indices(net, {3}, 4, int64)}));
  }
  compare(net, {"gather"});
}

TEST_CASE("gather: an index outside its axis fails the run from any lane") {
  for (const int64_t bad : {int64_t{5}, int64_t{-6}, int64_t{1} << 32, INT64_MIN, INT64_MAX}) {
    for (const size_t place : {0, 7, 18}) {
      std::vector<int64_t> places(19, 4);
      places[place] = bad;
      layer("Gather", {ramp({5}), longs({19}, places)}).fails_with("out of range");
      layer("Gather", {ramp({5, 3}), longs({19}, places)}).fails_with("out of range");
      layer("Gather", {ramp({3, 5}), longs({19}, places)}, {{"axis", 1}})
          .fails_with("out of range");
    }
  }
}

TEST_CASE("scatter: every reduction of elements and of rows, with repeated indices") {
  for (const DataType type : {float32, float64, int64, int32, int8, uint8, int16, uint32}) {
    Net net;
    for (const char* reduction : {"none", "add", "mul", "max", "min"}) {
      const auto values = [&](const Shape& shape) {
        std::vector<double> elements(static_cast<size_t>(shape.count()));
        for (double& element : elements)
          element = static_cast<double>(net.between(type == uint8 || type == uint32 ? 0 : -9, 9));
        return net.input(tensor(type, shape, elements));
      };
      for (const int64_t width : {1, 3, 8, 19, 32}) {
        const Slot data = values({4, width});
        net.output(net.add("ScatterND", {data, indices(net, {9, 1}, 4, int64), values({9, width})},
                           {{"reduction", reduction}}));
        net.output(net.add("ScatterElements",
                           {data, indices(net, {7, width}, 4, int32), values({7, width})},
                           {{"reduction", reduction}}));
      }
    }
    compare(net, {"scatter"});
  }
}

TEST_CASE("scatter: the last of many updates wins, across tiles") {
  Net net;
  net.output(
      net.add("ScatterElements", {net.input(net.noise({9, 2})), indices(net, {9000, 2}, 9, int64),
                                  counting_input(net, {9000, 2}, float32)}));
  net.output(net.add("ScatterND", {net.input(net.noise({5})), indices(net, {3, 5000, 1}, 5, int64),
                                   counting_input(net, {3, 5000}, float32)}));
  CHECK(compare(net, {"scatter"}) > 2);
}

TEST_CASE("scatter: the windows of Col2Im overlap, tile or leave gaps") {
  Net net;
  for (const int64_t stride : {1, 2, 3, 4}) {
    const int64_t places = (3 / stride + 1) * (18 / stride + 1);
    net.output(net.add("Col2Im",
                       {net.input(net.noise({2, 18, places})), net.list({4, 21}), net.list({3, 3})},
                       {{"strides", Ints{stride, stride}}, {"pads", Ints{1, 0, 1, 0}}}));
  }
  // Short rows are added along the channels.
  net.output(net.add("Col2Im",
                     {net.input(net.noise({2, 19 * 4, 6})), net.list({3, 4}), net.list({2, 2})}));
  compare(net, {"scatter"});
}

TEST_CASE("scatter: Col2Im rebinds to other batches and lengths") {
  for (const int64_t channels : {1, 9}) {
    Net net;
    const Slot columns = net.input("x", {"n", 3 * channels, "length"});
    const Slot length = net.add("Shape", {columns}, {{"start", 2}});
    net.output(net.add("Col2Im", {columns, length, net.list({3})}, {{"pads", Ints{1, 1}}}));
    std::vector<Inputs> runs;
    for (const int64_t size : {11, 5, 1})
      runs.push_back({{"x", net.noise({1 + size / 4, 3 * channels, size})}});
    compare_rebound(net, runs, {"scatter"});
  }
}

TEST_CASE("scatter: float16 that is only replaced is never widened") {
  Net net;
  const Slot data = counting_input(net, {5, 40}, float16);
  net.output(net.add(
      "ScatterND", {data, indices(net, {3, 1}, 5, int64), counting_input(net, {3, 40}, float16)}));
  compare(net, {"scatter", {}, "map"});
}

TEST_CASE("iota: every tail") {
  Net net;
  const Slot length = net.add("Size", {net.input("x", {"n"})});
  const auto whole = [&](int64_t number) { return net.constant(longs({}, {number})); };
  net.output(net.add("Range", {whole(0), length, whole(1)}));
  std::vector<Inputs> runs = {{{"x", net.noise({9001})}}};
  for (const int64_t count : vector_edges) runs.push_back({{"x", net.noise({count})}});
  compare_rebound(net, runs, {"iota"});
}

TEST_CASE("gather: several tiles") {
  Net net;
  net.output(net.add("Gather", {net.input(net.noise({50})), indices(net, {20000}, 50, int64)}));
  CHECK(compare(net, {"gather"}) > 1);
}

}  // namespace hunch::test
