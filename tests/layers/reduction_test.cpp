#include <doctest/doctest.h>

#include <cmath>
#include <numeric>

#include "support/run_layer.h"

namespace hunch::test {
namespace {

TEST_CASE("reductions") {
  const Tensor x = floats({2, 2}, {3, -4, 1, 2});
  const auto check = [&](const char* type, double first, double second) {
    layer(type, {x, list({-1})}).gives(floats({2, 1}, {first, second}));
  };
  check("ReduceL1", 7, 3);
  check("ReduceL2", 5, 2.236068);
  check("ReduceLogSum", NAN, 1.0986123);
  check("ReduceLogSumExp", 3.0009115, 2.3132617);
  check("ReduceMax", 3, 2);
  check("ReduceMean", -0.5, 1.5);
  check("ReduceMin", -4, 1);
  check("ReduceProd", -12, 2);
  check("ReduceSum", -1, 3);
  check("ReduceSumSquare", 25, 5);
  layer("ReduceSum", {x}, {{"keepdims", 0}}).gives(floats({}, {2}));
  layer("ReduceSum", {x, list({})}, {{"noop_with_empty_axes", 1}}).gives(x);
  layer("ReduceL1", {x}, {{"noop_with_empty_axes", 1}}).gives(floats({2, 2}, {3, 4, 1, 2}));
  layer("ReduceL2", {longs({2}, {3, 4})}).gives(longs({1}, {5}));
  layer("ReduceMax", {ramp({0})}).gives(floats({1}, {-INFINITY}));
  layer("ReduceMin", {bools({2}, {1, 0})}).gives(bools({1}, {0}));
  layer("ReduceSum", {x, list({2})}).fails_with("axis 2 is out of range");
  layer("ReduceSum", {x, list({1, -1})}).fails_with("given twice");
}

TEST_CASE("ReduceLogSumExp does not overflow") {
  const Tensor x = floats({3, 2}, {1000, 1000, -INFINITY, -INFINITY, INFINITY, 0});
  layer("ReduceLogSumExp", {x, list({1})}, {{"keepdims", 0}})
      .gives(floats({3}, {1000.693147, -INFINITY, INFINITY}));
}

TEST_CASE("places of extremes, and softmax") {
  const Tensor x = floats({4}, {1, 3, 3, 1});
  layer("ArgMax", {x}).gives(longs({1}, {1}));
  layer("ArgMax", {x}, {{"select_last_index", 1}, {"keepdims", 0}}).gives(longs({}, {2}));
  layer("ArgMin", {x}, {{"select_last_index", 1}}).gives(longs({1}, {3}));
  layer("ArgMin", {ramp({0})}).fails_with("is empty");
  layer("Hardmax", {x}).gives(floats({4}, {0, 1, 0, 0}));
  const Tensor logits = floats({2, 2}, {0, 1000, std::log(3.0), 1000});
  layer("Softmax", {logits}, {{"axis", 0}}).gives(floats({2, 2}, {0.25, 0.5, 0.75, 0.5}));
  layer("LogSoftmax", {logits}).gives(floats({2, 2}, {-1000, 0, std::log(3.0) - 1000, 0}));
}

TEST_CASE("running sums and products") {
  const Tensor x = floats({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor last = longs({}, {-1});
  layer("CumSum", {x, longs({}, {0})}).gives(floats({2, 3}, {1, 2, 3, 5, 7, 9}));
  layer("CumSum", {x, last}, {{"exclusive", 1}, {"reverse", 1}})
      .gives(floats({2, 3}, {5, 3, 0, 11, 6, 0}));
  layer("CumProd", {x, last}, {{"exclusive", 1}}).gives(floats({2, 3}, {1, 1, 2, 1, 4, 20}));
  layer("CumSum", {x, longs({}, {2})}).fails_with("out of range");
}

TEST_CASE("TopK") {
  const Tensor x = floats({5}, {2, NAN, 7, 2, -1});
  layer("TopK", {x, list({3})}, {}, 2).gives({floats({3}, {NAN, 7, 2}), longs({3}, {1, 2, 0})});
  layer("TopK", {x, list({3})}, {{"largest", 0}}, 2)
      .gives({floats({3}, {-1, 2, 2}), longs({3}, {4, 0, 3})});
  layer("TopK", {ramp({2, 2}), list({2})}, {{"axis", 0}}, 2)
      .gives({floats({2, 2}, {2, 3, 0, 1}), longs({2, 2}, {1, 1, 0, 0})});
  layer("TopK", {x, list({0})}, {}, 2).gives({ramp({0}), longs({0}, {})});
  layer("TopK", {x, list({6})}, {}, 2).fails_with("K should be 0 to 5");
}

TEST_CASE("NonZero and Compress") {
  layer("NonZero", {floats({2, 2}, {0, 3, NAN, -0.0})}).gives(longs({2, 2}, {0, 1, 1, 0}));
  layer("NonZero", {bools({2}, {0, 0})}).gives(longs({1, 0}, {}));
  layer("NonZero", {ramp({0, 2})}).gives(longs({2, 0}, {}));
  layer("NonZero", {floats({}, {1})}).gives(longs({0, 1}, {}));
  layer("Compress", {ramp({2, 3}), bools({2}, {0, 1})}, {{"axis", 1}})
      .gives(floats({2, 1}, {1, 4}));
  const LayerCall kept = layer("Compress", {ramp({2, 2}), bools({4}, {0, 1, 0, 1})});
  kept.gives(floats({2}, {1, 3}));
  layer("ReduceMean", {kept}).gives(floats({1}, {2}));
  layer("Compress", {ramp({2}), ramp({2})}).fails_with("condition should be bool");
}

TEST_CASE("Unique") {
  const Tensor x = floats({6}, {2, NAN, 1, 2, NAN, 2});
  layer("Unique", {x}, {}, 4)
      .gives({floats({3}, {1, 2, NAN}), longs({3}, {2, 0, 1}), longs({6}, {1, 2, 0, 1, 2, 1}),
              longs({3}, {1, 3, 2})});
  layer("Unique", {x}, {{"sorted", 0}}, 4)
      .gives({floats({3}, {2, NAN, 1}), longs({3}, {0, 1, 2}), longs({6}, {0, 1, 2, 0, 1, 0}),
              longs({3}, {3, 2, 1})});
  layer("Unique", {longs({2, 3}, {1, 1, 1, 5, 4, 5})}, {{"axis", 1}})
      .gives(longs({2, 2}, {1, 1, 4, 5}));
  layer("Unique", {ramp({0})}).gives(ramp({0}));
}

TEST_CASE("NonMaxSuppression") {
  // The first two overlap by 1/3, and the third has its corners swapped.
  const Tensor boxes = floats({1, 3, 4}, {0, 0, 2, 2, 0, 1, 2, 3, 9, 9, 8, 8});
  const Tensor scores = floats({1, 2, 3}, {0.5, 0.9, 0.25, 0.7, 0.7, NAN});
  const auto kept = [&](int64_t most, double overlap, const Operand& least = {}) {
    return layer("NonMaxSuppression",
                 {boxes, scores, list({most}), fixed(floats({1}, {overlap})), least});
  };
  kept(9, 0.3).gives(longs({3, 3}, {0, 0, 1, 0, 0, 2, 0, 1, 0}));
  kept(2, 0.4).gives(longs({4, 3}, {0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 1, 1}));
  kept(INT64_MAX, 0.3, floats({}, {0.25})).gives(longs({2, 3}, {0, 0, 1, 0, 1, 0}));
  kept(9, 1.5).fails_with("iou_threshold should be 0 to 1");
  layer("NonMaxSuppression", {boxes, scores}).gives(longs({0, 3}, {}));
  layer("NonMaxSuppression",
        {floats({1, 2, 4}, {0, 0, 2, 2, 2, 0, 2, 2}), ramp({1, 1, 2}), list({2})},
        {{"center_point_box", 1}})
      .gives(longs({2, 3}, {0, 0, 1, 0, 0, 0}));
  layer("NonMaxSuppression", {boxes, ramp({1, 1, 2})})
      .fails_with("scores should be [1, classes, 3]");
}

TEST_CASE("serial kernels carry their state across tiles") {
  constexpr int64_t n = 100'003;
  std::vector<int64_t> shuffled(n);
  for (int64_t i = 0; i < n; ++i) shuffled[i] = i * 7919 % n;
  const Tensor x = longs({n}, shuffled);
  const Tensor sorted = ramp({n}, DataType::int64);
  layer("TopK", {x, list({n})}, {{"largest", 0}}).gives(sorted);
  layer("Unique", {x}).gives(sorted);
  layer("NonZero", {layer("Add", {x, list({1})})}).gives(ramp({1, n}, DataType::int64));
  std::partial_sum(shuffled.begin(), shuffled.end(), shuffled.begin());
  layer("CumSum", {x, list({0})}).gives(longs({n}, shuffled));

  // Each box overlaps its neighbours alone, so every second one is kept, from the last.
  constexpr int64_t count = 2001;
  std::vector<double> corners;
  std::vector<int64_t> expected;
  for (int i = 0; i < count; ++i) {
    corners.insert(corners.end(), {0, 1.0 * i, 1, i + 1.5});
    if (i % 2 == 0) expected.insert(expected.end(), {0, 0, count - 1 - i});
  }
  layer("NonMaxSuppression", {floats({1, count, 4}, corners), ramp({1, 1, count}), list({count})})
      .gives(longs({count / 2 + 1, 3}, expected));
}

TEST_CASE("reductions and selections rebind") {
  const Operand x = dynamic("x", {"n", "t", 4});
  const LayerCall calls[] = {
      layer("ReduceSum", {x, list({1})}),
      layer("ReduceL2", {x}),
      layer("ReduceLogSumExp", {x, list({0, 2})}, {{"keepdims", 0}}),
      layer("ArgMax", {x}, {{"axis", 2}}),
      layer("Softmax", {x}, {{"axis", 1}}),
      layer("Hardmax", {x}),
      layer("CumSum", {x, list({1})}, {{"reverse", 1}}),
      layer("TopK", {x, list({2})}, {}, 2),
      layer("NonZero", {layer("Relu", {x})}),
      layer("Compress", {x, dynamic("c", {"t"}, DataType::boolean)}, {{"axis", 1}}),
      layer("Unique", {x}, {}, 4),
      layer("NonMaxSuppression", {x, dynamic("s", {"n", 2, "t"}), list({3}), floats({}, {0.2})}),
  };
  for (const LayerCall& call : calls)
    call.rebinds({{"n", {4, 3, 1, 0, 2}}, {"t", {9, 1, 5, 2, 0}}});
}

}  // namespace
}  // namespace hunch::test
