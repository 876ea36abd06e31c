// What a model carries beside its graph: metadata, labels, texture options and state.
#pragma once

#include "hunch/model.h"

namespace hunch {

/// Raise it when the optimiser learns something, so that older assets are optimised again.
inline constexpr uint32_t optimizer_version = 2;

struct PortNotes {
  std::vector<std::string> labels;
  std::optional<TextureOptions> texture;
  std::string tensor;
};

struct AppliedSettings;  // the importer's

struct ModelNotes {
  Metadata metadata;
  std::map<BindingId, PortNotes> ports;
  std::map<BindingId, FeedBack> feed_backs;  // by input
  uint64_t origin = 0;                       // see the schema
  uint32_t optimizer = 0;                    // likewise; any edit of the graph clears it
  std::string mapped_file;                   // absolute, if the weights lie in one
  /// What `import_model` has applied, so that `apply_settings` does not apply it twice. Not saved.
  std::shared_ptr<const AppliedSettings> applied;

  /// Drops all that refers to a port.
  void forget(BindingId port);
};

/// The index of a port. A port's name comes before another's `tensor`.
std::optional<size_t> try_find_port(std::span<const Port> ports, const Binding& binding);
/// The same for a port that must exist. `kind` is "input" or "output". Throws a Failure that lists
/// them all.
size_t find_port(std::span<const Port> ports, const Binding& binding, const char* kind);
Port port_of(const std::vector<Port>& ports, const Binding& binding, const char* kind);

/// As `Model::rename_input` and `rename_output`, for a caller that keeps the names apart itself.
void set_port_name(Model& model, const Port& port, std::string name);

/// Throws unless `output` can feed `input`, starting from `initial`.
void check_feed_back(const Port& output, const Port& input, const Tensor& initial);

}  // namespace hunch
