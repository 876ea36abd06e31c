#include "worker/preparation.h"

#include "worker/worker_state.h"

namespace hunch {

Preparation::Preparation(const WorkerState& worker, std::span<const InputRange> ranges,
                         size_t most_bytes)
    : ranges(ranges.begin(), ranges.end()) {
  for (size_t i = 0; i < worker.ports.inputs.size(); ++i) {
    const Held& held = worker.engine.input(i);
    if (held.type == DataType::undefined) continue;
    Example& example =
        examples.emplace_back(Example{worker.program().inputs[i].id, held.type, held.shape, {}});
    // An image is not there yet, or is being written; the device would have to be waited for.
    if (worker.ports.inputs[i].staging.active || held.device_only) continue;
    // The few numbers that choose a path must not lose their room to an earlier input.
    const size_t bytes = held.view().size_bytes();
    if (bytes > std::max(most_bytes, max_symbolic_elements * sizeof(int64_t))) {
      left_out = true;
      continue;
    }
    example.value = unwrap(Tensor::copy_of(held.view()));
    most_bytes -= std::min(bytes, most_bytes);
  }
}

void Preparation::set_inputs(Worker& worker) const {
  for (const auto& [input, type, shape, value] : examples) {
    const bool is_zeros = value.data_type() == DataType::undefined;
    unwrap(worker.set_input(input, is_zeros ? unwrap(Tensor::zeros(type, shape)) : value));
  }
}

}  // namespace hunch
