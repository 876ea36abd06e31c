// What smaller weights cost in accuracy.
#include "tools/command/import/steps.h"
#include "tools/command/running.h"
#include "tools/io/elements.h"
#include "tools/io/statistics.h"

namespace hunch::cli {
namespace {

std::string describe_error(const TensorView& exact, const TensorView& found) {
  if (exact.shape != found.shape) {
    return text("is {} instead of {}", to_string(found.shape), to_string(exact.shape));
  }
  const io::Discrepancy gaps = io::measure_discrepancy(exact, found);
  if (gaps.differing == 0) return "no error";
  if (!is_floating_point(exact.type)) {
    return text("{} of {} values differ", gaps.differing, exact.shape.count());
  }
  const double scale = gaps.magnitude_a;
  return text("largest error {:.3g}{}, RMS error {:.3g}{}", gaps.largest,
              scale > 0 ? text(" ({:.2g}% of the largest value)", 100 * gaps.largest / scale) : "",
              gaps.root_mean_square,
              gaps.unbounded > 0 ? text("; {} differ by infinity or NaN", gaps.unbounded) : "");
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
