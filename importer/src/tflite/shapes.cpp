// Operators that read a shape, make a tensor of one, or cut, join and pad.
#include <algorithm>

#include "tflite/operation.h"
#include "tflite/operators.h"

namespace hunch::tflite {
namespace {

void convert_reshape(Operation& op) {
  Term shape;
  if (op.input_count() > 1 && op.source().inputs()->Get(1) != -1 &&
      (op.rank(1) == 1 || !op.source().options_as_ReshapeOptions())) {
    shape = op.list(1);
  } else {
    Integers listed = op.file().read(op.options<schema::ReshapeOptions>().new_shape());
    if (listed == Integers{0}) listed.clear();  // how old files write a scalar's
    shape = op.graph().list(listed);
  }
  const bool has_no_zero = shape.is_constant() && std::ranges::count(integers_of(shape), 0) == 0;
  op.set_output(compute("Reshape", {op.input(0), shape},
                        has_no_zero ? Attributes() : Attributes{{"allowzero", 1}}));
}

void convert_squeeze(Operation& op) {
  const Integers axes = op.file().read(op.options<schema::SqueezeOptions>().axes());
  op.set_output(compute("Squeeze", {op.input(0), axes.empty() ? Term() : op.graph().list(axes)}));
}

void convert_transpose(Operation& op) {
  Integers order = op.integers(1);
  for (int64_t& axis : order) axis += axis < 0 ? std::ssize(order) : 0;
  op.set_output(transpose(op.input(0), order));
}

/// The inputs in the output's scale.
Terms joined_inputs(const Operation& op) {
  const TensorDescriptor output = op.output_descriptor();
  Terms parts;
  for (int i = 0; i < std::max(op.input_count(), 1); ++i) {
    const FileTensor part = op.operand(i);
    const bool rescaled = !part.quantization.scales.empty() && size_of(part.type) <= 2 &&
                          !output.quantization().scales.empty() &&
                          part.quantization != output.quantization();
    parts.push_back(rescaled ? quantize(part.real(), output.quantization(), output.data_type())
                             : part.value());
  }
  return parts;
}

void convert_concatenation(Operation& op) {
  const auto& options = op.options<schema::ConcatenationOptions>();
  op.keep_layout(op.input_count());
  Term y = concat(joined_inputs(op), op.axis_of(options.axis()));
  if (options.activation() != schema::Activation::none) {
    y = FileTensor(y, op.output_descriptor().quantization()).real();
  }
  op.set_output(y, options.activation());
}

void convert_pack(Operation& op) {
  op.set_output(
      compute("Stack", joined_inputs(op), {{"axis", op.options<schema::PackOptions>().axis()}}));
}

void convert_unpack(Operation& op) {
  const Term x = op.input(0);
  for (int i = 0; i < op.output_count(); ++i) {
    op.set_output(pick(x, op.options<schema::UnpackOptions>().axis(), i), i);
  }
}

void split_into_outputs(Operation& op, const Terms& inputs, int64_t axis) {
  const std::vector<DataType> types(static_cast<size_t>(std::max(op.output_count(), 1)),
                                    inputs[0].type);
  Attributes attributes = {{"axis", axis}};
  if (inputs.size() == 1) attributes.push_back({"num_outputs", std::ssize(types)});
  op.set_outputs(op.graph().add("Split", inputs, attributes, types));
}

void convert_split_v(Operation& op) {
  op.keep_layout(1);
  const Term x = op.input(0);
  const int64_t axis = op.axis_of(op.integer(2));
  Term sizes = op.list(1);
  // One size may be -1, for all that the others leave.
  if (!sizes.is_constant() || std::ranges::count(integers_of(sizes), -1) > 0) {
    const Term others = compute("ReduceSum", {sizes}) + like(sizes, 1);
    sizes = select(sizes < like(sizes, 0), extent_of(x, axis) - others, sizes);
  }
  split_into_outputs(op, {x, sizes}, axis);
}

void convert_slice(Operation& op) {
  const Term begin = op.list(1);
  const Term size = op.list(2);
  const Term end = select(size < like(size, 0), op.graph().scalar(INT64_MAX), begin + size);
  op.set_output(compute("Slice", {op.input(0), begin, end}));
}

void convert_strided_slice(Operation& op) {
  const auto& options = op.options<schema::StridedSliceOptions>();
  const Term begin = op.list(1);
  const Term end = options.end_is_offset() ? begin + op.list(2) : op.list(2);
  op.set_output(compute("StridedSlice", {op.input(0), begin, end, op.list(3)},
                        {{"begin_mask", options.begin_mask()},
                         {"end_mask", options.end_mask()},
                         {"ellipsis_mask", options.ellipsis_mask()},
                         {"new_axis_mask", options.new_axis_mask()},
                         {"shrink_axis_mask", options.shrink_axis_mask()}}));
}

void convert_reverse(Operation& op) {
  const Term axes = op.list(1);
  const auto each = [&](int64_t number) {
    return compute("Expand", {op.graph().scalar(number), shape_of(axes)});
  };
  op.set_output(compute("Slice", {op.input(0), each(-1), each(-INT64_MAX), axes, each(-1)}));
}

/// [rank, 2], for the axes as the input now has them.
Term margins_of(Operation& op) {
  const bool channels_first = op.keep_layout(1);
  const Term margins = op.indices(1);
  return channels_first ? compute("Gather", {margins, op.graph().list(nhwc_to_nchw())}) : margins;
}

Term as_pads(const Term& margins) { return reshape(transpose(margins, {1, 0}), {-1}); }

void convert_pad(Operation& op) {
  const Term pads = as_pads(margins_of(op));
  const Term fill = op.has(2) ? reshape(op.input(2), {}) : op.operand(0).stored_zero();
  op.set_output(compute("Pad", {op.input(0), pads, fill}));
}

void convert_mirror_pad(Operation& op) {
  const Term margins = margins_of(op);
  Term x = op.input(0);
  if (!op.options<schema::MirrorPadOptions>().symmetric()) {
    return op.set_output(compute("Pad", {x, as_pads(margins)}, {{"mode", "reflect"}}));
  }
  // ONNX has no mirror that repeats the edge.
  const Integers shape = op.shape(1);
  const int64_t rank = shape.size() == 2 && shape[0] >= 0 ? shape[0] : op.rank(0);
  for (int64_t axis = 0; axis < std::min<int64_t>(rank, max_rank); ++axis) {
    const Term margin = pick(margins, 0, axis);
    if (margin.is_constant() && integers_of(margin) == Integers{0, 0}) continue;
    const Term extent = extent_of(x, axis);
    const Term before = pick(margin, 0, 0);
    const Term places = iota(extent + before + pick(margin, 0, 1)) - before;
    const Term mirrored = like(extent, -1) - places;
    const Term sources =
        compute("Min", {compute("Max", {places, mirrored}), extent + extent + mirrored});
    x = compute("Gather", {x, sources}, {{"axis", axis}});
  }
  op.set_output(x);
}

Term expanded(const Term& x, const Term& shape) { return compute("Expand", {x, shape}); }

void convert_broadcast_args(Operation& op) {
  op.set_output(shape_of(expanded(expanded(op.graph().scalar(0), op.list(0)), op.list(1))));
}

void convert_range(Operation& op) {
  op.set_output(compute("Range", {op.input(0), op.input(1), op.input(2)}));
}

}  // namespace

OperatorRows shape_operators() {
  constexpr OperatorKind moving = OperatorKind::moving;
  return {
      {"BROADCAST_ARGS", convert_broadcast_args},
      {"BROADCAST_TO", [](Operation& op) { op.set_output(expanded(op.input(0), op.list(1))); },
       moving},
      {"CONCATENATION", convert_concatenation, moving},
      {"DENSIFY", [](Operation& op) { op.set_operand(op.operand(0)); }},
      {"EXPAND_DIMS",
       [](Operation& op) {
         op.set_output(compute("Unsqueeze", {op.input(0), op.list(1)}));
       },
       moving},
      {"FILL", [](Operation& op) { op.set_output(expanded(op.input(1), op.list(0))); }},
      {"MIRROR_PAD", convert_mirror_pad, moving},
      {"PACK", convert_pack, moving},
      {"PAD", convert_pad, moving},
      {"PADV2", convert_pad, moving},
      {"RANGE", convert_range},
      {"RANK", [](Operation& op) { op.set_output(compute("Rank", {op.input(0)})); }, moving},
      {"RESHAPE", convert_reshape, moving},
      {"REVERSE_V2", convert_reverse, moving},
      {"SHAPE", [](Operation& op) { op.set_output(shape_of(op.input(0))); }, moving},
      {"SLICE", convert_slice, moving},
      {"SPLIT", [](Operation& op) { split_into_outputs(op, {op.input(1)}, op.integer(0)); },
       moving},
      {"SPLIT_V", convert_split_v, moving},
      {"SQUEEZE", convert_squeeze, moving},
      {"STRIDED_SLICE", convert_strided_slice, moving},
      {"TILE",
       [](Operation& op) {
         op.set_output(compute("Tile", {op.input(0), op.list(1)}));
       },
       moving},
      {"TRANSPOSE", convert_transpose, moving},
      {"UNPACK", convert_unpack, moving},
      {"ZEROS_LIKE",
       [](Operation& op) {
         op.set_output(expanded(op.operand(0).stored_zero(), shape_of(op.input(0))));
       },
       moving},
  };
}

}  // namespace hunch::tflite
