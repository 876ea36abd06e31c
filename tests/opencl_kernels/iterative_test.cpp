#include "opencl_kernels/checks.h"

namespace hunch::test {
namespace {

constexpr int64_t hidden = 11;

/// `rest` follow the input and the two weights.
LayerCall cell(const char* type, int64_t gates, const Operand& x, const std::vector<Operand>& rest,
               std::vector<Attribute> attributes) {
  std::vector<Operand> operands{x, fixed(Dice(1).noise({2, gates * hidden, 3}, 0.03125f)),
                                fixed(Dice(2).noise({2, gates * hidden, hidden}, 0.03125f)),
                                fixed(noise({2, 2 * gates * hidden}))};
  operands.insert(operands.end(), rest.begin(), rest.end());
  attributes.insert(attributes.end(), {{"hidden_size", hidden}, {"direction", "bidirectional"}});
  return layer(type, operands, attributes, gates == 4 ? 3 : 2);
}

TEST_CASE("recurrent cells") {
  const Operand x = dynamic("x", {"t", "n", 3});
  const std::vector<Sizes> sizes{{"t", {3, 1, 0, 2}}, {"n", {2, 1, 2, 0}}};
  check_rebinding("recurrent", cell("RNN", 1, x, {}, {{"clip", 1.5f}}), sizes);
  check_rebinding("recurrent", cell("GRU", 3, x, {}, {}), sizes);
  check_rebinding("recurrent", cell("GRU", 3, x, {}, {{"linear_before_reset", 1}}), sizes);

  const auto lstm = [](const std::vector<double>& lengths, int64_t couples) {
    return cell("LSTM", 4, noise({3, 3, 3}),
                {tensor(DataType::int32, {3}, lengths), noise({2, 3, hidden}),
                 Dice(3).noise({2, 3, hidden}), noise({2, 3 * hidden})},
                {{"input_forget", couples}});
  };
  check_kernels("recurrent", lstm({3, 0, 2}, 0));
  check_kernels("recurrent", lstm({1, 3, 3}, 1));
  check_fault("a sequence length is out of range", lstm({3, 4, 2}, 0));
}

TEST_CASE("LinearAttention") {
  const Operand keys = dynamic("k", {"n", "t", 2 * 3});
  check_rebinding("linear_attention",
                  layer("LinearAttention",
                        {dynamic("q", {"n", "t", 4 * 3}), keys, dynamic("v", {"n", "t", 2 * 5}),
                         dynamic("s", {"n", 2, 3, 5}), dynamic("d", {"n", "t", 2 * 3}),
                         dynamic("b", {"n", "t", 2})},
                        {{"q_num_heads", 4}, {"kv_num_heads", 2}}, 2),
                  {{"n", {2, 1, 0}}, {"t", {3, 0, 1}}}, 1e-4);
}

TEST_CASE("Det") {
  check_kernels("determinant", layer("Det", {noise({2, 9, 9})}), 1e-4);
  check_kernels("determinant", layer("Det", {floats({2, 2}, {1, 2, 2, 4})}));
  // The product of the first two pivots is beyond a float.
  check_kernels("determinant",
                layer("Det", {floats({3, 3}, {1e30, 0, 0, 0, 1e30, 0, 0, 0, 1e-30})}));
  check_rebinding("determinant", layer("Det", {dynamic("x", {"n", 3, 3})}), {{"n", {5, 1, 0}}});
}

}  // namespace
}  // namespace hunch::test
