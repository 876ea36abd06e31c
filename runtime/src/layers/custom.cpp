#include "layers/custom.h"

#include <algorithm>

#include "kernels/reference/call.h"
#include "layers/custom_registry.h"
#include "layers/families.h"

namespace hunch {
namespace {

static_assert(max_custom_operands == kernels::max_operands);

constexpr int64_t max_tiles = INT32_MAX;
constexpr size_t max_scratch_bytes = size_t{1} << 30;

void check_answer(const CustomShapes& answer) {
  for (size_t i = 0; i < answer.outputs.size(); ++i) {
    const auto& [type, shape] = answer.outputs[i];
    require(size_of(type) > 0 && shape.valid(),
            "the shape function should give output {} a type and a valid shape, but gave {} {}", i,
            to_string(type), to_string(shape));
    if (!answer.batched) continue;
    require(!answer.inputs.empty() && answer.inputs[0].shape.rank() > 0 && shape.rank() > 0 &&
                shape[0] == answer.inputs[0].shape[0],
            "the layer is batched, but output {}, {}, does not begin with the batch of input 0", i,
            to_string(shape));
  }
  require(answer.tiles >= 1 && answer.tiles <= max_tiles,
          "the shape function should give 1 to {} tiles, but gave {}", max_tiles, answer.tiles);
  if (answer.scratch_bytes > max_scratch_bytes) {
    fail(ErrorCode::limit_exceeded, "the kernel asks for {} bytes of scratch; the limit is {}",
         answer.scratch_bytes, max_scratch_bytes);
  }
}

/// The shape function saw concrete sizes, so the plan holds only for those, but for a batch.
void pin_shape(const Value& input, const std::optional<Dim>& batch) {
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (axis > 0 || !batch || !same(input.dim(0), *batch)) input.dim(axis).pin();
  }
}

/// Row-major, and stored in the type that the model sees.
Value as_dense(const Value& value) {
  if (!value) return value;
  Value stored = with_storage(value, value.type);
  if (same(stored.strides, dense_strides(stored.shape))) return stored;
  Value dense = add_buffer(*value.builder, Buffer::Kind::temporary, value.type, value.shape);
  copy_into(stored, dense);
  return dense;
}

void lower_custom(Lowering& l) {
  const CustomLayer& type = bound_type(l.layer());
  if (std::max(l.input_count(), l.output_count()) > max_custom_operands) {
    fail(ErrorCode::limit_exceeded, "has {} inputs and {} outputs; the limit is {} of each",
         l.input_count(), l.output_count(), max_custom_operands);
  }
  const std::vector<Value> inputs = l.inputs();
  std::vector<TensorSpec> input_specs(inputs.size());
  std::ranges::transform(inputs, input_specs.begin(), spec_of);
  std::vector<TensorSpec> output_specs(static_cast<size_t>(l.output_count()));
  CustomShapes answer{l.layer(), input_specs, output_specs};
  unwrap(unwrap(guarded([&] { return type.shapes(answer); })));
  answer.inputs = input_specs;
  answer.outputs = output_specs;
  check_answer(answer);

  const std::optional<Dim> batch = answer.batched ? std::optional(inputs[0].dim(0)) : std::nullopt;
  const Dim tiles = batch.value_or(1) * answer.tiles;
  if (tiles.planned() > max_tiles) {
    fail(ErrorCode::limit_exceeded, "has {} tiles; the limit is {}", tiles.planned(), max_tiles);
  }
  // Having sizes also keeps `remove_copies` from spreading the operands' rows apart.
  Node node{.primitive = answer.serial ? &serial_custom : &parallel_custom,
            .sizes = {tiles, batch.value_or(1)}};
  answer.inputs = answer.outputs = {};
  // Only the parameters of constants are hashed, so these may own memory.
  node.raw_params = std::make_shared<const CustomParams>(CustomParams{type, answer});
  for (const Value& input : inputs) {
    pin_shape(input, batch);
    node.inputs.push_back(as_dense(input));
  }
  Builder& builder = l.builder();
  for (const auto& [element_type, shape] : output_specs) {
    Dims dims(shape.begin(), shape.end());
    if (batch) dims[0] = *batch;
    const Value& output =
        node.outputs.emplace_back(add_buffer(builder, Buffer::Kind::temporary, element_type, dims));
    // The kernel may read the application's state, so not even constant inputs make it constant.
    builder.sketch().buffer(output).dependence = Dependence::data;
  }
  const std::vector<Value> outputs = node.outputs;
  builder.emit(std::move(node));
  for (int i = 0; const Value& output : outputs) {
    l.set_output(i++, with_storage(output, compute_type(output.type)));
  }
}

}  // namespace

const kernels::Primitive parallel_custom{"custom", nullptr};
const kernels::Primitive serial_custom{"custom", nullptr, true};

TensorSpec spec_of(const Value& value) {
  if (!value) return {};
  require(value.rank() <= max_rank, "an input of {} has a rank above {}", to_string(value),
          max_rank);
  return {value.type, Shape(planned_values(value.shape))};
}

LayerRows custom_layers() {
  return {
      {"StandIn",
       "inputs?...",
       "outputs...:any",
       {required_attribute(stand_in_type, AttributeKind::string),
        string_attribute(stand_in_domain, ""),
        optional_attribute(stand_in_version, AttributeKind::integer)},
       lower_custom},
  };
}

}  // namespace hunch
