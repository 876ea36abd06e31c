// Runs a single layer at once, for tools, tests and set-up code.
//
//   auto sum = hunch::execute_layer(context, "Add", {a, b});
//   if (sum) use((*sum)[0].as<float>());
#pragma once

#include "hunch/context.h"

namespace hunch {

struct ExecuteOptions {
  int output_count = 1;
  Backend backend = Backend::cpu;
  /// The seed of a random layer. Calls with the same seed give the same samples.
  uint64_t seed = 0;
};

/// The outputs of a layer of any type, a StandIn too, in tensors of their own. `inputs` are read
/// during the call only, and `{}` leaves one out. Thread-safe. Each call plans and allocates, so
/// for work that is done every frame, make a model and keep its worker.
Result<std::vector<Tensor>> execute_layer(const Context& context, std::string_view type,
                                          const std::vector<TensorView>& inputs,
                                          const std::vector<Attribute>& attributes = {},
                                          const ExecuteOptions& options = {});

}  // namespace hunch
