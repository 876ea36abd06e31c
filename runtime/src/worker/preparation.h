// A call of `prepare`, kept so that a hot reload can repeat it for a new model.
#pragma once

#include "hunch/worker.h"

namespace hunch {

struct Preparation {
  /// Copies the inputs that are set, up to `most_bytes` in all. Zeros will stand in for the others.
  Preparation(const WorkerState& worker, std::span<const InputRange> ranges,
              size_t most_bytes = size_t{1} << 16);

  void set_inputs(Worker& worker) const;

  struct Example {
    BindingId input;
    DataType type;
    Shape shape;
    Tensor value;  // none for zeros
  };
  std::vector<Example> examples;
  std::vector<InputRange> ranges;
  bool left_out = false;  // an input that could have been copied
};

}  // namespace hunch
