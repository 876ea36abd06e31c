#include <cmath>
#include <limits>

#include "compare.h"

namespace hunch::test {
namespace {

using enum DataType;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double largest = std::numeric_limits<float>::max();
constexpr double smallest = std::numeric_limits<float>::min();

/// Where functions change their behaviour, with both signs. Whole ties test rounding.
std::vector<double> edge_values() {
  std::vector<double> values = {not_a_number};
  for (const double value :
       {0.0,    smallest,  1e-20,    1e-7,  0.25,  0.4,   0.49999997, 0.5,     1.0,
        1.5,    2.5,       3.0,      9.9,   10.1,  20.0,  87.0,       87.9,    88.,
        88.5,   88.72,     88.8,     104.0, 127.5, 128.0, 255.5,      256.0,   65504.,
        65520., 8388607.5, 8388609., 3e9,   1e19,  1e30,  largest,    infinity}) {
    values.insert(values.end(), {value, -value});
  }
  return values;
}

Tensor vector_of(const std::vector<double>& values, DataType type = float32) {
  return tensor(type, {std::ssize(values)}, values);
}

/// Values that `type` holds, its extremes among them.
Tensor samples(DataType type) {
  if (is_floating_point(type)) return vector_of(edge_values(), type);
  std::vector<double> values;
  for (int i = 0; i < 71; ++i) {
    const int byte = i < 4 ? (i * 255 + 1) / 2 % 256 : i * 37 % 256;
    const double wide = i % 3 == 0 ? (byte - 128) * 16777215.0 : byte - 128;
    values.push_back(type == boolean ? byte % 3 == 0
                     : type == uint8 ? byte
                     : type == int8  ? byte - 128
                                     : wide);
  }
  return vector_of(values, type);
}

/// Each of the samples meets each.
std::vector<Slot> all_pairs(Net& net, DataType type) {
  const Tensor values = samples(type);
  return {net.input(*values.reshaped({values.count(), 1})), net.input(values)};
}

Slot cast(Net& net, Slot source, DataType type) {
  return net.add("Cast", {source}, {{"to", static_cast<int64_t>(type)}});
}

/// Results below the smallest normal number are flushed to zero.
Tolerance units_in_last_place(double units) {
  const double relative = units * std::numeric_limits<float>::epsilon();
  return {relative, 2 * smallest / relative};
}

}  // namespace

TEST_CASE("map: functions that are exact") {
  for (const char* type :
       {"Abs",  "Neg",   "Sign",  "Floor", "Ceil",  "Round", "Sqrt", "Reciprocal",
        "Relu", "IsNaN", "IsInf", "Sin",   "Cos",   "Tan",   "Asin", "Acos",
        "Atan", "Sinh",  "Cosh",  "Asinh", "Acosh", "Atanh"}) {
    Net net;
    net.output(net.add(type, {net.input(samples(float32))}));
    compare(net, {"map"});
  }
}

TEST_CASE("map: vector functions are accurate over their whole range") {
  std::vector<double> values = edge_values();
  for (int i = -1000; i <= 1000; ++i) {
    values.insert(values.end(), {i * 0.0891, i * 0.00413, 1 + i * 0.00051, std::exp(i * 0.087)});
  }
  const std::pair<const char*, double> functions[] = {{"Exp", 3},     {"Log", 3},      {"Tanh", 4},
                                                      {"Sigmoid", 4}, {"Softplus", 5}, {"Erf", 8}};
  for (const auto& [type, units] : functions) {
    Net net;
    net.output(net.add(type, {net.input(vector_of(values))}));
    compare(net, {"map", units_in_last_place(units)});
  }
}

TEST_CASE("map: activations that run as one instruction, alone and as an epilogue") {
  std::vector<double> values = edge_values();
  for (int i = -1000; i <= 1000; ++i) values.insert(values.end(), {i * 0.0891, i * 0.00613});
  const std::pair<const char*, std::vector<Attribute>> functions[] = {
      {"Swish", {}},
      {"HardSwish", {}},
      {"HardSigmoid", {}},
      {"Gelu", {}},
      {"Gelu", {{"approximate", "tanh"}}}};
  for (const auto& [type, attributes] : functions) {
    Net alone;
    alone.output(alone.add(type, {alone.input(vector_of(values))}, attributes));
    // Below 1, the error goes with the operand, as that of 1 + erf does.
    compare(alone, {"map", {1e-6}});
    for (const int64_t columns : {5, 43}) {
      Net net;
      const Slot sums =
          net.add("MatMul", {net.input(net.noise({7, 3})), net.constant(net.noise({3, columns}))});
      const Slot beside = net.input(net.noise({7, 2}));
      net.output(net.add("Concat", {net.add(type, {sums}, attributes), beside}, {{"axis", 1}}));
      compare(net, {"gemm", {1e-6}, "map"});
    }
  }
}

TEST_CASE("wide map: integers wrap, and float64 keeps its digits") {
  for (const DataType element : {int32, int64, float64}) {
    for (const char* type : {"Add", "Sub", "Mul", "Min", "Max", "Equal", "Less", "LessOrEqual"}) {
      Net net;
      net.output(net.add(type, all_pairs(net, element)));
      compare(net, {"wide map"});
    }
    Net net;
    const std::vector<Slot> pair = all_pairs(net, element);
    const Slot square = net.add("Mul", {pair[0], pair[0]});
    const Slot chosen = net.add("Where", {net.add("Less", {square, pair[1]}), pair[1], square});
    net.output(net.transpose(chosen, {1, 0}));
    for (const DataType to : {float32, float64, boolean}) net.output(cast(net, square, to));
    if (element != float64) net.output(cast(net, square, uint8));
    compare(net, {"wide map"});
  }
  Net net;
  const Slot limit = net.constant(tensor(float64, {}, {0.4}));
  net.output(net.add("Less", {cast(net, net.input(samples(float32)), float64), limit}));
  compare(net, {"wide map"});
}

TEST_CASE("map: rows of two elements, over several strips") {
  Net net;
  const Slot x = net.input(net.noise({3, 201, 5}));
  const Slot sum = net.add("Add", {net.slice(x, 2, 0, 2), net.slice(x, 2, 3, 5)});
  net.output(net.add("Concat", {sum, net.add("Neg", {sum})}, {{"axis", 2}}));
  compare(net, {"map"});
}

TEST_CASE("map: operations on two operands") {
  const auto check = [](const char* type, DataType element,
                        const std::vector<Attribute>& attributes = {}) {
    Net net;
    net.output(net.add(type, all_pairs(net, element), attributes));
    compare(net, {"map"});
  };
  for (const char* type : {"Add", "Sub", "Mul", "Div", "Pow"}) check(type, float32);
  for (const int64_t fmod : {0, 1}) check("Mod", float32, {{"fmod", fmod}});
  for (const DataType element : {float16, bfloat16}) check("Mul", element);
  for (const DataType element : {float32, float16, uint8, int8}) {
    for (const char* type : {"Min", "Max", "Equal", "Less", "LessOrEqual"}) check(type, element);
  }
  for (const char* type : {"And", "Or", "Xor", "Equal"}) check(type, boolean);

  Net net;
  const std::vector<Slot> pair = all_pairs(net, float32);
  net.output(net.add("PRelu", {net.add("Expand", {pair[0], net.list({1, 71})}), pair[1]}));
  compare(net, {"map"});
}

TEST_CASE("map: selection") {
  for (const DataType element : {float32, bfloat16, uint8, int8, boolean}) {
    Net net;
    const std::vector<Slot> pair = all_pairs(net, element);
    net.output(net.add("Where", {net.add("Not", {net.input(samples(boolean))}), pair[0], pair[1]}));
    compare(net, {"map"});
  }
}

TEST_CASE("map: casts") {
  const auto check = [](DataType from, DataType to) {
    Net net;
    const Slot x = net.input(samples(from));
    net.output(cast(net, x, to));
    net.output(cast(net, net.slice(x, 0, 1, 71, 3), to));
    compare(net, {"map"});
  };
  for (const DataType type : {float16, bfloat16, boolean, uint8, int8}) check(float32, type);
  for (const DataType type : {float16, bfloat16, boolean, uint8, int8, int32, int64}) {
    check(type, float32);
    if (type != boolean) check(type, boolean);
  }
  for (const DataType type : {float16, uint8, int8}) check(boolean, type);
  check(float16, bfloat16);
}

TEST_CASE("map: every float16 widens exactly") {
  Tensor halves = *Tensor::zeros(float16, {1 << 16});
  for (uint16_t bits = 0; Float16 & half : halves.as_mutable<Float16>()) half.bits = bits++;
  Net net;
  net.output(cast(net, net.input(halves), float32));
  compare(net, {"map"});
}

TEST_CASE("map: a cast inside a chain rounds, and keeps the chain on the vector kernel") {
  for (const DataType type : {float16, bfloat16, uint8, int8}) {
    Net net;
    const Slot rounded = cast(net, cast(net, net.input(samples(float32)), type), float32);
    net.output(net.add("Reciprocal", {rounded}));  // tells the two zeros apart
    compare(net, {"map"});
  }
}

TEST_CASE("map: every tail of a vector and of a strip") {
  for (const DataType type : {float32, uint8, float16}) {
    Net net;
    const Slot x = cast(net, net.input("x", {"n"}, type), float32);
    net.output(cast(net, net.add("Add", {x, net.scalar(3)}), type));
    std::vector<Inputs> runs;
    for (int64_t length = 530; length >= 0; length -= length > 34 ? 31 : 1) {
      std::vector<double> values;
      values.reserve(static_cast<size_t>(length));
      for (int64_t i = 0; i < length; ++i) values.push_back(static_cast<double>(i * 7 % 200));
      runs.push_back({{"x", vector_of(values, type)}});
    }
    compare_rebound(net, runs, {"map"});
  }
}

TEST_CASE("map: broadcast, transposed, reversed and pitched operands") {
  for (const int64_t width : vector_edges) {
    Net net;
    const Ints shape = {3, 5, width};
    Slot sum = net.input(net.noise(Shape(shape)));
    for (const Slot term : {net.input(net.noise({width})), net.input(net.noise({5, 1})),
                            laid_out(net, shape, {2, 0, 1}), laid_out(net, shape, {0, 1, 2}, 3),
                            net.slice(net.input(net.noise(Shape(shape))), 2, -1, INT64_MIN, -1)}) {
      sum = net.add("Sub", {term, sum});
    }
    net.output(net.add("Concat", {net.input(net.noise({3, 5, 2})), sum}, {{"axis", 2}}));
    compare(net, {"map"});
  }
}

TEST_CASE("map: a chain too long for one program, over several tiles") {
  Net net;
  std::vector<Slot> values = {net.input(net.noise({7, 3001}))};
  for (int i = 0; i < 40; ++i) {
    const Slot other = i % 4 == 0 ? net.input(net.noise({3001})) : values[values.size() / 2];
    values.push_back(net.add(net.pick({"Sub", "Max", "Min"}), {values.back(), other}));
  }
  net.output(values.back());
  CHECK(compare(net, {"map"}) > 4);
}

}  // namespace hunch::test
