#include "graph_forms.h"

#include <cmath>

#include "base/failure.h"
#include "tools/io/elements.h"

namespace hunch::bench {
namespace {

using test::OnnxAttribute;
using test::OnnxGraph;
using Name = std::string;
using Names = std::vector<Name>;

constexpr int64_t features = 16;

class Sketch {
 public:
  /// Subgraphs need names of their own.
  explicit Sketch(std::string prefix = "t") : prefix_(std::move(prefix)) {}

  int size() const { return static_cast<int>(graph_.nodes.size()); }

  Name input(const TensorDescriptor& descriptor = {DataType::float32, {"batch", features}}) {
    return graph_.inputs.emplace_back(test::OnnxValue{fresh(), descriptor}).name;
  }

  Name constant(DataType type, const Shape& shape, const std::vector<double>& values) {
    Tensor tensor = unwrap(Tensor::zeros(type, shape));
    for (int64_t i = 0; const double value : values) io::set_element(tensor, i++, value);
    return graph_.initializers.emplace_back(test::OnnxInitializer{fresh(), tensor}).name;
  }

  /// Small, and different each time, so that no two layers can be merged.
  Name weights(const Shape& shape, double around = 0) {
    std::vector<double> values(static_cast<size_t>(shape.count()));
    for (double& value : values) value = around + std::sin(++drawn_) / 16;
    return constant(DataType::float32, shape, values);
  }

  Names add_many(const char* type, Names inputs, std::vector<OnnxAttribute> attributes, int count) {
    Names outputs(static_cast<size_t>(count));
    for (Name& output : outputs) output = fresh();
    graph_.nodes.push_back({type, std::move(inputs), outputs, std::move(attributes)});
    return outputs;
  }

  Name add(const char* type, Names inputs, std::vector<OnnxAttribute> attributes = {}) {
    return add_many(type, std::move(inputs), std::move(attributes), 1)[0];
  }

  Name dense(const Name& x, const Name& matrix) { return add("Tanh", {add("Gemm", {x, matrix})}); }
  Name dense(const Name& x) { return dense(x, weights({features, features})); }

  OnnxGraph finish(const Names& outputs) {
    for (const Name& output : outputs) graph_.outputs.push_back({output});
    return std::move(graph_);
  }

 private:
  Name fresh() { return text("{}{}", prefix_, named_++); }

