#include "cli/running.h"

#include "cli/io/files.h"
#include "cli/io/tensor_file.h"

namespace hunch::cli {
namespace {

struct InputArgument {
  size_t port = 0;
  std::string_view path;
};

/// Both names and paths may hold '=', so the model's names and the files that exist decide where
/// the one ends and the other begins.
InputArgument split(std::span<const Port> ports, std::string_view argument) {
  std::optional<InputArgument> best;
  const auto merit = [](const InputArgument& candidate) {
    return std::pair(io::path_exists(candidate.path), -std::ssize(candidate.path));
  };
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!argument.starts_with(ports[i].name + '=')) continue;
    const InputArgument candidate{i, argument.substr(ports[i].name.size() + 1)};
    if (!best || merit(candidate) > merit(*best)) best = candidate;
  }
  if (best) return *best;
  const size_t equals = argument.rfind('=');
  if (equals == std::string_view::npos || io::path_exists(argument)) {
    return {only_input(ports, argument), argument};
  }
  return {io::port_index(ports, argument.substr(0, equals), "input"), argument.substr(equals + 1)};
}

}  // namespace

size_t only_input(std::span<const Port> ports, std::string_view argument) {
  if (ports.empty()) fail(ErrorCode::invalid_argument, "{}: the model has no inputs", argument);
  if (ports.size() > 1) {
    fail(ErrorCode::invalid_argument, "{}: put NAME= in front; the model's inputs are {}", argument,
         io::describe(ports));
  }
  return 0;
}

std::vector<Tensor> read_inputs(std::span<const Port> ports, const InputArguments& arguments,
                                std::vector<std::pair<std::string, ImageMapping>>* images) {
  std::vector<Tensor> values(ports.size());
  bool any_image = false;
  for (const std::string& argument : arguments.files) {
    const auto [port, path] = split(ports, argument);
    if (values[port].data_type() != DataType::undefined) {
      fail(ErrorCode::invalid_argument, "input '{}' is given twice", ports[port].name);
    }
    const io::InputFile file = io::read_input_file(path, ports[port], arguments.image);
    values[port] = file.tensor;
    any_image |= file.mapping.has_value();
    if (file.mapping && images) images->emplace_back(ports[port].name, *file.mapping);
  }
  if (!any_image && !arguments.image_option.empty()) {
    fail(ErrorCode::invalid_argument, "{} is for images, and no input file is one",
         arguments.image_option);
  }
  return values;
}

Worker make_worker(const Context& context, const Model& model, std::string_view path,
                   const RunOptions& options, size_t trace_slices) {
  const WorkerOptions chosen{
      .backend = options.backend, .seed = options.seed, .trace_slices = trace_slices};
  return with_context([&] { return path; },
                      [&] { return unwrap(context.make_worker(model, chosen)); });
}

void set_inputs(Worker& worker, std::span<const Tensor> values) {
  const std::span<const Port> ports = worker.inputs();
  for (size_t i = 0; i < ports.size(); ++i) unwrap(worker.set_input(ports[i].id, values[i]));
}

}  // namespace hunch::cli
