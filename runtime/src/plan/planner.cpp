#include "plan/planner.h"

#include "base/checkpoint.h"
#include "graph/describe.h"
#include "layers/lower_graph.h"
#include "plan/rewrite.h"
#include "platform/cpu.h"

namespace hunch {
namespace {

/// A guard of steps that run in bands holds for the planned round, but not for all.
struct RoundsDiffer {};

class Planner {
 public:
  Planner(const PlanTools& tools, const GraphIndex& graph, std::span<const Cell> cells,
          bool at_maximum, bool in_bands)
      : tools_(tools),
        graph_(graph),
        cells_(cells),
        at_maximum_(at_maximum),
        sketch_{fold_on_backend,          &tools.backend, tools.backend.preferences(),
                tools.memory.allocator(), &plan_->tape,   tools.limits,
                tools.memory.source()},
        lowering_(builder_, graph, [this](int cell) { return import_cell(cell); }) {
    plan_->tape.layer = &sketch_.layer;
    if (!in_bands) sketch_.prefers.cache_bytes = 0;
  }

  std::unique_ptr<Plan> plan(int begin) {
    plan_->most_agents = planned_size(tools_.agents.present, tools_.agents.most);
    if (plan_->most_agents > 0) {
      sketch_.agents = sketch_.add_symbol({Symbol::agents}, plan_->most_agents);
    }
    if (begin < graph_.size()) first_layer_ = graph_.layers[static_cast<size_t>(begin)];
    lower_layers(begin);
    export_results(begin);
    Nodes nodes;
    take_running_nodes(sketch_, 0, nodes);
    remove_dead_nodes(sketch_, nodes);
    if (plan_->most_agents > 0) repeat_for_agents(builder_, nodes);
    describe_outputs();
    tools_.backend.rewrite(builder_, nodes);
    bind(nodes);
    plan_->tape.layer = nullptr;
    return std::move(plan_);
  }

  /// Whether planning at the present sizes would have been any different.
  bool used_maximum() const { return used_maximum_; }

 private:
  void lower_layers(int begin) {
    const Stretch lowering(0, 0.1);
    for (plan_->end = begin; plan_->end < graph_.size();) {
      const Layer& layer = *graph_.layers[static_cast<size_t>(plan_->end)];
      checkpoint(plan_->end, graph_.size());
      // What the first layer needs can only come from the inputs, unless it is inside a subgraph.
      sketch_.first_node_of_layer = plan_->end == begin ? 0 : sketch_.nodes.size();
      try {
        lowering_.lower(layer);
      } catch (const NeedsRun&) {
        sketch_.layer = nullptr;
        plan_->calls = plan_->end == begin;
        return;
      }
      ++plan_->end;
    }
  }

  /// The graph's results, or else what later segments will read.
  void export_results(int begin) {
    plan_->is_last = plan_->end == graph_.size();
    if (plan_->is_last) {
      for (size_t i = 0; i < graph_.outputs.size(); ++i) {
        if (graph_.outputs[i]) export_slot(graph_.result_cell(i), *graph_.outputs[i]);
      }
      return;
    }
    for (int position = begin; position < plan_->end; ++position) {
      const Layer& layer = *graph_.layers[static_cast<size_t>(position)];
      for (int i = 0; i < layer.output_count(); ++i) {
        const int cell = graph_.cell(layer.output(i));
        if (graph_.last_read[static_cast<size_t>(cell)] < plan_->end) continue;
        export_slot(cell, layer.output(i));
      }
    }
  }

  int add_slot(const std::byte* base) {
    plan_->slots.push_back(slot_for(base));
    return static_cast<int>(plan_->slots.size()) - 1;
  }

  int64_t planned_size(int64_t present, int64_t maximum) {
    if (!at_maximum_ || maximum <= present) return present;
    used_maximum_ = true;
    return maximum;
  }

