// Recurrent on the vector kernel.
#include "cpu/candidates.h"

namespace hunch {
namespace {

using kernels::CellKind;
using kernels::GateFunction;
using kernels::RecurrentArgs;
using kernels::RecurrentParams;

bool has_default_activations(const RecurrentParams& params) {
  const auto is = [&](int index, GateFunction function) {
    return params.activations[index].function == function;
  };
  if (params.cell == CellKind::rnn) return is(0, GateFunction::tanh);
  return is(0, GateFunction::sigmoid) && is(1, GateFunction::tanh) &&
         (params.cell != CellKind::lstm || is(2, GateFunction::tanh));
}

bool takes_recurrent(Trace& trace, const Node& node) {
  const auto& params = node.params<RecurrentParams>();
  const Value& y = node.outputs[kernels::recurrent_y];
  return is_float(trace, node) && has_default_activations(params) && params.clip <= 0 &&
         !params.couple_input_and_forget && !node.inputs[kernels::recurrent_lengths] &&
         !node.inputs[kernels::recurrent_peepholes] && (y.dim(2).is(1) || y.stride(2).is(1)) &&
         y.dim(0) > 0 && y.dim(2) > 0;
}

void pack_recurrent(Builder&, Node& node) {
  Value& weights = node.inputs[kernels::recurrent_weights];
  if (weights.stride(1).is(0)) weights = hunch::copy(weights);  // each gate needs its own panels
  const Value gates = split_axis(weights, 1, {weights.dim(1) / weights.dim(0), weights.dim(0)});
  weights = pack_panels(move_axis(gates, 0, 2), 1);
}

void bind_rows(Binder& binder, RecurrentArgs::Rows& rows, const Value& value) {
  if (!value) return;
  binder.set(rows.at, value);
  binder.set(rows.step_stride, value.rank() == 3 ? value.stride(0) : 0);
  binder.set(rows.row_stride, value.stride(-2));
}

void bind_recurrent(Binder& binder, const Node& node) {
  const auto& params = node.params<RecurrentParams>();
  const Value& y = node.outputs[kernels::recurrent_y];
  auto& args = binder.make<RecurrentArgs>();
  args.cell = params.cell;
  args.reverse = params.reverse != 0;
  args.cell_clip = params.cell_clip;
  binder.set(args.steps, y.dim(0));
  binder.set(args.rows, y.dim(1));
  binder.set(args.size, y.dim(2));
  binder.set(args.weights, node.inputs[kernels::recurrent_weights]);
  binder.set(args.reset_bias, node.inputs[kernels::recurrent_reset_bias]);
  bind_rows(binder, args.projected, node.inputs[kernels::recurrent_projected]);
  bind_rows(binder, args.y, y);
  for (size_t state = 0; state < 2; ++state) {
    bind_rows(binder, args.initial[state], node.inputs[kernels::recurrent_initial_h + state]);
    bind_rows(binder, args.state[state], node.outputs[kernels::recurrent_h + state]);
  }
  binder.need_scratch(static_cast<size_t>(args.size + kernels::max_lanes) * 4 *
                      kernels::recurrent_block_rows * sizeof(float));
  const auto columns = static_cast<double>(node.inputs[0].dim(2).planned());
  const bool batched = args.rows >= 6;
  add_tiled_step(binder, "recurrent", binder.trace().kernels->recurrent, &args, args.tiling,
                 y.dim(0) * y.dim(1),
                 40 + columns * (1 + static_cast<double>(args.size) / (batched ? 30 : 9)),
                 batched ? 6 : 1);
}

}  // namespace

const Candidate recurrent_candidate = {&kernels::recurrent, takes_recurrent, pack_recurrent,
                                       bind_recurrent};

}  // namespace hunch
