// The texture options that a port has once its settings are applied.
#pragma once

#include "hunch/model.h"

namespace hunch {

/// `settings` over the port's own options. A scale in the settings changes the units, so it also
/// drops the port's mean and deviation. If the settings leave `raw` open, it is chosen for a
/// normalisation that suits only the bytes of a quantised port.
TextureOptions settle_texture(const Port& port, TextureOptions settings);

}  // namespace hunch
