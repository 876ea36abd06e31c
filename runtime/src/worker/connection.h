// An input that takes another worker's output at the start of each run.
#pragma once

#include "worker/engine.h"
#include "worker/outlets.h"

namespace hunch {

class Connection {
 public:
  /// `view` is what the game bound, or null for the whole output. `on_device` says that this was
  /// the output's `device_output`. Gives the input its type and shape if they are known yet.
  Connection(WorkerState& reader, size_t input, Outlets::Found source, const TensorView* view,
             bool on_device);

  /// Brings the input up to date. It submits nothing, and leaves that to `submit_copy`.
  void refresh(WorkerState& reader, size_t input);
  void submit_copy(const Engine& reader, size_t input);

 private:
  /// What the game bound, if that was not the whole output as it is.
  struct Part {
    DataType type;
    Shape shape;
    size_t offset;
    Shape whole;
  };

  // The caller of these three holds the outlets' lock.
  const WorkerState& source_of(const Port& input) const;
  bool stays_on_device(const Engine& reader, const WorkerState& source) const;
  const Held& output_of(const WorkerState& source, bool on_device) const;

  std::shared_ptr<Outlets> outlets_;
  size_t output_;
  bool on_device_;
  std::optional<Part> part_;
  DevicePlace to_copy_;
};

}  // namespace hunch
