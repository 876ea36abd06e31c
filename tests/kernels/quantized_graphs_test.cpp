// Random graphs of quantised layers, where the planner's search for the stored codes meets views,
// shared tensors and layers that stay in float32.
#include <cstdlib>

#include "base/failure.h"
#include "quantized.h"

namespace hunch::test {
namespace {

class QuantizedGraph {
 public:
  explicit QuantizedGraph(uint64_t seed) : net(seed) {
    const Ints shape = {net.between(1, 2), net.between(1, 20), net.between(1, 9),
                        net.between(1, 9)};
    const Steps steps = random_steps();
    images_.push_back({steps.input(net, Shape(shape)), shape, steps});
    for (int64_t count = net.between(2, 7); count > 0; --count) grow();
    net.output(images_.back().reals);
  }

  Net net;

 private:
  struct Image {
    Slot reals;
    Ints shape;
    Steps steps;
  };

  Steps random_steps() {
    const bool is_signed = net.one_in(2);
    return {is_signed ? DataType::int8 : DataType::uint8, net.pick({0.25, 0.5, 1.0}),
            static_cast<double>(net.between(100, 150) - (is_signed ? 128 : 0))};
  }

  /// Some are small enough for the product of bytes.
  Slot weights(const Shape& shape, int axis) {
    if (net.one_in(2))
      return quantized_weights(net, shape, axis, net.one_in(3), DataType::int8, 1.0 / 128);
    return net.add("DequantizeLinear",
                   {net.constant(tensor(DataType::int8, shape, numbers(net.noise(shape, 4)))),
                    net.scalar(1.0 / 128)});
  }

  void slide(Image& x, bool pools) {
    Window window = windows[net.between(0, std::ssize(windows) - 1)];
    if (net.one_in(3) || x.shape[2] < 5 || x.shape[3] < 5) {
      window = net.one_in(2) ? Window() : Window{{1, 1}, {0, 0, 0, 0}, {net.between(1, 2), 1}};
    }
    for (size_t i = 0; i < 2; ++i) {
      const int64_t span = (window.kernel[i] - 1) * window.dilations[i] + 1;
      x.shape[2 + i] += window.pads[i] + window.pads[2 + i] - span;
      x.shape[2 + i] = x.shape[2 + i] / window.strides[i] + 1;
    }
    if (pools) {
      x.reals = net.add("MaxPool", {x.reals}, window.attributes());
      return;
    }
    const int64_t groups = net.one_in(3) ? x.shape[1] : 1;
    const int64_t maps = groups > 1 ? groups * net.pick({1, 1, 2}) : net.between(1, 20);
    const Slot w = weights({maps, x.shape[1] / groups, window.kernel[0], window.kernel[1]}, 0);
    x.reals = net.add("Conv", {x.reals, w}, window.attributes({{"group", groups}}));
    x.shape[1] = maps;
  }

  void transform(Image& x) {
    const int64_t axis = net.between(1, 3);
    int64_t& extent = x.shape[static_cast<size_t>(axis)];
    const Slot same = x.reals;
    switch (net.between(0, 9)) {
      case 0:
        x.reals = net.add("MatMul", {same, weights({x.shape[3], 7}, 1)});
        x.shape[3] = 7;
        break;
      case 1:
        x.reals = net.transpose(same, {0, 3, 1, 2});
        x.shape = {x.shape[0], x.shape[3], x.shape[1], x.shape[2]};
        break;
      case 2:
        std::swap(x.shape[1], x.shape[3]);
        x.reals = net.add("Reshape", {same, net.list(x.shape)});
        break;
      case 3:
        x.reals = net.slice(same, axis, extent / 3, extent);
        extent -= extent / 3;
        break;
      case 4:
        x.reals = net.add("Concat", {same, requantized(x, true).reals}, {{"axis", axis}});
        extent *= 2;
        break;
      case 5:
        x.reals = net.add(net.pick({"Add", "Sub", "Max"}), {same, requantized(x, false).reals});
        break;
      default:
        slide(x, net.one_in(4));
    }
  }

  /// Scales, biases and clamps, along any axis.
  void adjust(Image& x) {
    const auto axis = static_cast<size_t>(net.between(1, 3));
    Ints shape(4 - axis, 1);
    shape[0] = x.shape[axis];
    const char* type = net.pick({"Add", "Mul", "Max", "Min"});
    const Slot operand = type[1] == 'u'  ? net.scalar(net.pick({-1.0, 2.0}))
                         : net.one_in(2) ? net.scalar(static_cast<double>(net.between(-9, 9)))
                                         : net.constant(net.noise(Shape(shape)));
    x.reals = net.add(type, {x.reals, operand});
  }

  Image requantized(Image x, bool alike) {
    if (!alike) x.steps = random_steps();
    const Slot codes = x.steps.quantize(net, x.reals);
    if (net.one_in(8)) net.output(codes);
    x.reals = x.steps.dequantize(net, codes);
    return x;
  }

  void grow() {
    Image x = net.one_in(4) ? images_[static_cast<size_t>(net.between(0, std::ssize(images_) - 1))]
                            : images_.back();
    transform(x);
    while (net.one_in(3)) adjust(x);
    if (net.one_in(6)) net.output(x.reals);
    images_.push_back(requantized(x, net.one_in(2)));
  }

  std::vector<Image> images_;
};

}  // namespace

TEST_CASE("integer kernels: random quantised graphs equal the reference") {
  const char* wanted = std::getenv("HUNCH_TEST_GRAPHS");
  const uint64_t count = wanted ? std::strtoull(wanted, nullptr, 10) : 150;
  uint64_t integer_graphs = 0;
  for (uint64_t seed = 0; seed < count; ++seed) {
    const QuantizedGraph graph(seed);
    Worker reference = graph.net.worker({.backend = Backend::reference});
    Worker worker = graph.net.worker({}, Context({.threads = 2}));
    const std::vector<Tensor> right = run(reference);
    const std::vector<Tensor> found = run(worker);
    std::string wrong;
    for (size_t i = 0; i < right.size(); ++i) wrong += difference(found[i], right[i]);
    CHECK_MESSAGE(wrong.empty(), text("seed {}: {}\n{}", seed, wrong, graph.net.describe()));
    integer_graphs += kernels_of(worker).find("integer") != std::string::npos;
  }
  CHECK(integer_graphs > count / 2);
}

}  // namespace hunch::test
