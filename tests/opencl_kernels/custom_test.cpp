#include "base/failure.h"
#include "hunch/custom_layer.h"
#include "opencl_kernels/checks.h"

namespace hunch::test {
namespace {

/// A layer of a matrix, an input that is left out, and an offset. On the CPU it gives -1 for each
/// row.
Worker row_sums(const std::string& type, std::string source) {
  Context context = opencl_context();
  unwrap(context.register_layer({.domain = "test",
                                 .type = type,
                                 .shapes = [](CustomShapes& s) -> Status {
                                   s.outputs[0] = {DataType::float32, {s.inputs[0].shape[0], 1}};
                                   s.batched = true;
                                   s.opencl_items = 1;
                                   // Hunch's kernels have a macro of the second name too.
                                   s.opencl_definitions = text(
                                       "#define COLUMNS {}\n#define GROUP 2", s.inputs[0].shape[1]);
                                   return {};
                                 },
                                 .kernel = [](const CustomCall& call) -> Status {
                                   for (int64_t row = call.first_tile; row < call.end_tile; ++row) {
                                     call.outputs[0].as<float>()[row] = -1;
                                   }
                                   return {};
                                 },
                                 .opencl_source = std::move(source)}));
  Net net;
  Slot x = net.transpose(net.input("x", {3, "n"}), {1, 0});
  Slot offset = net.constant(longs({1}, {100}));
  net.output(
      &unwrap(add_stand_in(net.model, "test", type, "sums", {x, nullptr, offset}))->output());
  return net.worker({.backend = Backend::opencl}, context);
}

TEST_CASE("a custom layer's OpenCL function gets dense operands, and follows the batch") {
  Worker worker = row_sums("Sums", R"(
      void run(int row, global const float* x, global const long* offset, global float* y) {
        float sum = 0;
        for (int i = 0; i < COLUMNS; ++i) sum += x[row * COLUMNS + i];
        y[row] = sum * GROUP + *offset;
      })");
  unwrap(worker.prepare(std::vector<InputRange>{{"x", {3, 4}}}));
  CHECK(numbers(run(worker, {{"x", ramp({3, 2})}})[0]) == std::vector<double>{112, 118});
  CHECK(worker.stats().plans == 1);
  CHECK(worker.stats().fallback_layers == 0);
  expect_kernels("custom Sums", kernels_of(worker));
}

TEST_CASE("a custom layer without an OpenCL function is a counted fallback") {
  Worker worker = row_sums("OnTheHost", "");
  CHECK(numbers(run(worker, {{"x", ramp({3, 2})}})[0]) == std::vector<double>{-1, -1});
  CHECK(worker.stats().fallback_layers == 1);
}

TEST_CASE("a custom function that does not build names its layer and its mistake") {
  Worker worker = row_sums("Broken", "void run(int row) { undeclared_name = row; }");
  const Status status = guarded([&] { run(worker, {{"x", ramp({3, 2})}}); });
  REQUIRE(!status);
  INFO(status.error().message);
  CHECK(status.error().message.find("'sums'") != std::string::npos);
  CHECK(status.error().message.find("undeclared_name") != std::string::npos);
}

}  // namespace
}  // namespace hunch::test
