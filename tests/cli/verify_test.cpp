// The comparison rules, and `hunch verify`.
#include <algorithm>
#include <cmath>

#include "sandbox.h"
#include "support/test_data.h"
#include "tools/io/cases.h"
#include "tools/io/elements.h"

namespace hunch::test {
namespace {

using Reals = std::vector<double>;

bool agree(DataType type, const Reals& found, const Reals& expected,
           std::optional<double> tolerance = {}) {
  const auto tensor = [&](const Reals& values) {
    return io::convert(tensor_of({std::ssize(values)}, values), type);
  };
  return !io::find_difference(tensor(found), tensor(expected), tolerance);
}

TEST_CASE("compare: each type has its own allowance") {
  using enum DataType;
  CHECK(agree(float32, {100.09, 0.00009}, {100, 0}));
  CHECK(!agree(float32, {100.11, 0}, {100, 0}));
  CHECK(!agree(float32, {100, 0.00011}, {100, 0}));
  CHECK(agree(float64, {9e-7}, {0}));
  CHECK(!agree(float64, {11e-7}, {0}));
  CHECK(agree(float16, {101, 0.09}, {100, 0}));
  CHECK(!agree(float16, {101.25, 0}, {100, 0}));
  CHECK(!agree(float16, {100, 0.11}, {100, 0}));
  CHECK(agree(bfloat16, {102.5, 0.9}, {100, 0}));
  CHECK(!agree(bfloat16, {103.5, 0}, {100, 0}));
  CHECK(!agree(bfloat16, {100, 1.1}, {100, 0}));
  CHECK(!agree(int32, {1000001}, {1000000}));
  CHECK(!agree(boolean, {0}, {1}));
  CHECK(io::find_difference(tensor_of<int64_t>({}, {INT64_MAX}),
                            tensor_of<int64_t>({}, {INT64_MAX - 1})));
}

TEST_CASE("compare: a tolerance is a share of the largest finite magnitude") {
  using enum DataType;
  CHECK(agree(float32, {-10, 0.9}, {-10, 0}, 0.1));
  CHECK(!agree(float32, {-10, 1.1, HUGE_VAL}, {-10, 0, HUGE_VAL}, 0.1));
  CHECK(agree(float32, {0.0009}, {0}, 0.1));
  CHECK(!agree(float32, {0.0011}, {0}, 0.1));
  CHECK(agree(int8, {100, 9}, {100, 0}, 0.1));
}

TEST_CASE("compare: NaN and infinity match only themselves") {
  const Reals specials{1, std::nan(""), HUGE_VAL, -HUGE_VAL};
  for (const std::optional<double> tolerance : {std::optional<double>(), std::optional(100.0)}) {
    for (const double& found : specials) {
      for (const double& expected : specials) {
        CHECK(agree(DataType::float32, {found}, {expected}, tolerance) == (&found == &expected));
      }
    }
  }
}

TEST_CASE("compare: says what differs") {
  const Tensor expected = tensor_of<float>({2, 2}, {1, 2, 3, 4});
  const auto against = [&](const Tensor& found) {
    return io::find_difference(found, expected).value_or("");
  };
  check_contains(against(tensor_of<float>({2, 2}, {2, 2, 8, 4})),
                 {"2 of 4", "[1, 0]", "expected 3, found 8", "error 5"});
  check_contains(against(tensor_of<float>({4}, {1, 2, 3, 4})), {"[2, 2]", "[4]"});
  check_contains(against(tensor_of<double>({2, 2}, {1, 2, 3, 4})), {"float32", "float64"});
}

struct Cases : Sandbox {
  void write_pair(const std::string& file, std::string_view name, float first, float second) const {
    write(file, encode_tensor(name, tensor_of<float>({1, 2}, {first, second})));
  }

