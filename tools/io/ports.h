// Which of a model's inputs or outputs an argument means.
#pragma once

#include <algorithm>

#include "hunch/model.h"
#include "internal.h"

namespace hunch::io {

/// The index of the port, or of its tensor, called `name`. Throws a message that lists the ports if
/// there is none; `kind` is "input" or "output".
size_t port_index(std::span<const Port> ports, std::string_view name, std::string_view kind);

/// The index of the model's only input, for an `argument` that names none. Throws if there are
/// more or fewer.
size_t only_input(std::span<const Port> ports, std::string_view argument,
                  std::string_view kind = "input");

struct InputArgument {
  size_t port = 0;
  std::string_view path;
};

/// Reads [NAME=]FILE. Both names and paths may hold '=', so the model's names and the files that
/// exist decide where the one ends and the other begins.
InputArgument split_input_argument(std::span<const Port> ports, std::string_view argument,
                                   std::string_view kind = "input");

/// The entry of `settings` for `ports[index]`, under whichever of its names. Adds one if there is
/// none.
template <class Settings>
auto entry_for(std::map<std::string, Settings>& settings, std::span<const Port> ports,
               size_t index) {
  const auto found = std::ranges::find_if(
      settings, [&](const auto& entry) { return try_find_port(ports, entry.first) == index; });
  return found != settings.end() ? found : settings.try_emplace(ports[index].name).first;
}

/// The name of the output that is fed back into `port`. Nothing unless the port is state.
std::optional<std::string> feeding_output(const Model& model, const Port& port);

/// What settings must hold so that `port` converts images as a call with `options` does.
TextureOptions as_setting(TextureOptions options, const Port& port);

/// "'obs' (float32 [batch, 4]), 'mask' (bool [batch])"
std::string describe(std::span<const Port> ports);

}  // namespace hunch::io
