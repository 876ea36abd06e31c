#include "random_graph.h"

#include <cmath>
#include <numeric>

#include "base/format.h"
#include "extent.h"
#include "support/run_layer.h"

namespace hunch::test {
namespace {

/// A tensor of the graph.
struct Item {
  Slot slot = nullptr;  // null: the layer that was asked for does not fit
  Extents shape;

  int64_t rank() const { return std::ssize(shape); }
  int64_t count() const {
    return std::accumulate(shape.begin(), shape.end(), Extent(), std::multiplies()).most();
  }
};

class Generator {
 public:
  Generator(uint64_t seed, const GraphOptions& options)
      : graph_{seed, Net(seed), std::vector<Inputs>(run_count)}, options_(options) {}

  RandomGraph generate() {
    const int64_t side = options_.large ? 40 : 11;
    Extents shape = {extent(1, 3), net_.between(1, options_.large ? 24 : 12), extent(2, side)};
    if (!net_.one_in(4)) shape.push_back(extent(2, side));
    items_.push_back(input(shape));
    for (int64_t left = net_.between(3, 16); left > 0;) {
      const Item source = net_.one_in(3) ? any_item() : items_.back();
      const Item item = add_layer(source);
      if (!item.slot || item.count() > (options_.large ? 200'000 : 6'000)) continue;
      if (net_.one_in(20)) item.slot->layer().set_flags(LayerFlags::preserve);
      items_.push_back(item);
      --left;
    }
    for (const Item& item : items_) {
      const bool unread = item.slot->readers().empty();
      if (&item == &items_.back() || net_.one_in(8) || (unread && !net_.one_in(8))) {
        net_.output(item.slot);
      }
    }
    return std::move(graph_);
  }

 private:
  Item add_layer(const Item& x) {
    using G = Generator;
    const auto add = net_.pick(
        {&G::conv,      &G::conv,     &G::conv,     &G::conv_transpose, &G::pool,    &G::matmul,
         &G::matmul,    &G::activate, &G::activate, &G::activate,       &G::combine, &G::combine,
         &G::combine,   &G::scale,    &G::scale,    &G::batch_norm,     &G::reduce,  &G::normalize,
         &G::concat,    &G::concat,   &G::split,    &G::slice,          &G::pad,     &G::transpose,
         &G::transpose, &G::reshape,  &G::reshape,  &G::expand,         &G::gather,  &G::scatter,
         &G::resize,    &G::recurrent});
    return (this->*add)(x);
  }

  Extent extent(int64_t low, int64_t high) {
    Extent result = net_.between(low, high);
    if (!options_.dynamic || result.is(1) || net_.one_in(4)) return result;
    result.dynamic = true;
    for (size_t i = 1; i < run_count; ++i) result.in_run[i] = net_.between(1, result.most());
    result.in_run.back() = 1;
    return result;
  }

  Item input(const Extents& shape, float step = 0.1f) {
    const std::string name = text("x{}", graph_.runs[0].size());
    for (size_t i = 0; i < run_count; ++i) {
      Ints extents;
      for (const Extent& axis : shape) extents.push_back(axis.in_run[i]);
      graph_.runs[i][name] = net_.noise(Shape(extents), step);
    }
    std::vector<Dimension> declared;
    for (const Extent& axis : shape) declared.push_back(axis.dynamic ? Dimension() : axis.most());
    return {net_.input(name, declared), shape};
  }

  /// Mostly a constant. `terms` of its products make a sum near 1.
  Slot weights(const Ints& shape, int64_t terms = 1) {
    const float step = 0.1f / std::sqrt(static_cast<float>(terms));
    if (net_.one_in(6)) return input({shape.begin(), shape.end()}, step).slot;
    return net_.constant(net_.noise(Shape(shape), step));
  }

  Slot maybe_weights(const Ints& shape) { return net_.one_in(3) ? nullptr : weights(shape); }
  const Item& any_item() { return items_[net_.between(0, std::ssize(items_) - 1)]; }
  int64_t any_axis(const Item& x) { return net_.between(0, x.rank() - 1); }

