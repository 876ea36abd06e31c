// Numbers below the smallest normal one, where taking them as zero would change a result.
#include <doctest/doctest.h>

#include <cmath>

#include "base/failure.h"
#include "platform/cpu.h"
#include "support/run_layer.h"

namespace hunch::test {
namespace {

constexpr double least_float = 0x1p-149;

Operand tiny(double value) { return fixed(floats({}, {value})); }

LayerCall entropy_terms(const Operand& p) {
  return layer("Mul", {p, layer("Log", {layer("Clip", {p, tiny(1e-38)})})});
}

}  // namespace

TEST_CASE("denormals: a clamp keeps a logarithm finite") {
  const Tensor p = floats({1, 3}, {0, 0.5, 1});
  const Tensor terms = floats({1, 3}, {0, 0.5 * std::log(0.5), 0});
  entropy_terms(p).gives(terms);

  const Operand identity = fixed(floats({3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1}));
  const LayerCall product = layer("MatMul", {p, identity});
  const Tensor logs = floats({1, 3}, {std::log(1e-38), std::log(0.5), 0});
  layer("Log", {layer("Clip", {product, tiny(1e-38)})}).gives(logs);
  layer("Log", {layer("Add", {product, tiny(1e-38)})}).gives(logs);
  layer("Log", {layer("Add", {product, fixed(floats({3}, {1e-38, 2e-39, 3e-40}))})}).gives(logs);
  layer("Log", {layer("ReduceMin", {layer("Max", {p, tiny(1e-38)})})})
      .gives(floats({1, 1}, {std::log(1e-38)}));
}

TEST_CASE("denormals: an epsilon keeps a quotient finite") {
  const Tensor v = floats({2, 2}, {0, 0, 3, 4});
  const Tensor unit = floats({2, 2}, {0, 0, 0.6, 0.8});
  const LayerCall norm = layer("ReduceL2", {v, list({1})});
  layer("Div", {v, layer("Add", {norm, tiny(least_float)})}).gives(unit);
  layer("Div", {v, layer("Max", {norm, tiny(least_float)})}).gives(unit);
  layer("Div", {v, layer("Add", {norm, floats({}, {least_float})})}).gives(unit);
  layer("LayerNormalization", {v, fixed(floats({2}, {1, 1}))}, {{"epsilon", 1e-45f}})
      .gives(floats({2, 2}, {0, 0, -1, 1}));
}

TEST_CASE("denormals: functions tell them from zero") {
  const Tensor x = floats({3}, {least_float, 0x1p-140, 0});
  layer("Log", {x}).gives(floats({3}, {-149 * std::log(2), -140 * std::log(2), -HUGE_VAL}));
  layer("Sign", {x}).gives(floats({3}, {1, 1, 0}));
  layer("Greater", {x, tiny(0)}).gives(bools({3}, {1, 1, 0}));
  layer("Div", {x, floats({}, {0x1p-141})}).gives(floats({3}, {0x1p-8, 2, 0}));
  layer("Mul", {layer("Sqrt", {x}), tiny(0x1p70)}).gives(floats({3}, {std::exp2(-4.5), 1, 0}));
  layer("Pow", {x, tiny(0.01)}).gives(floats({3}, {std::exp2(-1.49), std::exp2(-1.4), 0}));
  layer("ArgMax", {x}).gives(longs({1}, {1}));
}

TEST_CASE("denormals: an exponential hands them to a logarithm") {
  const Tensor x = floats({3}, {0, -88, -92});
  layer("Log", {layer("Exp", {x})}).gives(x);
  layer("Log", {layer("Softmax", {x})}).gives(x);
  layer("Log", {layer("Softplus", {x})}).gives(floats({3}, {std::log(std::log(2)), -88, -92}));
}

TEST_CASE("denormals: constants survive a game that flushes them") {
  const LayerCall floor = layer("Mul", {tiny(1e-20), tiny(1e-20)});
  const Net net = layer("Log", {layer("Max", {floats({1}, {0}), floor})}).net();
  for (const Backend backend : tested_backends()) {
    const FlushDenormals flush;
    Worker worker = net.worker({.backend = backend}, context_for(backend));
    CHECK(difference(run(worker)[0], floats({1}, {std::log(1e-40)}), {1e-5}) == "");
  }
}

TEST_CASE("denormals: on the cpu a decaying state still ends at zero, where it is fast") {
  Net net;
  const Slot state = net.add("Mul", {net.input(floats({1}, {1.2e-38})), net.scalar(0.9)});
  net.output(state);
  net.output(net.add("Div", {net.scalar(1), net.add("Add", {state, net.scalar(1e-8)})}));
  Worker worker = net.worker();
  CHECK(run(worker)[0].as<float>()[0] == 0);
}

}  // namespace hunch::test
