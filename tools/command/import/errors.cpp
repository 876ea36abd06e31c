#include "tools/command/import/errors.h"

#include <algorithm>
#include <cmath>

#include "tools/command/running.h"
#include "tools/io/elements.h"

namespace hunch::cli {
namespace {

std::string describe_error(const TensorView& exact, const TensorView& found) {
  if (exact.shape != found.shape) {
    return text("is {} instead of {}", to_string(found.shape), to_string(exact.shape));
  }
  const int64_t count = exact.shape.count();
  double largest = 0;
  double worst = 0;
  double squares = 0;
  int64_t differing = 0;
  int64_t unmeasured = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double a = io::get_element(exact, i);
    const double b = io::get_element(found, i);
    if (std::isfinite(a)) largest = std::max(largest, std::abs(a));
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    ++differing;
    if (!std::isfinite(a - b)) {
      ++unmeasured;
      continue;
    }
    worst = std::max(worst, std::abs(a - b));
    squares += (a - b) * (a - b);
  }
  if (differing == 0) return "no error";
  if (!is_floating_point(exact.type)) return text("{} of {} values differ", differing, count);
  return text("largest error {:.3g}{}, RMS error {:.3g}{}", worst,
              largest > 0 ? text(" ({:.2g}% of the largest value)", 100 * worst / largest) : "",
              std::sqrt(squares / static_cast<double>(count)),
              unmeasured > 0 ? text("; {} differ by infinity or NaN", unmeasured) : "");
}

}  // namespace

std::vector<std::string> describe_errors(const Model& exact, const Model& found,
                                         const std::vector<std::string>& samples,
                                         const Limits& limits) {
  const std::vector<Tensor> inputs = read_inputs(exact.inputs(), {.files = samples}, limits);
  require_inputs(exact, inputs);
  const auto run_on_samples = [&](const Model& model) {
    Worker worker = unwrap(Context({.limits = limits}).make_worker(model));
    set_inputs(worker, inputs);
    unwrap(worker.run());
    return worker;
  };
  const Worker before = run_on_samples(exact);
  const Worker after = run_on_samples(found);
  std::vector<std::string> lines;
  for (const Port& port : before.outputs()) {
    const auto value_of = [&](const Worker& worker) {
      return io::dequantized(unwrap(Tensor::borrow(unwrap(worker.output(port.id)))),
                             port.descriptor.quantization());
    };
    lines.push_back(
        text("output '{}': {}", port.name, describe_error(value_of(before), value_of(after))));
  }
  return lines;
}

}  // namespace hunch::cli
