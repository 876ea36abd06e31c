#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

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

constexpr DataType integer_types[] = {uint8, int8, uint16, int16, uint32, int32, uint64, int64};
constexpr DataType all_types[] = {boolean, uint8, int8,    uint16,   int16,   uint32, int32,
                                  uint64,  int64, float16, bfloat16, float32, float64};

/// 71 values that `type` holds, its extremes among them. The first integers are all small.
Tensor samples(DataType type) {
  if (is_floating_point(type)) return vector_of(edge_values(), type);
  const size_t size = size_of(type);
  const uint64_t top = uint64_t{1} << (8 * size - 1);
  std::vector<uint64_t> bits = {0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 33, 63, 64, 100, 1000, 123456789};
  for (size_t i = 1; i <= 16; ++i) bits.push_back(0 - bits[i]);
  bits.insert(bits.end(), {top, top - 1, top + 1, (1ULL << 51) - 1, 1ULL << 51,
                           (1ULL << 60) + (1ULL << 36) + 1});
  while (bits.size() < 71) bits.push_back(bits.size() * 0x9e3779b97f4a7c15 >> bits.size() % 5 * 9);
  std::vector<std::byte> bytes(bits.size() * size);
  for (size_t i = 0; i < bits.size(); ++i) {
    if (type == boolean) bits[i] = bits[i] % 3 == 0;
    std::memcpy(&bytes[i * size], &bits[i], size);
  }
  return *Tensor::copy_of({type, {71}, bytes.data()});
}

