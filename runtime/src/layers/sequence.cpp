// Sequences of tensors. They exist only while planning: each element is a tensor of its own, so a
// plan is tied to a sequence's length and to the positions used.
#include "layers/common.h"
#include "layers/families.h"
#include "layers/operands.h"

namespace hunch {
namespace {

/// The position that an input gives in a sequence of `length`, at most `last`, which is also the
/// default.
int64_t position_input(const Lowering& l, int index, int64_t length, int64_t last) {
  const Value given = scalar_input(l, index, Types::integers, "position");
  const int64_t position = given ? l.builder().integer(given) : last;
  require(position >= -length && position <= last,
          "position {} is out of range for a sequence of length {}", position, length);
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
  elements.insert(elements.begin() + position_input(l, 2, length, length), l.input(1));
  l.set_output_sequence(0, std::move(elements));
}

void lower_erase(Lowering& l) {
  std::vector<Value> elements = l.input_sequence(0);
  const int64_t length = std::ssize(elements);
  elements.erase(elements.begin() + position_input(l, 1, length, length - 1));
  l.set_output_sequence(0, std::move(elements));
}

void lower_at(Lowering& l) {
  const std::vector<Value>& elements = l.input_sequence(0);
  const int64_t length = std::ssize(elements);
  l.set_output(elements[position_input(l, 1, length, length - 1)]);
}

void lower_length(Lowering& l) {
  l.set_output(l.builder().integer_scalar(std::ssize(l.input_sequence(0))));
}

Dims part_lengths(const Lowering& l, Dim extent) {
  const Value split = typed_input(l, 1, Types::integers, "split");
  if (split && split.rank() > 0) return extents_input(l, 1, "split", max_sequence_length);
  const Dim chunk = split ? l.builder().dim(split) : 1;
  require(chunk > 0, "split should be positive, but is {}", chunk.planned());
  const int64_t count = ceil_div(extent, chunk).pin();
  if (count > max_sequence_length) {
    fail(ErrorCode::limit_exceeded, "a sequence may have {} elements, but this would have {}",
         max_sequence_length, count);
  }
  Dims lengths(static_cast<size_t>(count), chunk);
  if (count > 0 && !chunk.is(1)) lengths.back() = extent - chunk * (count - 1);
  return lengths;
}

void lower_split_to_sequence(Lowering& l) {
  const Value x = l.input(0);
  const int axis = normalize_axis(l.integer("axis"), x.rank());
  std::vector<Value> parts = split_into(x, axis, part_lengths(l, x.dim(axis)));
  if (!l.has_input(1) && !l.flag("keepdims")) {
    for (Value& part : parts) part = pick(part, axis, 0);
  }
  l.set_output_sequence(0, std::move(parts));
}

void lower_concat_from_sequence(Lowering& l) {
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
