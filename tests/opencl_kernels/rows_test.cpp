#include "opencl_kernels/checks.h"

namespace hunch::test {
namespace {

LayerCall reduced(const char* type, const Operand& x, const Ints& axes) {
  return layer(type, {x, list(axes)});
}

TEST_CASE("Reduce, along and across memory") {
  for (const char* type : {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"}) {
    INFO(std::string(type));
    check_kernels("reduce", reduced(type, noise({3, 5}), {1}));
    check_kernels("reduce", reduced(type, noise({3, 70}), {1}));
    check_kernels("reduce", reduced(type, noise({40, 5}), {0}));
    check_kernels("reduce", reduced(type, floats({2, 2}, {1, not_a_number, -infinity, 2}), {1}));
    check_rebinding("reduce", reduced(type, dynamic("x", {"n", "m"}), {1}),
                    {{"n", {3, 0, 2, 1}}, {"m", {33, 4, 0, 1}}});
    check_kernels("reduce", reduced(type, whole_numbers({2, 37}, -100, 100, DataType::int32), {1}));
    check_kernels("reduce", reduced(type, tensor(DataType::int32, {2, 0}, {}), {1}));
  }
  check_kernels("reduce", reduced("ReduceMean", noise({4, 3, 9}), {0, 2}));
}

TEST_CASE("ArgMax and ArgMin break ties, and prefer NaN") {
  Tensor x = noise({3, 70});
  x.as_mutable<float>()[9] = x.as_mutable<float>()[50] = static_cast<float>(not_a_number);
  for (const char* type : {"ArgMax", "ArgMin"}) {
    for (const int64_t last : {0, 1}) {
      for (const int64_t axis : {0, 1}) {
        check_kernels("reduce", layer(type, {x}, {{"axis", axis}, {"select_last_index", last}}));
      }
    }
  }
}

TEST_CASE("a very long row is reduced in parts") {
  check_rebinding("reduce parts, reduce", reduced("ReduceMean", dynamic("x", {"n", "m"}), {0}),
                  {{"n", {2100, 3, 0}}, {"m", {9, 2, 2}}});
  check_rebinding("reduce parts, reduce",
                  layer("ArgMin", {dynamic("x", {"n", 9})}, {{"select_last_index", 1}}),
                  {{"n", {2100, 3}}});
}

TEST_CASE("Softmax") {
  for (const char* type : {"Softmax", "LogSoftmax"}) {
    check_kernels("softmax", layer(type, {noise({2, 3, 5})}, {{"axis", 1}}));
    check_kernels("softmax",
                  layer(type, {floats({3, 2}, {1000, 999, -infinity, 0, not_a_number, 0})}));
    check_rebinding("softmax", layer(type, {dynamic("x", {"n", "m"})}),
                    {{"n", {2, 1, 0}}, {"m", {531, 7, 3}}});
  }
}

TEST_CASE("Normalize") {
  const auto normalized = [](const Operand& x, const char* type = "LayerNormalization") {
    return layer(type, {x, fixed(floats({1}, {1}))});
  };
  check_kernels("normalize", normalized(noise({3, 21}), "RMSNormalization"));
  check_kernels("normalize", normalized(floats({1, 3}, {1e6, 1e6 + 0.125, 1e6 + 0.125})));
  check_rebinding("normalize", normalized(dynamic("x", {"n", "m"})),
                  {{"n", {2, 1, 0}}, {"m", {531, 7, 3}}});
}

TEST_CASE("Scan") {
  const auto scanned = [](const char* type, const Operand& x, int64_t axis, int64_t flags) {
    return layer(type, {x, fixed(longs({}, {axis}))},
                 {{"exclusive", flags & 1}, {"reverse", flags / 2}});
  };
  for (const int64_t flags : {0, 1, 2, 3}) {
    check_kernels("scan", scanned("CumProd", noise({2, 17}), 1, flags));
    check_rebinding("scan", scanned("CumSum", dynamic("x", {"n", 3}), 0, flags),
                    {{"n", {41, 1, 0}}});
  }
  check_kernels("scan", scanned("CumSum", noise({2100}), 0, 0));
}

}  // namespace
}  // namespace hunch::test
