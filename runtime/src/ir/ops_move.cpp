// The operations of ops.h that move elements.
#include <algorithm>

#include "base/failure.h"
#include "ir/ops.h"
#include "ir/sketch.h"

namespace hunch {
namespace {

void emit_copy(const Value& source, const Value& target, bool overwrites) {
  target.builder->emit({.primitive = &kernels::copy,
                        .inputs = {broadcast_to(source, target.shape)},
                        .outputs = {target},
                        .units = target.count(),
                        .overwrites = overwrites});
}

void check_same_type(const Value& a, const Value& b) {
  if (a.type != b.type) {
    fail(ErrorCode::invalid_model, "expected one element type, but found {} and {}", to_string(a),
         to_string(b));
  }
}

/// The node of a gather or scatter with its indices, and the view of `data` that they start from.
std::pair<Node, Value> index_into(const Value& data, const Indexing& indexing) {
  Value base = data;
  base.shape = indexing.shape;
  base.strides.clear();
  for (size_t i = 0; i < indexing.follows.size(); ++i) {
    const int axis = indexing.follows[i];
    if (axis >= 0 && indexing.shape[i] > data.dim(axis)) {
      fail(ErrorCode::invalid_model, "indices of shape {} reach outside {}",
           to_string(indexing.shape), to_string(data));
    }
    base.strides.push_back(axis < 0 ? 0 : data.stride(axis));
  }
  Node node{.inputs = {{}}, .units = base.count(), .unit_cost = 1 + std::ssize(indexing.axes)};
  for (size_t j = 0; j < indexing.axes.size(); ++j) {
    const Value& index = indexing.indices[j];
    if (is_floating_point(index.type) || index.type == DataType::boolean) {
      fail(ErrorCode::invalid_model, "indices should be integers, but are {}", to_string(index));
    }
    const bool usual = index.type == DataType::int64 || index.type == DataType::int32;
    node.inputs.push_back(broadcast_to(
        usual ? index : cast(without_repeats(index), DataType::int64), indexing.shape));
    node.sizes.push_back(data.dim(indexing.axes[j]));
    node.sizes.push_back(data.stride(indexing.axes[j]));
  }
  return {std::move(node), std::move(base)};
}

/// The layout of a gather's result: that of `data`, if each axis has its counterpart there.
std::vector<int> gather_order(const Value& data, const Indexing& indexing) {
  if (!data.builder->wants_vector_layouts() || std::ssize(indexing.follows) != data.rank())
    return {};
  for (int axis = 0; axis < data.rank(); ++axis) {
    const int followed = indexing.follows[static_cast<size_t>(axis)];
    if (followed >= 0 && followed != axis) return {};
  }
  return memory_order(data);
}

/// Whether a gather is faster from a row-major copy of `data`, of which it takes whole rows, than
/// from `data` as it lies, where it takes single elements.
bool gathers_rows_from_copy(const Value& data, const Indexing& indexing) {
  if (!data.builder->sketch().prefers.direct_sampling || data.rank() < 2 ||
      indexing.follows.empty() || indexing.follows.back() != data.rank() - 1 ||
      data.is_contiguous(-1) || data.dim(-1).planned() < 16 ||
      data.count().planned() > 2 * product(indexing.shape).planned()) {
    return false;
  }
  const int fastest = memory_order(data).back();
  const auto followed = std::ranges::find(indexing.follows, fastest);
  // A few channels are reordered within vectors.
  if (followed == indexing.follows.end() && fastest == 1 && data.dim(1).planned() <= 64)
    return false;
  return std::ranges::all_of(indexing.indices, [&](const Value& index) {
    const Value all = broadcast_to(index, indexing.shape);
    return !all.varies_along(all.rank() - 1) &&
           (followed == indexing.follows.end() ||
            all.varies_along(static_cast<int>(followed - indexing.follows.begin())));
  });
}

}  // namespace

Value copy(const Value& value, const std::vector<int>& order) {
  Value result = value.builder->allocate(value.type, value.shape, order);
  emit_copy(value, result, false);
  return result;
}

void copy_into(const Value& source, const Value& target) {
  check_same_type(source, target);
  emit_copy(source, target, false);
}

void overwrite(const Value& source, const Value& target) {
  check_same_type(source, target);
  emit_copy(source, target, true);
}

Value reshape(const Value& value, const Dims& shape) {
  if (std::optional<Value> view = try_reshape(value, shape)) return *std::move(view);
  Value result = copy(value);
  result.shape = shape;
  result.strides = dense_strides(shape);
  return result;
}

Value concat(const std::vector<Value>& parts, int axis) {
  if (parts.empty()) fail(ErrorCode::invalid_model, "there is nothing to concatenate");
  if (parts.size() == 1) return parts[0];
  Builder& builder = *parts[0].builder;
  Dims shape = parts[0].shape;
  Dim total = 0;
  const Value* model = parts.data();  // for the layout: the largest part that is computed
  const auto weight = [&](const Value& part) {
    return builder.is_constant(part) ? 0 : part.count().planned();
  };
  for (const Value& part : parts) {
    check_same_type(parts[0], part);
    bool fits = part.rank() == parts[0].rank();
    for (int i = 0; fits && i < part.rank(); ++i)
      fits = i == axis || part.dim(i) == parts[0].dim(i);
    if (!fits) {
      fail(ErrorCode::invalid_model, "{} and {} cannot be joined along axis {}",
           to_string(parts[0]), to_string(part), axis);
    }
    total = total + part.dim(axis);
    if (weight(part) > weight(*model)) model = &part;
  }
  shape[static_cast<size_t>(axis)] = total;
  const auto repeats_first = [&](const Value& part) { return same_view(part, parts[0]); };
  if (builder.wants_vector_layouts() && parts[0].dim(axis).is(1) &&
      std::ranges::all_of(parts, repeats_first)) {
    return broadcast_to(parts[0], shape);
  }
  Value result =
      builder.allocate(parts[0].type, shape,
                       builder.wants_vector_layouts() ? memory_order(*model) : std::vector<int>());
  Dim start = 0;
  for (const Value& part : parts) {
    emit_copy(part, slice(result, axis, start, part.dim(axis)), false);
    start = start + part.dim(axis);
  }
  return result;
}

Value bit_cast(const Value& value, DataType type) {
  if (size_of(type) != size_of(value.type)) {
    fail(ErrorCode::invalid_model, "{} and {} differ in size", to_string(value.type),
         to_string(type));
  }
  const Value result = add_buffer(*value.builder, Buffer::Kind::temporary, type, value.shape);
  emit_copy(with_storage(value, value.type), result, false);
  return with_storage(result, compute_type(type));
}

Value iota(Builder& builder, Dim count) {
  Value result = builder.allocate(DataType::int64, {count});
  builder.emit({.primitive = &kernels::iota, .outputs = {result}, .units = count});
  return result;
}

Value gather(const Value& given, const Indexing& indexing) {
  const Value data = gathers_rows_from_copy(given, indexing) ? copy(given) : given;
  auto [node, base] = index_into(data, indexing);
  Value result = data.builder->allocate(data.type, indexing.shape, gather_order(data, indexing));
  node.primitive = &kernels::gather;
  node.inputs[0] = std::move(base);
  node.outputs = {result};
  data.builder->emit(std::move(node));
  return result;
}

Value scatter(const Value& data, const Indexing& indexing, const Value& updates,
              kernels::ScatterOp op) {
  check_same_type(data, updates);
  // The vector kernel combines only the usual types. Wider integers wrap to the same results.
  const bool unusual = data.type == DataType::int16 || data.type == DataType::uint16 ||
                       (data.type == DataType::uint32 && op > kernels::ScatterOp::multiply);
  if (unusual && op != kernels::ScatterOp::replace &&
      data.builder->sketch().prefers.direct_sampling) {
    const DataType wide = data.type == DataType::uint32 ? DataType::int64 : DataType::int32;
    return cast(scatter(cast(data, wide), indexing, cast(updates, wide), op), data.type);
  }
  Value result = copy(data);
  auto [node, base] = index_into(result, indexing);
  node.primitive = &kernels::scatter;
  node.inputs[0] = broadcast_to(updates, indexing.shape);
  node.outputs = {std::move(base)};
  node.overwrites = true;
  data.builder->emit(std::move(node), op);
  return result;
}

Value random(Builder& builder, const Dims& shape, bool normal, uint64_t salt) {
  Value result = builder.allocate(DataType::float32, shape);
  const Dims rows =
      shape.empty() ? Dims{1, 1} : Dims{shape[0], product(std::span(shape).subspan(1))};
  const Value iteration = add_buffer(builder, Buffer::Kind::iteration, DataType::uint64, {});
  builder.sketch().buffer(iteration).dependence = Dependence::data;
  builder.emit({.primitive = &kernels::random,
                .inputs = {iteration},
                .outputs = {reshape(result, rows)},
                .units = result.count(),
                .unit_cost = normal ? 8 : 2},
               kernels::RandomParams{salt, normal});
  return result;
}

}  // namespace hunch