  /// The files are numbered against the model's order, and the sum has none.
  void write_case(const std::string& folder, float error = 0, int data_set = 0) const {
    const std::string data = text("{}/test_data_set_{}/", folder, data_set);
    write(folder + "/model.onnx", sum_model());
    write_pair(data + "input_0.pb", "b", 1, 2);
    write_pair(data + "input_1.pb", "a", 10, 20);
    write_pair(data + "output_0.pb", "difference", 9, 18 + error);
  }
};

TEST_CASE_FIXTURE(Cases, "verify: finds cases at any depth, and matches tensors by name") {
  write_case("all/one");
  write_case("all/deep/er/two");
  write_case("three");
  CHECK(succeeds({"verify", "all", "three/"}) == "3 passed, 0 failed\n");
  CHECK(succeeds({"verify", "all", "--via-asset", "--backend", "reference", "--budget-us", "1",
                  "--threads", "2"}) == "2 passed, 0 failed\n");
  check_contains(hunch({"verify", "-v", "all"}).err, {"all/one", "all/deep/er/two"});
}

TEST_CASE_FIXTURE(Cases, "verify: reports each failure on a line, and goes on") {
  write_case("all/a_wrong");
  write_case("all/a_wrong", 0.5F, 1);
  write_case("all/b_damaged");
  write("all/b_damaged/model.onnx", "");
  write_case("all/c_good");
  const Outcome outcome =
      fails(1, {"verify", "all"},
            {"a_wrong/test_data_set_1", "'difference'", "error 0.5", "b_damaged/model.onnx"});
  CHECK(std::ranges::count(outcome.err, '\n') == 2);
  CHECK(outcome.out == "1 passed, 2 failed\n");
  CHECK(succeeds({"verify", "--skip", "a_wrong", "--skip", "b_damaged", "all"}) ==
        "1 passed, 0 failed, 2 skipped\n");
}

TEST_CASE_FIXTURE(Cases, "verify: honours case.json") {
  write_case("case", 0.5F);
  write("case/case.json", R"({"tolerance": 0.03})");
  succeeds({"verify", "case"});
  write("case/case.json", R"({"tolerance": 0.02})");
  fails(1, {"verify", "case"}, {"allowed 0.37"});
  write("case/case.json", R"({"tolerance": "loose"})");
  fails(1, {"verify", "case"}, {"case.json", "tolerance"});
  write("case/case.json", R"({"outliers": 0.5})");
  succeeds({"verify", "case"});
  write("case/case.json", R"({"outliers": 0.01})");
  fails(1, {"verify", "case"}, {"error 0.5"});
  for (const char* share : {"-0.1", "2", "\"few\""}) {
    write("case/case.json", std::string(R"({"outliers": )") + share + "}");
    fails(1, {"verify", "case"}, {"case.json", "outliers"});
  }
  write("case/case.json", "{");
  fails(1, {"verify", "case"}, {"case.json", "JSON"});
}

TEST_CASE_FIXTURE(Cases, "verify: honours --float16-storage" * doctest::test_suite("opencl") *
                             doctest::skip()) {
  const bool has_device = succeeds({"devices"}).find("opencl: none") == std::string::npos;
  if (!can_test(has_device, "there is no OpenCL device")) return;
  constexpr float beyond_float16 = 1e5F;
  const auto row = [](float value) { return tensor_of({1, 64}, std::vector(64, value)); };
  write("case/model.onnx", external_model());
  write("case/weights.bin", diagonal_weights(beyond_float16));
  write("case/test_data_set_0/input_0.pb", encode_tensor("x", row(1)));
  write("case/test_data_set_0/output_0.pb", encode_tensor("y", row(beyond_float16)));
  succeeds({"verify", "case", "--backend", "opencl"});
  fails(1, {"verify", "case", "--backend", "opencl", "--float16-storage"}, {"output 'y'"});
}

TEST_CASE_FIXTURE(Cases, "verify: a tensor with no name goes by its number") {
  write("case/model.onnx", sum_model());
  write_pair("case/test_data_set_0/input_0.pb", "", 10, 20);
  write_pair("case/test_data_set_0/input_1.pb", "", 1, 2);
  write_pair("case/test_data_set_0/output_1.pb", "", 9, 18);
  succeeds({"verify", "case"});
}

TEST_CASE_FIXTURE(Cases, "verify: a data set inherits no input from the one before") {
  write_case("case");
  write_pair("case/test_data_set_1/input_0.pb", "a", 10, 20);
  write_pair("case/test_data_set_1/output_0.pb", "sum", 11, 22);
  fails(1, {"verify", "case"}, {"test_data_set_1", "'b'"});
}

TEST_CASE_FIXTURE(Cases, "verify: never passes for want of something to compare") {
  fails(1, {"verify", "absent"}, {"absent"});
  write("empty/readme", "");
  fails(1, {"verify", "empty"}, {"no case"});
  write("case/model.onnx", sum_model());
  fails(1, {"verify", "case"}, {"test_data_set"});
  fails(1, {"verify", "case", "--skip", "case"}, {"no case"});
  write_pair("case/test_data_set_0/input_0.pb", "a", 1, 2);
  fails(1, {"verify", "case"}, {"nothing to compare"});
  write_pair("case/test_data_set_0/output_0.pb", "product", 1, 2);
  fails(1, {"verify", "case"}, {"'product'", "'sum'"});
  write_pair("half/test_data_set_0/output_0.pb", "sum", 1, 2);
  fails(1, {"verify", "half"}, {"no model"});
}

}  // namespace
}  // namespace hunch::test
