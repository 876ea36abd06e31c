#include "opencl_kernels/checks.h"

#include <algorithm>

namespace hunch::test {
namespace {

std::string expected_so_far;

}  // namespace

Tensor noise(const Shape& shape) { return Dice(static_cast<uint64_t>(shape.count())).noise(shape); }

Tensor whole_numbers(const Shape& shape, int64_t low, int64_t high, DataType type) {
  Dice dice(static_cast<uint64_t>(shape.count() + high));
  std::vector<double> values(static_cast<size_t>(shape.count()));
  for (double& value : values) value = static_cast<double>(dice.between(low, high));
  return tensor(type, shape, values);
}

void expect_kernels(std::string_view kernels, const std::string& ran) {
  INFO("the steps are: ", ran);
  CHECK(ran.find(kernels) != std::string::npos);
  CHECK(ran.find("reference") == std::string::npos);
  expected_so_far += ", " + std::string(kernels);
}

bool has_run(std::string_view file) {
  std::string steps = expected_so_far;
  std::ranges::replace(steps, ' ', '_');
  return steps.find(",_" + std::string(file)) != std::string::npos;
}

void check_kernels(std::string_view kernels, const LayerCall& call, double tolerance) {
  expect_kernels(kernels, check_on_opencl(call.net(), {tolerance}));
}

void check_rebinding(std::string_view kernels, const LayerCall& call,
                     const std::vector<Sizes>& sizes, double tolerance) {
  expect_kernels(kernels, call.rebinds_on(Backend::opencl, sizes, tolerance));
}

void check_fault(std::string_view part, const LayerCall& call) {
  const auto outputs = call.run({.backend = Backend::opencl});
  REQUIRE(!outputs);
  INFO(outputs.error().message);
  CHECK(outputs.error().message.find(part) != std::string::npos);
  CHECK(outputs.error().message.find(call.type) != std::string::npos);
}

}  // namespace hunch::test