  /// An earlier tensor of `x`'s shape, but for the axis `free`. Often `x` itself.
  Item partner(const Item& x, int64_t free = -1) {
    for (int tries = 0; tries < 6; ++tries) {
      const Item& other = any_item();
      Extents shape = other.shape;
      if (free >= 0 && other.rank() == x.rank()) shape[free] = x.shape[free];
      if (shape == x.shape && (other.slot != x.slot || net_.one_in(3))) return other;
    }
    return net_.one_in(2) ? input(x.shape) : activate(x);
  }

  static bool has_channels(const Item& x) { return x.rank() >= 3 && !x.shape[1].dynamic; }

  struct Window {
    Ints kernel, strides, dilations, before, after;

    int64_t span(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
    int64_t taps() const {
      return std::accumulate(kernel.begin(), kernel.end(), int64_t{1}, std::multiplies());
    }
    std::vector<Attribute> attributes(bool same = false) const {
      Ints pads = before;
      pads.insert(pads.end(), after.begin(), after.end());
      return {{"kernel_shape", kernel},
              {"strides", strides},
              {"dilations", dilations},
              same ? Attribute{"auto_pad", "SAME_UPPER"} : Attribute{"pads", pads}};
    }
  };

  /// One that fits the smallest `x`. A pool's has no dilation, so each place has a tap inside.
  Window window(const Item& x, bool pools) {
    Window w;
    const bool pointwise = net_.one_in(4);
    const bool keeps_size = net_.one_in(2);
    for (size_t axis = 0; axis + 2 < x.shape.size(); ++axis) {
      w.kernel.push_back(pointwise ? 1 : net_.between(1, x.rank() > 4 ? 2 : 4));
      w.strides.push_back(keeps_size ? 1 : net_.between(1, 3));
      w.dilations.push_back(pools ? 1 : net_.pick({1, 1, 2, 3}));
      const int64_t reach = w.span(axis) - 1;
      w.before.push_back(net_.between(0, reach));
      const int64_t needed = reach + 1 - w.before[axis] - x.shape[axis + 2].least();
      w.after.push_back(keeps_size ? reach - w.before[axis]
                                   : std::max(net_.between(0, reach), needed));
    }
    return w;
  }

  static Extents slide(Extents shape, const Window& w, bool same) {
    for (size_t axis = 0; axis < w.kernel.size(); ++axis) {
      const int64_t shrinks = same ? 1 : w.span(axis) - w.before[axis] - w.after[axis];
      shape[axis + 2] =
          shape[axis + 2].map([&](int64_t n) { return (n - shrinks) / w.strides[axis] + 1; });
    }
    return shape;
  }

  int64_t divisor_of(int64_t number) {
    int64_t divisor = net_.pick<int64_t>({1, number, net_.between(1, number)});
    while (number % divisor != 0) --divisor;
    return divisor;
  }

  Item convolve(const Item& x, bool transposed) {
    if (!has_channels(x)) return {};
    const int64_t channels = x.shape[1].most();
    const int64_t groups = net_.one_in(2) ? 1 : divisor_of(channels);
    const int64_t outputs =
        net_.one_in(2) ? channels : groups * net_.between(1, std::max<int64_t>(20 / groups, 1));
    const Window w = window(x, false);
    const bool same = !transposed && net_.one_in(5);
    Extents shape = transposed ? x.shape : slide(x.shape, w, same);
    shape[1] = outputs;
    for (size_t axis = 0; transposed && axis < w.kernel.size(); ++axis) {
      shape[axis + 2] = shape[axis + 2] * w.strides[axis] +
                        (w.span(axis) - w.strides[axis] - w.before[axis] - w.after[axis]);
      if (shape[axis + 2].least() < 1) return {};
    }
    Ints filter = transposed ? Ints{channels, outputs / groups} : Ints{outputs, channels / groups};
    filter.insert(filter.end(), w.kernel.begin(), w.kernel.end());
    std::vector<Attribute> attributes = w.attributes(same);
    attributes.push_back({"group", groups});
    return {
        net_.add(transposed ? "ConvTranspose" : "Conv",
                 {x.slot, weights(filter, channels / groups * w.taps()), maybe_weights({outputs})},
                 attributes),
        shape};
  }
  Item conv(const Item& x) { return convolve(x, false); }
  Item conv_transpose(const Item& x) { return convolve(x, true); }

