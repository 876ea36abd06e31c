#include "tools/io/ports.h"

#include "tools/io/files.h"

namespace hunch::io {

size_t port_index(std::span<const Port> ports, std::string_view name, std::string_view kind) {
  if (const std::optional<size_t> found = try_find_port(ports, name)) return *found;
  fail(ErrorCode::invalid_argument, "the model has no {} named '{}'; it has {}", kind, name,
       ports.empty() ? "none" : describe(ports));
}

InputArgument split_input_argument(std::span<const Port> ports, std::string_view argument,
                                   std::string_view kind) {
  std::optional<InputArgument> best;
  const auto merit = [](const InputArgument& candidate) {
    return std::pair(path_exists(candidate.path), -std::ssize(candidate.path));
  };
  for (size_t at = 0; (at = argument.find('=', at)) != std::string_view::npos; ++at) {
    const std::optional<size_t> port = try_find_port(ports, argument.substr(0, at));
    if (!port) continue;
    const InputArgument candidate{*port, argument.substr(at + 1)};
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

std::optional<std::string> feeding_output(const Model& model, const Port& port) {
  for (const FeedBack& link : model.feed_backs()) {
    if (link.input == port.id) return port_of(model.outputs(), link.output, "output").name;
  }
  return std::nullopt;
}

TextureOptions as_setting(TextureOptions options, const Port& port) {
  if (!options.raw.given() && quantizes(options, port.descriptor)) options.raw = false;
  return options;
}

std::string describe(std::span<const Port> ports) {
  return join(ports, ", ", [](const Port& port) {
    return text("'{}' ({})", port.name, to_string(port.descriptor));
  });
}

}  // namespace hunch::io
