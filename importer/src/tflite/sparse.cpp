// Sparse constants. The stored values are the leaves of a tree with a level for each axis, and one
// more for each axis that is cut into blocks. A dense level lists every child; a compressed one
// lists those from `segments[node]` to `segments[node + 1]` of its `indices`.
#include <algorithm>

#include "tflite/tensors.h"

namespace hunch::tflite {
namespace {

struct TreeLevel {
  bool compressed = false;
  int64_t extent = 0;
  int64_t stride = 0;  // in the dense tensor
  Integers segments;
  Integers indices;
};

void require_sparse(bool condition, std::string_view what) {
  if (!condition) fail(ErrorCode::invalid_model, "the sparse tensor has invalid {}", what);
}

Integers read_indices(File& file, schema::Indices type, const void* table) {
  require_sparse(table && type >= schema::Indices::Ints && type <= schema::Indices::Bytes,
                 "indices");
  if (type == schema::Indices::Ints) {
    return file.read(static_cast<const schema::Ints*>(table)->values());
  }
  if (type == schema::Indices::Shorts) {
    return file.read(static_cast<const schema::Shorts*>(table)->values());
  }
  return file.read(static_cast<const schema::Bytes*>(table)->values());
}

/// Outermost first.
std::vector<TreeLevel> read_levels(File& file, const schema::Sparsity& sparsity,
                                   const Shape& shape) {
  const Integers order = file.read(sparsity.traversal_order());
  const Integers blocked = file.read(sparsity.block_map());
  const int64_t count = shape.rank() + std::ssize(blocked);
  require_sparse(std::ssize(blocked) <= shape.rank() && std::ssize(order) == count &&
                     count_of(sparsity.levels()) == count,
                 "levels");
  const auto place_of = [&](int64_t axis) {
    const auto found = std::ranges::find(order, axis);
    require_sparse(found != order.end(), "levels");
    return found - order.begin();
  };

  std::vector<TreeLevel> levels(order.size());
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    levels[place_of(axis)] = {.extent = shape[axis], .stride = stride};
    stride *= shape[axis];
  }
  for (int64_t i = 0; i < std::ssize(blocked); ++i) {
    require_sparse(blocked[i] >= 0 && blocked[i] < shape.rank(), "blocks");
    TreeLevel& outer = levels[place_of(blocked[i])];
    const int64_t place = place_of(shape.rank() + i);
    const int64_t size = item_of(sparsity.levels(), place, "level").dense_size();
    require_sparse(size > 0 && outer.extent % size == 0, "blocks");
    levels[place] = {.extent = size, .stride = outer.stride};
    outer.extent /= size;
    outer.stride *= size;
  }
  for (int64_t i = 0; i < count; ++i) {
    const schema::Level& stored = item_of(sparsity.levels(), i, "level");
    if (!stored.compressed()) continue;
    levels[i].compressed = true;
    levels[i].segments = read_indices(file, stored.segments_type(), stored.segments());
    levels[i].indices = read_indices(file, stored.indices_type(), stored.indices());
    // So no child has two parents, and the walk is no longer than the tensor or the lists.
    require_sparse(std::ranges::is_sorted(levels[i].segments), "segments");
  }
  return levels;
}

struct Scatterer {
  File& file;
  std::span<const std::byte> values;  // those not placed yet
  std::span<std::byte> dense;
  size_t element_size;

  void walk(std::span<const TreeLevel> levels, int64_t node, int64_t place) {
    if (levels.empty()) {
      require_sparse(values.size() >= element_size, "values");
      std::memcpy(dense.data() + static_cast<size_t>(place) * element_size, values.data(),
                  element_size);
      values = values.subspan(element_size);
      return;
    }
    file.spend(1);
    const TreeLevel& level = levels[0];
    if (!level.compressed) {
      for (int64_t i = 0; i < level.extent; ++i) {
        walk(levels.subspan(1), node * level.extent + i, place + i * level.stride);
      }
      return;
    }
    require_sparse(node + 1 < std::ssize(level.segments) && level.segments[node] >= 0 &&
                       level.segments[node + 1] <= std::ssize(level.indices),
                   "segments");
    for (int64_t child = level.segments[node]; child < level.segments[node + 1]; ++child) {
      const int64_t index = level.indices[child];
      require_sparse(index >= 0 && index < level.extent, "indices");
      walk(levels.subspan(1), child, place + index * level.stride);
    }
  }
};

}  // namespace

Tensor densify(File& file, const schema::Sparsity& sparsity, const Shape& shape,
               const Tensor& values) {
  const size_t element_size = size_of(values.data_type());
  file.budget().spend_on_tensor(values.data_type(), shape);
  Tensor dense = unwrap(Tensor::zeros(values.data_type(), shape));
  if (shape.count() == 0) return dense;
  Scatterer{file, values.bytes(), dense.mutable_bytes(), element_size}.walk(
      read_levels(file, sparsity, shape), 0, 0);
  return dense;
}

}  // namespace hunch::tflite
