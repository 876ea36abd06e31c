// What docs/limits.md promises of values that only show at run time. Rows share their types and
// ranks where they can, since each new pair is another OpenCL program to build.
#include <doctest/doctest.h>

#include <limits>

#include "base/failure.h"
#include "support/run_layer.h"

namespace hunch::test {
namespace {

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

Tensor reals(const std::vector<double>& values) { return floats({std::ssize(values)}, values); }
Tensor whole(const Ints& values) { return longs({std::ssize(values)}, values); }
Tensor vector_of(DataType type, const std::vector<double>& values) {
  return tensor(type, {std::ssize(values)}, values);
}

TEST_SUITE_BEGIN("every back end");

TEST_CASE("integer arithmetic is defined for all values") {
  const Tensor dividends = whole({7, -7, INT64_MIN, INT64_MIN});
  const Tensor divisors = whole({0, 0, -1, 0});
  layer("Div", {dividends, divisors}).gives(whole({0, 0, INT64_MIN, 0}));
  layer("Mod", {dividends, divisors}).gives(whole({0, 0, 0, 0}));
  layer("Div", {fixed(dividends), fixed(divisors)}).gives(whole({0, 0, INT64_MIN, 0}));
  const auto ints = [](const std::vector<double>& values) {
    return vector_of(DataType::int32, values);
  };
  layer("Div", {ints({7, INT32_MIN, 9}), ints({0, -1, 3})}).gives(ints({0, INT32_MIN, 3}));
  layer("Mul", {whole({INT64_MAX, INT64_MIN}), whole({2, -1})}).gives(whole({-2, INT64_MIN}));
  const auto bits = [](const std::vector<double>& values) {
    return vector_of(DataType::uint32, values);
  };
  layer("BitShift", {bits({1, 1, 1}), bits({31, 32, UINT32_MAX})}, {{"direction", "LEFT"}})
      .gives(bits({0x80000000, 0, 0}));
}

TEST_CASE("casts to integers saturate, and take NaN as 0") {
  const Tensor x = reals({no_number, inf, -inf, 1e30, -1e30, -1.5});
  const auto cast = [&](DataType type) {
    return layer("Cast", {x}, {{"to", static_cast<int64_t>(type)}});
  };
  cast(DataType::int64).gives(whole({0, INT64_MAX, INT64_MIN, INT64_MAX, INT64_MIN, -1}));
  cast(DataType::uint8).gives(vector_of(DataType::uint8, {0, 255, 0, 255, 0, 0}));
  layer("QuantizeLinear", {x, fixed(floats({}, {0.5})), fixed(tensor(DataType::int8, {}, {0}))})
      .gives(vector_of(DataType::int8, {0, 127, -128, 127, -128, -3}));
}

TEST_CASE("an index or a length out of range fails the run") {
  const Tensor x = reals({1, 2, 3});
  for (const int64_t bad : {int64_t{3}, int64_t{-4}, int64_t{1} << 32, INT64_MAX, INT64_MIN}) {
    INFO(bad);
    // More than the planner follows as sizes.
    Ints indices(40, 1);
    indices[17] = bad;
    layer("Gather", {x, whole(indices)}).fails_with("an index is out of range");
    layer("ScatterElements", {x, whole(indices), ramp({40})})
        .fails_with("an index is out of range");
    layer("RoiAlign", {ramp({1, 1, 2, 2}), floats({1, 4}, {0, 0, 1, 1}), whole({bad})})
        .fails_with("an index is out of range");
  }
  layer("Gather", {reals({}), whole(Ints(40, 0))}).fails_with("an index is out of range");
  for (const double bad : {-1.0, 3.0, double{INT32_MAX}}) {
    layer("RNN",
          {ramp({2, 1, 1}),
           fixed(ramp({1, 1, 1})),
           fixed(ramp({1, 1, 1})),
           {},
           vector_of(DataType::int32, {bad})},
          {{"hidden_size", 1}})
        .fails_with("a sequence length is out of range");
  }
}

TEST_CASE("NaN sorts above all numbers, and is no detection") {
  const Tensor x = reals({1, no_number, inf, -inf, no_number});
  layer("TopK", {x, list({3})}, {}, 2)
      .gives({reals({no_number, no_number, inf}), whole({1, 4, 2})});
  layer("ArgMax", {x}).gives(whole({1}));
  const Tensor boxes =
      floats({1, 4, 4}, {0, 0, 1, 1, no_number, 0, 1, 1, -inf, -inf, inf, inf, 0, 0, 1, 1});
  layer("NonMaxSuppression",
        {boxes, floats({1, 1, 4}, {no_number, 3, 2, 1}), list({9}), fixed(reals({0.5}))})
      .gives(longs({3, 3}, {0, 0, 1, 0, 0, 2, 0, 0, 3}));
}

TEST_CASE("a place that is far away or no number reads nothing outside the image") {
  const Tensor image = floats({1, 1, 2, 2}, {1, 2, 3, 4});
  const Tensor grid = floats({1, 1, 4, 2}, {no_number, 0, inf, inf, -1e30, -1e30, 3e9, -inf});
  layer("GridSample", {image, grid}).gives(floats({1, 1, 1, 4}, {0, 0, 0, 0}));
  layer("GridSample", {image, grid}, {{"padding_mode", "border"}})
      .gives(floats({1, 1, 1, 4}, {0, 4, 1, 2}));
  const Tensor regions =
      floats({3, 4}, {no_number, 0, 1, 1, -inf, -inf, inf, inf, -1e9, -1e9, 1e9, 1e9});
  layer("RoiAlign", {image, regions, whole({0, 0, 0})}).gives(floats({3, 1, 1, 1}, {0, 0, 0}));
  layer("Resize", {reals({1, 2}), reals({no_number, inf}), {}, list({3})},
        {{"coordinate_transformation_mode", "tf_crop_and_resize"}, {"extrapolation_value", 9.0F}})
      .gives(reals({9, 9, 9}));
}

TEST_CASE("a size that is no size fails the run") {
  const auto real = [](double value) { return floats({}, {value}); };
  layer("Range", {real(0), real(no_number), real(1)}).fails_with("cannot be");
  layer("Range", {real(0), real(1), real(0)}).fails_with("should not be zero");
  layer("Resize", {reals({1}), {}, reals({no_number})}).fails_with("should be positive");
  layer("ConstantOfShape", {whole({-1})}).fails_with("should not be negative");
  layer("TopK", {reals({1}), whole({2})}, {}, 2).fails_with("TopK");
}

TEST_CASE("empty tensors give empty results, or the operation's identity") {
  const Tensor none = reals({});
  layer("Add", {none, reals({1})}).gives(none);
  layer("Softmax", {none}).gives(none);
  layer("Gather", {reals({1}), whole({})}).gives(none);
  layer("Conv", {ramp({0, 1, 3}), fixed(ramp({2, 1, 3}))}).gives(ramp({0, 2, 1}));
  layer("MatMul", {ramp({2, 0}), ramp({0, 1})}).gives(floats({2, 1}, {0, 0}));
  layer("ReduceSum", {none}).gives(reals({0}));
  layer("ReduceMax", {none}).gives(reals({-inf}));
  layer("ReduceMean", {none}).gives(reals({no_number}));
  layer("ArgMax", {none}).fails_with("ArgMax");
}

TEST_SUITE_END();

TEST_CASE("a step past the end is taken once") {
  layer("Slice", {reals({1, 2}), list({0}), list({INT64_MAX}), list({0}), whole({INT64_MAX})})
      .gives(reals({1}));
  layer("STFT",
        {floats({1, 2, 1}, {3, 4}), longs({}, {int64_t{1} << 62}), {}, fixed(longs({}, {1}))})
      .gives(floats({1, 1, 1, 2}, {3, 0}));
}

}  // namespace
}  // namespace hunch::test
