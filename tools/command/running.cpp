#include "tools/command/running.h"

#include "hunch/device.h"
#include "importer/src/importer_internal.h"
#include "tools/command/terminal.h"
#include "tools/io/ports.h"
#include "tools/io/tensor_file.h"

namespace hunch::cli {

std::vector<Tensor> read_inputs(std::span<const Port> ports, const InputArguments& arguments,
                                const Limits& limits,
                                std::vector<std::pair<std::string, ImageMapping>>* images) {
  std::vector<Tensor> values(ports.size());
  bool any_image = false;
  for (const std::string& argument : arguments.files) {
    const auto [port, path] = io::split_input_argument(ports, argument);
    if (values[port].data_type() != DataType::undefined) {
      fail(ErrorCode::invalid_argument, "input '{}' is given twice", ports[port].name);
    }
    const io::InputFile file = io::read_input_file(
        path, ports[port],
        with_arguments(ports[port].texture.value_or(TextureOptions()), arguments.image), limits);
    values[port] = file.tensor;
    any_image |= file.mapping.has_value();
    if (file.mapping && images) images->emplace_back(ports[port].name, *file.mapping);
  }
  if (!any_image && !arguments.image.empty()) {
    fail(ErrorCode::invalid_argument, "{} is for images, and no input file is one",
         arguments.image[0].option->name);
  }
  return values;
}

ImportOptions import_options(const RunOptions& options) {
  return {.limits = options.limits, .signature = options.signature};
}

Model import_to_run(const std::string& path, const InputArguments& arguments,
                    const RunOptions& options) {
  const SharedBytes file = read_file(path, options.limits);
  ImportOptions chosen = import_options(options);
  if (with_arguments({}, arguments.image).normalizes()) {
    ImportSettings settings = settings_for(file.bytes, path, chosen);
    for (auto& [name, input] : settings.inputs) input.bake_normalization = false;
    chosen.settings = std::move(settings);
  }
  return import_with_settings(file.bytes, path, chosen);
}

std::vector<std::string> input_paths(std::span<const Port> ports, const InputArguments& arguments) {
  std::vector<std::string> paths;
  paths.reserve(arguments.files.size());
  for (const std::string& argument : arguments.files) {
    paths.emplace_back(io::split_input_argument(ports, argument).path);
  }
  return paths;
}

std::vector<std::string> files_read(const std::string& model, std::span<const Port> ports,
                                    const InputArguments& arguments, const Limits& limits) {
  std::vector<std::string> files = files_of_source(model, limits);
  std::ranges::move(input_paths(ports, arguments), std::back_inserter(files));
  return files;
}

Context make_context(const RunOptions& options, const Allocator& allocator) {
  const bool on_device = options.backend == Backend::opencl;
  if (!on_device && (!options.device.empty() || options.float16_storage)) {
    fail(ErrorCode::invalid_argument, "{} needs --backend opencl",
         options.float16_storage ? "--float16-storage" : "--device");
  }
  const Log warnings{[](LogLevel level, const char* message, void*) {
    if (level == LogLevel::warning) print_error(message);
  }};
  const Context context({.threads = options.threads,
                         .allocator = allocator,
                         .log = warnings,
                         .opencl = {.device = options.device},
                         .limits = options.limits});
  if (on_device) unwrap(context.opencl_device());
  return context;
}

WorkerOptions worker_options(const RunOptions& options) {
  return {
      .backend = options.backend, .seed = options.seed, .float16_storage = options.float16_storage};
}

Worker make_worker(const Context& context, const Model& model, std::string_view path,
                   const RunOptions& options, size_t trace_slices) {
  WorkerOptions chosen = worker_options(options);
  chosen.trace_slices = trace_slices;
  return with_context(path, [&] { return unwrap(context.make_worker(model, chosen)); });
}

void set_inputs(Worker& worker, std::span<const Tensor> values) {
  const std::span<const Port> ports = worker.inputs();
  for (size_t i = 0; i < ports.size(); ++i) {
    if (values[i].data_type() != DataType::undefined)
      unwrap(worker.set_input(ports[i].id, values[i]));
  }
}

double microseconds_since(SteadyClock::time_point start) {
  return std::chrono::duration<double, std::micro>(SteadyClock::now() - start).count();
}

void run_once(Worker& worker, const RunOptions& options,
              const std::function<void(double)>& on_step) {
  if (options.budget_us == 0) return unwrap(worker.run());
  unwrap(worker.schedule());
  for (Progress progress = Progress::running; progress == Progress::running;) {
    const auto start = SteadyClock::now();
    progress = unwrap(worker.step(std::chrono::microseconds(options.budget_us)));
    if (on_step) on_step(microseconds_since(start));
  }
}

void require_inputs(const Model& model, std::span<const Tensor> values) {
  const std::vector<Port> ports = model.inputs();
  std::vector<Port> missing;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (values[i].data_type() != DataType::undefined) continue;
    if (!io::feeding_output(model, ports[i])) missing.push_back(ports[i]);
  }
  if (!missing.empty()) {
    fail(ErrorCode::invalid_argument, "missing {}: {}; give each with -i NAME=FILE",
         count_text(missing.size(), "input"), io::describe(missing));
  }
}

}  // namespace hunch::cli
