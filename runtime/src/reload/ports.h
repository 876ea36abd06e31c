// Whether a reloaded model's ports can stand in for the old one's, and how they keep their scales.
#pragma once

#include "hunch/model.h"

namespace hunch {

/// Throws a Failure that lists each way in which the inputs, outputs or state of `next` differ from
/// those of `old`. Labels, texture options and the names of dimensions may.
void require_same_ports(const Model& old, const Model& next);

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
