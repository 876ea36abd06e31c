// Adapts a reloaded model to the scales and zero points that the game already uses.
#pragma once

#include "hunch/model.h"

namespace hunch {

/// A port whose integers the game knows.
struct KeptScale {
  BindingId port{};
  Quantization quantization;

  bool operator==(const KeptScale& other) const = default;
};

/// Those of `kept` that `model` quantises in another way.
std::vector<KeptScale> changed_scales(const Model& model, std::vector<KeptScale> kept);

/// A copy of `model` whose ports are quantised as `kept` says, with layers that convert between
/// that and the model's own way. Throws a Failure.
Model with_kept_scales(const Model& model, std::span<const KeptScale> kept, const Limits& limits);

}  // namespace hunch
