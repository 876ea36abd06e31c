// MatMul of float64 and of 32-bit integers on the vector kernel.
#include "backends/cpu/candidates.h"
#include "backends/cpu/cut_loops.h"
#include "kernels/cpu/typed_product_args.h"

namespace hunch {
namespace {

bool is_typed_matmul(Sketch& sketch, const Node& node) {
  const DataType type = sketch.buffer(node.outputs[0]).type;
  const auto matches = [&](const Value& input) {
    return !input || sketch.buffer(input).type == type;
  };
  return (type == DataType::float64 || type == DataType::int32 || type == DataType::uint32) &&
         std::ranges::all_of(node.inputs, matches);
}

void bind_typed_matmul(Binder& binder, const Node& node) {
  const kernels::KernelSet& vectors = vector_kernels(binder.sketch());
  const Value& out = node.outputs[0];
  const Value& data = node.inputs[kernels::product_data];
  const Value& weights = node.inputs[kernels::product_weights];
  const Value& bias = node.inputs[kernels::product_bias];
  auto& args = binder.make<kernels::TypedProductArgs>();
  binder.set(args.target, out);
  binder.set(args.data, data);
  binder.set(args.weights, weights);
  binder.set(args.bias, bias);
  args.is_real = out.type == DataType::float64;
  bind_axis(binder, args.depth, {data.dim(-1), {0, data.stride(-1), weights.stride(-2), 0}});

  Loops loops = make_loops({out, data, weights, Value()}, axis_range(0, out.rank() - 2));
  loops.insert(loops.begin(),
               {{out.dim(-1), {out.stride(-1), 0, weights.stride(-1), bias ? bias.stride(0) : 0}},
                {out.dim(-2), {out.stride(-2), data.stride(-2), 0, 0}}});
  const int64_t panel_bytes = kernels::typed_panel_vectors * vectors.lanes * 4;
  bind_cut(binder, args.columns, loops, 0, panel_bytes / (args.is_real ? 8 : 4));
  // A row of a tile takes about this long, and copying the panel about as long as eight rows.
  const double row_ns = 3 + 0.5 * static_cast<double>(data.dim(-1).planned());
  const auto wanted = std::clamp<int64_t>(static_cast<int64_t>(tile_ns / row_ns), 32, 128);
  const int64_t rows =
      bind_cut(binder, args.rows, loops, 1,
               even_block(out.dim(-2).planned(), wanted, kernels::typed_tile_rows));
  binder.need_scratch(static_cast<size_t>(
      (kernels::typed_panel_depth + rows + kernels::typed_tile_rows) * panel_bytes));
  add_tiled_step(binder, "typed gemm", vectors.typed_matmul, &args, args.tiling,
                 bind_loops(binder, args.loops, loops), static_cast<double>(rows + 8) * row_ns);
}

}  // namespace

const NodeKernel typed_matmul_kernel = {&kernels::matmul, bind_typed_matmul, is_typed_matmul};

}  // namespace hunch