  Value import_tensor(int cell, int item) {
    const Held& held = cells_[static_cast<size_t>(cell)].items[static_cast<size_t>(item)];
    const auto port = static_cast<int>(plan_->inputs.size());
    PlanTensor& input = plan_->inputs.emplace_back(
        PlanTensor{cell, item, add_slot(nullptr), held.type, held.shape, held.shape});
    input.agent_axis = held.agent_axis;
    Dims shape;
    for (int axis = 0; axis < held.shape.rank(); ++axis) {
      if (axis == held.agent_axis) {
        input.shape[axis] = input.maximum[axis] = plan_->most_agents;
        shape.push_back(sketch_.agents);
        continue;
      }
      const int64_t maximum = held.maximum.rank() == held.shape.rank() ? held.maximum[axis] : 0;
      input.shape[axis] = planned_size(held.shape[axis], maximum);
      input.maximum[axis] = maximum > 0 ? input.shape[axis] : 0;
      shape.push_back(input.maximum[axis] ? sketch_.add_symbol({port, axis}, input.shape[axis])
                                          : input.shape[axis]);
    }
    Value value = add_buffer(builder_, Buffer::Kind::input, held.type, shape);
    Buffer& buffer = sketch_.buffer(value);
    buffer.port = port;
    buffer.known = input.shape == held.shape && !held.device_only ? held.data : nullptr;
    buffer.dependence = can_be_symbolic(buffer) ? Dependence::steering : Dependence::data;
    if (held.agent_axis >= 0) {
      buffer.per_agent = true;
      buffer.agent_stride = value.stride(held.agent_axis);
      value.shape.erase(value.shape.begin() + held.agent_axis);
      value.strides.erase(value.strides.begin() + held.agent_axis);
    }
    return with_storage(value, compute_type(held.type));
  }

  Flow import_cell(int index) {
    const Cell& cell = cells_[static_cast<size_t>(index)];
    plan_->input_cells.push_back({index, cell.form, cell.count, 0, cell.split});
    std::vector<Value> items;
    items.reserve(static_cast<size_t>(cell.count));
    for (int item = 0; item < cell.count; ++item) items.push_back(import_tensor(index, item));
    if (cell.form == Cell::Form::sequence) return {{}, std::move(items)};
    return {.tensor = items.at(0), .split = cell.form == Cell::Form::split ? cell.split : Split()};
  }

  void export_tensor(int cell, int item, const Value& value) {
    if (value.rank() > max_rank) {
      fail(ErrorCode::limit_exceeded, "a tensor of {} has a rank above {}", to_string(value),
           max_rank);
    }
    const Value stored = with_storage(value, value.type);
    const Value target = add_buffer(builder_, Buffer::Kind::output, value.type, value.shape);
    Buffer& buffer = sketch_.buffer(target);
    buffer.dependence = Dependence::data;
    buffer.port = static_cast<int>(plan_->outputs.size());
    plan_->outputs.push_back({cell, item, add_slot(nullptr), value.type});
    targets_.push_back(target);
    target_layers_.push_back(exporting_);
    copy_into(stored, target);
    if (value.rank() == max_rank && builder_.is_per_agent(target)) {
      fail(ErrorCode::unsupported, "its rank leaves no axis for the agents");
    }
  }

  void describe_outputs() {
    for (size_t i = 0; i < targets_.size(); ++i) {
      const Buffer& buffer = sketch_.buffer(targets_[i]);
      sketch_.layer = target_layers_[i];
      guard_at_most(buffer.count, buffer.count.planned());
      Dims shape = targets_[i].shape;
      if (buffer.per_agent) shape.insert(shape.begin(), sketch_.agents);

      PlanTensor& output = plan_->outputs[i];
      output.capacity = buffer.planned_bytes();
      output.agent_axis = buffer.per_agent ? 0 : -1;
      output.shape = output.maximum = Shape(std::vector<int64_t>(shape.size()));
      for (int axis = 0; const Dim extent : shape) {
        binder_.set(output.shape[axis], extent);
        if (!extent.is_static()) output.maximum[axis] = output.shape[axis];
        ++axis;
      }
    }
    sketch_.layer = nullptr;
  }

  void export_cell(int cell, const Flow& flow) {
    std::vector<Value> items = flow.sequence ? *flow.sequence : std::vector{flow.tensor};
    if (flow.trim_count &&
        (builder_.is_per_agent(flow.tensor) || builder_.is_per_agent(flow.trim_count))) {
      fail(ErrorCode::unsupported, "the size of its result is only known in the run");
    }
    if (flow.trim_count) items.push_back(cast(flow.trim_count, DataType::int64));
    const Cell::Form form = flow.sequence     ? Cell::Form::sequence
                            : flow.split      ? Cell::Form::split
                            : flow.trim_count ? Cell::Form::trimmed
                                              : Cell::Form::tensor;
    plan_->output_cells.push_back(
        {cell, form, static_cast<int>(items.size()), flow.trim_axis, flow.split});
    for (int item = 0; const Value& value : items) export_tensor(cell, item++, value);
  }

  void export_slot(int cell, const OutputSlot& slot) {
    exporting_ = &slot.layer();
    with_context([&] { return describe(slot.layer()); },
                 [&] { export_cell(cell, lowering_.flow(slot)); });
  }

