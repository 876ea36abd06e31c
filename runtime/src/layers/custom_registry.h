// The custom layer types of one Context, and how a StandIn comes to know its own.
#pragma once

#include <map>
#include <mutex>

#include "hunch/custom_layer.h"

namespace hunch {

/// A custom layer has at most this many inputs, and as many outputs.
inline constexpr int max_custom_operands = 12;

/// Thread-safe.
class CustomRegistry {
 public:
  void add(CustomLayer layer);
  /// The type that a checked StandIn names, or null.
  std::shared_ptr<const CustomLayer> find(const Layer& stand_in) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const CustomLayer>> types_;
};

/// Ties each StandIn of `model`, a private copy, to its type for as long as the layer lives. Throws
/// one Failure that lists those whose type is not registered, after tying the others.
void bind_stand_ins(Model& model, const CustomRegistry& registry);

/// The type that `stand_in` is tied to. Throws if there is none.
const CustomLayer& bound_type(const Layer& stand_in);

/// "StandIn 'blur' (id 7) of the type com.example.Blur"
std::string describe_stand_in(const Layer& stand_in);

}  // namespace hunch
