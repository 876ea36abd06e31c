// An embedding that is also a product's weights is read from their packed form.
#include <algorithm>

#include "backends/cpu/candidates.h"
#include "ir/packing.h"
#include "layers/operands.h"

namespace hunch {
namespace {

/// Whether `gather` takes whole rows of the packed matrix, whose columns lie evenly apart.
bool takes_rows(const Node& gather, const Packing& packing) {
  const Value& base = gather.inputs[0];
  if (gather.inputs.size() != 2 || packing.stored_type != packing.packed_type ||
      packing.rows.axes.size() != 1 || packing.columns.axes.size() != 1 ||
      std::ranges::any_of(packing.zeros, [](int zero) { return zero != 0; })) {
    return false;
  }
  const auto [rows, row_stride] = packing.rows.axes[0];
  const auto [columns, column_stride] = packing.columns.axes[0];
  for (int64_t i = 0; i < columns; ++i) {
    if (packing.columns.packed(i) != i * packing.columns.packed(1)) return false;
  }
  const std::vector<int> axes = varying_axes(base);
  return gather.sizes[0].is(rows) && gather.sizes[1].is(row_stride) && base.offset.is(0) &&
         axes.size() == 1 && base.dim(axes[0]).is(columns) &&
         base.stride(axes[0]).is(column_stride);
}

void read_packed_rows(Builder& builder, Node& gather, int packed) {
  const std::shared_ptr<const Packing> packing = builder.sketch().buffer(packed).packing;
  std::vector<int64_t> starts =
      builder.make_list<int64_t>(static_cast<size_t>(packing->rows.count));
  for (int64_t row = 0; int64_t & start : starts) start = packing->rows.packed(row++);
  Value& base = gather.inputs[0];
  Value& index = gather.inputs[1];
  index = broadcast_to(take(builder.table(starts), 0, without_repeats(index)), index.shape);
  base.buffer = packed;
  base.strides[static_cast<size_t>(varying_axes(base)[0])] = packing->columns.packed(1);
  gather.sizes = {builder.sketch().buffer(packed).count, 1};
}

}  // namespace

void gather_from_packed_weights(Builder& builder, Nodes& nodes) {
  Sketch& sketch = builder.sketch();
  std::map<int, int> packed_forms;
  for (int i = 0; i < std::ssize(sketch.buffers); ++i) {
    if (sketch.buffer(i).packing) packed_forms.emplace(sketch.buffer(i).packing->source, i);
  }
  pack_each(sketch, nodes, [&](Node& node) {
    if (!node.is(kernels::gather)) return;
    const auto found = packed_forms.find(node.inputs[0].buffer);
    if (found != packed_forms.end() && takes_rows(node, *sketch.buffer(found->second).packing))
      read_packed_rows(builder, node, found->second);
  });
}

}  // namespace hunch