  void place_buffers(const Nodes& nodes) {
    const Uses uses(sketch_, nodes);
    std::vector<int> constants;
    for (size_t i = 0; i < sketch_.buffers.size(); ++i) {
      if (sketch_.buffers[i].is_constant() && !uses.read[i].empty()) {
        constants.push_back(static_cast<int>(i));
      }
    }
    const Stretch packing(0.2, 0.95);
    tools_.constants.resolve(sketch_, constants);
    std::vector<Weights::Lease> packed;
    for (const int index : constants) {
      Buffer& buffer = sketch_.buffer(index);
      buffer.slot = add_slot(buffer.known);
      plan_->owned.push_back(buffer.owner);
      if (buffer.packed) packed.push_back(buffer.owner);
    }
    if (!packed.empty()) tools_.kept.keep(first_layer_, std::move(packed));
    for (size_t i = 0; i < sketch_.buffers.size(); ++i) {
      Buffer& buffer = sketch_.buffers[i];
      const auto port = static_cast<size_t>(buffer.port);
      if (buffer.kind == Buffer::Kind::input) buffer.slot = plan_->inputs[port].slot;
      if (buffer.kind == Buffer::Kind::output) buffer.slot = plan_->outputs[port].slot;
      if (buffer.kind == Buffer::Kind::iteration) {
        buffer.slot = add_slot(reinterpret_cast<std::byte*>(&plan_->iteration));
      }
      if (buffer.kind != Buffer::Kind::sizes || uses.read[i].empty()) continue;
      const auto numbers = binder_.make_array<int64_t>(buffer.symbolic->size());
      for (size_t k = 0; k < numbers.size(); ++k) binder_.set(numbers[k], (*buffer.symbolic)[k]);
      buffer.slot = add_slot(std::as_bytes(numbers).data());
    }
  }

  void bind(const Nodes& nodes) {
    place_buffers(nodes);
    tools_.backend.bind(binder_, nodes);

    for (const int port : sketch_.pinned_inputs) {
      PlanTensor& input = plan_->inputs[static_cast<size_t>(port)];
      const Cell& cell = cells_[static_cast<size_t>(input.cell)];
      const auto bytes = cell.items[static_cast<size_t>(input.item)].view().bytes();
      input.pinned.emplace(bytes.begin(), bytes.end());
    }
    plan_->symbols = sketch_.symbols;
    plan_->trial_symbols = plan_->bound_symbols = sketch_.symbol_values;
    if (!plan_->complete_rounds()) throw RoundsDiffer();
  }

  const PlanTools& tools_;
  const GraphIndex& graph_;
  std::span<const Cell> cells_;
  const Layer* first_layer_ = nullptr;
  bool at_maximum_;
  bool used_maximum_ = false;
  std::vector<Value> targets_;               // one for each of the plan's outputs
  std::vector<const Layer*> target_layers_;  // that make them
  const Layer* exporting_ = nullptr;
  std::unique_ptr<Plan> plan_ = std::make_unique<Plan>();
  Sketch sketch_;
  Builder builder_{sketch_};
  Binder binder_{sketch_, *plan_, false};
  GraphLowering lowering_;
};

std::unique_ptr<Plan> plan_at_largest_sizes(const PlanTools& tools, const GraphIndex& graph,
                                            int begin, std::span<const Cell> cells, bool in_bands) {
  {
    // A graph may be wrong at the maximum sizes, or take another path there, and still be right
    // now.
    Planner planner(tools, graph, cells, true, in_bands);
    try {
      std::unique_ptr<Plan> plan = planner.plan(begin);
      uint64_t rebinds = 0;
      if (plan->accept(cells, rebinds, tools.agents.present)) return plan;
    } catch (const Failure& failure) {
      if (!planner.used_maximum() || failure.error().code == ErrorCode::out_of_memory) throw;
    }
  }
  return Planner(tools, graph, cells, false, in_bands).plan(begin);
}

}  // namespace

std::unique_ptr<Plan> make_plan(const PlanTools& tools, const GraphIndex& graph, int begin,
                                std::span<const Cell> cells) {
  const KeepDenormals keep;  // constants must not depend on the game's mode
  for (bool in_bands = true;;) {
    try {
      return plan_at_largest_sizes(tools, graph, begin, cells, in_bands);
    } catch (const PlanAgain&) {
      continue;
    } catch (const RoundsDiffer&) {
      in_bands = false;
    }
  }
}

}  // namespace hunch
