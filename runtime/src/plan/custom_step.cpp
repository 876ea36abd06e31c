#include "plan/custom_step.h"

#include <algorithm>
#include <atomic>

#include "base/failure.h"
#include "base/misuse.h"
#include "layers/custom_registry.h"

namespace hunch {
namespace {

/// The kernel layer has no name for this fault, since its message is kept with the step.
constexpr auto custom_fault = static_cast<kernels::Fault>(-1);

struct CustomOperand {
  kernels::Ref at;
  TensorSpec spec;

  void* data(const kernels::Env& env) const {
    return at.slot < 0 ? nullptr : env.slots[at.slot] + at.offset;
  }
};

struct CustomArgs {
  const CustomParams* params = nullptr;
  std::span<CustomOperand> inputs;
  std::span<CustomOperand> outputs;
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
  for (size_t i = 0; const CustomOperand& input : args.inputs) {
    inputs[i++] = {input.spec.type, input.spec.shape, input.data(env)};
  }
  for (size_t i = 0; const CustomOperand& output : args.outputs) {
    outputs[i++] = {output.spec.type, output.spec.shape, output.data(env)};
  }
  const CustomCall call{args.params->answer.layer,
                        {inputs, args.inputs.size()},
                        {outputs, args.outputs.size()},
                        first,
                        last,
                        args.tiles,
                        {env.scratch, args.params->answer.scratch_bytes}};
  try {
    const MisuseThrows scope;
    unwrap(args.params->type.kernel(call));
  } catch (...) {
    if (!args.failed.exchange(true)) args.error = current_error();
    *env.fault = custom_fault;
  }
}

std::span<CustomOperand> bind_operands(Binder& binder, const std::vector<Value>& values) {
  const std::span<CustomOperand> operands = binder.make_array<CustomOperand>(values.size());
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

void bind_custom(Binder& binder, const Node& node) {
  auto& args = binder.make<CustomArgs>();
  args.params = &node.params<CustomParams>();
  binder.plan().owned.push_back(node.raw_params);
  args.inputs = bind_operands(binder, node.inputs);
  args.outputs = bind_operands(binder, node.outputs);
  binder.set(args.tiles, node.sizes[0]);
  binder.need_scratch(args.params->answer.scratch_bytes);
  binder.add_step("custom " + args.params->type.type, run_custom, &args, node.sizes[0],
                  static_cast<double>(std::max<int64_t>(args.params->answer.tile_time.count(), 1)));
}

std::optional<Error> take_custom_error(const Step& step) {
  if (step.kernel != run_custom) return std::nullopt;
  const auto& args = *static_cast<const CustomArgs*>(step.args);
  args.failed = false;
  return std::move(args.error);
}

}  // namespace hunch
