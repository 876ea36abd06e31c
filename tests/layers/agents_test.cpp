// An agent of a Batcher gets what it gets alone, whatever the layers do with the batch axis.
#include "support/agents.h"

#include <doctest/doctest.h>

#include <cmath>

#include "base/failure.h"
#include "hunch/custom_layer.h"
#include "support/run_layer.h"

namespace hunch::test {
namespace {

/// A model of one input "x", whose first axis is the batch.
struct Policy : Net {
  explicit Policy(const Shape& one) : shape(one) {
    std::vector<Dimension> declared(one.begin(), one.end());
    declared[0] = "n";
    x = input("x", declared);
  }

  Slot weights(const Shape& extents) { return constant(noise(extents)); }
  Slot batch_size() { return add("Gather", {add("Shape", {x}), constant(longs({}, {0}))}); }
  Slot real(Slot value) { return add("Cast", {value}, {{"to", 1}}); }
  Slot codes(const Shape& extents, double most) {
    std::vector<double> values = numbers(noise(extents));
    for (double& value : values) value = std::round(value / 2 * most);
    return constant(tensor(DataType::int8, extents, values));
  }

  /// Agents of different ranges and signs, one of which holds `outlier`.
  std::vector<Inputs> agents(float outlier, int count = 7) {
    std::vector<Inputs> all;
    for (int agent = 0; agent < count; ++agent) {
      Tensor value = noise(shape);
      for (float& element : value.as_mutable<float>()) element += 0.25F * float(agent % 7 - 3);
      if (agent == 2) value.as_mutable<float>()[1] = outlier;
      all.push_back({{"x", value}});
    }
    return all;
  }

  /// `turns` is the layer that makes the agents run in turn, if any does.
  void check(Slot result, const std::string& turns = "", float outlier = 1000) {
    output(result);
    for (const Backend backend : tested_backends()) {
      INFO(describe());
      const double tolerance = backend == Backend::opencl ? 1e-5 : 0;
      const CrowdReport report = run_crowd(model, agents(outlier), backend, tolerance, inputs);
      CHECK(report.turns.substr(0, report.turns.find(' ')) == turns);
      if (turns.empty()) CHECK(report.late_plans == 0);
    }
  }

