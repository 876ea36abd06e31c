// Recurrent on the vector kernel.
#include <algorithm>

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
using kernels::RecurrentCell;
using kernels::RecurrentParams;

/// What a node becomes if it has a step for each span of time, whose tiles threads can share.
const kernels::Primitive recurrent_in_spans = {"recurrent", nullptr};

/// The further inputs of a cell that multiplies its own input.
enum { input_weights = kernels::recurrent_reset_bias + 1, input_bias };

int64_t gate_count(const RecurrentParams& params) {
  return params.cell == CellKind::lstm ? 4 : params.cell == CellKind::rnn ? 1 : 3;
}

bool has_default_activations(const RecurrentParams& params) {
  const auto is = [&](int index, GateFunction function) {
    return params.activations[index].function == function;
  };
  if (params.cell == CellKind::rnn) return is(0, GateFunction::tanh);
  return is(0, GateFunction::sigmoid) && is(1, GateFunction::tanh) &&
         (params.cell != CellKind::lstm || is(2, GateFunction::tanh));
}

bool takes_recurrent(Sketch& sketch, const Node& node) {
  const Value& y = node.outputs[kernels::recurrent_y];
  return is_float(sketch, node) && y.is_contiguous(2) && y.dim(0) > 0 && y.dim(2) > 0;
}

bool has_narrow_weights(const Node& node) {
  const Value& weights = node.inputs[kernels::recurrent_weights];
  return weights.builder->sketch().buffer(weights).type != DataType::float32;
}

bool projects(const Node& node) {
  return !has_narrow_weights(node) && node.inputs.size() > input_weights;
}

/// The size of a unit.
struct CellCut {
  int64_t width;
  int64_t height;
  int64_t span;
  int64_t turns;  // for each span
  double unit_ns;
  bool streams_weights;
  bool shared;  // threads can share the units of a span, and the spans are few
};

