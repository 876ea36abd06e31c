// Shows which kernels the cpu back end chooses.
#pragma once

#include "base/failure.h"
#include "support/run_layer.h"

namespace hunch::test {

/// The kernel of each step, for a call whose inputs have fixed shapes.
inline std::vector<std::string> kernels_of(const LayerCall& call) {
  Worker worker = unwrap(Context().make_worker(call.model()));
  for (size_t next = 0; const Operand& operand : call.operands) {
    if (operand.constant || operand.value.data_type() == DataType::undefined) continue;
    unwrap(worker.set_input(worker.inputs()[next++].id, operand.value));
  }
  unwrap(worker.run());
  std::vector<std::string> kernels;
  for (const StepProfile& step : worker.profile()) kernels.push_back(step.kernel);
  return kernels;
}

}  // namespace hunch::test
