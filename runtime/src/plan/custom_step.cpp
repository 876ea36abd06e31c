#include "plan/custom_step.h"

#include <algorithm>
#include <atomic>

#include "base/misuse.h"
#include "kernels/reference/call.h"
#include "layers/custom_registry.h"
#include "plan/binder.h"

namespace hunch {
namespace {

static_assert(max_custom_operands == kernels::max_operands);

constexpr int64_t max_tiles = INT32_MAX;
constexpr int64_t max_opencl_items = int64_t{1} << 30;
constexpr size_t max_scratch_bytes = size_t{1} << 30;

/// The kernel layer has no name for this fault, since its message is kept with the step.
constexpr auto custom_fault = static_cast<kernels::Fault>(-1);

constexpr kernels::Primitive parallel_primitive{"custom", nullptr};
constexpr kernels::Primitive serial_primitive{"custom", nullptr, true};

struct CustomParams {
  const CustomLayer* type;
  const Layer* layer;
  size_t scratch_bytes;
  int64_t tile_ns;
  std::string opencl_definitions;
};

struct Operand {
  kernels::Ref at;
  TensorSpec spec;

  void* data(const kernels::Env& env) const {
    return at.slot < 0 ? nullptr : env.slots[at.slot] + at.offset;
  }
};

struct CustomArgs {
  CustomParams params{};
  std::span<Operand> inputs;
  std::span<Operand> outputs;
  int64_t tiles = 0;
  // The first tile to fail writes the error. A plan belongs to one worker, so runs don't share it.
  mutable std::atomic<bool> failed = false;
  mutable Error error;
};

void run_custom(const void* raw_args, const kernels::Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const CustomArgs*>(raw_args);
  if (args.failed.load(std::memory_order_relaxed)) {
    *env.fault = custom_fault;
    return;
  }
  TensorView inputs[max_custom_operands];
  MutableTensorView outputs[max_custom_operands];
  for (size_t i = 0; const Operand& input : args.inputs) {
    inputs[i++] = {input.spec.type, input.spec.shape, input.data(env)};
  }
  for (size_t i = 0; const Operand& output : args.outputs) {
    outputs[i++] = {output.spec.type, output.spec.shape, output.data(env)};
  }
  const CustomCall call{*args.params.layer,
                        {inputs, args.inputs.size()},
                        {outputs, args.outputs.size()},
                        first,
                        last,
                        args.tiles,
                        {env.scratch, args.params.scratch_bytes}};
  try {
    const MisuseThrows scope;
    unwrap(args.params.type->kernel(call));
  } catch (...) {
    if (!args.failed.exchange(true)) args.error = current_error();
    *env.fault = custom_fault;
  }
}

TensorSpec spec_of(const Value& value) {
  if (!value) return {};
  require(value.rank() <= max_rank, "an input of {} has a rank above {}", to_string(value),
          max_rank);
  std::vector<int64_t> extents;
  for (const Dim extent : value.shape) extents.push_back(extent.planned());
  return {value.type, Shape(extents)};
}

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
  require(answer.opencl_items >= 0 && answer.opencl_items <= max_opencl_items,
          "the shape function should give 0 to {} OpenCL items, but gave {}", max_opencl_items,
          answer.opencl_items);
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
  const auto is_dense = [](const Value& v) { return same(v.strides, dense_strides(v.shape)); };
  Value stored = with_storage(value, value.type);
  if (is_dense(stored)) return stored;
  Value dense = add_buffer(*value.builder, Buffer::Kind::temporary, value.type, value.shape);
  copy_into(stored, dense);
  return dense;
}

std::span<Operand> bind_operands(Binder& binder, const std::vector<Value>& values) {
  const std::span<Operand> operands = binder.make_array<Operand>(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    operands[i].spec = spec_of(values[i]);
    binder.set(operands[i].at, values[i]);
    const Dims dense = dense_strides(values[i].shape);
    for (int axis = 0; axis < values[i].rank(); ++axis) {
      binder.set(operands[i].spec.shape[axis], values[i].dim(axis));
      if (values[i].count().planned() > 0 && values[i].dim(axis).planned() > 1 &&
          values[i].stride(axis).planned() != dense[static_cast<size_t>(axis)].planned()) {
        fail(ErrorCode::internal, "the planner left a custom layer's operand with gaps");
      }
    }
  }
  return operands;
}

}  // namespace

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
  Node node{.primitive = &custom_primitive(answer.serial),
            .sizes = {tiles, batch.value_or(1) * answer.opencl_items}};
  // Only the parameters of constants are hashed, so these may own memory.
  node.raw_params = std::make_shared<const CustomParams>(
      CustomParams{&type, &l.layer(), answer.scratch_bytes,
                   std::max<int64_t>(answer.tile_time.count(), 1), answer.opencl_definitions});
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

const kernels::Primitive& custom_primitive(bool serial) {
  return serial ? serial_primitive : parallel_primitive;
}

CustomFunction custom_function(const Node& node) {
  const auto& params = node.params<CustomParams>();
  const Dim items = node.sizes[1].planned() > 0 ? node.sizes[1] : node.outputs[0].count();
  if (items.planned() > max_opencl_items) return {};
  return {params.type->type, params.opencl_definitions, params.type->opencl_source, items};
}

bool is_custom(const Node& node) {
  return node.is(parallel_primitive) || node.is(serial_primitive);
}

void bind_custom(Binder& binder, const Node& node) {
  auto& args = binder.make<CustomArgs>();
  args.params = node.params<CustomParams>();
  args.inputs = bind_operands(binder, node.inputs);
  args.outputs = bind_operands(binder, node.outputs);
  binder.set(args.tiles, node.sizes[0]);
  binder.need_scratch(args.params.scratch_bytes);
  binder.add_step("custom " + args.params.type->type, run_custom, &args, node.sizes[0],
                  static_cast<double>(args.params.tile_ns));
}

std::optional<Error> take_custom_error(const Step& step) {
  if (step.kernel != run_custom) return std::nullopt;
  const auto& args = *static_cast<const CustomArgs*>(step.args);
  args.failed = false;
  return std::move(args.error);
}

}  // namespace hunch
