// Packs the right side of an integer product in each run, if it is no constant.
#include "backends/cpu/candidates.h"
#include "backends/cpu/narrow/integer_window.h"
#include "backends/cpu/narrow/panels.h"

namespace hunch {
namespace {

struct IntegerPackParams {
  int64_t together;
  int64_t zero;
};

/// codes [matrices..., depth, columns] give panels and, for bytes, the sum of each column.
const kernels::Primitive integer_packing = {"integer pack", nullptr};

void bind_integer_pack(Binder& binder, const Node& node) {
  const auto& params = node.params<IntegerPackParams>();
  const Value& codes = node.inputs[0];
  auto& args = binder.make<kernels::IntegerPackArgs>();
  args.type = binder.element(codes);
  args.zero = static_cast<int32_t>(params.zero);
  args.together = params.together;
  binder.set(args.codes, codes);
  binder.set(args.panels, node.outputs[0]);
  binder.set(args.sums, node.outputs[1]);
  binder.set(args.depth, codes.dim(-2));
  binder.set(args.columns, codes.dim(-1));
  binder.set(args.depth_stride, codes.stride(-2));
  binder.set(args.column_stride, codes.stride(-1));
  const int64_t width = panel_width(binder.sketch());
  Loops loops = make_loops({codes}, all_axes(codes.rank() - 2));
  loops.insert(loops.begin(), in_blocks({codes.dim(-1), {codes.stride(-1)}}, width));
  add_tiled_step(binder, "integer pack", vector_kernels(binder.sketch()).integer_pack, &args,
                 args.tiling, bind_loops(binder, args.loops, loops),
                 20 + 0.1 * static_cast<double>(codes.dim(-2).planned() * width));
}

constexpr NodeKernel integer_pack_kernel = {&integer_packing, bind_integer_pack};

}  // namespace

void pack_in_each_run(Builder& builder, Node& product) {
  auto params = product.params<IntegerWindowParams>();
  const Value codes = without_repeats(product.inputs[integer_weights], 2);
  const int64_t width = panel_width(builder.sketch());
  int64_t columns = (params.columns + width - 1) / width * width;
  for (int axis = codes.rank() - 3; axis >= 0; --axis) {
    params.matrix_strides[axis] = codes.dim(axis).is(1) ? 0 : columns;
    columns *= codes.dim(axis).planned();
  }
  const bool bytes = params.together > 2;
  const Value panels =
      builder.allocate(bytes ? DataType::int8 : DataType::int16,
                       {columns, ceil_div(codes.dim(-2), params.together) * params.together});
  const Value sums = bytes ? builder.allocate(DataType::int32, {columns}) : Value();
  builder.emit({.primitive = &integer_packing,
                .inputs = {codes},
                .outputs = {panels, sums},
                .units = columns / width,
                .kernel = &integer_pack_kernel},
               IntegerPackParams{params.together, *params.unpacked_zero});
  product.inputs[integer_weights] = panels;
  product.inputs[integer_weight_sums] = sums;
  product.set_params(params);
}

}  // namespace hunch
