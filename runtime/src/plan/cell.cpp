#include "plan/cell.h"

#include <algorithm>
#include <tuple>

namespace hunch {

void swap(Held& a, Held& b) noexcept {
  // This binding stops compiling when Held gains a member, so none is forgotten.
  auto& [type, shape, most, agent_axis, data, storage, external, place, only, on_device] = a;
  auto members = std::tie(type, shape, most, agent_axis, data, storage, external, place, only);
  auto others = std::tie(b.type, b.shape, b.maximum, b.agent_axis, b.data, b.storage, b.external,
                         b.place, b.device_only);
  members.swap(others);
  if (on_device || b.device_storage) std::swap(on_device, b.device_storage);
}

Shape with_axis(const Shape& shape, int axis, int64_t extent) {
  int64_t extents[max_rank + 1];
  *std::copy_n(shape.begin(), axis, extents) = extent;
  std::copy(shape.begin() + axis, shape.end(), extents + axis + 1);
  return std::span<const int64_t>(extents, static_cast<size_t>(shape.rank()) + 1);
}

Shape without_axis(const Shape& shape, int axis) {
  if (shape.rank() == 0) return shape;
  int64_t extents[max_rank];
  std::copy(shape.begin() + axis + 1, shape.end(), std::copy_n(shape.begin(), axis, extents));
  return std::span<const int64_t>(extents, static_cast<size_t>(shape.rank() - 1));
}

Shape Held::own_shape() const { return agent_axis < 0 ? shape : without_axis(shape, agent_axis); }

Lines::Lines(const Held& tensor, int axis)
    : extent(static_cast<size_t>(tensor.shape[axis])), line_bytes(size_of(tensor.type)) {
  for (int other = 0; other < tensor.shape.rank(); ++other) {
    if (other != axis)
      (other < axis ? outer : line_bytes) *= static_cast<size_t>(tensor.shape[other]);
  }
}

void Cell::borrow(const Cell& other) {
  set_form(other.form, other.count);
  split = other.split;
  for (size_t i = 0; i < static_cast<size_t>(count); ++i) {
    items[i].show(other.items[i]);
    items[i].maximum = other.items[i].maximum;
  }
}

void Cell::borrow(const TensorView& tensor) {
  set_form(Form::tensor, 1);
  items[0].show(tensor);
  items[0].maximum = {};
}

void Cell::apply_trim(Chores& chores) {
  Held& tensor = items[0];
  const int64_t padded = tensor.shape[trim_axis];
  const int64_t kept = std::clamp<int64_t>(items[1].view().as<int64_t>()[0], 0, padded);
  const Lines lines(tensor, trim_axis);
  const size_t kept_bytes = static_cast<size_t>(kept) * lines.line_bytes;
  auto* data = const_cast<std::byte*>(tensor.data);  // a plan has just written it
  const size_t pitch = lines.extent * lines.line_bytes;
  if (lines.outer > 1 && kept < padded)
    chores.copy({data + kept_bytes, data + pitch, kept_bytes, lines.outer - 1, kept_bytes, pitch});
  tensor.shape[trim_axis] = kept;
  tensor.place = {};
  tensor.maximum[trim_axis] = std::max(tensor.maximum[trim_axis], padded);
  set_form(Form::tensor, 1);
}

}  // namespace hunch
