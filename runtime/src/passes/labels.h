// Whether a list of labels fits an output.
#pragma once

#include "hunch/model.h"

namespace hunch {

/// Throws if `output` holds scores for another number of classes than `count`. An output that holds
/// the numbers of classes takes any count.
void check_labels(const Model& model, const Port& output, size_t count);

}  // namespace hunch
