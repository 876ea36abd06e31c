#include "plan/binder.h"

#include <algorithm>

#include "base/failure.h"
#include "kernels/reference/call.h"
#include "plan/backend.h"
#include "plan/custom_step.h"
#include "plan/denormals.h"

namespace hunch {
namespace {

/// Roughly, of one of a Node's operations on a reference kernel.
constexpr int64_t reference_operation_ns = 8;
constexpr int64_t reference_tile_ns = 20'000;
/// Handing a step to another thread takes about 1 µs, which a shorter step would not win back.
constexpr double shortest_shared_step_ns = 5'000;

Shape planned_shape(const Dims& shape) {
  return shape.size() <= max_rank ? Shape(planned_values(shape)) : Shape{product(shape).planned()};
}

/// Makes the plan's last step one of those that run with the band's counter.
void join_rounds(Plan& plan, const Band& band) {
  const size_t step = plan.steps.size() - 1;
  if (plan.rounds.empty() || !plan.rounds.back().counts(band.counter)) {
    plan.rounds.emplace_back(step, band.counter, band.rounds);
  }
  plan.rounds.back().last_step = step;
  plan.steps[step].rounds = static_cast<int16_t>(plan.rounds.size() - 1);
}

/// Scratch, tables and buffers are sized for the planned extents, so none may ever be larger.
void guard_extents(const std::vector<Value>& values) {
  for (const Value& value : values) {
    for (const Dim extent : value.shape) {
      if (!extent.is_static()) guard_at_most(extent, extent.planned());
    }
  }
}

/// Patches point into the steps, and must move with them.
void make_room_for_steps(Plan& plan) {
  std::vector<Step> steps;
  steps.reserve(2 * plan.steps.size() + 1);
  steps.assign(plan.steps.begin(), plan.steps.end());
  const auto first = reinterpret_cast<uintptr_t>(plan.steps.data());
  for (Patch& patch : plan.patches) {
    const size_t index = (reinterpret_cast<uintptr_t>(patch.field) - first) / sizeof(Step);
    if (index < steps.size()) patch.field = &steps[index].tiles;
  }
  plan.steps = std::move(steps);
}

void run_now(Sketch& sketch, const Node& node, const NodeKernel& kernel) {
  Plan plan;
  for (const auto* values : {&node.inputs, &node.outputs}) {
    for (const Value& value : *values) {
      if (!value) continue;
      Buffer& buffer = sketch.buffer(value);
      buffer.slot = static_cast<int>(plan.slots.size());
      plan.slots.push_back(slot_for(buffer.known));
    }
  }
  Binder(sketch, plan, true).bind(node, kernel);
  const Block scratch(Allocator{}, plan.scratch_bytes);
  kernels::Fault fault = kernels::Fault::none;
  for (const Step& step : plan.steps) {
    if (step.tiles == 0 || fault != kernels::Fault::none) continue;
    step.kernel(step.args, {plan.slots.data(), scratch.data(), nullptr, &fault}, 0, step.tiles);
  }
  if (fault != kernels::Fault::none) fail(ErrorCode::invalid_argument, "{}", to_string(fault));
}

}  // namespace

void Binder::set(int64_t& field, Dim value) {
  field = pin_ ? value.pin() : value.planned();
  if (!pin_ && !value.is_static()) plan_.patches.push_back({&field, value.entry()});
}

void Binder::set(kernels::Ref& ref, const Value& value) {
  if (!value) return;
  const Buffer& buffer = sketch_.buffer(value);
  ref.slot = buffer.slot;
  set(ref.offset, value.offset * size_of(buffer.type) + buffer.offset);
}

void Binder::add_step(std::string name, kernels::Kernel kernel, const void* args, Dim tiles,
                      double tile_ns) {
  if (plan_.steps.size() == plan_.steps.capacity()) make_room_for_steps(plan_);
  plan_.steps.push_back({kernel, args, 0, static_cast<float>(tile_ns),
                         static_cast<float>(std::min(tile_ns, 100'000.0) / 2),
                         node_->primitive->serial});
  set(plan_.steps.back().tiles, tiles);
  // A reference kernel is too slow for denormals to matter, but its Map follows the vector one's.
  const bool is_slow = kernel == kernels::run_reference && !node_->is(kernels::map);
  if (kernel && (node_->keeps_denormals || is_slow)) keep_denormals(*this, plan_.steps.back());
  const double step_ns = tile_ns * static_cast<double>(tiles.planned());
  const Band* band = node_->band.get();
  const auto rounds = static_cast<double>(band ? band->rounds.planned() : 1);
  if (band) join_rounds(plan_, *band);
  plan_.estimated_ns += step_ns * rounds;
  if (tiles.planned() > 1 && step_ns >= shortest_shared_step_ns && !node_->primitive->serial) {
    plan_.divisible_ns += step_ns * rounds;
  }
  plan_.info.push_back({std::move(name), node_->layers,
                        planned_shape(band ? band->whole_shape : node_->outputs[0].shape),
                        node_->multiply_adds});
  if (band) plan_.info.back().round_ns = step_ns;
  // What a device or a game's own kernel could do at best is not known.
  if (kernel && !pin_ && !is_custom(*node_)) step_work() = counter_.count(sketch_, *node_, rounds);
}

void Binder::bind_reference(const Node& node, const char* prefix) {
  if (node.epilogue) fail(ErrorCode::internal, "no kernel takes a fused {}", node.primitive->name);
  const auto store = [&](const std::vector<Value>& values) {
    const auto views = make_array<kernels::StoredView>(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      const Value& value = values[i];
      if (!value) continue;
      set(views[i].at, value);
      views[i].type = element(value);
      views[i].rank = value.rank();
      for (int axis = 0; axis < value.rank(); ++axis) {
        set(views[i].shape[axis], value.dim(axis));
        set(views[i].strides[axis], value.stride(axis));
      }
    }
    return views;
  };
  const auto sizes = make_array<int64_t>(node.sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) set(sizes[i], node.sizes[i]);
  plan_.owned.push_back(node.raw_params);

  const int64_t unit_ns =
      std::clamp<int64_t>(node.unit_cost, 1, INT32_MAX) * reference_operation_ns;
  auto& args = make<kernels::ReferenceArgs>();
  args = {node.primitive, node.raw_params.get(), store(node.inputs), store(node.outputs),
          sizes.data()};
  set(args.units, node.units);
  args.units_per_tile = std::max<int64_t>(reference_tile_ns / unit_ns, 1);
  add_step(std::string(prefix) + node.primitive->name, kernels::run_reference, &args,
           ceil_div(node.units, args.units_per_tile),
           static_cast<double>(std::min(args.units_per_tile, node.units.planned()) * unit_ns));
}

void Binder::bind(const Node& node, const NodeKernel& kernel) {
  node_ = &node;
  if (!pin_) sketch_.layer = node.layers.empty() ? nullptr : node.layers[0];
  guard_extents(node.inputs);
  guard_extents(node.outputs);
  kernel.bind(*this, node);
}

const NodeKernel& plain_kernel(const Node& node) {
  static constexpr NodeKernel custom{nullptr, bind_custom};
  static constexpr NodeKernel reference{
      nullptr, [](Binder& binder, const Node& bound) { binder.bind_reference(bound, ""); }};
  return is_custom(node) ? custom : reference;
}

void fold_on_reference(Sketch& sketch, const Node& node) {
  run_now(sketch, node, plain_kernel(node));
}

void fold_on_backend(Sketch& sketch, const Node& node) {
  run_now(sketch, node, node.kernel ? *node.kernel : sketch.backend->host_kernel(sketch, node));
}

const char* to_string(kernels::Fault fault) {
  return fault == kernels::Fault::sequence_length_out_of_range ? "a sequence length is out of range"
                                                               : "an index is out of range";
}

}  // namespace hunch
