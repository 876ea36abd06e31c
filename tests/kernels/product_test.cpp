#include <cmath>

#include "compare.h"

namespace hunch::test {

TEST_CASE("gemm: every tail of a register tile, with weights packed in each run") {
  Net net;
  net.output(net.add(
      "Gemm", {net.input("a", {"m", "k"}), net.input("b", {"k", "n"}), net.input("c", {"n"})}));
  std::vector<Inputs> runs;
  const auto add_run = [&](int64_t m, int64_t k, int64_t n) {
    runs.push_back({{"a", net.noise({m, k})}, {"b", net.noise({k, n})}, {"c", net.noise({n})}});
  };
  add_run(17, 5, 211);
  for (int64_t m = 1; m <= 17; ++m) {
    // Up to five vectors of each width, whole and partial.
    for (const int64_t n : {3, 4, 7, 8, 12, 13, 16, 20, 23, 24, 32, 39, 48, 61, 80})
      add_run(m, 3, n);
  }
  for (int64_t n = 1; n <= 35; ++n) add_run(7, 2, n);
  for (const int64_t n : {63, 64, 65, 127, 128, 129, 192, 211}) add_run(1, 5, n);
  add_run(5, 0, 9);
  add_run(0, 3, 9);
  add_run(5, 3, 0);
  compare_rebound(net, runs, {"pack"});
}

TEST_CASE("gemm: constant weights, which are packed once") {
  for (const int64_t rows : {1, 7}) {
    for (const int64_t columns : {1, 5, 16, 35, 64, 129, 211}) {
      Net net;
      net.output(
          net.add("Gemm", {net.input(net.noise({rows, 9})), net.constant(net.noise({9, columns})),
                           net.constant(net.noise({columns}))}));
      compare(net, {rows == 1 ? "gemv" : "gemm", {}, "pack"});
    }
  }
}

TEST_CASE(
    "gemm: a few rows times changing weights that lie along the depth, for any number of them") {
  for (const int64_t rows : {1, 3}) {
    Net net;
    const Slot keys = net.input("k", {2, "n", 35});
    const Slot scores =
        net.add("MatMul", {net.input(net.noise({2, rows, 35})), net.transpose(keys, {0, 2, 1})});
    net.output(net.add("Relu", {net.add("Add", {scores, net.input("b", {"n"})})}));
    std::vector<Inputs> runs;
    for (const int64_t count : {77, 8, 1}) {
      runs.push_back({{"k", net.noise({2, count, 35})}, {"b", net.noise({count})}});
    }
    compare_rebound(net, runs, {"gemm", {}, "map"});
  }
}

TEST_CASE("gemm: a few rows read changing weights in place, up to their last column") {
  for (const int64_t rows : {1, 2}) {
    for (const int64_t depth : {5, 21}) {
      Net net;
      const Slot sums = net.add(
          "MatMul", {net.input(net.noise({rows, depth})), net.input(net.noise({depth, 131}))});
      net.output(add_epilogue(net, sums, Epilogue::all, {rows, 131}, {0, 1}));
      compare(net, {rows == 1 ? "gemv" : "gemm", {}, "map"});
    }
  }
}

TEST_CASE("many tiny matrices are multiplied across their batch") {
  for (const auto& [rows, depth, columns] :
       {std::array<int64_t, 3>{4, 4, 1}, {3, 3, 3}, {1, 7, 2}}) {
    Net net;
    net.output(net.add(
        "MatMul", {net.input("a", {2, "n", rows, depth}), net.input("b", {"n", depth, columns})}));
    std::vector<Inputs> runs;
    for (const int64_t count : {101, 17, 1}) {
      runs.push_back(
          {{"a", net.noise({2, count, rows, depth})}, {"b", net.noise({count, depth, columns})}});
    }
    compare_rebound(net, runs, {"map", {}, "gemm"});
  }
}

TEST_CASE("gemm: every tail of the depth") {
  Net net;
  net.output(net.add("MatMul", {net.input("a", {11, "k"}), net.input("b", {"k", 43})}));
  std::vector<Inputs> runs;
  for (int64_t k = 13; k > 0; --k)
    runs.push_back({{"a", net.noise({11, k})}, {"b", net.noise({k, 43})}});
  compare_rebound(net, runs, {"gemm"});
}

TEST_CASE("gemm: a few columns are dot products, at every tail of the rows and the depth") {
  for (const int64_t columns : {1, 2, 3, 4}) {
    for (const int64_t depth : {64, 65, 71, 79}) {
      Net net;
      const Slot sums =
          net.add("Gemm", {net.input("a", {"m", depth}), net.constant(net.noise({depth, columns})),
                           net.constant(net.noise({columns}))});
      net.output(net.add("Relu", {sums}));
      std::vector<Inputs> runs;
      for (const int64_t rows : {131, 65, 9, 8, 7, 5, 4, 3, 2, 1, 0}) {
        runs.push_back({{"a", net.noise({rows, depth})}});
      }
      compare_rebound(net, runs, {"gemm"});
    }
  }
  for (const Epilogue epilogue : epilogues) {
    Net net;
    const Slot sums = net.add(
        "MatMul", {laid_out(net, {2, 13, 70}, {0, 2, 1}), net.input(net.noise({2, 70, 2}))});
    net.output(add_epilogue(net, sums, epilogue, {2, 13, 2}, {0, 1, 2}));
    compare(net, {"gemm", {}, "map"});
  }
}

TEST_CASE("gemm: a few columns that lie along the depth are read where they are") {
  for (const int64_t depth : {64, 72, 96}) {
    Net net;
    net.output(net.add(
        "MatMul", {net.input(net.noise({3, 7, depth})), laid_out(net, {3, depth, 2}, {0, 2, 1})}));
    compare(net, {"gemm", {}, depth == 72 ? "" : "pack"});
  }
}

TEST_CASE("gemm: transposed data is copied once for many blocks of columns") {
  Net net;
  net.output(net.add(
      "MatMul", {laid_out(net, {2, 50, 300}, {0, 2, 1}), net.constant(net.noise({300, 230}))}));
  compare(net, {"transpose"});
}

TEST_CASE("gemm: the part that all rows share is multiplied once") {
  for (const bool leads : {false, true}) {
    Net net;
    const Slot shared =
        net.add("Concat", std::vector(5, net.input("s", {"n", 1, 19})), {{"axis", 1}});
    const Slot own = net.input("x", {"n", 5, 7});
    const Slot rows =
        net.add("Concat", {leads ? shared : own, leads ? own : shared}, {{"axis", 2}});
    const Slot sums = net.add("MatMul", {rows, net.constant(net.noise({26, 21}))});
    net.output(net.add("Relu", {net.add("Add", {sums, net.constant(net.noise({21}))})}));
    if (leads) net.output(rows);
    const auto agents = [&](int64_t n) {
      return Inputs{{"s", net.noise({n, 1, 19})}, {"x", net.noise({n, 5, 7})}};
    };
    compare_rebound(net, {agents(3), agents(1)}, {"gemm"});
  }
}

TEST_CASE("gemm: a few rows read changing weights in place") {
  for (const int64_t rows : {1, 3, 13}) {
    Net net;
    net.output(net.add("MatMul", {net.input(net.noise({2, 3, rows, 7})),
                                  laid_out(net, {2, 3, 7, 80}, {0, 2, 1, 3}, rows % 2)}));
    compare(net, {rows == 1 ? "gemv" : "gemm", {}, "pack"});
  }
}

TEST_CASE("gemm: takes an activation that follows a Reshape and a Transpose") {
  Net net;
  const Slot sums =
      net.add("MatMul", {net.input("x", {"n", 5, 3}), net.constant(net.noise({3, 12}))});
  const Slot heads =
      net.transpose(net.add("Reshape", {sums, net.list({0, 5, 3, 4})}), {0, 2, 1, 3});
  net.output(net.add("Floor", {heads}));
  compare_rebound(net, {{{"x", net.noise({3, 5, 3})}}, {{"x", net.noise({1, 5, 3})}}},
                  {"gemm", {}, "map"});
}

TEST_CASE("gemm: writes the heads of an attention side by side") {
  for (const int64_t width : {2, 16, 19}) {
    Net net;
    const Slot heads =
        net.add("MatMul", {net.input("p", {"n", 3, 5, 40}), net.input("v", {"n", 3, 40, width})});
    net.output(net.add("Reshape", {net.transpose(heads, {0, 2, 1, 3}), net.list({0, 5, -1})}));
    const auto batch = [&](int64_t n) {
      return Inputs{{"p", net.noise({n, 3, 5, 40})}, {"v", net.noise({n, 3, 40, width})}};
    };
    compare_rebound(net, {batch(3), batch(1)}, {"gemm", {}, "copy"});
  }
}

TEST_CASE("gemm: transposed and pitched operands, into a pitched result") {
  for (const Ints& left : {Ints{0, 1}, {1, 0}}) {
    for (const Ints& right : {Ints{0, 1}, {1, 0}}) {
      for (const int64_t columns : {3, 8, 21, 50}) {
        Net net;
        const Slot y = net.add("MatMul", {laid_out(net, {13, 6}, left, columns % 3),
                                          laid_out(net, {6, columns}, right, columns % 4)});
        net.output(net.add("Concat", {y, net.input(net.noise({13, 2}))}, {{"axis", 1}}));
        compare(net, {"gemm"});
      }
    }
  }
}

TEST_CASE("gemm: batches, broadcast on either side") {
  const std::pair<Ints, Ints> shapes[] = {
      {{2, 3, 5, 4}, {2, 3, 4, 19}}, {{2, 3, 5, 4}, {4, 19}},    {{5, 4}, {2, 3, 4, 19}},
      {{2, 1, 5, 4}, {1, 3, 4, 19}}, {{2, 3, 1, 4}, {3, 4, 19}}, {{2, 3, 5, 4}, {4}}};
  for (const auto& [left, right] : shapes) {
    for (const bool constant : {false, true}) {
      Net net;
      const Slot a = left.size() == 4 && constant ? laid_out(net, left, {0, 2, 1, 3})
                                                  : net.input(net.noise(Shape(left)));
      const Tensor b = net.noise(Shape(right));
      net.output(net.add("MatMul", {a, constant ? net.constant(b) : net.input(b)}));
      compare(net, {"gemm"});
    }
  }
}

TEST_CASE("gemm: every epilogue, on whole and partial tiles") {
  for (const Epilogue epilogue : epilogues) {
    for (const int64_t rows : {1, 13}) {
      for (const int64_t columns : {3, 48, 147}) {
        Net net;
        const Slot sums = net.add(
            "MatMul", {net.input(net.noise({rows, 5})), net.constant(net.noise({5, columns}))});
        net.output(add_epilogue(net, sums, epilogue, {rows, columns}, {0, 1}));
        compare(net, {rows == 1 ? "gemv" : "gemm", {}, "map"});
      }
    }
  }
}

TEST_CASE("gemm: NaN and infinity pass through an epilogue, and stay in their rows") {
  Net net;
  Tensor a = net.noise({13, 5});
  a.as_mutable<float>()[7] = NAN;
  a.as_mutable<float>()[61] = INFINITY;
  const Slot sums = net.add("MatMul", {net.input(a), net.constant(net.noise({5, 35}))});
  net.output(add_epilogue(net, sums, Epilogue::in_registers, {13, 35}, {0, 1}));
  compare(net, {"gemm", {}, "map"});
}

TEST_CASE("gemm: several tiles of rows and of columns") {
  for (const Shape& size : {Shape{301, 70, 67}, Shape{55, 260, 259}, Shape{1, 500, 1100}}) {
    Net net;
    const Slot sums = net.add("MatMul", {net.input(net.noise({size[0], size[1]})),
                                         net.input(net.noise({size[1], size[2]}))});
    net.output(add_epilogue(net, sums, Epilogue::all, {size[0], size[2]}, {0, 1}));
    CHECK(compare(net, {size[0] == 1 ? "gemv" : "gemm", {}, "map"}) > 2);
  }
}

}  // namespace hunch::test
