// Checks what the optimiser makes of a model.
#pragma once

#include "support/run_layer.h"

namespace hunch::test {

using Integers = std::vector<int64_t>;
using Types = std::vector<std::string>;

/// Uneven values between `middle` - 1 and `middle` + 1.
Tensor noise(const Shape& shape, double middle = 0);
Operand weights(const Shape& shape, double middle = 0);

/// In order, without Input, Output and Constant.
Types types_of(const Model& model);
Layer& first_of(Model& model, std::string_view type);
Model optimized(Model model);

/// Checks which layers are left, and that the ports and results are as before.
void becomes(const Model& model, const Types& expected);
void becomes(const LayerCall& call, const Types& expected);
void stays(const Model& model);
void stays(const LayerCall& call);

}  // namespace hunch::test