  std::string prefix_;
  OnnxGraph graph_;
  int named_ = 0;
  double drawn_ = 0;
};

/// Repeats `link` on the tensor before it.
template <Name (*link)(Sketch&, const Name&)>
OnnxGraph chain_of(int nodes) {
  Sketch g;
  Name x = g.input();
  while (g.size() < nodes) x = link(g, x);
  return g.finish({x});
}

Name dense_link(Sketch& g, const Name& x) { return g.dense(x); }

Name elementwise_link(Sketch& g, const Name& x) {
  return g.add("Tanh", {g.add("Add", {x, g.weights({features})})});
}

/// The optimiser has something to remove in each of these layers.
Name redundant_link(Sketch& g, const Name& x) {
  const Name scaled = g.add("Mul", {g.add("Identity", {x}), g.weights({features}, 1)});
  return g.add("Transpose", {g.add("Transpose", {scaled})});
}

/// A view with a dynamic batch, as exporters write it.
Name reshape_link(Sketch& g, const Name& x) {
  const Name batch = g.add("Gather", {g.add("Shape", {x}), g.constant(DataType::int64, {1}, {0})});
  const Name shape =
      g.add("Concat", {batch, g.constant(DataType::int64, {1}, {-1})}, {{"axis", int64_t{0}}});
  return g.add("Softmax", {g.add("Reshape", {x, shape})});
}

/// Each range depends on data, and so ends a segment of the plan.
Name segment_link(Sketch& g, const Name& x) {
  const Name zero = g.constant(DataType::float32, {}, {0});
  const Name one = g.constant(DataType::float32, {}, {1});
  const Name top = g.add("ReduceMax", {x}, {{"keepdims", int64_t{0}}});
  const Name range = g.add("Range", {zero, g.add("Sigmoid", {top}), one});
  return g.add("Add", {g.dense(x), range});
}

/// Runs a body with `nodes` nodes three times. Its weights are in the graph around it.
Name loop_over(Sketch& g, const Name& x, int nodes) {
  Sketch body(text("b{}_", g.size()));
  body.input({DataType::int64, {}});
  const Name go_on = body.input({DataType::boolean, {}});
  Name y = body.input();
  while (body.size() < nodes) y = body.dense(y, g.weights({features, features}));
  return g.add("Loop", {g.constant(DataType::int64, {}, {3}), "", x},
               {{"body", body.finish({go_on, y})}});
}

OnnxGraph long_loop(int nodes) {
  Sketch g;
  return g.finish({loop_over(g, g.input(), nodes)});
}

OnnxGraph many_loops(int nodes) {
  Sketch g;
  Name x = g.input();
  for (int i = 0; i < nodes; i += 5) x = loop_over(g, x, 4);
  return g.finish({x});
}

OnnxGraph residual(int nodes) {
  constexpr int64_t channels = 4;
  Sketch g;
  const auto convolve = [&](const Name& x) {
    const Name y = g.add("Conv", {x, g.weights({channels, channels, 3, 3})},
                         {{"pads", std::vector<int64_t>(4, 1)}});
    return g.add("BatchNormalization", {y, g.weights({channels}), g.weights({channels}),
                                        g.weights({channels}), g.weights({channels}, 1)});
  };
  Name x = g.input({DataType::float32, {1, channels, 6, 6}});
  while (g.size() < nodes) x = g.add("Add", {x, convolve(g.add("Relu", {convolve(x)}))});
  return g.finish({x});
}

/// A recurrent cell, unrolled: every step reads one matrix and one input.
OnnxGraph shared_weights(int nodes) {
  Sketch g;
  const Name x = g.input();
  const Name matrix = g.weights({features, features});
  Name state = x;
  while (g.size() < nodes) state = g.dense(g.add("Add", {state, x}), matrix);
  return g.finish({state});
}

/// As in a U-Net, half of the tensors are alive at once.
OnnxGraph long_skips(int nodes) {
  Sketch g;
  Names skips{g.input()};
  while (g.size() < nodes * 2 / 5) skips.push_back(g.dense(skips.back()));
  Name x = skips.back();
  for (; !skips.empty(); skips.pop_back()) x = g.dense(g.add("Add", {x, skips.back()}));
  return g.finish({x});
}

OnnxGraph split_and_concat(int nodes) {
  const int64_t count = nodes / 2;
  Sketch g;
  Names parts = g.add_many("Split", {g.input({DataType::float32, {"batch", count * features}})},
                           {{"axis", int64_t{1}}, {"num_outputs", count}}, nodes / 2);
  for (Name& part : parts) part = g.dense(part);
  return g.finish({g.add("Concat", parts, {{"axis", int64_t{1}}})});
}

OnnxGraph fan_and_sum(int nodes) {
  Sketch g;
  const Name x = g.input();
  Names branches;
  while (g.size() < nodes) branches.push_back(g.dense(x));
  return g.finish({g.add("Sum", branches)});
}

OnnxGraph many_ports(int nodes) {
  Sketch g;
  Names outputs;
  while (g.size() < nodes) outputs.push_back(g.dense(g.input()));
  return g.finish(outputs);
}

/// Weights that the graph computes, each from those before.
OnnxGraph constant_chain(int nodes) {
  Sketch g;
  Name bias = g.weights({features});
  while (g.size() < nodes) bias = elementwise_link(g, bias);
  return g.finish({g.add("Add", {g.input(), bias})});
}

}  // namespace

std::span<const GraphForm> graph_forms() {
  static constexpr GraphForm forms[] = {
      {"dense chain", chain_of<dense_link>},
      {"elementwise chain", chain_of<elementwise_link>},
      {"redundant chain", chain_of<redundant_link>},
      {"constant chain", constant_chain},
      {"dynamic reshapes", chain_of<reshape_link>},
      {"residual blocks", residual},
      {"shared weights", shared_weights},
      {"long skips", long_skips},
      {"Split and Concat", split_and_concat},
      {"fan and Sum", fan_and_sum},
      {"inputs and outputs", many_ports},
      {"one long Loop", long_loop},
      {"many Loops", many_loops},
      {"segments", chain_of<segment_link>},
  };
  return forms;
}

}  // namespace hunch::bench