/// Many magnitudes, and the numbers nearest to multiples of a quarter turn.
std::vector<double> wide_range(double largest_logarithm) {
  std::vector<double> values = edge_values();
  for (int i = -1000; i <= 1000; ++i) {
    const double magnitude = std::exp(i * largest_logarithm / 1000);
    values.insert(values.end(),
                  {i * largest_logarithm / 976, i * 0.00413, 1 + i * 0.00051, magnitude,
                   -std::exp(i * 0.03), i * i * i % 170'003 * std::numbers::pi / 2});
  }
  return values;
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
template <class Real = float>
Tolerance units_in_last_place(double units) {
  const double relative = units * std::numeric_limits<Real>::epsilon();
  return {relative, 2 * static_cast<double>(std::numeric_limits<Real>::min()) / relative};
}

}  // namespace

TEST_CASE("map: functions that are exact") {
  for (const char* type : {"Abs", "Neg", "Sign", "Floor", "Ceil", "Round", "Sqrt", "Reciprocal",
                           "Relu", "IsNaN", "IsInf"}) {
    Net net;
    for (const DataType real : {float32, float64}) {
      net.output(net.add(type, {net.input(samples(real))}));
    }
    compare(net, {"map"});
  }
}

TEST_CASE("map: vector functions are accurate over their whole range") {
  const std::pair<const char*, double> functions[] = {
      {"Exp", 3},  {"Log", 3},  {"Tanh", 4},  {"Sigmoid", 4}, {"Softplus", 5}, {"Erf", 8},
      {"Sin", 2},  {"Cos", 2},  {"Tan", 3},   {"Asin", 3},    {"Acos", 3},     {"Atan", 2},
      {"Sinh", 4}, {"Cosh", 4}, {"Asinh", 4}, {"Acosh", 4},   {"Atanh", 4}};
  for (const auto& [type, units] : functions) {
    Net net;
    net.output(net.add(type, {net.input(vector_of(wide_range(87)))}));
    compare(net, {"map", units_in_last_place(units)});
#ifdef __MINGW32__
    // The reference takes these from a C library that is itself off by more, in float64.
    if (const std::string_view name = type; name == "Sin" || name == "Cos" || name == "Acosh")
      continue;
#endif
    Net wide;
    wide.output(wide.add(type, {wide.input(vector_of(wide_range(705), float64))}));
    compare(wide, {"map", units_in_last_place<double>(units)});
  }
}

TEST_CASE("map: functions are exact where users count on it") {
  Net net;
  const Slot zeros = net.input(vector_of({0.0, -0.0}));
  for (const char* type : {"Cos", "Cosh"}) net.output(net.add(type, {zeros}));
  for (const char* type : {"Sin", "Tan", "Asin", "Atan", "Sinh", "Asinh", "Atanh"}) {
    net.output(net.add("Reciprocal", {net.add(type, {zeros})}));  // tells the two zeros apart
  }
  compare(net, {"map"});
}

TEST_CASE("map: powers are accurate, and those of whole numbers exact") {
  Net edges;
  edges.output(edges.add("Pow", all_pairs(edges, float32)));
  compare(edges, {"map", units_in_last_place(4)});

  Net net;
  const Slot bases = net.input(vector_of(wide_range(87)));
  for (const double exponent : {2.2, 1 / 2.4, -0.75, 5.0, -4.0, 250.3}) {
    net.output(net.add("Pow", {bases, net.scalar(exponent)}));
  }
  compare(net, {"map", units_in_last_place(4)});

  Net whole;
  whole.output(whole.add("Pow", {whole.input(tensor(float32, {7, 1}, {-3, -2, 0, 1, 2, 7, 10})),
                                 whole.input(vector_of({0, 1, 2, 3, 4, 5, 6, 7, -1, -2}))}));
  compare(whole, {"map"});
}

TEST_CASE("map: activations that run as one instruction, alone and as an epilogue") {
  std::vector<double> values = edge_values();
  for (int i = -1000; i <= 1000; ++i) values.insert(values.end(), {i * 0.0891, i * 0.00613});
  const std::pair<const char*, std::vector<Attribute>> functions[] = {
      {"Swish", {}}, {"HardSwish", {}}, {"HardSigmoid", {}}, {"Elu", {}},
      {"Selu", {}},  {"Mish", {}},      {"Gelu", {}},        {"Gelu", {{"approximate", "tanh"}}}};
  for (const auto& [type, attributes] : functions) {
    Net alone;
    alone.output(alone.add(type, {alone.input(vector_of(values))}, attributes));
    // Below 1, the error goes with the operand, as that of 1 + erf does.
    compare(alone, {"map", {1e-6}});
    for (const int64_t columns : {5, 32, 43}) {
      Net net;
      const Slot sums =
          net.add("MatMul", {net.input(net.noise({7, 3})), net.constant(net.noise({3, columns}))});
      const Slot beside = net.input(net.noise({7, 2}));
      net.output(net.add("Concat", {net.add(type, {sums}, attributes), beside}, {{"axis", 1}}));
      compare(net, {"gemm", {1e-6}, "map"});
    }
  }
}

TEST_CASE("map: integers of every width wrap, divide and shift as the reference's do") {
  for (const DataType element : integer_types) {
    Net net;
    const std::vector<Slot> pair = all_pairs(net, element);
    for (const char* type : {"Add", "Sub", "Mul", "Div", "Pow", "Mod", "Min", "Max", "Equal",
                             "Less", "LessOrEqual", "BitwiseAnd", "BitwiseOr", "BitwiseXor"}) {
      net.output(net.add(type, pair));
    }
    net.output(net.add("Mod", pair, {{"fmod", 1}}));
    for (const char* way : {"LEFT", "RIGHT"}) {
      net.output(net.add("BitShift", pair, {{"direction", way}}));
    }
    for (const char* type : {"Abs", "Neg", "Sign", "Relu", "BitwiseNot"}) {
      net.output(net.add(type, {pair[1]}));
    }
    net.output(net.add("PRelu", {net.add("Expand", {pair[0], net.list({1, 71})}), pair[1]}));
    compare(net, {"map"});
  }
}

TEST_CASE("map: a chain that mixes types is one step") {
  for (const DataType element : {uint8, int16, int32, int64, float64}) {
    Net net;
    const std::vector<Slot> pair = all_pairs(net, element);
    const Slot square = net.add("Mul", {pair[0], pair[0]});
    const Slot flags = net.input(samples(boolean));
    const Slot test = net.add("Xor", {net.add("Not", {net.add("Less", {square, pair[1]})}), flags});
    const Slot real = cast(net, net.add("Where", {test, pair[1], square}), float32);
    net.output(cast(net, net.add("Where", {test, real, net.scalar(0.5)}), float16));
    compare(net, {"map"});
  }
  Net net;
  const Slot pixels = cast(net, net.input(samples(uint8)), float32);
  const Slot cells = cast(net, net.add("Mul", {pixels, net.scalar(0.3)}), int64);
  net.output(cast(net, net.add("Mod", {cells, net.list({7})}), float64));
  compare(net, {"map"});
  Worker worker = net.worker();
  run(worker);
  CHECK(kernels_of(worker) == "map");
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
  for (const DataType real : {float32, float64}) {
    for (const char* type : {"Add", "Sub", "Mul", "Div"}) check(type, real);
    for (const int64_t fmod : {0, 1}) check("Mod", real, {{"fmod", fmod}});
  }
  check("Pow", float64);
  for (const DataType element : {float16, bfloat16}) check("Mul", element);
  for (const DataType element : {float32, float16, float64}) {
    for (const char* type : {"Min", "Max", "Equal", "Less", "LessOrEqual"}) check(type, element);
  }
  for (const char* type : {"And", "Or", "Xor", "Equal"}) check(type, boolean);

  Net net;
  const std::vector<Slot> pair = all_pairs(net, float32);
  net.output(net.add("PRelu", {net.add("Expand", {pair[0], net.list({1, 71})}), pair[1]}));
  compare(net, {"map"});
}

TEST_CASE("map: selection") {
  for (const DataType element : all_types) {
    Net net;
    const std::vector<Slot> pair = all_pairs(net, element);
    net.output(net.add("Where", {net.add("Not", {net.input(samples(boolean))}), pair[0], pair[1]}));
    compare(net, {"map"});
  }
}

TEST_CASE("map: casts") {
  for (const DataType from : all_types) {
    Net net;
    const Slot x = net.input(samples(from));
    for (const DataType to : all_types) {
      net.output(cast(net, x, to));
      net.output(cast(net, net.slice(x, 0, 1, 71, 3), to));
    }
    compare(net, {"map"});
  }
}

TEST_CASE("map: floats round to the nearest of 16 bits, with ties to even") {
  Tensor floats = *Tensor::zeros(float32, {3 << 15});
  for (uint32_t i = 0; float& number : floats.as_mutable<float>()) {
    // Around each eighth of a float16's last place, and so around the ties of both formats.
    const uint32_t place = i / 3;
    const uint32_t bits = (place & 1) << 31 | (97 + place / 2 % 50) << 23 | place / 100 * 6 << 12;
    number = std::bit_cast<float>(bits + i++ % 3 - 1);
  }
  Net net;
  const Slot x = net.input(floats);
  for (const DataType type : {float16, bfloat16}) net.output(cast(net, x, type));
  compare(net, {"map"});
}

TEST_CASE("map: quantising to 8 and 16 bits along each axis, and back") {
  for (const DataType type : {uint8, int8, uint16, int16}) {
    Net net;
    std::vector<double> values = edge_values();
    for (int i = 0; std::ssize(values) < 3 * 5 * 41; ++i)
      values.push_back((i * i % 997 - 498) * 0.75);
    const Slot x = net.input(tensor(float32, {3, 5, 41}, values));
    for (const auto& [axis, count] : {std::pair<int64_t, int64_t>(0, 3), {1, 5}, {2, 41}}) {
      std::vector<double> scales;
      std::vector<double> zeros;
      for (int64_t i = 0; i < count; ++i) {
        scales.push_back(net.pick({0.003, 0.5, 1.5}));
        zeros.push_back(static_cast<double>(net.between(0, 127)));
      }
      const Slot scale = net.input(vector_of(scales));
      const Slot zero = net.constant(vector_of(zeros, type));
      const Slot codes = net.add("QuantizeLinear", {x, scale, zero}, {{"axis", axis}});
      if (axis > 0) net.output(codes);
      net.output(net.add("DequantizeLinear", {codes, scale, zero}, {{"axis", axis}}));
    }
    compare(net, {"map"});
  }
}

TEST_CASE("map: 16-bit floats that only move are not converted") {
  for (const DataType type : {float16, bfloat16}) {
    Net net;
    const Slot x = net.input(*samples(type).reshaped({1, 71}));
    const Slot rows = net.add("Concat", {x, net.slice(x, 1, -1, INT64_MIN, -1)}, {{"axis", 0}});
    net.output(net.transpose(rows, {1, 0}));
    net.output(
        net.add("Gather", {rows, net.input(tensor(int64, {3}, {5, -1, 30}))}, {{"axis", 1}}));
    compare(net, {"gather", {}, "map"});
    // A part that is computed is rounded on its own.
    net.output(net.add("Concat", {rows, net.add("Reciprocal", {x})}, {{"axis", 0}}));
    compare(net, {"map"});
  }
}

TEST_CASE("map: every float16 widens exactly") {
  Tensor halves = *Tensor::zeros(float16, {1 << 16});
  for (uint16_t bits = 0; Float16 & half : halves.as_mutable<Float16>()) half.bits = bits++;
  Net net;
  net.output(cast(net, net.input(halves), float32));
  compare(net, {"map"});
}

TEST_CASE("map: a cast inside a chain rounds, and keeps the chain on the vector kernel") {
  for (const DataType type : all_types) {
    Net net;
    const Slot rounded = cast(net, cast(net, net.input(samples(float32)), type), float32);
    net.output(net.add("Reciprocal", {rounded}));  // tells the two zeros apart
    compare(net, {"map"});
  }
}

TEST_CASE("map: every tail of a vector and of a strip") {
  for (const DataType type : {float32, uint8, float16, int64}) {
    Net net;
    const Slot x = cast(net, net.input("x", {"n"}, type), float32);
    net.output(cast(net, net.add("Add", {x, net.scalar(3)}), type));
    std::vector<Inputs> runs;
    for (int64_t length = 1090; length >= 0; length -= length > 66 ? 61 : 1) {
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

TEST_CASE("map: short, repeating, sliced and crossing operands, over several strips") {
  for (const DataType type : {float32, uint8, int16, float64}) {
    for (const int64_t width : {1, 2, 3, 4, 7, 12, 64, 192, 700}) {
      Net net;
      const int64_t rows = 2500 / width;
      const auto input = [&](const Shape& shape) {
        std::vector<double> values(static_cast<size_t>(shape.count()));
        for (double& value : values) value = static_cast<double>(net.between(0, 255));
        return net.input(tensor(type, shape, values));
      };
      const Slot x = input({2, rows, width});
      const Slot wide = input({2, rows, 2 * width + 1});
      for (const Slot other :
           {input({width}), input({2, 1, width}), input({rows, 1}), input({2, 1, 1}),
            net.slice(wide, 2, 1, width + 1), net.slice(wide, 2, 1, INT64_MAX, 2),
            net.slice(x, 2, -1, INT64_MIN, -1), net.slice(x, 1, -1, INT64_MIN, -1),
            net.transpose(input({2, width, rows}), {0, 2, 1})}) {
        net.output(net.add("Sub", {x, other}));
      }
      net.output(net.add("Concat", {net.add("Neg", {x}), wide}, {{"axis", 2}}));
      compare(net, {"map"});
    }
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