  Item pool(const Item& x) {
    if (x.rank() < 3) return {};
    const Window w = window(x, true);
    const bool same = net_.one_in(5);
    std::vector<Attribute> attributes = w.attributes(same);
    const bool averages = net_.one_in(2);
    if (averages) attributes.push_back({"count_include_pad", net_.between(0, 1)});
    return {net_.add(averages ? "AveragePool" : "MaxPool", {x.slot}, attributes),
            slide(x.shape, w, same)};
  }

  Item matmul(const Item& x) {
    if (x.rank() < 2) return {};
    Extents shape = x.shape;
    const int64_t depth = shape.back().most();
    if (shape.back().dynamic || net_.one_in(4)) {
      // As attention's scores.
      shape.back() = shape[shape.size() - 2];
      if (Item{nullptr, shape}.count() > 50'000) return {};
      Ints order(shape.size());
      std::iota(order.begin(), order.end(), 0);
      std::swap(order.back(), order[order.size() - 2]);
      const Slot scores = net_.add("MatMul", {x.slot, net_.transpose(partner(x).slot, order)});
      return {net_.add("Mul", {scores, net_.scalar(1.0 / static_cast<double>(depth))}), shape};
    }
    const int64_t columns = net_.one_in(3) ? depth : net_.between(1, 35);
    shape.back() = columns;
    if (x.rank() > 2)
      return {net_.add("MatMul", {x.slot, weights({depth, columns}, depth)}), shape};
    return {net_.add("Gemm", {x.slot, weights({columns, depth}, depth), maybe_weights({columns})},
                     {{"transB", 1}, {"alpha", net_.pick({1.f, 0.5f})}}),
            shape};
  }

  Item recurrent(const Item& x) {
    if (x.rank() != 3 || x.shape[2].dynamic) return {};
    const int64_t gates = net_.pick({1, 3, 4});
    const int64_t size = net_.between(1, 10);
    const int64_t ways = net_.between(1, 2);
    const int64_t depth = x.shape[2].most();
    const Slot y = net_.add(
        gates == 1   ? "RNN"
        : gates == 3 ? "GRU"
                     : "LSTM",
        {x.slot, weights({ways, gates * size, depth}, depth),
         weights({ways, gates * size, size}, 4 * size), maybe_weights({ways, 2 * gates * size})},
        {{"direction", ways == 2 ? "bidirectional" : "forward"}}, 2);
    if (net_.one_in(2)) return {y, {x.shape[0], ways, x.shape[1], size}};
    return {&y->layer().output(1), {ways, x.shape[1], size}};
  }

  Item activate(const Item& x) {
    if (net_.one_in(6)) {
      return {net_.add("Clip", {x.slot, net_.scalar(-0.5), net_.scalar(1)}), x.shape};
    }
    return {net_.add(net_.pick({"Relu", "Relu", "LeakyRelu", "Tanh", "Sigmoid", "HardSwish", "Gelu",
                                "Elu", "Neg", "Abs", "Softsign", "Identity"}),
                     {x.slot}),
            x.shape};
  }

  Item combine(const Item& x) {
    const char* type = net_.pick({"Add", "Add", "Sub", "Mul", "Max", "Min"});
    const Slot other = net_.one_in(5) ? reduce_over(x, {any_axis(x)}, true).slot : partner(x).slot;
    return {
        net_.add(type, net_.one_in(2) ? std::vector{x.slot, other} : std::vector{other, x.slot}),
        x.shape};
  }

  /// By one number, or by one for each index of an axis.
  Item scale(const Item& x) {
    const int64_t axis = net_.one_in(2) ? std::min<int64_t>(1, x.rank() - 1) : any_axis(x);
    Ints shape(x.rank() - axis, 1);
    if (!x.shape[axis].dynamic && !net_.one_in(4)) shape[0] = x.shape[axis].most();
    return {net_.add(net_.pick({"Add", "Add", "Mul", "Sub", "PRelu"}), {x.slot, weights(shape)}),
            x.shape};
  }

  Item batch_norm(const Item& x) {
    if (x.rank() < 2 || x.shape[1].dynamic) return {};
    const Ints shape = {x.shape[1].most()};
    return {net_.add("BatchNormalization",
                     {x.slot, weights(shape), weights(shape), weights(shape), weights(shape, 4)},
                     {{"epsilon", 1.5f}}),
            x.shape};
  }

  Item reduce_over(const Item& x, const Ints& axes, bool keeps) {
    Extents shape;
    int64_t terms = 1;
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      const bool reduced = std::ranges::count(axes, axis) > 0;
      if (reduced) terms *= x.shape[axis].most();
      if (!reduced || keeps) shape.push_back(reduced ? 1 : x.shape[axis]);
    }
    const char* type =
        net_.pick({terms < 6 ? "ReduceSum" : "ReduceMean", "ReduceMax", "ReduceMin"});
    return {net_.add(type, {x.slot, net_.list(axes)}, {{"keepdims", int64_t{keeps}}}), shape};
  }

