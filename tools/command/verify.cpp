// hunch verify
#include <algorithm>
#include <set>

#include "tools/command/running.h"
#include "tools/command/terminal.h"
#include "tools/io/cases.h"
#include "tools/io/elements.h"
#include "tools/io/files.h"
#include "tools/io/ports.h"

namespace hunch::cli {
namespace {

Model through_asset(Model model, const Limits& limits) {
  unwrap(optimize(model, limits));
  return unwrap(Model::load_memory(unwrap(model.serialize()), {.limits = limits}));
}

void compare_outputs(const Worker& worker, const io::DataSet& data, const io::Case& notes) {
  std::vector<std::string> differences;
  for (const auto& [name, expected] : data.outputs) {
    Tensor found = unwrap(Tensor::borrow(unwrap(worker.output(name))));
    if (expected.data_type() == DataType::float32) {
      const Port& port = worker.outputs()[io::port_index(worker.outputs(), name, "output")];
      found = io::dequantized(found, port.descriptor.quantization());
    }
    if (const auto how = io::find_difference(found, expected, notes.tolerance, notes.outliers)) {
      differences.push_back(text("output '{}': {}", name, *how));
    }
  }
  if (differences.empty()) return;
  const size_t others = differences.size() - 1;
  fail(ErrorCode::invalid_argument, "{}{}", differences[0],
       others > 0 ? text("; and {}", count_text(others, "more output")) : "");
}

/// Throws the first failure, which starts with the path that it concerns. Returns how many layers
/// fell back to the CPU.
size_t verify_case(const Context& context, const std::string& folder,
                   const VerifyCommand& command) {
  const io::Case found = io::open_case(folder);
  const Limits& limits = command.options.limits;
  ImportOptions options = import_options(command.options);
  if (options.signature.empty()) options.signature = found.signature;
  Model model = unwrap(import_model(found.model, options));
  const auto compile = [&] {
    if (command.via_asset) model = through_asset(std::move(model), limits);
    return unwrap(context.compile(model, command.options.backend));
  };
  const Program program = with_context(found.model, compile);

  size_t fallbacks = 0;
  std::set<std::string> kernels;
  for (const std::string& data_set : found.data_sets) {
    const io::DataSet data = io::read_data_set(data_set, model, limits);
    const auto check = [&] {
      Worker worker = unwrap(context.make_worker(program, worker_options(command.options)));
      for (const auto& [name, value] : data.inputs) unwrap(worker.set_input(name, value));
      run_once(worker, command.options);
      compare_outputs(worker, data, found);
      fallbacks = std::max(fallbacks, static_cast<size_t>(worker.stats().fallback_layers));
      for (const StepProfile& step : worker.profile()) kernels.insert(step.kernel);
    };
    with_context(data_set, check);
  }
  if (command.verbose) print_line("  kernels: " + join(kernels), stderr);
  return fallbacks;
}

std::vector<std::string> all_cases(const std::vector<std::string>& folders) {
  std::vector<std::string> cases;
  for (const std::string& folder : folders) {
    const std::vector<std::string> found = io::find_cases(folder);
    require_argument(!found.empty(),
                     "{}: found no case (a folder with model.onnx and test_data_set_0)", folder);
    cases.insert(cases.end(), found.begin(), found.end());
  }
  return cases;
}

}  // namespace

int execute(const VerifyCommand& command) {
  std::vector<std::string> cases = all_cases(command.folders);
  const size_t skipped = std::erase_if(cases, [&](const std::string& folder) {
    return std::ranges::count(command.skipped, io::name_of(folder)) > 0;
  });
  if (cases.empty()) fail(ErrorCode::invalid_argument, "--skip leaves no case to verify");

  const Context context = make_context(command.options);
  size_t failed = 0;
  size_t with_fallbacks = 0;
  for (const std::string& folder : cases) {
    if (command.verbose) print_line(folder, stderr);
    const Result<size_t> fallbacks = guarded([&] { return verify_case(context, folder, command); });
    if (fallbacks && *fallbacks > 0) {
      ++with_fallbacks;
      print_line(text("FALLBACK {}: {} on the CPU", folder, count_text(*fallbacks, "layer")),
                 stderr);
    }
    if (fallbacks) continue;
    ++failed;
    const std::string& cause = fallbacks.error().message;
    const bool names_case = cause.find(folder) != std::string::npos;
    print_line(text("FAIL {}{}", names_case ? "" : folder + ": ", cause), stderr);
  }
  if (command.options.backend == Backend::opencl) {
    print_line(text("{} passed with a fallback to the CPU", count_text(with_fallbacks, "case")));
  }
  print_line(text("{} passed, {} failed{}", cases.size() - failed, failed,
                  skipped > 0 ? text(", {} skipped", skipped) : ""));
  return failed == 0 ? exit_done : exit_failed;
}

}  // namespace hunch::cli
