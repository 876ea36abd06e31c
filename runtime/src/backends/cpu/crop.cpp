#include "backends/cpu/backend.h"

namespace hunch {
namespace {

bool slides_window(const Node& node) { return node.is(kernels::conv) || node.is(kernels::pool); }

/// How far along each axis `reader` goes into `view`, which is one of its inputs.
Dims extents_read(const Node& reader, const Value& view) {
  Dims extents = view.shape;
  if (&view != reader.inputs.data() || !slides_window(reader)) return extents;
  const auto& window = reader.params<kernels::Window>();  // a PoolParams begins with one
  for (size_t axis = 0; axis < static_cast<size_t>(window.rank); ++axis) {
    const Dim reach = (reader.outputs[0].shape[2 + axis] - 1) * window.stride[axis] +
                      (window.kernel[axis] - 1) * window.dilation[axis] + 1 - reader.sizes[axis];
    // A strided window's reach varies with the remainder of a dynamic size.
    if (reach.is_static() && reach.planned() > 0) extents[2 + axis] = min(extents[2 + axis], reach);
  }
  return extents;
}

/// Whether `view` is `whole`, or only ends sooner along some axes.
bool is_corner_of(const Value& view, const Value& whole) {
  if (view.rank() != whole.rank() || !view.offset.is(0) || !whole.offset.is(0)) return false;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.dim(axis).is(1)) continue;
    if (view.dim(axis).planned() > whole.dim(axis).planned() ||
        !same(view.stride(axis), whole.stride(axis))) {
      return false;
    }
  }
  return true;
}

/// The corner of `whole` that its readers need, or nothing if they may need it all.
std::optional<Dims> needed_corner(Nodes& nodes, const std::vector<int>& readers,
                                  const Value& whole) {
  std::vector<std::pair<const Node*, const Value*>> views;
  for (const int index : readers) {
    const Node& reader = nodes[static_cast<size_t>(index)];
    for (const Value& view : reader.inputs) {
      if (view.buffer != whole.buffer) continue;
      // Others, such as Gather, reach beyond their views. A chosen kernel has its own operands.
      const bool plain = reader.is(kernels::map) || reader.is(kernels::copy) ||
                         reader.is(kernels::matmul) || slides_window(reader);
      if (!plain || reader.kernel || view.rank() != whole.rank() ||
          (!slides_window(reader) && view.count().planned() >= whole.count().planned())) {
        return std::nullopt;
      }
      views.emplace_back(&reader, &view);
    }
  }
  std::optional<Dims> corner;
  for (const auto& [reader, view] : views) {
    const Dims extents = extents_read(*reader, *view);
    if (product(extents).planned() >= whole.count().planned() || !is_corner_of(*view, whole)) {
      return std::nullopt;
    }
    if (!corner) corner = extents;
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      (*corner)[axis] = max((*corner)[axis], extents[axis]);
    }
  }
  return corner;
}

/// Makes the corner of `shape` all that the buffer of `out` holds, so that its rows follow each
/// other.
void close_gaps(Sketch& sketch, Nodes& nodes, const std::vector<int>& readers, Value& out,
                const Dims& shape) {
  Dims strides = dense_strides(shape, memory_order(out));
  for (const int index : readers) {
    Node& reader = nodes[static_cast<size_t>(index)];
    for (Value& view : reader.inputs) {
      if (view.buffer != out.buffer) continue;
      view.shape = extents_read(reader, view);
      view.strides = strides;
    }
  }
  out.strides = std::move(strides);
  sketch.buffer(out).count = product(shape);
}

}  // namespace

void crop_unread_ends(Sketch& sketch, Nodes& nodes) {
  Uses uses(sketch, nodes);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const bool is_map = node->is(kernels::map);
    if (node->kernel || (!is_map && !node->is(kernels::conv))) continue;
    Value& out = node->outputs[0];
    const Buffer& buffer = sketch.buffer(out);
    if (buffer.kind != Buffer::Kind::temporary || buffer.preserved ||
        uses.writers(out).size() != 1) {
      continue;
    }
    const std::optional<Dims> corner = needed_corner(nodes, uses.readers(out), out);
    if (!corner) continue;
    Dims shape = out.shape;
    for (size_t axis = is_map ? 0 : 2; axis < shape.size(); ++axis) {
      if ((*corner)[axis].planned() < shape[axis].planned()) shape[axis] = (*corner)[axis];
    }
    // Rows with gaps between them are slower, so a thin rim of an image stays.
    const auto share =
        static_cast<double>(product(shape).planned()) / static_cast<double>(out.count().planned());
    if (share == 1 || (share > 0.9 && out.rank() > 3)) continue;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      guard_at_most((*corner)[axis], shape[axis]);
      guard_at_most(shape[axis], out.shape[axis]);
    }
    // Winograd reads whole squares, and must take what is no longer written for padding.
    for (const int index : uses.readers(out)) {
      Node& reader = nodes[static_cast<size_t>(index)];
      if (!reader.is(kernels::conv) || reader.inputs[0].buffer != out.buffer) continue;
      reader.inputs[0].shape = extents_read(reader, reader.inputs[0]);
    }
    for (Value& input : node->inputs) {
      if (is_map) input.shape = shape;
    }
    const bool is_static = std::ranges::all_of(out.shape, &Dim::is_static) &&
                           std::ranges::all_of(shape, &Dim::is_static);
    if (!is_map && is_static) close_gaps(sketch, nodes, uses.readers(out), out, shape);
    out.shape = shape;
    node->units = out.count();
    node->multiply_adds = static_cast<int64_t>(static_cast<double>(node->multiply_adds) * share);
  }
}

}  // namespace hunch