  Item reduce(const Item& x) {
    Ints axes = {any_axis(x), any_axis(x)};
    if (axes[0] == axes[1]) axes.pop_back();
    return reduce_over(x, axes, std::ssize(axes) == x.rank() || net_.one_in(2));
  }

  Item normalize(const Item& x) {
    const Attribute axis = {"axis", any_axis(x)};
    if (net_.one_in(2))
      return {net_.add(net_.pick({"Softmax", "LogSoftmax"}), {x.slot}, {axis}), x.shape};
    return {net_.add(net_.pick({"LayerNormalization", "RMSNormalization"}), {x.slot, weights({1})},
                     {axis, {"epsilon", 0.1f}}),
            x.shape};
  }

  Item concat(const Item& x) {
    const int64_t axis = net_.one_in(2) ? std::min<int64_t>(1, x.rank() - 1) : any_axis(x);
    std::vector<Slot> parts = {x.slot};
    Extents shape = x.shape;
    for (int64_t more = net_.between(1, 2); more > 0; --more) {
      const Item part = partner(x, axis);
      parts.insert(parts.begin() + net_.between(0, std::ssize(parts)), part.slot);
      shape[axis] = shape[axis] + part.shape[axis];
    }
    return {net_.add("Concat", parts, {{"axis", axis}}), shape};
  }

  Item split(const Item& x) {
    const int64_t axis = any_axis(x);
    const int64_t whole = x.shape[axis].most();
    if (x.shape[axis].dynamic || whole < 2) return {};
    const int64_t first = net_.one_in(2) ? whole / 2 : net_.between(1, whole - 1);
    Item part = {
        net_.add("Split", {x.slot, net_.list({first, whole - first})}, {{"axis", axis}}, 2),
        x.shape};
    part.shape[axis] = first;
    items_.push_back(part);
    part.shape[axis] = whole - first;
    return {&part.slot->layer().output(1), part.shape};
  }

  Item slice(const Item& x) {
    const int64_t axis = any_axis(x);
    const int64_t skipped = net_.between(0, std::min<int64_t>(x.shape[axis].least() - 1, 3));
    const int64_t step = net_.pick({1, 1, 2, 3});
    Extents shape = x.shape;
    shape[axis] = shape[axis].map([&](int64_t n) { return (n - skipped - 1) / step + 1; });
    if (net_.one_in(4)) return {net_.slice(x.slot, axis, -1 - skipped, INT64_MIN, -step), shape};
    return {net_.slice(x.slot, axis, skipped, INT64_MAX, step), shape};
  }

  Item pad(const Item& x) {
    const std::string mode = net_.pick({"constant", "constant", "edge", "reflect", "wrap"});
    Extents shape = x.shape;
    Ints pads(2 * shape.size());
    for (int64_t axis = net_.pick({0, 2, 2}); axis < x.rank(); ++axis) {
      const int64_t room = x.shape[axis].least() - (mode == "reflect");
      const int64_t most = mode == "reflect" || mode == "wrap" ? std::min<int64_t>(room, 2) : 2;
      pads[axis] = net_.between(mode == "constant" && room > 1 ? -1 : 0, most);
      pads[axis + x.rank()] = net_.between(0, most);
      shape[axis] = shape[axis] + (pads[axis] + pads[axis + x.rank()]);
    }
    const Slot fill = net_.one_in(4) ? weights({}) : nullptr;
    return {net_.add("Pad", {x.slot, net_.list(pads), fill}, {{"mode", mode}}), shape};
  }

