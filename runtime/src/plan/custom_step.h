// The primitive that calls a custom layer's kernel, from its lowering to its step.
#pragma once

#include "layers/lowering.h"

namespace hunch {

class Binder;
struct Step;

/// Lowers a StandIn that `bind_stand_ins` has tied to its type.
void lower_custom(Lowering& lowering);

const kernels::Primitive& custom_primitive(bool serial);

/// What a custom node brings for OpenCL. Without a source, it runs on the CPU.
struct CustomFunction {
  std::string_view type;
  std::string_view definitions;
  std::string_view source;
  Dim items;
};

CustomFunction custom_function(const Node& node);

bool is_custom(const Node& node);
void bind_custom(Binder& binder, const Node& node);

/// For a step that has reported a fault: the error of its custom kernel, if it has one. The step is
/// then ready to run again.
std::optional<Error> take_custom_error(const Step& step);

}  // namespace hunch
