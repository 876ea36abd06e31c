// Sequences of tensors. They exist only while planning. One of even parts stays a single tensor. In
// any other each element is a tensor of its own, which ties a plan to its length and to the
// positions used.
#include "layers/common.h"
#include "layers/families.h"
#include "layers/operands.h"

namespace hunch {
namespace {

/// The position that an input gives in a sequence of `length`, at most `last`, which is also the
/// default.
Dim position_input(const Lowering& l, int index, Dim length, Dim last) {
  const Value given = scalar_input(l, index, Types::integers, "position");
  const Dim position = given ? l.builder().dim(given) : last;
  require(position >= -length && position <= last,
          "position {} is out of range for a sequence of length {}", position.planned(),
          length.planned());
  return position < 0 ? position + length : position;
}

void lower_construct(Lowering& l) {
  const std::vector<Value> elements = l.inputs();
  for (const Value& element : elements) require_same_type(element, elements[0], "each element");
  l.set_output_sequence(0, elements);
}

void lower_empty(Lowering& l) {
  if (l.has("dtype")) l.data_type("dtype");  // refuses a type that no element could have
  l.set_output_sequence(0, {});
}

void lower_insert(Lowering& l) {
  std::vector<Value> elements = l.input_sequence(0);
  if (!elements.empty()) require_same_type(l.input(1), elements[0], "tensor");
  const int64_t length = std::ssize(elements);
  elements.insert(elements.begin() + position_input(l, 2, length, length).pin(), l.input(1));
  l.set_output_sequence(0, std::move(elements));
}

void lower_erase(Lowering& l) {
  std::vector<Value> elements = l.input_sequence(0);
  const int64_t length = std::ssize(elements);
  elements.erase(elements.begin() + position_input(l, 1, length, length - 1).pin());
  l.set_output_sequence(0, std::move(elements));
}

void lower_at(Lowering& l) {
  if (const Flow& parts = l.flow(0); parts.split) {
    const Dim length = part_count(parts);
    return l.set_output(part_at(parts, position_input(l, 1, length, length - 1)));
  }
  const std::vector<Value> elements = l.input_sequence(0);
  const int64_t length = std::ssize(elements);
  l.set_output(elements[position_input(l, 1, length, length - 1).pin()]);
}

void lower_length(Lowering& l) {
  l.set_output(
      l.builder().size(l.flow(0).split ? part_count(l.flow(0)) : Dim(l.input_sequence(0).size())));
}

void lower_split_to_sequence(Lowering& l) {
  const Value x = l.input(0);
  const int axis = normalize_axis(l.integer("axis"), x.rank());
  const Value split = typed_input(l, 1, Types::integers, "split");
  if (split && split.rank() > 0) {
    return l.set_output_sequence(
        0, split_into(x, axis, extents_input(l, 1, "split", max_sequence_length)));
  }
  const int64_t chunk = split ? l.builder().integer(split) : 1;
  require(chunk > 0, "split should be positive, but is {}", chunk);
  const Flow parts = {.tensor = x, .split = {axis, chunk, split || l.flag("keepdims")}};
  if (part_count(parts) > max_sequence_length) {
    fail(ErrorCode::limit_exceeded, "a sequence may have {} elements, but this would have {}",
         max_sequence_length, part_count(parts).planned());
  }
  l.set_output_flow(0, parts);
}

Value join_parts(const Flow& parts, int64_t given_axis, bool stack) {
  const auto [axis, chunk, keeps_axis] = parts.split;
  const Dim count = part_count(parts);
  require(count > 0, "the sequence is empty");
  const int rank = parts.tensor.rank() - !keeps_axis;
  const int target = normalize_axis(given_axis, stack ? rank + 1 : rank);
  if (keeps_axis && !stack && target == axis) return parts.tensor;
  const Dim extent = min(parts.tensor.dim(axis), chunk);
  require(parts.tensor.dim(axis) == count * extent, "the last element is shorter than the others");
  const Value apart =
      keeps_axis ? split_axis(parts.tensor, axis, {count, chunk == 1 ? 1 : extent}) : parts.tensor;
  Value stacked = move_axis(apart, axis, target);
  if (stack) return stacked;
  Dims shape = stacked.shape;
  shape.erase(shape.begin() + target);
  shape[static_cast<size_t>(target)] = shape[static_cast<size_t>(target)] * count;
  return reshape(stacked, shape);
}

void lower_concat_from_sequence(Lowering& l) {
  if (l.flow(0).split)
    return l.set_output(join_parts(l.flow(0), l.integer("axis"), l.flag("new_axis")));
  std::vector<Value> parts = l.input_sequence(0);
  require(!parts.empty(), "the sequence is empty");
  const int rank = parts[0].rank();
  const bool stack = l.flag("new_axis");
  const int axis = normalize_axis(l.integer("axis"), stack ? rank + 1 : rank);
  for (Value& part : parts) {
    require_rank(part, rank, "each element");
    if (stack) part = insert_axis(part, axis);
  }
  l.set_output(concat(parts, axis));
}

}  // namespace

LayerRows sequence_layers() {
  return {
      {"ConcatFromSequence",
       "input_sequence",
       "concat_result",
       {required_attribute("axis", AttributeKind::integer), integer_attribute("new_axis", 0)},
       lower_concat_from_sequence},
      {"SequenceAt", "input_sequence position", "tensor", {}, lower_at},
      {"SequenceConstruct", "inputs...", "output_sequence:any", {}, lower_construct},
      {"SequenceEmpty",
       "",
       "output:any",
       {optional_attribute("dtype", AttributeKind::integer)},
       lower_empty},
      {"SequenceErase", "input_sequence position?", "output_sequence", {}, lower_erase},
      {"SequenceInsert", "input_sequence tensor position?", "output_sequence", {}, lower_insert},
      {"SequenceLength", "input_sequence", "length:int64", {}, lower_length},
      {"SplitToSequence",
       "input split?",
       "output_sequence:any",
       {integer_attribute("axis", 0), integer_attribute("keepdims", 1)},
       lower_split_to_sequence},
  };
}

}  // namespace hunch
