#include "layers/operands.h"

#include <numeric>

namespace hunch {

void require_types(DataType type, Types types, std::string_view name) {
  const bool real = is_floating_point(type);
  const bool boolean = type == DataType::boolean;
  const bool byte = type == DataType::int8 || type == DataType::uint8;
  const std::pair<bool, const char*> checks[] = {{true, ""},
                                                 {!boolean, "of a numeric type"},
                                                 {real, "of a floating-point type"},
                                                 {!real && !boolean, "of an integer type"},
                                                 {boolean, "bool"},
                                                 {byte, "int8 or uint8"}};
  const auto& [fits, expected] = checks[static_cast<size_t>(types)];
  require(fits, "{} should be {}, but is {}", name, expected, to_string(type));
}

void require_same_type(const Value& value, const Value& other, std::string_view name) {
  require(value.type == other.type, "{} should be {}, but is {}", name, to_string(other.type),
          to_string(value.type));
}

void require_rank(const Value& value, int rank, std::string_view name) {
  if (value.rank() == rank) return;
  fail(ErrorCode::invalid_model, "{} should have rank {}, but is {}", name, rank, to_string(value));
}

void require_min_rank(const Value& value, int rank, std::string_view name) {
  if (value.rank() >= rank) return;
  fail(ErrorCode::invalid_model, "{} should have rank {} or more, but is {}", name, rank,
       to_string(value));
}

void require_shape(const Value& value, const Dims& shape, std::string_view name) {
  if (value.shape == shape) return;
  fail(ErrorCode::invalid_model, "{} should have shape {}, but is {}", name, to_string(shape),
       to_string(value));
}

Value typed_input(const Lowering& l, int index, Types types, std::string_view name) {
  Value value = l.input(index);
  if (value) require_types(value.type, types, name);
  return value;
}

Value shaped_input(const Lowering& l, int index, const Value& peer, const Dims& shape,
                   std::string_view name) {
  Value value = l.input(index);
  if (!value) return value;
  require_same_type(value, peer, name);
  require_shape(value, shape, name);
  return value;
}

Value scalar_input(const Lowering& l, int index, Types types, std::string_view name) {
  Value value = typed_input(l, index, types, name);
  if (!value) return value;
  if (value.count() != 1) {
    fail(ErrorCode::invalid_model, "{} should have one element, but is {}", name, to_string(value));
  }
  return reshape(value, {});
}

Dims dims_input(const Lowering& l, int index, std::string_view name, int64_t most) {
  const Value list = typed_input(l, index, Types::integers, name);
  if (!list) return {};
  if (list.rank() > 1 || list.count() > most) {
    fail(ErrorCode::invalid_model, "{} should list at most {} integers, but is {}", name, most,
         to_string(list));
  }
  return l.builder().dims(list);
}

Dims extents_input(const Lowering& l, int index, std::string_view name, int64_t most) {
  Dims extents = dims_input(l, index, name, most);
  for (const Dim extent : extents) {
    require(extent >= 0, "{} should not be negative, but holds {}", name, extent.planned());
  }
  return extents;
}

std::vector<int64_t> integers_input(const Lowering& l, int index, std::string_view name) {
  std::vector<int64_t> integers;
  for (const Dim dim : dims_input(l, index, name)) integers.push_back(dim.pin());
  return integers;
}

Dims extents_of(const Value& value, int begin, int end) {
  return {value.shape.begin() + begin, value.shape.begin() + end};
}

Value spread(const Value& value, int axis, const Dims& shape) {
  Value result = value;
  for (int i = 0; i < std::ssize(shape); ++i) {
    if (i < axis || i >= axis + value.rank()) result = insert_axis(result, i, shape[i]);
  }
  return result;
}

std::vector<Value> split_into(const Value& value, int axis, const Dims& lengths) {
  const Dim total = std::accumulate(lengths.begin(), lengths.end(), Dim(0));
  require(total == value.dim(axis), "the parts add up to {}, but axis {} has extent {}",
          total.planned(), axis, value.dim(axis).planned());
  std::vector<Value> parts;
  Dim start = 0;
  for (const Dim length : lengths) {
    parts.push_back(slice(value, axis, start, length));
    start = start + length;
  }
  return parts;
}

Value take(const Value& data, int axis, const Value& indices) {
  Dims shape = data.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  std::vector<int> follows = all_axes(data.rank());
  follows.insert(follows.erase(follows.begin() + axis), indices.shape.size(), -1);
  return gather(data, {{axis}, {spread(indices, axis, shape)}, shape, follows});
}

Value compare_with_positions(Op op, const Value& indices, int axis, Dim extent) {
  // float32 is vectorised, and rounding an index past 2^24 cannot carry it across a position.
  const DataType type = extent < (1 << 24) ? DataType::float32 : DataType::int64;
  const Value left = insert_axis(cast(indices, type), axis, extent);
  return map(op, left, spread(cast(iota(*indices.builder, extent), type), axis, left.shape));
}

}  // namespace hunch
