#include <doctest/doctest.h>

#include "support/run_layer.h"

namespace hunch::test {
namespace {

/// Constant indices may become views and copies, and others never do.
template <class Check>
void constant_or_not(const Tensor& indices, Check check) {
  check(Operand(indices));
  check(fixed(indices));
}

TEST_CASE("Gather") {
  const std::vector<std::vector<int64_t>> lists = {
      {2},
      {1, 3, 5},
      {4, 2, 0},
      {3, 3, 3},
      {-1, -2},
      {-1, 0, 1},
      {0, 1, 5, 4, 2},
      {},
      {0, 5, 1, 0, 4, 4, 0, 3, 1, 5, 0, 2, 1, 1, 5, 0, 4, 1, 3, 0}};
  for (const auto& indices : lists) {
    std::vector<double> expected;
    for (const int row : {0, 6}) {
      for (const int64_t index : indices)
        expected.push_back(static_cast<double>(row + (index + 6) % 6));
    }
    constant_or_not(longs({std::ssize(indices)}, indices), [&](const Operand& operand) {
      layer("Gather", {ramp({2, 6}), operand}, {{"axis", 1}})
          .gives(floats({2, std::ssize(indices)}, expected));
    });
  }
  constant_or_not(longs({}, {-1}), [](const Operand& index) {
    layer("Gather", {ramp({3, 2}), index}).gives(floats({2}, {4, 5}));
  });
  constant_or_not(tensor(DataType::int32, {2, 1}, {2, 0}), [](const Operand& indices) {
    layer("Gather", {ramp({3, 2}), indices}).gives(floats({2, 1, 2}, {4, 5, 0, 1}));
  });
  for (const int64_t index : {int64_t{3}, int64_t{-4}, INT64_MAX, INT64_MIN}) {
    constant_or_not(longs({2}, {0, index}), [](const Operand& indices) {
      layer("Gather", {ramp({3}), indices}).fails_with("index");
    });
  }
  layer("Gather", {ramp({3}), ramp({1})}).fails_with("indices should be of an integer type");
  layer("Gather", {ramp({}), list({0})}).fails_with("axis 0 is out of range");
}

TEST_CASE("GatherElements and GatherND") {
  const Tensor x = ramp({2, 3});
  layer("GatherElements", {x, longs({2, 2}, {2, 0, -2, 1})}, {{"axis", 1}})
      .gives(floats({2, 2}, {2, 0, 4, 4}));
  layer("GatherElements", {x, longs({1, 2}, {1, 0})}).gives(floats({1, 2}, {3, 1}));
  layer("GatherElements", {x, longs({1, 4}, {0, 0, 0, 0})}).fails_with("the data only 3");
  layer("GatherElements", {x, list({0})}).fails_with("rank 2");
  layer("GatherND", {x, longs({2, 2}, {1, 2, 0, -2})}).gives(floats({2}, {5, 1}));
  layer("GatherND", {x, longs({1}, {1})}).gives(floats({3}, {3, 4, 5}));
  layer("GatherND", {x, longs({2, 1}, {2, 0})}, {{"batch_dims", 1}}).gives(floats({2}, {2, 3}));
  layer("GatherND", {x, list({0, 0, 0})}).fails_with("1 to 2 coordinates");
  layer("GatherND", {x, longs({1, 1}, {0})}, {{"batch_dims", 1}}).fails_with("should be equal");
  layer("GatherND", {x, list({0})}, {{"batch_dims", 1}}).fails_with("batch axes");
}

TEST_CASE("ScatterElements") {
  const auto scattered = [](const char* reduction) {
    return layer("ScatterElements",
                 {floats({3}, {1, 2, 3}), longs({2}, {1, -2}), floats({2}, {5, -4})},
                 {{"reduction", reduction}});
  };
  scattered("none").gives(floats({3}, {1, -4, 3}));
  scattered("add").gives(floats({3}, {1, 3, 3}));
  scattered("mul").gives(floats({3}, {1, -40, 3}));
  scattered("max").gives(floats({3}, {1, 5, 3}));
  scattered("min").gives(floats({3}, {1, -4, 3}));
  layer("ScatterElements", {ramp({3}), longs({1}, {3}), ramp({1})}).fails_with("index");
  layer("ScatterElements", {ramp({3}), list({0}), ramp({2})})
      .fails_with("updates should have shape [1]");
}

TEST_CASE("ScatterND") {
  const auto check = [](const std::vector<int64_t>& points, const std::vector<double>& expected) {
    constant_or_not(longs({2, 2, 2}, points), [&](const Operand& indices) {
      layer("ScatterND", {ramp({2, 4}), indices, floats({2, 2}, {-1, -2, -3, -4})})
          .gives(floats({2, 4}, expected));
    });
  };
  check({0, 1, 0, 3, 1, 1, 1, 3}, {0, -1, 2, -2, 4, -3, 6, -4});      // a strided box
  check({1, -1, 1, -2, 0, -1, 0, -2}, {0, 1, -4, -3, 4, 5, -2, -1});  // backwards
  check({1, 0, 1, 1, 1, 2, 1, 3}, {0, 1, 2, 3, -1, -2, -3, -4});      // a row
  check({0, 0, 1, 0, 0, 1, 1, 1}, {-1, -3, 2, 3, -2, -4, 6, 7});      // column by column
  check({0, 0, 0, 1, 1, 1, 1, 2}, {-1, -2, 2, 3, 4, -3, -4, 7});      // sheared
  check({0, 0, 0, 1, 0, 0, 0, 1}, {-3, -4, 2, 3, 4, 5, 6, 7});        // repeated
  check({0, 0, 0, 1, 0, 2, 1, 0}, {-1, -2, -3, 3, -4, 5, 6, 7});      // a box cut short
  constant_or_not(longs({1, 1}, {1}), [](const Operand& row) {
    layer("ScatterND", {ramp({2, 2}), row, floats({1, 2}, {7, 8})})
        .gives(floats({2, 2}, {0, 1, 7, 8}));
    layer("ScatterND", {ramp({2, 2}), row, floats({1, 2}, {7, 8})}, {{"reduction", "add"}})
        .gives(floats({2, 2}, {0, 1, 9, 11}));
    layer("ScatterND", {ramp({1, 2}), row, ramp({1, 2})}).fails_with("index");
  });
}

TEST_CASE("TensorScatter") {
  const Tensor cache = ramp({2, 3, 1});
  const Tensor update = floats({2, 2, 1}, {-1, -2, -3, -4});
  layer("TensorScatter", {cache, update}).gives(floats({2, 3, 1}, {-1, -2, 2, -3, -4, 5}));
  layer("TensorScatter", {cache, update, longs({2}, {1, 0})})
      .gives(floats({2, 3, 1}, {0, -1, -2, -3, -4, 5}));
  layer("TensorScatter", {cache, update, longs({2}, {2, 4})}, {{"mode", "circular"}})
      .gives(floats({2, 3, 1}, {-2, 1, -1, 3, -3, -4}));
  layer("TensorScatter", {cache, update, longs({2}, {2, 0})}).fails_with("index");
  layer("TensorScatter", {cache, update, longs({2}, {-1, 0})}).fails_with("index");
  layer("TensorScatter", {update, cache}).fails_with("does not fit");
  layer("TensorScatter", {cache, update}, {{"axis", 0}}).fails_with("batch axis");
}

TEST_CASE("ReverseSequence") {
  layer("ReverseSequence", {ramp({3, 2}), longs({2}, {3, 2})})
      .gives(floats({3, 2}, {4, 3, 2, 1, 0, 5}));
  layer("ReverseSequence", {ramp({2, 3}), longs({2}, {0, 2})},
        {{"batch_axis", 0}, {"time_axis", 1}})
      .gives(floats({2, 3}, {0, 1, 2, 4, 3, 5}));
  layer("ReverseSequence", {ramp({3, 2}), longs({2}, {4, 2})}).fails_with("index");
  layer("ReverseSequence", {ramp({3, 2}), list({1})}).fails_with("shape [2]");
  layer("ReverseSequence", {ramp({3, 2}), list({1, 1})}, {{"time_axis", 1}})
      .fails_with("either order");
}

TEST_CASE("indexing layers rebind") {
  const auto indices = [](std::vector<Dimension> shape) {
    return dynamic("i", std::move(shape), DataType::int64);
  };
  const Operand x = dynamic("x", {"n", 4, 2});
  const LayerCall calls[] = {
      layer("Gather", {fixed(ramp({2, 3})), indices({"n", 2})}),
      layer("Gather", {x, list({3, 0, 1})}, {{"axis", 1}}),
      layer("GatherElements", {x, indices({"n", 3, 2})}, {{"axis", 1}}),
      layer("GatherND", {x, indices({"n", 1})}, {{"batch_dims", 1}}),
      layer("ScatterElements", {x, indices({"n", 4, 2}), x}, {{"axis", 1}, {"reduction", "add"}}),
      layer("TensorScatter", {x, dynamic("u", {"n", 2, 2}), indices({"n"})}),
      layer("ReverseSequence", {x, indices({"n"})}, {{"batch_axis", 0}, {"time_axis", 1}}),
  };
  for (const LayerCall& call : calls) call.rebinds({{"n", {5, 2, 1, 0}}});
  layer("Gather", {x, fixed(longs({}, {-1}))}).rebinds({{"n", {5, 2, 1}}});
}

}  // namespace
}  // namespace hunch::test
