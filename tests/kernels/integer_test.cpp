#include <cmath>

#include "quantized.h"

namespace hunch::test {
namespace {

/// Wide enough for most sums of a few dozen products, so that few of them saturate.
const Steps coarse_steps[] = {{DataType::uint8, 1, 121}, {DataType::int8, 2, 3}};

Slot quantized_image(Net& net, const Steps& steps, const Shape& shape, bool planar = false) {
  if (planar) return steps.input(net, shape);
  return net.transpose(steps.input(net, {shape[0], shape[2], shape[3], shape[1]}), {0, 3, 1, 2});
}

Slot quantized_conv(Net& net, Slot image, const Conv& conv, bool shifted = false) {
  const int64_t maps = conv.groups * conv.outputs;
  const Shape shape = {maps, conv.inputs, conv.window.kernel[0], conv.window.kernel[1]};
  return net.add(
      "Conv", {image, quantized_weights(net, shape, 0, shifted), net.constant(net.noise({maps}))},
      conv.window.attributes({{"group", conv.groups}}));
}

Tensor same_codes(DataType type, const Shape& shape, double code) {
  return tensor(type, shape, std::vector(static_cast<size_t>(shape.count()), code));
}

Inputs random_input(Net& net, DataType type, const Shape& shape) {
  return {{"x", random_codes(net, type, shape)}};
}

}  // namespace

TEST_CASE("integer gemm: every tail of the rows, the columns and the depth") {
  for (int i = 0; const int64_t columns : vector_edges) {
    Net net(static_cast<uint64_t>(++i));
    const int64_t depth = vector_edges[(i * 7) % std::ssize(vector_edges)] + 1;
    const Steps& in = i % 2 ? unsigned_steps : signed_steps;
    const Slot x = in.dequantize(net, net.input("x", {"m", depth}, in.type));
    const DataType type = i % 3 ? DataType::int8 : DataType::uint8;
    const Slot w = quantized_weights(net, {depth, columns}, 1, i % 5 == 0, type);
    const Slot y = net.add("Gemm", {x, w, net.constant(net.noise({columns}))});
    net.output(i % 4 == 0 ? y : coarse_steps[i / 2 % 2].quantize(net, y));
    // Up to eight rows have weights of one byte, and more have them as int16.
    std::vector<Inputs> runs;
    for (const int64_t rows : {200, 13, 8, 7, 6, 5, 4, 3, 2, 1, 0}) {
      runs.push_back(random_input(net, in.type, {rows, depth}));
    }
    compare_rebound(net, runs, {"integer gemm", {}, "map"});
    compare_rebound(net, {runs.begin() + 2, runs.end()}, {"integer gemm", {}, "map"});
  }
}

TEST_CASE("integer gemm: batches, transposed operands, and more columns than a unit takes") {
  Net net;
  const Slot x = net.transpose(unsigned_steps.input(net, {2, 3, 70, 40}), {1, 0, 3, 2});
  const Slot w = net.transpose(quantized_weights(net, {1000, 70}, 0), {1, 0});
  net.output(coarse_steps[0].quantize(net, net.add("MatMul", {net.slice(x, 2, 1, 8), w})));
  compare(net, {"integer gemm", {}, "map"});
}

TEST_CASE("integer gemm: a right side that changes in each run, at every tail") {
  const Steps rights[] = {{DataType::uint8, 1.0 / 256, 128},
                          {DataType::int8, 1.0 / 512, 0},
                          {DataType::uint8, 1.0 / 256, 3},
                          {DataType::int8, 1.0 / 512, -100}};
  for (int i = 0; const int64_t columns : vector_edges) {
    for (const Steps& right : rights) {
      Net net(static_cast<uint64_t>(++i));
      const int64_t depth = vector_edges[i * 7 % std::ssize(vector_edges)];
      const Slot x = (i % 3 ? unsigned_steps : signed_steps).input(net, {2, 3, i % 11 + 1, depth});
      const int64_t outer = i % 5 ? 2 : 1;
      const int64_t inner = i % 7 ? 3 : 1;
      const Slot w =
          i / 4 % 2 ? right.input(net, {outer, inner, depth, columns})
                    : net.transpose(right.input(net, {outer, columns, inner, depth}), {0, 2, 3, 1});
      const Slot y = net.add("MatMul", {x, w});
      net.output(i % 3 == 0 ? y : coarse_steps[i % 2].quantize(net, y));
      compare(net, {"integer pack", {}, "map"});
    }
  }
}

TEST_CASE("integer gemm: MatMulInteger and QLinearMatMul of two inputs") {
  Net net;
  const Slot a = net.input(random_codes(net, DataType::uint8, {9, 700}));
  const Slot b = net.input(random_codes(net, DataType::int8, {700, 2}));
  const Slot a_zero = unsigned_steps.zero_point(net);
  net.output(net.add("MatMulInteger", {a, b, a_zero, signed_steps.zero_point(net)}));
  net.output(net.add("QLinearMatMul",
                     {a, net.scalar(0.25), a_zero, b, net.constant(floats({2}, {0x1p-9, 0x1p-10})),
                      net.constant(same_codes(DataType::int8, {2}, 0)), net.scalar(2), a_zero}));
  compare(net, {"integer pack", {}, "map"});
}

TEST_CASE("integer gemm: scales that change in each run join its epilogue") {
  for (const int64_t columns : vector_edges) {
    for (const int64_t count : {int64_t{1}, columns}) {
      Net net;
      const Slot sums =
          net.add("MatMulInteger", {net.input(random_codes(net, DataType::uint8, {9, 5})),
                                    net.constant(random_codes(net, DataType::int8, {5, columns}))});
      const Slot reals = net.add("Cast", {sums}, {{"to", 1}});
      const Slot y = net.add("Mul", {reals, net.add("Neg", {net.input(net.noise({count}))})});
      net.output(net.add("Relu", {net.add("Add", {y, net.constant(net.noise({columns}))})}));
      compare(net, {"integer gemm"});
      Worker worker = net.worker();
      run(worker);
      CHECK(kernels_of(worker) == "map, integer gemm");
    }
  }
}

TEST_CASE("integer gemm: the largest products add up exactly") {
  for (const int64_t depth : {2, 601, 33'000}) {
    Net net;
    net.output(
        net.add("MatMulInteger", {net.input(same_codes(DataType::uint8, {2, depth}, 255)),
                                  net.constant(same_codes(DataType::int8, {depth, 3}, -128)),
                                  nullptr, net.constant(same_codes(DataType::int8, {}, 127))}));
    compare(net, {"integer gemm"});
    Worker worker = net.worker();
    CHECK(numbers(run(worker)[0]) == std::vector(6, -255.0 * 255 * static_cast<double>(depth)));
  }
}

TEST_CASE("integer kernels: weights of 7 bits, which AVX2 multiplies as bytes") {
  const auto weights = [](Net& net, const Shape& shape, int64_t least, int64_t most) {
    std::vector<double> codes(static_cast<size_t>(shape.count()));
    for (double& code : codes) code = static_cast<double>(net.between(least, most));
    return net.constant(tensor(DataType::int8, shape, codes));
  };
  for (int i = 0; const Window& window : windows) {
    for (const bool planar : {false, true}) {
      Net net(static_cast<uint64_t>(++i));
      const Steps& in = i % 3 ? unsigned_steps : signed_steps;
      const int64_t groups = 1 + i % 5 / 4;
      const int64_t inputs = vector_edges[i % 13];
      const int64_t channels = groups * inputs;
      Slot x = net.input(
          random_codes(net, in.type, planar ? Shape{1, channels, 7, 9} : Shape{1, 7, 9, channels}));
      if (!planar) x = net.transpose(x, {0, 3, 1, 2});
      const Shape shape = {groups * vector_edges[i * 5 % 13], inputs, window.kernel[0],
                           window.kernel[1]};
      output_image(net, net.add("ConvInteger",
                                {x, weights(net, shape, -55, 73), in.zero_point(net),
                                 net.constant(tensor(DataType::int8, {}, {9}))},
                                window.attributes({{"group", groups}})));
      compare(net, {"integer conv"});
    }
  }
  // Two products of 255 and 65 would saturate.
  for (const int64_t weight : {-65, -64, 64, 65}) {
    Net net;
    const Slot x = net.input(same_codes(DataType::uint8, {7, 12}, 255));
    net.output(net.add("MatMulInteger", {x, weights(net, {12, 19}, weight, weight)}));
    compare(net, {"integer gemm"});
  }
}

TEST_CASE("integer gemm: weights at the ends of a byte, and one past them, add up exactly") {
  constexpr int64_t depth = 33'000;
  for (const auto& [code, zero] : {std::pair(-128, 0), {-128, 1}, {127, 0}, {127, -1}}) {
    Net net;
    net.output(
        net.add("MatMulInteger", {net.input(same_codes(DataType::uint8, {9, depth}, 255)),
                                  net.constant(same_codes(DataType::int8, {depth, 3}, code)),
                                  nullptr, net.constant(same_codes(DataType::int8, {}, zero))}));
    compare(net, {"integer gemm"});
    Worker worker = net.worker();
    CHECK(numbers(run(worker)[0]) == std::vector(27, 255.0 * (code - zero) * depth));
  }
}

TEST_CASE("integer gemm: a zero point that is only known in the run") {
  Net net;
  const Slot codes = net.add("DynamicQuantizeLinear", {net.input(net.noise({5, 37}))}, {}, 3);
  const Slot sums =
      net.add("MatMulInteger", {codes, net.constant(random_codes(net, DataType::int8, {37, 21})),
                                &codes->layer().output(2)});
  net.output(net.add("Mul", {net.add("Cast", {sums}, {{"to", 1}}), &codes->layer().output(1)}));
  compare(net, {"integer gemm"});
}

TEST_CASE("integer kernels: QLinearConv, ConvInteger and QLinearMatMul round as the reference") {
  for (const Steps& steps : {unsigned_steps, signed_steps}) {
    Net net;
    const Slot x = net.input(random_codes(net, steps.type, {1, 70, 5, 6}));
    const Slot zero = steps.zero_point(net);
    const Slot w = net.constant(random_codes(net, steps.type, {3, 70, 3, 3}));
    const Slot w_zero = net.constant(random_codes(net, steps.type, {3}));
    const Slot w_scale = net.constant(floats({3}, {0.011, 0.007, 0.0123}));
    const Slot bias = net.constant(tensor(DataType::int32, {3}, {-70'001, 20'000'003, 5}));
    net.output(net.add("QLinearConv",
                       {x, net.scalar(0.03), zero, w, w_scale, w_zero, net.scalar(3.3), zero, bias},
                       {{"pads", Ints{1, 1, 1, 1}}}));
    net.output(net.add("ConvInteger", {x, w, zero, w_zero}));
    net.output(net.add("QLinearMatMul", {x, net.scalar(0.03), zero,
                                         net.constant(random_codes(net, steps.type, {6, 3})),
                                         w_scale, w_zero, net.scalar(0.1), zero}));
    compare(net, {"integer conv", {}, "map"});
  }
}

TEST_CASE("integer conv: every window, from planes and from pixels, and in groups") {
  for (int i = 0; const Window& window : windows) {
    for (const Conv& conv : {Conv{1, 17, 1, window}, {3, 5, 1, window}, {17, 3, 2, window}}) {
      for (const bool planar : {false, true}) {
        Net net(static_cast<uint64_t>(++i));
        const Steps& in = i % 3 ? unsigned_steps : signed_steps;
        const Slot x = quantized_image(net, in, {2, conv.inputs * conv.groups, 7, 9}, planar);
        const Slot y = quantized_conv(net, x, conv, i % 4 == 0);
        output_image(net, i % 5 == 0 ? y : coarse_steps[i / 2 % 2].quantize(net, y));
        compare(net, {"integer conv"});
      }
    }
  }
}

TEST_CASE("integer depthwise and pool: every window, and every tail of the channels") {
  for (int i = 0; const int64_t channels : vector_edges) {
    const Window& window = windows[i++ % std::ssize(windows)];
    const Steps& in = i % 2 ? unsigned_steps : signed_steps;
    Net net(static_cast<uint64_t>(i));
    const Slot x = quantized_image(net, in, {2, channels + 1, 6, 7}, i % 7 == 0);
    const Slot y = quantized_conv(net, x, {1, 1, channels + 1, window}, i % 3 == 0);
    output_image(net, i % 5 == 0 ? y : coarse_steps[i / 2 % 2].quantize(net, y));
    compare(net, {"integer depthwise"});

    Net pool(static_cast<uint64_t>(i));
    const Slot image = quantized_image(pool, in, {2, channels, 6, 7});
    output_image(pool, in.quantize(pool, pool.add("MaxPool", {image}, window.attributes())));
    const Slot codes = pool.input(random_codes(pool, in.type, {1, channels, 6, 7}));
    output_image(pool, pool.add("MaxPool", {codes}, window.attributes()));
    compare(pool, {"integer pool", {}, "recode"});
  }
}

TEST_CASE("pools of bytes: volumes, and the places of maxima") {
  for (const DataType type : {DataType::int8, DataType::uint8}) {
    Net net;
    const Slot volume = net.input(random_codes(net, type, {2, 3, 5, 6, 7}));
    net.output(net.add("MaxPool", {volume},
                       Window{{3, 2, 3}, {1, 0, 1, 1, 1, 1}, {2, 1, 2}, {1, 1, 1}}.attributes()));
    const Slot image = net.input(random_codes(net, type, {2, 3, 6, 7}));
    const Slot maxima = net.add("MaxPool", {image}, Window().attributes(), 2);
    net.output(maxima);
    net.output(&maxima->layer().output(1));
    compare(net, {"pool with places"});
  }
}

TEST_CASE("integer kernels: a network stays in 8 bits, in many blocks and at other sizes") {
  Net net;
  const Steps& steps = coarse_steps[0];
  const auto again = [&](Slot reals) { return steps.dequantize(net, steps.quantize(net, reals)); };
  Slot x = signed_steps.dequantize(net, net.input("x", {"n", 3, "h", "w"}, DataType::int8));
  x = again(net.add("Relu", {quantized_conv(net, x, {3, 18, 1, windows[2]})}));
  x = again(
      net.add("Clip", {quantized_conv(net, x, {1, 1, 18}), net.scalar(-9.5), net.scalar(41)}));
  const Slot side = again(quantized_conv(net, x, {18, 5, 1, {{1, 1}, {0, 0, 0, 0}}}));
  x = again(net.add("Concat", {x, side}, {{"axis", 1}}));
  x = again(net.add("MaxPool", {x}, Window().attributes()));
  x = again(net.add("Resize", {x, nullptr, net.constant(floats({4}, {1, 1, 2, 1}))}));
  x = quantized_conv(net, x, {23, 4, 1, {{1, 1}, {0, 0, 0, 0}, {2, 2}}});
  output_image(net, steps.quantize(net, again(x)));
  std::vector<Inputs> runs;
  for (const Shape& shape : {Shape{2, 3, 30, 70}, {1, 3, 29, 51}, {2, 3, 5, 4}}) {
    runs.push_back(random_input(net, DataType::int8, shape));
  }
  compare_rebound(net, runs, {"integer depthwise", {}, "recode"});
  compare_rebound(net, {runs.back()}, {"integer pool", {}, "map"});
}

TEST_CASE("integer conv: along one axis with taps far apart, and transposed") {
  Net line;
  line.output(coarse_steps[1].quantize(
      line, line.add("Conv",
                     {signed_steps.input(line, {1, 5, 700}), quantized_weights(line, {4, 5, 3}, 0)},
                     {{"dilations", Ints{300}}, {"pads", Ints{600, 0}}})));
  compare(line, {"integer conv"});

  Net net;
  const Slot y = net.add(
      "ConvTranspose",
      {quantized_image(net, unsigned_steps, {1, 5, 4, 6}), quantized_weights(net, {5, 7, 3, 4}, 1)},
      {{"strides", Ints{2, 2}}});
  output_image(net, coarse_steps[0].quantize(net, y));
  compare(net, {"integer conv", {}, "conv"});
}

TEST_CASE("integer kernels: what they cannot take stays in float32") {
  Net net;  // a scale for each input channel cannot wait until after the sum
  net.output(
      net.add("MatMul", {unsigned_steps.input(net, {20, 6}), quantized_weights(net, {6, 6}, 0)}));
  const Slot image = quantized_image(net, unsigned_steps, {1, 4, 5, 5});
  net.output(signed_steps.quantize(net, net.add("MaxPool", {image}, Window().attributes())));
  net.output(signed_steps.quantize(net, net.add("Concat", {image, image}, {{"axis", 1}})));
  compare(net, {"planar pool", {}, "integer gemm"});
}

TEST_CASE("recode: quantising, dequantising and arithmetic at every tail, with any scales") {
  const Steps a = {DataType::uint8, 0.037, 131};
  const Steps b = {DataType::int8, 0.11, -7};
  Net net;
  const Slot x = net.input("x", {"n"}, a.type);
  const Slot y = net.input("y", {"n"}, b.type);
  // Each reader has its own zero points, so that no two share a Map.
  for (int i = 0; const char* type : {"Add", "Sub", "Mul"}) {
    const Slot left = Steps{a.type, a.scale, 100.0 + ++i}.dequantize(net, x);
    const Slot right = Steps{b.type, b.scale, 10.0 + i}.dequantize(net, y);
    const Slot result = net.add(type, {left, right});
    net.output((i == 2 ? a : b).quantize(net, i == 1 ? net.add("Relu", {result}) : result));
  }
  net.output(b.quantize(net, a.dequantize(net, x)));
  net.output(b.dequantize(net, y));
  const Slot reals = net.input("z", {"n"});
  for (const Steps& steps : {a, b, signed_steps}) net.output(steps.quantize(net, reals));
  std::vector<Inputs> runs;
  for (const int64_t n : {9000, 0, 1, 2, 3, 7, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129}) {
    Tensor z = net.noise({n}, 0.25f);  // half of these lie between two of `signed_steps`
    const float extremes[] = {NAN, INFINITY, -INFINITY, 3e9f, -3e9f, 70'000, -70'000};
    if (n > 30) std::ranges::copy(extremes, z.as_mutable<float>().begin() + 20);
    runs.push_back(
        {{"x", random_codes(net, a.type, {n})}, {"y", random_codes(net, b.type, {n})}, {"z", z}});
  }
  compare_rebound(net, runs, {"recode", {}, "map"});
}

TEST_CASE("quantising in blocks along any axis, with scales from the run") {
  for (const int axis : {0, 1, 2}) {
    const auto shape = [&](int64_t extent) {
      Shape result = {3, 2, 5};
      result[axis] = extent;
      return result;
    };
    const auto dimensions = [&](const char* name) {
      std::vector<Dimension> result = {3, 2, 5};
      result[static_cast<size_t>(axis)] = name;
      return result;
    };
    Net net;
    const Slot scales = net.input("scales", dimensions("blocks"));
    const Slot zeros = net.input("zeros", dimensions("blocks"), DataType::int8);
    const std::vector<Attribute> blocks = {{"axis", axis}, {"block_size", 4}};
    const Slot codes =
        net.add("QuantizeLinear", {net.input("x", dimensions("n")), scales, zeros}, blocks);
    net.output(codes);
    net.output(net.add("DequantizeLinear", {codes, scales, zeros}, blocks));
    for (const int64_t n : {1, 4, 9, 12}) {
      const Shape each = shape((n + 3) / 4);
      net.inputs = {{"x", net.noise(shape(n), 0.3f)},
                    {"scales", net.noise(each, 0.013f)},
                    {"zeros", random_codes(net, DataType::int8, each)}};
      compare(net, {"map"});
    }
  }
}

TEST_CASE("look up: any function between codes, of any layout") {
  for (const int64_t step : {1, 2}) {
    Net net;
    const Steps in = {DataType::int8, 0.05, 3};
    const Steps out = {DataType::uint8, 1.0 / 256, 0};
    const Slot x = net.slice(net.input(random_codes(net, in.type, {3, 5003})), 1, 1, 5003, step);
    const Slot y = out.quantize(net, net.add("Sigmoid", {in.dequantize(net, x)}));
    net.output(step == 1 ? y : out.dequantize(net, y));
    compare(net, {"look up", {}, "map"});
  }
}

}  // namespace hunch::test
