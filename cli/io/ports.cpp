#include "cli/io/ports.h"

#include "base/failure.h"
#include "cli/io/files.h"

namespace hunch::io {

size_t port_index(std::span<const Port> ports, std::string_view name, std::string_view kind) {
  for (size_t i = 0; i < ports.size(); ++i) {
    if (ports[i].name == name) return i;
  }
  fail(ErrorCode::invalid_argument, "the model has no {} named '{}'; it has {}", kind, name,
       ports.empty() ? "none" : describe(ports));
}

InputArgument split_input_argument(std::span<const Port> ports, std::string_view argument,
                                   std::string_view kind) {
  std::optional<InputArgument> best;
  const auto merit = [](const InputArgument& candidate) {
    return std::pair(path_exists(candidate.path), -std::ssize(candidate.path));
  };
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!argument.starts_with(ports[i].name + '=')) continue;
    const InputArgument candidate{i, argument.substr(ports[i].name.size() + 1)};
    if (!best || merit(candidate) > merit(*best)) best = candidate;
  }
  if (best) return *best;
  const size_t equals = argument.rfind('=');
  if (equals == std::string_view::npos || path_exists(argument)) {
    return {only_input(ports, argument, kind), argument};
  }
  return {port_index(ports, argument.substr(0, equals), kind), argument.substr(equals + 1)};
}

size_t only_input(std::span<const Port> ports, std::string_view argument, std::string_view kind) {
  if (ports.empty()) fail(ErrorCode::invalid_argument, "{}: the model has no {}s", argument, kind);
  if (ports.size() > 1) {
    fail(ErrorCode::invalid_argument, "{}: put NAME= in front; the model's {}s are {}", argument,
         kind, describe(ports));
  }
  return 0;
}

std::string describe(std::span<const Port> ports) {
  return join(ports, ", ", [](const Port& port) {
    return text("'{}' ({})", port.name, to_string(port.descriptor));
  });
}

}  // namespace hunch::io
