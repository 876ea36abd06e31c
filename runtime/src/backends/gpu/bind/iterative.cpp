// The primitives that take steps in order, and are parallel only within a step.
#include "backends/gpu/bind/division.h"
#include "kernels/rare_primitives.h"

namespace hunch::gpu {
namespace {

/// The weights' columns become contiguous, and each batch row gets its own room.
void pack_recurrent(Builder& builder, Node& node) {
  using namespace kernels;
  Value& weights = node.inputs[recurrent_weights];
  if (!weights.stride(1).is(1)) weights = hunch::copy(weights);
  Value& work = node.outputs[recurrent_work];
  work = working_room(builder, work.type, {node.outputs[recurrent_h].dim(0), work.count()});
}

void bind_recurrent(Binder& binder, const Node& node) {
  using namespace kernels;
  const auto& params = node.params<RecurrentParams>();
  const Value& weights = node.inputs[recurrent_weights];
  const Value& y = node.outputs[recurrent_y];
  Launch launch(binder, "recurrent", {"runs", "recurrent"});
  const char* const inputs[] = {"x",       "weights",   "initial_h", "initial_c",
                                "lengths", "peepholes", "reset_bias"};
  const char* const outputs[] = {"y", "h", "c", "work"};
  for (size_t i = 0; i < std::size(inputs); ++i) strided_input(launch, inputs[i], node.inputs[i]);
  for (size_t i = 0; i < std::size(outputs); ++i) {
    strided_output(launch, outputs[i], node.outputs[i]);
  }
  if (node.inputs[recurrent_lengths]) launch.can_fault();
  const int width = run_width(binder.sketch());
  launch.define("WIDTH", width);
  launch.define("CELL", static_cast<int>(params.cell));
  for (int i = 0; const GateActivation& activation : params.activations) {
    launch.define(text("FUNCTION{}", i), static_cast<int>(activation.function));
    launch.real(text("alpha{}", i), activation.alpha);
    launch.real(text("beta{}", i++), activation.beta);
  }
  launch.real("clip", params.clip);
  launch.real("cell_clip", params.cell_clip);
  launch.number("reverse", params.reverse);
  launch.number("couples", params.couple_input_and_forget);
  launch.number("steps", y.dim(0));
  launch.number("size", y.dim(2));
  // One core runs a whole work-group, so more items gain a CPU nothing; and PoCL 3.1 gives wrong
  // code for them.
  const int wanted = weights.dim(1).planned() > 64 * width ? 256 : 64;
  const int size = group_size(binder.sketch(), is_on_cores(binder.sketch()) ? 1 : wanted);
  // Even without a time step the state must be set.
  launch.run_in_order(
      max(y.dim(0), 1), y.dim(1), size,
      4 * static_cast<double>(node.unit_cost) * static_cast<double>(y.dim(1).planned()));
}

void bind_linear_attention(Binder& binder, const Node& node) {
  const Value& state = node.outputs[1];
  const std::vector<std::string> names{"queries", "keys", "values", "past",
                                       "decay",   "beta", "y",      "state"};
  Launch launch(binder, "linear_attention", {"linear_attention"});
  Loops loops{{state.dim(3)}, {state.dim(1)}, {state.dim(0)}};
  for (size_t i = 0; i < names.size(); ++i) {
    const bool is_input = i < node.inputs.size();
    const Value& value = is_input ? node.inputs[i] : node.outputs[i - node.inputs.size()];
    (is_input ? strided_input : strided_output)(launch, names[i], value);
    const bool is_state = names[i] == "past" || names[i] == "state";
    const bool has_columns = is_state || names[i] == "values" || names[i] == "y";
    loops[0].strides.push_back(has_columns ? value.stride(-1) : 0);
    loops[1].strides.push_back(value ? value.stride(is_state ? 1 : 2) : 0);
    loops[2].strides.push_back(value ? value.stride(0) : 0);
  }
  define_real(launch, node.outputs[0].type == DataType::float64,
              {{"scale", node.params<double>()}});
  const Dim columns = launch.loops("all", loops, names);
  launch.number("columns", columns);
  launch.number("depth", state.dim(2));
  launch.number("group", node.inputs[0].dim(3));
  const int size = group_size(binder.sketch(), 64);
  launch.run_in_order(
      node.inputs[1].dim(1) + 1, ceil_div(columns, size), size,
      8 * static_cast<double>(node.unit_cost) * static_cast<double>(columns.planned()));
}

/// Each matrix gets its own room.
void pack_determinant(Builder& builder, Node& node) {
  node.outputs[1] = working_room(builder, node.inputs[0].type, node.inputs[0].shape);
}

void bind_determinant(Binder& binder, const Node& node) {
  const Value& x = node.inputs[0];
  const Value& y = node.outputs[0];
  const int64_t order = x.dim(-1).planned();
  Launch launch(binder, "determinant", {"teams", "determinant"});
  launch.input("x", x);
  launch.output("y", y);
  launch.output("work", node.outputs[1]);
  launch.number("order", x.dim(-1));
  launch.number("x_row_step", x.stride(-2));
  launch.number("x_column_step", x.stride(-1));
  run_teams(launch, teams_for(binder.sketch(), order * order, 16),
            launch.loops("row", padded_loops(make_loops({y, x}, memory_order(y))), {"y", "x"}),
            20 * static_cast<double>(order * order) * static_cast<double>(order));
}

}  // namespace

Candidates iterative_candidates() {
  return {{.primitive = &kernels::recurrent, .bind = bind_recurrent, .pack = pack_recurrent},
          {&kernels::linear_attention, bind_linear_attention},
          {.primitive = &kernels::determinant, .bind = bind_determinant, .pack = pack_determinant}};
}

}  // namespace hunch::gpu
