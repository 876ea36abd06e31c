// What a model carries beside its graph: metadata, labels, texture options and state.
#pragma once

#include "hunch/model.h"

namespace hunch {

struct PortNotes {
  std::vector<std::string> labels;
  std::optional<TextureOptions> texture;
};

struct ModelNotes {
  Metadata metadata;
  std::map<BindingId, PortNotes> ports;
  std::map<BindingId, FeedBack> feed_backs;  // by input

  /// Drops all that refers to a port.
  void forget(BindingId port);
};

/// The index of a port. `kind` is "input" or "output". Throws a Failure that lists them all.
size_t find_port(std::span<const Port> ports, const Binding& binding, const char* kind);

/// The value that a state starts with. Throws if it has none, and `input` has no type or no rank.
Tensor initial_state(const FeedBack& link, const Port& input);

}  // namespace hunch