  Item transpose(const Item& x) {
    Ints order;
    Extents shape;
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      const int64_t place = net_.between(0, axis);
      order.insert(order.begin() + place, axis);
      shape.insert(shape.begin() + place, x.shape[axis]);
    }
    return {net_.transpose(x.slot, order), shape};
  }

  /// Joins two axes or splits one, with the new shape computed in the graph as exporters do.
  Item reshape(const Item& x) {
    const int64_t axis = any_axis(x);
    const bool joins = axis + 1 < x.rank() && net_.one_in(2);
    if (!joins && (x.rank() > 4 || x.shape[axis].dynamic)) return {};
    Extents shape = x.shape;
    Ints middle = {-1};
    if (joins) {
      shape[axis] = shape[axis] * shape[axis + 1];
      shape.erase(shape.begin() + axis + 1);
    } else {
      middle.push_back(divisor_of(shape[axis].most()));
      shape[axis] = shape[axis].most() / middle[1];
      shape.insert(shape.begin() + axis + 1, middle[1]);
    }
    const Slot sizes = net_.add("Concat",
                                {net_.add("Shape", {x.slot}, {{"end", axis}}), net_.list(middle),
                                 net_.add("Shape", {x.slot}, {{"start", axis + 1 + joins}})},
                                {{"axis", 0}});
    return {net_.add("Reshape", {x.slot, sizes}), shape};
  }

  Item expand(const Item& x) {
    const int64_t axis = any_axis(x);
    Ints counts(x.shape.size(), 1);
    counts[axis] = net_.between(2, 5);
    Extents shape = x.shape;
    shape[axis] = shape[axis] * counts[axis];
    return {net_.add(x.shape[axis].is(1) ? "Expand" : "Tile", {x.slot, net_.list(counts)}), shape};
  }

  Item resize(const Item& x) {
    if (x.rank() != 4) return {};
    if (has_channels(x) && x.shape[1].most() % 4 == 0) {
      return {net_.add("DepthToSpace", {x.slot},
                       {{"blocksize", 2}, {"mode", net_.pick({"DCR", "CRD"})}}),
              {x.shape[0], x.shape[1].most() / 4, x.shape[2] * 2, x.shape[3] * 2}};
    }
    return {net_.add("Resize", {x.slot, nullptr, net_.constant(floats({4}, {1, 1, 2, 2}))},
                     {{"mode", net_.pick({"nearest", "linear"})}}),
            {x.shape[0], x.shape[1], x.shape[2] * 2, x.shape[3] * 2}};
  }

  Slot indices(const Ints& shape, const Extent& along) {
    Ints places(static_cast<size_t>(Shape(shape).count()));
    for (int64_t& place : places) place = net_.between(-along.least(), along.least() - 1);
    return net_.constant(longs(Shape(shape), places));
  }

  Item gather(const Item& x) {
    const int64_t axis = any_axis(x);
    Extents shape = x.shape;
    Ints count = {net_.between(1, 7)};
    shape[axis] = count[0];
    if (x.rank() > 1 && net_.one_in(4)) {
      count.clear();
      shape.erase(shape.begin() + axis);
    }
    return {net_.add("Gather", {x.slot, indices(count, x.shape[axis])}, {{"axis", axis}}), shape};
  }

  Item scatter(const Item& x) {
    const int64_t axis = any_axis(x);
    Ints shape;
    for (const Extent& each : x.shape)
      shape.push_back(net_.between(1, std::min<int64_t>(each.least(), 4)));
    return {net_.add("ScatterElements", {x.slot, indices(shape, x.shape[axis]), weights(shape)},
                     {{"axis", axis}, {"reduction", net_.pick({"none", "add", "max"})}}),
            x.shape};
  }

  RandomGraph graph_;
  Net& net_ = graph_.net;
  GraphOptions options_;
  std::vector<Item> items_;
};

}  // namespace

RandomGraph random_graph(uint64_t seed, const GraphOptions& options) {
  return Generator(seed, options).generate();
}

}  // namespace hunch::test
