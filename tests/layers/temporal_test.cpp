#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "support/run_layer.h"

namespace hunch::test {
namespace {

using Names = std::vector<std::string>;

Operand gates(const std::vector<double>& values) {
  return fixed(floats({1, std::ssize(values), 1}, values));
}
Tensor state(double value) { return floats({1, 1, 1}, {value}); }

TEST_CASE("RNN") {
  const Tensor x = floats({2, 1, 1}, {1, 2});
  const Attribute relu{"activations", Names{"Relu"}};
  layer("RNN", {x, gates({1}), gates({10})}, {relu}, 2)
      .gives({floats({2, 1, 1, 1}, {1, 12}), state(12)});
  layer("RNN", {x, gates({1}), gates({10})}, {relu, {"direction", "reverse"}}, 2)
      .gives({floats({2, 1, 1, 1}, {21, 2}), state(21)});
  layer("RNN", {x, gates({1}), gates({10}), {}, tensor(DataType::int32, {1}, {1})}, {relu}, 2)
      .gives({floats({2, 1, 1, 1}, {1, 0}), state(1)});
  layer("RNN", {floats({1, 2, 1}, {1, 2}), gates({1}), gates({10})},
        {relu, {"layout", 1}, {"clip", 5.0f}})
      .gives(floats({1, 2, 1, 1}, {1, 5}));
  layer("RNN", {x, gates({1}), gates({1})}, {{"activations", Names{"Cube"}}}).fails_with("'Cube'");
  layer("RNN", {x, gates({1, 2}), gates({1})}).fails_with("W should have shape [1, 1, 1]");
}

TEST_CASE("GRU and LSTM") {
  // z = 0.25 and r = 0.5; the candidate is 1 + r * 2 + 4, or 1 + r * (2 + 4).
  const std::vector<Operand> gru = {state(1),
                                    gates({0.25, 0.5, 1}),
                                    gates({0, 0, 1}),
                                    fixed(floats({1, 6}, {0, 0, 0, 0, 0, 4})),
                                    {},
                                    state(2)};
  const Attribute relus{"activations", Names{"Relu", "Relu"}};
  layer("GRU", gru, {relus}).gives(floats({1, 1, 1, 1}, {5}));
  layer("GRU", gru, {relus, {"linear_before_reset", 1}}).gives(floats({1, 1, 1, 1}, {3.5}));
  // c = 3 * 10 + 1 * 4 and h = 2 * c.
  layer("LSTM", {state(1), gates({1, 2, 3, 4}), gates({0, 0, 0, 0}), {}, {}, {}, state(10)},
        {{"activations", Names{"Relu", "Relu", "Relu"}}}, 3)
      .gives({floats({1, 1, 1, 1}, {68}), state(68), state(34)});
  const Operand weights = fixed(floats({2, 4, 1}, {0.1, -0.2, 0.3, 0.4, -0.5, 0.6, 0.7, 0.8}));
  layer("LSTM", {dynamic("x", {"t", "n", 1}), weights, weights}, {{"direction", "bidirectional"}},
        3)
      .rebinds({{"t", {5, 1, 3}}, {"n", {4, 2, 1}}});
}

TEST_CASE("Attention") {
  const Tensor q = floats({1, 1, 2, 1}, {1, 1});
  const Tensor k = floats({1, 1, 2, 1}, {0, std::log(3.0)});
  const Tensor v = floats({1, 1, 2, 1}, {4, 8});
  const auto both = [](double first, double second) {
    return floats({1, 1, 2, 1}, {first, second});
  };
  layer("Attention", {q, k, v}).gives(both(7, 7));
  layer("Attention", {q, k, v}, {{"is_causal", 1}}).gives(both(4, 7));
  layer("Attention", {q, k, v, bools({2, 2}, {0, 1, 1, 1})}).gives(both(8, 7));
  layer("Attention", {q, k, v, {}, {}, {}, longs({1}, {1})}).gives(both(4, 4));
  layer("Attention", {q, k, v, {}, k}).fails_with("both past_key and past_value");
  layer("Attention", {ramp({1, 2, 3}), ramp({1, 2, 3}), ramp({1, 2, 3})},
        {{"q_num_heads", 2}, {"kv_num_heads", 1}})
      .fails_with("'q_num_heads'");
  const Operand next = dynamic("next", {"n", 1, "t", 4});
  const Operand past = dynamic("past", {"n", 1, "p", 4});
  layer("Attention", {dynamic("q", {"n", 2, "t", 4}), next, next, {}, past, past},
        {{"is_causal", 1}}, 3)
      .rebinds({{"n", {2, 1, 2}}, {"t", {4, 1, 3}}, {"p", {6, 5, 0}}}, 1e-4);
}

TEST_CASE("RotaryEmbedding, LinearAttention and CausalConvWithState") {
  const std::vector<Operand> quarter_turn = {floats({1, 1, 1, 4}, {1, 2, 3, 4}),
                                             floats({1, 1, 2}, {0, 0}), floats({1, 1, 2}, {1, 1})};
  layer("RotaryEmbedding", quarter_turn).gives(floats({1, 1, 1, 4}, {-3, -4, 1, 2}));
  layer("RotaryEmbedding", quarter_turn, {{"interleaved", 1}})
      .gives(floats({1, 1, 1, 4}, {-2, 1, -4, 3}));
  layer("RotaryEmbedding", quarter_turn, {{"rotary_embedding_dim", 3}}).fails_with("even");

  const Tensor x = floats({1, 2, 1}, {1, 2});
  const auto rule = [](const char* name) {
    return std::vector<Attribute>{{"q_num_heads", 1}, {"kv_num_heads", 1}, {"update_rule", name}};
  };
  layer("LinearAttention", {x, x, x}, rule("linear"), 2)
      .gives({floats({1, 2, 1}, {1, 10}), floats({1, 1, 1, 1}, {5})});
  layer("LinearAttention", {x, x, x, {}, {}, floats({1, 2, 1}, {0.5, 1})}, rule("delta"), 2)
      .gives({floats({1, 2, 1}, {0.5, 5}), floats({1, 1, 1, 1}, {2.5})});
  layer("LinearAttention", {x, x, x}, rule("gated"), 2).fails_with("needs the input decay");

  layer("CausalConvWithState",
        {floats({1, 1, 2}, {1, 2}), floats({1, 1, 2}, {10, 1}), {}, state(5)}, {}, 2)
      .gives({floats({1, 1, 2}, {51, 12}), state(2)});
}

TEST_CASE("DFT matches its definition at powers of two, mixed radices and primes") {
  for (const int64_t length : {1, 6, 37, 64, 90, 202}) {
    std::vector<double> signal;
    signal.reserve(static_cast<size_t>(length));
    for (int64_t i = 0; i < length; ++i) signal.push_back(static_cast<double>(i * i % 7 - 3) / 8);
    std::vector<double> spectrum(2 * signal.size());
    for (size_t k = 0; k < signal.size(); ++k) {
      for (size_t i = 0; i < signal.size(); ++i) {
        const double turns = static_cast<double>(k * i) / static_cast<double>(length);
        spectrum[2 * k] += signal[i] * std::cos(2 * std::numbers::pi * turns);
        spectrum[2 * k + 1] -= signal[i] * std::sin(2 * std::numbers::pi * turns);
      }
    }
    const Tensor x = floats({1, length, 1}, signal);
    layer("DFT", {x}).gives(floats({1, length, 2}, spectrum));
    layer("DFT", {layer("DFT", {x}, {{"onesided", 1}}), fixed(longs({}, {length}))},
          {{"onesided", 1}, {"inverse", 1}})
        .gives(x);
  }
  layer("DFT", {ramp({1, 4, 3})}).fails_with("1 (real) or 2 (complex)");
  layer("DFT", {ramp({1, 4, 1}), longs({}, {0})}).fails_with("should be positive");
}

TEST_CASE("STFT, windows and mel bands") {
  const Operand one = fixed(longs({}, {1}));
  const Operand four = fixed(longs({}, {4}));
  layer("STFT", {floats({1, 3, 1}, {1, 2, 4}), one, floats({2}, {1, 10})})
      .gives(floats({1, 2, 2, 2}, {21, 0, -19, 0, 42, 0, -38, 0}));
  layer("STFT", {ramp({1, 3, 1}), one, {}, four}).fails_with("fewer than a frame");
  layer("STFT", {dynamic("x", {"n", "t", 1}), one, layer("HannWindow", {four})})
      .rebinds({{"n", {2, 1, 2}}, {"t", {9, 6, 4}}});
  layer("HannWindow", {four}).gives(floats({4}, {0, 0.5, 1, 0.5}));
  layer("HammingWindow", {longs({}, {3})}, {{"periodic", 0}})
      .gives(floats({3}, {2.0 / 23, 1, 2.0 / 23}));
  layer("BlackmanWindow", {four}).gives(floats({4}, {0, 0.34, 1, 0.34}));
  // The band's edges are at 0, 700 and 2100 Hz, which are bins 0, 1 and 3.
  layer("MelWeightMatrix",
        {one, longs({}, {8}), longs({}, {6000}), floats({}, {0}), floats({}, {4900})})
      .gives(floats({5, 1}, {0, 1, 0.5, 0, 0}));
}

}  // namespace
}  // namespace hunch::test
