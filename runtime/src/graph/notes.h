// What a model carries beside its graph: metadata, labels, texture options and state.
#pragma once

#include "hunch/model.h"

namespace hunch {

/// Raise it when the optimiser learns something, so that older assets are optimised again.
inline constexpr uint32_t optimizer_version = 1;

struct PortNotes {
  std::vector<std::string> labels;
  std::optional<TextureOptions> texture;
};

struct ModelNotes {
  Metadata metadata;
  std::map<BindingId, PortNotes> ports;
  std::map<BindingId, FeedBack> feed_backs;  // by input
  uint64_t origin = 0;                       // see the schema
  uint32_t optimizer = 0;                    // likewise; any edit of the graph clears it
  std::string mapped_file;                   // absolute, if the weights lie in one

  /// Drops all that refers to a port.
  void forget(BindingId port);
};

/// The index of a port. `kind` is "input" or "output". Throws a Failure that lists them all.
size_t find_port(std::span<const Port> ports, const Binding& binding, const char* kind);

/// Throws unless `output` can feed `input`, starting from `initial`.
void check_feed_back(const Port& output, const Port& input, const Tensor& initial);
/// The declared shape, with 1 for each dynamic dimension.
Shape default_state_shape(const Port& input);
/// The value that a state starts with.
Tensor initial_state(const FeedBack& link, const Port& input, const Limits& limits);

}  // namespace hunch
