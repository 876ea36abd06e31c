// hunch bench
#include <algorithm>
#include <random>

#include "tools/command/allocations.h"
#include "tools/command/reports.h"
#include "tools/command/running.h"
#include "tools/command/terminal.h"
#include "tools/io/elements.h"
#include "tools/io/files.h"
#include "tools/io/statistics.h"

namespace hunch::cli {
namespace {

constexpr size_t trace_slices = 50'000;

/// Times, in memory that is allocated once: when it is full, it holds a uniform sample of them.
class Reservoir {
 public:
  explicit Reservoir(uint64_t seed) : random_(seed) {}

  void add(double value) {
    const uint64_t place = count_ < capacity ? count_ : random_() % (count_ + 1);
    if (place < capacity) values_[place] = value;
    largest_ = std::max(largest_, value);
    ++count_;
  }

  uint64_t count() const { return count_; }
  double largest() const { return largest_; }

  double percentile(size_t percent) {
    return io::percentile(std::span(values_).first(std::min(count_, capacity)), percent);
  }

 private:
  static constexpr uint64_t capacity = 1U << 18U;

  std::vector<double> values_ = std::vector<double>(capacity);
  std::mt19937_64 random_;
  uint64_t count_ = 0;
  double largest_ = 0;
};

/// Calls `body` at least once.
template <class Body>
void repeat_for(double seconds, Body body) {
  const auto start = SteadyClock::now();
  body();
  while (microseconds_since(start) < seconds * 1e6) body();
}

/// From setting the inputs to readable outputs, in microseconds. Adds each step's time to `steps`.
double timed_run(Worker& worker, std::span<const Tensor> inputs, const RunOptions& options,
                 Reservoir* steps = nullptr) {
  const auto start = SteadyClock::now();
  set_inputs(worker, inputs);
  run_once(worker, options, [steps](double us) {
    if (steps != nullptr) steps->add(us);
  });
  for (const Port& port : worker.outputs()) unwrap(worker.output(port.id));
  return microseconds_since(start);
}

/// The steps were profiled over `runs` runs, in each of which a loop may have repeated them.
void find_limits(int threads, uint64_t runs, BenchReport& report) {
  const auto passes = [&](size_t step) {
    return std::max(static_cast<double>(report.layers[step].runs) / static_cast<double>(runs), 1.0);
  };
  std::vector<StepWork> run = report.work;
  for (size_t i = 0; i < run.size(); ++i) run[i].rounds *= passes(i);
  report.machine = io::measure_machine(threads, io::footprint_of(run));
  report.limits = io::limits_of(run, report.machine);
  for (size_t i = 0; i < run.size(); ++i) report.limits[i].seconds /= passes(i);
}

void measure(Worker& worker, int threads, std::span<const Tensor> inputs,
             const BenchCommand& command, BenchReport& report) {
  const RunOptions& options = command.options;
  Reservoir runs(options.seed);
  Reservoir steps(options.seed);
  repeat_for(command.seconds / 10, [&] { timed_run(worker, inputs, options); });

  const uint64_t allocations_before = allocation_count();
  repeat_for(command.seconds, [&] { runs.add(timed_run(worker, inputs, options, &steps)); });
  const uint64_t allocations = allocation_count() - allocations_before;

  const auto per_run = [&](uint64_t total) {
    return static_cast<double>(total) / static_cast<double>(runs.count());
  };
  report.runs = runs.count();
  report.median_us = runs.percentile(50);
  report.p99_us = runs.percentile(99);
  report.allocations_per_run = per_run(allocations);
  report.arena_bytes = worker.stats().arena_bytes;
  report.fallback_layers = worker.stats().fallback_layers;
  if (steps.count() > 0) {
    report.steps = {per_run(steps.count()), steps.percentile(99), steps.largest()};
  }

  // Reading the clock around each layer slows a small model down, so these runs are apart.
  worker.set_profiling(true);
  const uint64_t runs_before = worker.stats().runs;
  repeat_for(command.seconds / 4, [&] { timed_run(worker, inputs, options); });
  report.layers = worker.profile();
  report.work = work_of_steps(worker);
  find_limits(threads, worker.stats().runs - runs_before, report);
}

/// Keeps to ASCII and to two units, so that runs are easy to compare in a terminal.
std::string us_text(double us) {
  return us < 1000 ? text("{:.2f} us", us) : text("{:.2f} ms", us / 1000);
}

std::string names_text(const std::vector<std::string>& names) {
  constexpr size_t shown = 3;
  if (names.size() <= shown) return join(names);
  return text("{}, and {} more", join(std::span(names).first(shown - 1)), names.size() - shown + 1);
}

void print_layers(const BenchReport& report) {
  double total_us = 0;
  for (const StepProfile& step : report.layers) total_us += mean_us(step);
  std::vector<TableRow> rows{
      {"us", "%", "GFLOP/s", "Near", "Limit", "Type", "Kernel", "Shape", "Layers"}};
  for (size_t i = 0; const StepProfile& step : report.layers) {
    const io::StepLimit& limit = report.limits[i++];
    const double us = mean_us(step);
    const double flops = 2 * static_cast<double>(step.multiply_adds);
    const double nearness = limit.nearness(us / 1e6);
    const bool fell_back = report.fallback_layers > 0 && step.backend == Backend::cpu;
    rows.push_back({text("{:.2f}", us), us > 0 ? text("{:.1f}", 100 * us / total_us) : "",
                    us > 0 && flops > 0 ? text("{:.1f}", flops / us / 1000) : "",
                    nearness > 0 ? text("{:.0f}%", 100 * nearness) : "",
                    nearness > 0 ? limit.bound() : "", step.type,
                    step.kernel + (fell_back ? " (on the CPU)" : ""), to_string(step.shape),
                    names_text(step.layers)});
  }
  print_table("rrrrlllll", std::move(rows));
}

void print_text(const BenchReport& report, std::vector<TableRow> rows) {
  print_layers(report);
  print_line();
  if (const auto count = static_cast<size_t>(report.fallback_layers)) {
    rows.push_back({"fallback", count_text(count, "layer") + " on the CPU"});
  }
  rows.push_back({"CPU limits", io::describe(report.machine)});
  rows.push_back({"load", us_text(report.load_us)});
  rows.push_back({"first run", us_text(report.first_run_us)});
  rows.push_back({"arena", size_text(report.arena_bytes)});
  rows.push_back({"allocations", text("{:.4g} a run", report.allocations_per_run)});
  if (const auto& steps = report.steps) {
    rows.push_back({"steps", text("{:.1f} a run; p99 {}, longest {}", steps->per_run,
                                  us_text(steps->p99_us), us_text(steps->max_us))});
  }
  rows.push_back({"run", text("median {}, p99 {}, over {}", us_text(report.median_us),
                              us_text(report.p99_us), count_text(report.runs, "run"))});
  print_table("ll", std::move(rows));
}

std::vector<TableRow> setup_rows(const Context& context, Backend backend,
                                 std::span<const Port> ports, std::span<const Tensor> inputs) {
  const std::string target =
      backend == Backend::cpu ? text(" ({})", unwrap(context.cpu_target())) : "";
  const std::string threads = count_text(static_cast<size_t>(context.threads()), "thread");
  std::vector<TableRow> rows{{"back end", text("{}{}, {}", to_string(backend), target, threads)}};
  if (backend == Backend::opencl) {
    const DeviceInfo device = unwrap(context.opencl_device());
    rows[0][1] = text("opencl on the {} '{}'", to_string(device.kind), device.name);
  }
  for (size_t i = 0; i < ports.size(); ++i) {
    rows.push_back({"input", text("{}: {}", ports[i].name, io::describe(inputs[i]))});
  }
  return rows;
}

}  // namespace

int execute(const BenchCommand& command) {
  const RunOptions& options = command.options;
  const bool tracing = !command.trace.empty();
  if (tracing && io::is_same_file(command.trace, command.model)) {
    fail(ErrorCode::invalid_argument, "{}: the trace would replace the model", command.trace);
  }
  if (command.tune && options.backend != Backend::opencl) {
    fail(ErrorCode::invalid_argument, "--tune needs --backend opencl");
  }
  const Context context = make_context(options, counting_allocator());
  BenchReport report;
  const auto start = SteadyClock::now();
  const Model model = import_to_run(command.model, command.inputs, options);
  Worker worker = make_worker(context, model, command.model, options, tracing ? trace_slices : 0);
  report.load_us = microseconds_since(start);

  std::vector<Tensor> inputs = read_inputs(worker.inputs(), command.inputs, options.limits);
  if (tracing) {
    io::refuse_to_replace(
        command.trace, files_read(command.model, worker.inputs(), command.inputs, options.limits));
  }
  const size_t made_up = make_up_inputs(worker.inputs(), command.shapes, options, inputs);
  const auto where = [&] {
    return made_up == 0 ? command.model
                        : text("{}, on made-up inputs (see -i and --shape)", command.model);
  };
  with_context(where, [&] {
    report.first_run_us = timed_run(worker, inputs, options);
    if (command.tune) unwrap(worker.tune());
    measure(worker, context.threads(), inputs, command, report);
  });
  if (tracing) {
    const std::string trace = unwrap(worker.trace());
    io::write_with_folder(command.trace, std::as_bytes(std::span(trace)));
  }

  if (command.json) {
    print_json(report);
  } else {
    print_text(report, setup_rows(context, options.backend, worker.inputs(), inputs));
  }
  return exit_done;
}

}  // namespace hunch::cli
