// The edits that ImportSettings ask for.
#pragma once

#include "hunch/import_settings.h"

namespace hunch {

/// All that `settings` ask for but optimising and converting the weights. Throws a Failure.
void edit_model(Model& model, const ImportSettings& settings, const Limits& limits);

/// `settings` over the port's own options. A scale in the settings changes the units, so it also
/// drops the port's mean and deviation. If the settings leave `raw` open, it is chosen for a
/// normalisation that suits only the bytes of a quantised port.
TextureOptions settle_texture(const Port& port, TextureOptions settings);

}  // namespace hunch