CellCut cut_cell(const Node& node) {
  const Value& y = node.outputs[kernels::recurrent_y];
  const int64_t steps = y.dim(0).planned();
  const int64_t rows = std::max<int64_t>(y.dim(1).planned(), 1);
  const int64_t size = y.dim(2).planned();
  const auto columns = static_cast<double>(size * gate_count(node.params<RecurrentParams>()));
  const auto depth =
      static_cast<double>(size + (projects(node) ? node.inputs[0].dim(2).planned() : 0));
  CellCut cut = {.width = size, .streams_weights = columns * depth > 200'000};

  // A block's planes should stay in L1, but weights from beyond L2 must serve many rows.
  int64_t tallest = std::clamp<int64_t>(600 / size / 12 * 12, cut.streams_weights ? 24 : 12,
                                        kernels::max_recurrent_rows);
  // With more rows, a product would widen the weights into the scratch.
  if (has_narrow_weights(node)) tallest = kernels::min_rows_to_widen - 1;
  const int64_t blocks = (rows + tallest - 1) / tallest;
  cut.height = std::min(((rows + blocks - 1) / blocks + 5) / 6 * 6, rows);

  const bool tall = cut.height >= 4;
  double step_ns =
      40 + static_cast<double>(cut.height) * columns * (0.5 + depth / (tall ? 45 : 12));
  if (step_ns > 2 * tile_ns) {
    const auto wanted = static_cast<int64_t>(static_cast<double>(size) * tile_ns / step_ns);
    const int64_t vectors = tall || depth > 512 ? 2 : 8;
    cut.width = std::min(even_block(size, wanted, vectors * kernels::max_lanes), size);
    step_ns *= static_cast<double>(cut.width) / static_cast<double>(size);
  }
  const auto affordable = static_cast<int64_t>(tile_ns / step_ns);
  cut.span = cut.width < size ? 1 : std::clamp<int64_t>(affordable, 1, steps);
  cut.turns = cut.width < size && node.params<RecurrentParams>().cell == CellKind::gru ? 2 : 1;
  cut.unit_ns = step_ns * static_cast<double>(cut.span) / static_cast<double>(cut.turns);
  constexpr int64_t most_spans = 64;
  cut.shared = (blocks > 1 || cut.width < size) && steps <= most_spans * cut.span;
  return cut;
}

/// `weights` [depth, gates * size] as [gates, size, depth].
Value by_gate(Value weights, Dim size) {
  if (weights.stride(1).is(0)) weights = hunch::copy(weights);  // each gate needs its own panels
  return move_axis(split_axis(weights, 1, {weights.dim(1) / size, size}), 0, 2);
}

void pack_recurrent(Builder& builder, Node& node) {
  Value& lengths = node.inputs[kernels::recurrent_lengths];
  if (lengths && lengths.type != DataType::int32) lengths = cast(lengths, DataType::int64);
  const Dim size = node.outputs[kernels::recurrent_y].dim(2);
  if (projects(node)) {
    node.inputs[input_weights] = pack_panels(by_gate(node.inputs[input_weights], size), 1);
    Value& bias = node.inputs[input_bias];
    if (bias) bias = pack_panels(by_gate(insert_axis(bias, 0), size), 1);
  }
  const Value gates = by_gate(node.inputs[kernels::recurrent_weights], size);
  const int64_t rows = node.outputs[kernels::recurrent_y].dim(1).planned();
  // Smaller weights stay in L2 as float32 from step to step, and fetching them is quicker than
  // widening bytes.
  constexpr int64_t fewest_bytes = int64_t{1} << 17;
  if (!pack_narrow(node, kernels::recurrent_weights, gates, rows, fewest_bytes)) {
    node.inputs[kernels::recurrent_weights] = pack_panels(gates, 1);
  }
  const CellCut cut = cut_cell(node);
  if (cut.shared) node.primitive = &recurrent_in_spans;
  if (cut.turns == 1) return;
  Value& work = node.outputs[kernels::recurrent_work];
  work = builder.allocate(DataType::float32, node.outputs[kernels::recurrent_h].shape);
  builder.sketch().buffer(work).dependence = Dependence::data;
}

void bind_rows(Binder& binder, RecurrentCell::Rows& rows, const Value& value) {
  if (!value) return;
  binder.set(rows.at, value);
  binder.set(rows.step_stride, value.rank() == 3 ? value.stride(0) : 0);
  binder.set(rows.row_stride, value.stride(-2));
}

void bind_operands(Binder& binder, RecurrentCell& cell, const Node& node) {
  const Value& y = node.outputs[kernels::recurrent_y];
  binder.set(cell.steps, y.dim(0));
  binder.set(cell.rows, y.dim(1));
  binder.set(cell.size, y.dim(2));
  binder.set(cell.reset_bias, node.inputs[kernels::recurrent_reset_bias]);
  binder.set(cell.peepholes, node.inputs[kernels::recurrent_peepholes]);
  if (const Value& lengths = node.inputs[kernels::recurrent_lengths]) {
    binder.set(cell.lengths, lengths);
    binder.set(cell.lengths_stride, lengths.stride(0));
    cell.wide_lengths = lengths.type == DataType::int64;
  }
  bind_rows(binder, cell.projected, node.inputs[kernels::recurrent_projected]);
  bind_rows(binder, cell.y, y);
  for (size_t state = 0; state < 2; ++state) {
    bind_rows(binder, cell.initial[state], node.inputs[kernels::recurrent_initial_h + state]);
    bind_rows(binder, cell.state[state], node.outputs[kernels::recurrent_h + state]);
  }
}

void bind_recurrent(Binder& binder, const Node& node) {
  const auto& params = node.params<RecurrentParams>();
  const Value& y = node.outputs[kernels::recurrent_y];
  auto& cell = binder.make<RecurrentCell>();
  cell.params = params;
  cell.plain = has_default_activations(params) && params.clip <= 0 &&
               !params.couple_input_and_forget && !node.inputs[kernels::recurrent_peepholes];
  cell.gates = gate_count(params);
  bind_operands(binder, cell, node);
  std::string name = "recurrent";
  int64_t panel = vector_kernels(binder.sketch()).lanes;
  if (has_narrow_weights(node)) {
    name += " " + bind_narrow(binder, cell.narrow_weights, node, kernels::recurrent_weights);
    panel = panel_width(binder.sketch());
  } else {
    binder.set(cell.weights, node.inputs[kernels::recurrent_weights]);
  }
  if (projects(node)) {
    binder.set(cell.input_weights, node.inputs[input_weights]);
    binder.set(cell.input_bias, node.inputs[input_bias]);
    binder.set(cell.input_depth, node.inputs[0].dim(2));
  }
  binder.set(cell.padded_size, ceil_div(y.dim(2), panel) * panel);

  const CellCut cut = cut_cell(node);
  if (cut.turns > 1) bind_rows(binder, cell.reset_state, node.outputs[kernels::recurrent_work]);
  cell.width = cut.width;
  cell.height = cut.height;
  cell.span = cut.span;
  cell.streams_weights = cut.streams_weights;
  cell.turns = cell.gates * cell.padded_size * cell.size > 8192;
  const int64_t rows = cut.height + 1;  // the kernel may add one
  const int64_t floats =
      kernels::recurrent_planes * (rows * cut.width + panel) + rows * cell.size + 3 * panel;
  binder.need_scratch(static_cast<size_t>(floats) * sizeof(float));

  const Dim turns = ceil_div(y.dim(0), cut.span) * cut.turns;
  const Dim units = ceil_div(y.dim(1), cut.height) * ceil_div(y.dim(2), cut.width);
  const auto all_args =
      binder.make_array<RecurrentArgs>(cut.shared ? static_cast<size_t>(turns.planned()) : 1);
  for (int64_t turn = 0; RecurrentArgs & args : all_args) {
    args.cell = &cell;
    args.first_turn = turn++;
    add_tiled_step(binder, name.c_str(), vector_kernels(binder.sketch()).recurrent, &args,
                   args.tiling, cut.shared ? units : units * turns, cut.unit_ns);
    binder.plan().info.back().multiply_adds /= std::ssize(all_args);
    binder.step_work().operations /= static_cast<double>(all_args.size());
    binder.step_work().bytes /= static_cast<double>(all_args.size());
  }
}

/// Whether a crowd's cell is faster if it does the work of `product` too, block by block.
bool should_project(Sketch& sketch, const Node& cell, const Node& product) {
  using namespace kernels;
  const Value& y = cell.outputs[recurrent_y];
  if (!product.is(kernels::matmul) || product.kernel || product.epilogue ||
      product.outputs[0].rank() != 3 || y.dim(1).planned() < 24 ||
      (cell.inputs[recurrent_lengths] && cell.params<RecurrentParams>().reverse)) {
    return false;
  }
  const Value weights = shared_weights(product);
  if (!weights || find_quantized(weights) || find_quantized(cell.inputs[recurrent_weights]) ||
      !product.inputs[product_data].is_contiguous(2)) {
    return false;
  }
  // Each gate is padded to whole vectors, and each time step fetches the weights anew.
  const int64_t lanes = vector_kernels(sketch).lanes;
  const int64_t size = y.dim(2).planned();
  const int64_t depth = weights.dim(2).planned();
  return (lanes - size % lanes) % lanes * depth <= 256 && depth <= 2048 &&
         (y.dim(0).is(1) || weights.dim(1).planned() * (depth + size) <= 200'000) &&
         takes_recurrent(sketch, cell);
}

}  // namespace

void project_in_cells(Sketch& sketch, Nodes& nodes) {
  if (std::ranges::count(nodes, &kernels::recurrent, &Node::primitive) == 0) return;
  Uses uses(sketch, nodes);
  for (Node& cell : nodes) {
    if (!cell.is(kernels::recurrent)) continue;
    const Value projected = cell.inputs[kernels::recurrent_projected];
    if (uses.writers(projected).size() != 1 || uses.readers(projected).size() != 1) continue;
    const Node& product = nodes[static_cast<size_t>(uses.writers(projected)[0])];
    if (!should_project(sketch, cell, product)) continue;
    // In a batch, the product has the agents first, and the cell has them second.
    for (const std::vector<int>& order : {std::vector{0, 1, 2}, {1, 0, 2}}) {
      if (!same_view(transpose(product.outputs[0], order), projected)) continue;
      cell.inputs[kernels::recurrent_projected] =
          transpose(product.inputs[kernels::product_data], order);
      cell.inputs.push_back(transpose(pick(shared_weights(product), 0, 0), {1, 0}));
      cell.inputs.push_back(product.inputs[kernels::product_bias]);
      cell.multiply_adds += product.multiply_adds;
      cell.add_layers_of(product);
      break;
    }
  }
  remove_dead_nodes(sketch, nodes);
}

const NodeKernel recurrent_kernel = {&kernels::recurrent, bind_recurrent, takes_recurrent,
                                     pack_recurrent};

}  // namespace hunch
