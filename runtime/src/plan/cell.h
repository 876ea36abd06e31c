// Tensors that outlive a plan: a graph's inputs and outputs, and what one segment hands to the
// next.
#pragma once

#include <vector>

#include "base/block.h"
#include "hunch/tensor.h"
#include "ir/value.h"
#include "plan/chores.h"
#include "tensor/device_memory.h"

namespace hunch {

/// The agents that a batcher runs at once. Outside a batch, both numbers are 0.
struct AgentCount {
  int64_t present = 0;
  int64_t most = 0;
};

/// A tensor between plans, with the memory that it keeps from run to run.
struct Held {
  DataType type = DataType::undefined;
  Shape shape;
  /// Empty, or for each axis the extent to plan for. 0 marks an axis that is not expected to
  /// change.
  Shape maximum;
  /// If not negative, this axis counts the agents of a batch, and the model sees only the others.
  int agent_axis = -1;
  const std::byte* data = nullptr;
  Block storage;
  /// If not empty, a plan writes here instead of into `storage`.
  std::span<std::byte> external;

  /// Where a device has these elements, if one has them.
  DevicePlace place;
  /// Only the device has the elements, so `data` does not hold them.
  bool device_only = false;
  DeviceMemory device_storage;

  TensorView view() const { return {type, shape, data}; }
  /// The shape that the model sees.
  Shape own_shape() const;
  /// These three make it stand for elements that lie elsewhere, and copy nothing.
  void show(const TensorView& tensor) {
    type = tensor.type;
    shape = tensor.shape;
    agent_axis = -1;
    data = static_cast<const std::byte*>(tensor.data);
    place = {};
    device_only = false;
  }
  void show_on_device(DataType new_type, const Shape& new_shape, const DevicePlace& at) {
    show({new_type, new_shape, nullptr});
    place = at;
    device_only = true;
  }
  void show(const Held& other) {
    type = other.type;
    shape = other.shape;
    agent_axis = other.agent_axis;
    data = other.data;
    place = other.place;
    device_only = other.device_only;
  }
};

/// Faster than `std::swap`, which makes and destroys a third. Each run swaps its outputs.
void swap(Held& a, Held& b) noexcept;

/// `shape` with one more axis, of `extent`, at `axis`.
Shape with_axis(const Shape& shape, int axis, int64_t extent);
/// `shape` with `axis` dropped. A shape of no axes, such as an empty maximum, stays as it is.
Shape without_axis(const Shape& shape, int axis);

/// A dense tensor as `outer` runs of `extent` lines along one axis, each of `line_bytes`.
struct Lines {
  Lines(const Held& tensor, int axis);

  size_t outer = 1;
  size_t extent = 0;
  size_t line_bytes = 0;
};

/// What one output slot holds during a run. The counterpart of a Flow.
struct Cell {
  enum class Form : uint8_t {
    absent,
    tensor,
    sequence,
    split,   // a sequence, as the parts of one tensor
    trimmed  // a padded tensor and its count along `trim_axis`, until its plan has run
  };

  Form form = Form::absent;
  int trim_axis = 0;
  Split split;
  int count = 0;  // of the items in use; the rest keep their storage for later
  std::vector<Held> items;

  bool is_one_tensor() const { return form == Form::tensor || form == Form::split; }
  bool is_sequence() const { return form == Form::sequence || form == Form::split; }
  void set_form(Form new_form, int new_count) {
    if (std::ssize(items) < new_count) items.resize(static_cast<size_t>(new_count));
    form = new_form;
    count = new_count;
  }
  /// Shows the tensors of `other`, for as long as that stays unchanged.
  void borrow(const Cell& other);
  void borrow(const TensorView& tensor);
  /// Turns a trimmed cell into a plain tensor, whose maximum is the padded extent.
  void apply_trim(Chores& chores);
};

}  // namespace hunch
