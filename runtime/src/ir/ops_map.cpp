// The elementwise operations of ops.h.
#include <algorithm>

#include "base/failure.h"
#include "ir/ops.h"
#include "ir/sketch.h"

namespace hunch {
namespace {

using kernels::Instruction;

/// Whether every element is one and the same constant.
bool is_uniform_constant(const Value& value) {
  const Buffer& buffer = value.builder->sketch().buffer(value);
  if (!buffer.is_constant() || !value.offset.is_static() || buffer.count.is(0) ||
      buffer.type == DataType::uint64) {
    return false;
  }
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (value.dim(axis).is(0) || value.varies_along(axis)) return false;
  }
  // Not worth computing a whole tensor for.
  return buffer.known || buffer.weights || buffer.count.is(1);
}

Instruction operand_instruction(const Value& operand, const Dims& shape, Node& node) {
  Builder& builder = *operand.builder;
  Instruction instruction{.type = element_of(builder.sketch().buffer(operand).type)};
  if (!is_uniform_constant(operand)) {
    instruction.operands[0] = static_cast<uint8_t>(node.inputs.size());
    node.inputs.push_back(broadcast_to(operand, shape));
    return instruction;
  }
  const Value element{&builder, operand.buffer, operand.type, {}, {}, operand.offset};
  instruction.op = Op::constant;
  if (is_floating_point(operand.type)) {
    instruction.real = builder.real(element);
  } else {
    instruction.integer = builder.integer(element);
  }
  return instruction;
}

/// The result lies in memory as its largest computed input does, so that both are walked in step.
std::vector<int> result_order(Builder& builder, const std::vector<Value>& inputs) {
  if (!builder.wants_vector_layouts() || inputs.empty()) return {};
  const auto weight = [&](const Value& input) {
    int64_t distinct = 1;
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (!input.stride(axis).is(0)) distinct *= input.dim(axis).planned();
    }
    return std::pair(distinct, !builder.is_constant(input));
  };
  return memory_order(*std::ranges::max_element(inputs, {}, weight));
}

/// Computes `op` in `computed`, and gives a value of `type` that is stored as `stored`.
Value emit_map(Op op, const std::vector<Value>& operands, DataType computed, DataType type,
               DataType stored, Fused activation = Fused::none) {
  Builder& builder = *operands[0].builder;
  Dims shape;
  for (const Value& operand : operands) shape = broadcast_shapes(shape, operand.shape);
  Node node{.primitive = &kernels::map, .units = product(shape), .unit_cost = 4};
  kernels::MapProgram program;
  Instruction last{.op = op, .type = element_of(computed), .activation = activation};
  for (const Value& operand : operands) {
    last.operands[program.size] = static_cast<uint8_t>(program.size);
    program.code[program.size++] = operand_instruction(operand, shape, node);
  }
  program.code[program.size++] = last;

  // Of constants alone there is one result, however large the shape.
  const bool uniform = node.inputs.empty();
  Value result = add_buffer(builder, Buffer::Kind::temporary, stored, uniform ? Dims() : shape,
                            result_order(builder, node.inputs));
  result.type = type;
  if (uniform) node.units = 1;
  node.outputs = {result};
  node.set_params(program);
  builder.emit(std::move(node));
  return uniform ? broadcast_to(result, shape) : result;
}

}  // namespace

Value map(Op op, const std::vector<Value>& operands) {
  if (std::ssize(operands) != kernels::arity(op) ||
      !std::ranges::all_of(operands, [](const Value& operand) { return bool(operand); })) {
    fail(ErrorCode::invalid_model, "an operand is missing");
  }
  const Value& last = operands.back();
  for (size_t i = 0; i < operands.size(); ++i) {
    const DataType expected = op == Op::select && i == 0 ? DataType::boolean : last.type;
    if (operands[i].type != expected) {
      fail(ErrorCode::invalid_model, "expected {}, but found {}", to_string(expected),
           to_string(operands[i]));
    }
  }
  const bool bitwise = op == Op::bit_not || (op >= Op::bit_and && op <= Op::shift_right);
  if (bitwise && is_floating_point(last.type)) {
    fail(ErrorCode::invalid_model, "expected integers or booleans, but found {}", to_string(last));
  }
  const DataType type = kernels::is_comparison(op) ? DataType::boolean : last.type;
  return emit_map(op, operands, compute_type(type), type, compute_type(type));
}

Value gated(Fused activation, const Value& x, const Value& gate) {
  const DataType computed = compute_type(x.type);
  return emit_map(Op::mul, {x, gate}, computed, x.type, computed, activation);
}

Value cast(const Value& value, DataType type) {
  if (type != value.type && type != compute_type(value.type)) {
    return emit_map(Op::cast, {value}, type, type, compute_type(type));
  }
  Value result = value;
  result.type = type;
  return result;
}

Value with_storage(const Value& value, DataType stored) {
  if (value.builder->sketch().buffer(value).type == stored) return value;
  return emit_map(Op::cast, {value}, stored, value.type, stored);
}

Value like(const Value& value, double number) { return value.builder->scalar(number, value.type); }

}  // namespace hunch
