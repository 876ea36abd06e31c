// Determinants and linear attention.
#include <cmath>

#include "rows.h"

namespace hunch::test {

TEST_CASE("determinant: every order, at every number of matrices") {
  for (const int64_t order : {1, 2, 3, 6, 11}) {
    Net net;
    const Slot x = net.input("x", {"n", order, order});
    net.output(net.add("Det", {x}));
    net.output(net.add("Det", {net.transpose(x, {0, 2, 1})}));
    std::vector<Inputs> runs;
    for (const int64_t count : {300, 17, 16, 9, 8, 3, 2, 1, 0}) {
      runs.push_back({{"x", net.noise({count, order, order})}});
    }
    compare_rebound(net, runs, {"determinant"});
  }
}

TEST_CASE("determinant: float64, and singular and undefined matrices") {
  Net net;
  net.output(
      net.add("Det", {net.input(whole_numbers(net, DataType::float64, {2, 35, 4, 4}, -1, 1))}));
  net.output(
      net.add("Det", {net.input(*special_rows(net, {0, NAN, INFINITY}, 9).reshaped({30, 3, 3}))}));
  compare(net, {"determinant"});
}

TEST_CASE("linear attention: every rule, at every tail") {
  for (int rule = 0; const int64_t columns : vector_edges) {
    const char* const names[] = {"linear", "gated", "delta", "gated_delta"};
    rule = (rule + 1) % 4;
    Net net;
    const auto input = [&](const Shape& shape) { return net.input(net.noise(shape, 1.0f / 64)); };
    const Slot y = net.add(
        "LinearAttention",
        {input({2, 3, 4 * 5}), input({2, 3, 2 * 5}), input({2, 3, 2 * columns}),
         columns % 3 == 0 ? nullptr : input({2, 2, 5, columns}),
         rule % 2 == 1 ? input({2, 3, columns < 9 ? 2 : 10}) : nullptr,
         rule >= 2 ? input({2, 3, 2}) : nullptr},
        {{"q_num_heads", 4}, {"kv_num_heads", 2}, {"update_rule", std::string(names[rule])}}, 2);
    net.output(y);
    net.output(&y->layer().output(1));
    compare(net, {"linear attention", {1e-6, 0.1}});
  }
}

}  // namespace hunch::test
