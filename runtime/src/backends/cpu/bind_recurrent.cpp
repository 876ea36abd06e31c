// Recurrent on the vector kernel.
#include "backends/cpu/candidates.h"
#include "backends/cpu/narrow/narrow.h"
#include "backends/cpu/narrow/panels.h"
#include "kernels/cpu/narrow_args.h"
#include "kernels/cpu/recurrent_args.h"

namespace hunch {
namespace {

using kernels::CellKind;
using kernels::GateFunction;
using kernels::RecurrentArgs;
using kernels::RecurrentParams;

static_assert(kernels::recurrent_block_rows < kernels::min_rows_to_widen);

bool has_default_activations(const RecurrentParams& params) {
  const auto is = [&](int index, GateFunction function) {
    return params.activations[index].function == function;
  };
  if (params.cell == CellKind::rnn) return is(0, GateFunction::tanh);
  return is(0, GateFunction::sigmoid) && is(1, GateFunction::tanh) &&
         (params.cell != CellKind::lstm || is(2, GateFunction::tanh));
}

bool takes_recurrent(Sketch& sketch, const Node& node) {
  const auto& params = node.params<RecurrentParams>();
  const Value& y = node.outputs[kernels::recurrent_y];
  return is_float(sketch, node) && has_default_activations(params) && params.clip <= 0 &&
         !params.couple_input_and_forget && !node.inputs[kernels::recurrent_lengths] &&
         !node.inputs[kernels::recurrent_peepholes] && y.is_contiguous(2) && y.dim(0) > 0 &&
         y.dim(2) > 0;
}

void pack_recurrent(Builder&, Node& node) {
  Value weights = node.inputs[kernels::recurrent_weights];
  if (weights.stride(1).is(0)) weights = hunch::copy(weights);  // each gate needs its own panels
  const Value gates =
      move_axis(split_axis(weights, 1, {weights.dim(1) / weights.dim(0), weights.dim(0)}), 0, 2);
  const int64_t rows = node.outputs[kernels::recurrent_y].dim(1).planned();
  // Smaller weights stay in L2 as float32 from step to step, and fetching them is quicker than
  // widening bytes.
  constexpr int64_t fewest_bytes = int64_t{1} << 17;
  if (pack_narrow(node, kernels::recurrent_weights, gates, rows, fewest_bytes)) return;
  node.inputs[kernels::recurrent_weights] = pack_panels(gates, 1);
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
  const Value& weights = node.inputs[kernels::recurrent_weights];
  const bool narrow = binder.sketch().buffer(weights).type != DataType::float32;
  std::string name = "recurrent";
  if (narrow) {
    name += " " + bind_narrow(binder, args.narrow_weights, node, kernels::recurrent_weights);
  } else {
    binder.set(args.weights, weights);
  }
  const int64_t width =
      narrow ? panel_width(binder.sketch()) : vector_kernels(binder.sketch()).lanes;
  binder.set(args.padded_size, ceil_div(y.dim(2), width) * width);
  binder.set(args.reset_bias, node.inputs[kernels::recurrent_reset_bias]);
  bind_rows(binder, args.projected, node.inputs[kernels::recurrent_projected]);
  bind_rows(binder, args.y, y);
  for (size_t state = 0; state < 2; ++state) {
    bind_rows(binder, args.initial[state], node.inputs[kernels::recurrent_initial_h + state]);
    bind_rows(binder, args.state[state], node.outputs[kernels::recurrent_h + state]);
  }
  binder.need_scratch(static_cast<size_t>(args.padded_size) * 4 * kernels::recurrent_block_rows *
                      sizeof(float));
  const auto columns = static_cast<double>(node.inputs[0].dim(2).planned());
  const bool batched = args.rows >= 6;
  add_tiled_step(binder, name.c_str(), vector_kernels(binder.sketch()).recurrent, &args,
                 args.tiling, y.dim(0) * y.dim(1),
                 40 + columns * (1 + static_cast<double>(args.size) / (batched ? 30 : 9)),
                 batched ? 6 : 1);
}

}  // namespace

const NodeKernel recurrent_kernel = {&kernels::recurrent, bind_recurrent, takes_recurrent,
                                     pack_recurrent};

}  // namespace hunch