  Shape shape;
  Slot x;
};

/// What ONNX Runtime's `quantize_dynamic` makes of a product or a convolution.
Slot dynamically_quantized(Policy& p, Slot x, const char* type, const Shape& weights, double most,
                           const std::vector<Attribute>& attributes = {}) {
  Layer& quantize = p.add("DynamicQuantizeLinear", {x}, {}, 3)->layer();
  Slot sums =
      p.add(type, {&quantize.output(0), p.codes(weights, most), &quantize.output(2)}, attributes);
  return p.add("Mul", {p.real(sums), p.add("Mul", {&quantize.output(1), p.scalar(0.01)})});
}

Subgraph giving(Net& body, const std::vector<Slot>& results) {
  for (Slot result : results) body.output(result);
  return std::make_shared<const Model>(std::move(body.model));
}

Slot parameter(Net& body, const char* name) { return unwrap(body.model.add_input(name, {})); }

TEST_CASE("dynamic quantisation keeps a scale for each agent, in one batch") {
  const auto check = [](const Shape& shape, const char* type, const Shape& weights,
                        const std::vector<Attribute>& attributes, const char* kernel) {
    // Small weights take the kernel that multiplies bytes, where there is one.
    for (const double most : {60, 127}) {
      Policy p(shape);
      p.check(dynamically_quantized(p, p.x, type, weights, most, attributes));
      for (const Backend backend : tested_backends()) {
        const double tolerance = backend == Backend::opencl ? 1e-5 : 0;
        const CrowdReport report = run_crowd(p.model, p.agents(INFINITY, 40), backend, tolerance);
        if (backend == Backend::cpu) CHECK(report.kernels.find(kernel) != std::string::npos);
      }
    }
  };
  check({1, 37}, "MatMulInteger", {37, 21}, {}, "integer gemm");
  check({1, 5, 24}, "MatMulInteger", {24, 40}, {}, "integer gemm");
  check({1, 1100}, "MatMulInteger", {1100, 3}, {}, "integer gemm");
  check({1, 3, 6, 7}, "ConvInteger", {5, 3, 3, 3}, {{"pads", Ints{1, 1, 1, 1}}}, "integer conv");
  check({1, 8, 4, 4}, "ConvInteger", {6, 8, 1, 1}, {}, "integer gemm");
  check({1, 4, 5, 5}, "ConvInteger", {4, 1, 3, 3}, {{"group", 4}, {"pads", Ints{1, 1, 1, 1}}},
        "integer depthwise");

  Policy deep({1, 16});
  Slot hidden =
      deep.add("Tanh", {dynamically_quantized(deep, deep.x, "MatMulInteger", {16, 9}, 99)});
  deep.check(dynamically_quantized(deep, hidden, "MatMulInteger", {9, 4}, 99));
}

TEST_CASE("each agent has scales of its own for the blocks of a quantised tensor") {
  for (const int64_t rows : {1, 2}) {
    Policy p({1, rows * 6});
    Slot x = p.add("Reshape", {p.x, p.list({rows, 6})});
    Slot scales = p.add("Abs", {p.slice(x, 1, 0, 2)});
    const std::vector<Attribute> blocks = {{"axis", 1}, {"block_size", 4}};
    Slot codes = p.add("QuantizeLinear", {p.add("Mul", {x, p.scalar(9)}), scales}, blocks);
    p.check(p.add("DequantizeLinear", {codes, scales}, blocks));
  }
}

TEST_CASE("layers that work along the batch axis see one agent, in one batch") {
  const auto check = [](Slot (*build)(Policy&)) {
    Policy p({1, 6});
    p.check(build(p));
  };
  check([](Policy& p) { return p.add("Sub", {p.x, p.add("ReduceMean", {p.x})}); });
  check([](Policy& p) { return p.add("ReduceSum", {p.x, p.list({0})}, {{"keepdims", 0}}); });
  check([](Policy& p) { return p.add("ArgMax", {p.x}, {{"axis", 0}}); });
  check([](Policy& p) { return p.add("Softmax", {p.x}, {{"axis", 0}}); });
  check([](Policy& p) { return p.add("Softmax", {p.add("Reshape", {p.x, p.list({-1})})}); });
  check([](Policy& p) { return p.add("CumSum", {p.x, p.constant(longs({}, {0}))}); });
  check([](Policy& p) { return p.add("CumSum", {p.x, p.constant(longs({}, {1}))}); });
  check([](Policy& p) {
    return p.add("LayerNormalization", {p.x, p.weights({6})}, {{"axis", 0}});
  });
  check([](Policy& p) {  // attention between the rows
    Slot scores = p.add("Softmax", {p.add("MatMul", {p.x, p.transpose(p.x, {1, 0})})});
    return p.add("MatMul", {scores, p.x});
  });
  check([](Policy& p) { return p.add("Gemm", {p.x, p.x}, {{"transA", 1}}); });
  check([](Policy& p) { return p.add("Gemm", {p.x, p.weights({6, 6}), p.x}); });
  check([](Policy& p) { return p.add("Gemm", {p.weights({3, 6}), p.x}, {{"transB", 1}}); });
  check([](Policy& p) { return p.add("Reshape", {p.transpose(p.x, {1, 0}), p.list({-1, 6})}); });
  check([](Policy& p) { return p.slice(p.x, 0, -1, INT64_MIN, -1); });
  check([](Policy& p) { return p.add("Add", {p.x, p.slice(p.x, 0, 0, 1)}); });
  check([](Policy& p) { return p.add("Concat", {p.x, p.weights({2, 6})}, {{"axis", 0}}); });
  check([](Policy& p) { return p.add("Squeeze", {p.x}); });
  check([](Policy& p) { return p.add("Div", {p.x, p.real(p.batch_size())}); });
  check([](Policy& p) { return p.add("Trilu", {p.x}); });
  check([](Policy& p) { return p.add("TopK", {p.x, p.list({2})}, {}, 2); });
  check([](Policy& p) {
    return p.add("Det", {p.add("Reshape", {p.slice(p.x, 1, 0, 4), p.list({2, 2})})});
  });
  check([](Policy& p) {  // indices into the flattened batch
    Slot best = p.add("ArgMax", {p.x}, {{"axis", 1}});
    return p.add("Gather", {p.add("Reshape", {p.x, p.list({-1})}), best});
  });
  check([](Policy& p) {
    Slot best = p.add("ArgMax", {p.x}, {{"axis", 1}});
    return p.add("ScatterElements", {p.weights({1, 6}), best, p.slice(p.x, 1, 0, 1)},
                 {{"axis", 1}});
  });
}

TEST_CASE("agents sample one image, and turn and fold their own, in one batch") {
  Policy looks({1, 2, 5, 2});
  looks.check(looks.add("GridSample", {looks.weights({1, 3, 4, 4}), looks.x}));
  Policy heads({1, 2, 3, 8});
  heads.check(
      heads.add("RotaryEmbedding", {heads.x, heads.weights({1, 3, 4}), heads.weights({1, 3, 4})}));
  Policy columns({1, 8, 6});
  columns.check(columns.add("Col2Im", {columns.x, columns.list({3, 4}), columns.list({2, 2})}));
}

TEST_CASE("windows and recurrent layers take several rows of each agent, in one batch") {
  Policy frames({1, 2, 3, 5, 5});
  Slot images = frames.add("Reshape", {frames.x, frames.list({-1, 3, 5, 5})});
  frames.check(frames.add("MaxPool", {frames.add("Conv", {images, frames.weights({4, 3, 2, 2})})},
                          {{"kernel_shape", Ints{2, 2}}}));
  Policy picture({1, 1, 4, 4});
  picture.check(picture.add("Resize", {picture.x, nullptr, nullptr, picture.list({2, 1, 3, 6})},
                            {{"mode", "cubic"}}));
  for (const int64_t rows : {1, 3}) {
    // With the batch taken for time, an agent's state would reach the next.
    Policy p({1, 4 * rows, 5});
    Slot steps = p.add("Reshape", {p.x, p.list({-1, rows, 5})});
    p.check(p.add("LSTM", {steps, p.weights({1, 24, 5}), p.weights({1, 24, 6})}), "", 3);
  }
}

TEST_CASE("loops with a shared count, and scans, run in one batch") {
  for (const int output : {0, 1}) {
    Net body;
    Slot pass = parameter(body, "pass");
    Slot go = parameter(body, "go");
    Slot state = parameter(body, "state");
    Slot own = body.add("Gather", {parameter(body, "x"), pass}, {{"axis", 1}});
    Slot next = body.add("Add", {state, body.add("ReduceSum", {own}, {{"keepdims", 0}})});
    Policy p({1, 4});
    Slot loop = p.add("Loop", {p.input(longs({}, {3})), nullptr, p.weights({2}), p.x},
                      {{"body", giving(body, {go, next, next})}, {"captures", 1}}, 2);
    p.check(p.add("Neg", {&loop->layer().output(output)}));
  }
  for (const int64_t axis : {0, 1, 2}) {
    Net body;
    Slot state = parameter(body, "state");
    Slot sum = body.add("Add", {state, parameter(body, "item")});
    Policy p({1, 3, 4});
    Slot scan = p.add("Scan", {p.scalar(1), p.x},
                      {{"body", giving(body, {sum, sum})},
                       {"num_scan_inputs", 1},
                       {"scan_input_axes", Ints{axis}},
                       {"scan_output_axes", Ints{2 - axis}}},
                      2);
    p.check(&scan->layer().output(1));
  }
}

TEST_CASE("agents run in turn where their values steer the model, and the log names the layer") {
  const auto positive = [](Net& net, Slot x) {
    return net.add("Greater", {net.add("ReduceSum", {x}), net.scalar(0)});
  };
  const auto branch = [](const char* type) {
    Net body;
    return giving(body, {body.add(type, {parameter(body, "x")})});
  };
  Policy chooses({1, 6});
  chooses.check(chooses.add("If", {positive(chooses, chooses.x), chooses.x},
                            {{"then_branch", branch("Neg")}, {"else_branch", branch("Relu")}}),
                "If");

  Net body;
  parameter(body, "pass");
  parameter(body, "go");
  Slot less = body.add("Sub", {parameter(body, "state"), body.scalar(0.25)});
  Policy repeats({1, 6});
  repeats.check(repeats.add("Loop", {nullptr, repeats.constant(bools({}, {1})), repeats.x},
                            {{"body", giving(body, {positive(body, less), less})}}),
                "Loop", 9);

  Policy counts({1, 6});
  Slot found = counts.add("NonZero", {counts.add("Relu", {counts.x})});
  counts.check(counts.add("ReduceSum", {found}), "NonZero");

  Policy filters({1, 1, 3, 3});
  filters.check(filters.add("Conv", {filters.x, filters.x}), "Conv");

  Policy deep({1, 2});
  deep.check(deep.add("Reshape", {deep.x, deep.list({1, 1, 1, 1, 1, 1, 1, 2})}), "Reshape");
}

TEST_CASE("a shared input can steer a batcher into running its agents in turn") {
  Net plain;
  Net mixing;
  Slot own = parameter(mixing, "x");
  Policy p({1, 1, 2});
  Slot mode = p.input("mode", {}, DataType::boolean);
  p.output(
      p.add("If", {mode, p.x},
            {{"then_branch", giving(mixing, {mixing.add("Conv", {own, own})})},
             {"else_branch", giving(plain, {plain.add("ReduceSum", {parameter(plain, "x")})})}}));
  p.output(p.add("RandomUniformLike", {p.x}));
  for (const Backend backend : tested_backends()) {
    Batcher batcher = unwrap(context_for(backend).make_batcher(
        p.model, {.capacity = 2, .worker = {.backend = backend}}));
    for (const AgentId agent : {1, 2}) unwrap(batcher.add_agent(agent));
    const auto results = [&](bool mixes) {
      unwrap(batcher.set_shared_input("mode", bools({}, {mixes ? 1.0 : 0.0})));
      for (const AgentId agent : {1, 2}) {
        unwrap(batcher.reset_agent(agent));
        unwrap(batcher.submit(agent, "x", floats({2}, {double(agent), 3})));
      }
      unwrap(batcher.run());
      return std::vector{numbers(unwrap(batcher.output(1, "0")))[0],
                         numbers(unwrap(batcher.output(2, "0")))[0]};
    };
    CHECK(results(false) == std::vector<double>{4, 5});
    const std::vector<double> samples = numbers(unwrap(batcher.output(2, "1")));
    CHECK(results(true) == std::vector<double>{10, 13});
    CHECK(numbers(unwrap(batcher.output(2, "1"))) == samples);
    CHECK(results(false) == std::vector<double>{4, 5});
  }
}

TEST_CASE("an agent's samples are its own, whatever shape a random layer has") {
  for (const Ints& shape : {Ints{}, Ints{1, 3}, Ints{3, 1}}) {
    Policy p({1, 3});
    p.output(p.add("Add", {p.x, p.add("RandomNormal", {}, {{"shape", shape}})}));
    for (const Backend backend : tested_backends()) {
      const auto last_of = [&](const std::vector<AgentId>& agents) {
        Batcher batcher = unwrap(context_for(backend).make_batcher(
            p.model, {.capacity = 3, .worker = {.backend = backend, .seed = 5}}));
        for (const AgentId agent : agents) {
          unwrap(batcher.add_agent(agent));
          unwrap(batcher.submit(agent, "x", ramp({3})));
        }
        unwrap(batcher.run());
        return numbers(unwrap(batcher.output(agents.back(), "0")));
      };
      CHECK(last_of({7, 8, 9}) == last_of({9}));
      CHECK(last_of({7, 8, 9}) != last_of({7, 9, 8}));
    }
  }
}

TEST_CASE("a custom layer is called for one agent at a time") {
  Context context;
  const auto shapes = [](CustomShapes& s) -> Status {
    s.outputs[0] = s.inputs[0];
    s.batched = true;
    return {};
  };
  const auto less_first = [](const CustomCall& call) -> Status {
    const std::span<const float> x = call.inputs[0].as<float>();
    for (size_t i = 0; i < x.size(); ++i) call.outputs[0].as<float>()[i] = x[i] - x[0];
    return {};
  };
  unwrap(context.register_layer({.type = "LessFirst", .shapes = shapes, .kernel = less_first}));
  Policy p({1, 2});
  p.output(&unwrap(add_stand_in(p.model, "", "LessFirst", "custom", {p.x}))->output());
  Batcher batcher = unwrap(context.make_batcher(p.model, {.capacity = 2}));
  for (const AgentId agent : {1, 2}) {
    unwrap(batcher.add_agent(agent));
    unwrap(batcher.submit(agent, "x", floats({2}, {double(agent), 10})));
  }
  unwrap(batcher.run());
  CHECK(numbers(unwrap(batcher.output(1, "0"))) == std::vector<double>{0, 9});
  CHECK(numbers(unwrap(batcher.output(2, "0"))) == std::vector<double>{0, 8});
}

}  // namespace
}  // namespace hunch::test
