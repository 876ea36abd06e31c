// Older forms of ONNX's operators. A version that only added types, or attributes and inputs whose
// defaults keep the old meaning, needs no row.
#include <algorithm>
#include <limits>
#include <utility>

#include "onnx/operators.h"

namespace hunch::onnx {
namespace {

void constant(Draft& node) {
  require(node.attributes.size() == 1, "expected one attribute, found {}", node.attributes.size());
  const std::string form = node.attributes.begin()->first;
  AttributeValue value;
  if (form == "value" || form == "sparse_value") {
    value = node.take_required<Tensor>(form);
  } else if (form == "value_int") {
    value = node.take_required<int64_t>(form);
  } else if (form == "value_ints") {
    value = node.take_required<Integers>(form);
  } else if (form == "value_float") {
    value = node.take_required<float>(form);
  } else if (form == "value_floats") {
    value = node.take_required<Reals>(form);
  } else if (form == "value_string" || form == "value_strings") {
    fail(ErrorCode::unsupported, "element type string is not supported");
  } else {
    fail(ErrorCode::invalid_model, "unknown attribute '{}'", form);
  }
  node.attributes["value"] = to_tensor(value);
}

/// An empty list means the same as none.
void optional_list_to_input(Draft& node, std::string_view name, size_t index) {
  const Integers list = node.take<Integers>(name).value_or(Integers());
  if (!list.empty()) node.set_input(index, node.constant(name, list));
}

void list_to_input(Draft& node, std::string_view name, size_t index) {
  node.set_input(index, node.constant(name, node.take_required<Integers>(name)));
}

void axes_to_input(Draft& node) { optional_list_to_input(node, "axes", 1); }

void unsqueeze(Draft& node) { list_to_input(node, "axes", 1); }

void split(Draft& node) { optional_list_to_input(node, "split", 1); }

void slice(Draft& node) {
  list_to_input(node, "starts", 1);
  list_to_input(node, "ends", 2);
  optional_list_to_input(node, "axes", 3);
}

void top_k(Draft& node) {
  node.set_input(1, node.constant("k", Integers{node.take_required<int64_t>("k")}));
}

void dft(Draft& node) {
  node.set_input(2, node.constant("axis", node.take<int64_t>("axis").value_or(1)));
}

void pad(Draft& node) {
  list_to_input(node, "pads", 1);
  const float value = node.take<float>("value").value_or(0);
  if (value != 0) node.set_input(2, node.scalar_like("value", value, node.inputs[0]));
}

/// A bound that was left out was the end of float32's range, which an infinity lies beyond.
void clip(Draft& node) {
  const auto bound = [&](std::string_view name, float usual) {
    return node.scalar_like(name, node.take<float>(name).value_or(usual), node.inputs[0]);
  };
  node.set_input(1, bound("min", std::numeric_limits<float>::lowest()));
  node.set_input(2, bound("max", std::numeric_limits<float>::max()));
}

void dropout(Draft& node) {
  if (const auto ratio = node.take<float>("ratio")) {
    node.set_input(1, node.constant("ratio", *ratio));
  }
}

void dropout_with_numeric_mask(Draft& node) {
  dropout(node);
  std::vector<OutputSlot*>& outputs = node.emit();
  if (outputs.size() > 1) outputs[1] = node.add("CastLike", {outputs[1], node.inputs[0]});
}

/// Runs the node on its input flattened to two dimensions at `axis`, and restores the shape.
void emit_on_matrix(Draft& node, int64_t axis) {
  OutputSlot* shape = node.add("Shape", {node.inputs[0]});
  node.inputs[0] = node.add("Flatten", {node.inputs[0]}, {{"axis", axis}});
  OutputSlot*& output = node.emit()[0];
  output = node.add("Reshape", {output, shape}, {{"allowzero", 1}});
}

/// Softmax, LogSoftmax and Hardmax took all axes from `axis` on as one.
void softmax(Draft& node) {
  const int64_t axis = node.take<int64_t>("axis").value_or(1);
  node.attributes["axis"] = -1;
  if (axis != -1) emit_on_matrix(node, axis);
}

void batch_normalization(Draft& node) {
  require_supported(node.output_count() <= 1,
                    "training mode (several outputs) needs opset 14 or newer");
  if (node.take<int64_t>("spatial").value_or(1) != 0) return;
  // One parameter per channel is what exporters that set `spatial` to 0 by mistake write.
  const Tensor* scale = node.inputs[1]->layer().constant();
  if (scale && scale->shape().rank() == 1) return;
  OutputSlot* flat = node.constant("flat", Integers{-1});
  for (size_t i = 1; i < 5; ++i) node.inputs[i] = node.add("Reshape", {node.inputs[i], flat});
  emit_on_matrix(node, 1);
}

/// Scale and bias were given per group, not per channel.
void group_normalization(Draft& node) {
  const auto groups = node.take_required<int64_t>("num_groups");
  if (groups < 1) fail(ErrorCode::invalid_model, "num_groups must be positive, found {}", groups);
  node.attributes["num_groups"] = groups;
  OutputSlot* channels = node.add("Shape", {node.inputs[0]}, {{"start", 1}, {"end", 2}});
  OutputSlot* group_size = node.add("Div", {channels, node.constant("groups", Integers{groups})});
  OutputSlot* column = node.constant("column", Integers{groups, 1});
  for (size_t i = 1; i < 3; ++i) {
    OutputSlot* per_group = node.add("Reshape", {node.inputs[i], column});
    node.inputs[i] = node.add("Reshape", {node.add("Expand", {per_group, group_size}), channels});
  }
}

/// A negative index selected nothing; now it counts from the end.
void one_hot(Draft& node) {
  OutputSlot* indices =
      node.add("Cast", {node.inputs[0]}, {{"to", static_cast<int64_t>(DataType::int64)}});
  OutputSlot* negative = node.add("Less", {indices, node.constant("zero", 0)});
  node.inputs[0] = node.add("Where", {negative, node.constant("nothing", INT32_MAX), indices});
}

void rename_interpolation(Draft& node) {
  if (const auto mode = node.take<std::string>("mode")) {
    node.attributes["mode"] = *mode == "bilinear" || *mode == "bicubic" ? mode->substr(2) : *mode;
  }
}

/// The model was trained with the elements that PyTorch's own arithmetic picks.
void follow_pytorch(Draft& node) {
  const auto mode = node.attributes.find("mode");
  const auto* name =
      mode == node.attributes.end() ? nullptr : std::get_if<std::string>(&mode->second);
  if (node.from_pytorch && (!name || *name == "nearest")) {
    node.attributes.try_emplace("nearest_arithmetic", "float32");
  }
}

void upsample(Draft& node) {
  node.type = "Resize";
  node.inputs = {node.inputs[0], nullptr, node.inputs[1]};
  rename_interpolation(node);
  node.attributes.try_emplace("coordinate_transformation_mode", "asymmetric");
  node.attributes.try_emplace("nearest_mode", "floor");
  follow_pytorch(node);
}

void upsample_with_attribute(Draft& node) {
  node.set_input(1, node.constant("scales", node.take_required<Reals>("scales")));
  upsample(node);
}

/// Like Upsample, but the nearest element is the next one along an axis that shrinks. The text does
/// not say so; ONNX's tests of that version and ONNX Runtime do. PyTorch rounds down all the same.
void resize_by_scales(Draft& node) {
  upsample(node);
  const std::string mode = node.take<std::string>("mode").value_or("nearest");
  node.attributes["mode"] = mode;
  if (mode != "nearest" || node.from_pytorch) return;
  OutputSlot* scales = node.inputs[2];
  if (const Tensor* known = scales->layer().constant()) {
    if (std::ranges::all_of(known->as_if<float>(), [](float scale) { return scale >= 1; })) return;
  }
  OutputSlot* one = node.constant("one", 1.0F);
  node.inputs[0] =
      node.add("Resize", {node.inputs[0], nullptr, node.add("Min", {scales, one})},
               {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "ceil"}});
  node.inputs[2] = node.add("Max", {scales, one});
}

/// Before `roi` and `scales` became optional, an empty tensor stood for none. Exporters kept that.
void resize(Draft& node) {
  for (size_t i = 1; i < 3 && i < node.inputs.size(); ++i) {
    const Tensor* known = node.inputs[i] ? node.inputs[i]->layer().constant() : nullptr;
    if (known && known->count() == 0) node.set_input(i, nullptr);
  }
  follow_pytorch(node);
}

void roi_align(Draft& node) {
  node.attributes.try_emplace("coordinate_transformation_mode", "output_half_pixel");
}

void scatter(Draft& node) { node.type = "ScatterElements"; }

/// Every operand had a batch axis in front. An outer Scan walks that axis, with the node inside it.
void batched_scan(Draft& node) {
  if (node.inputs.empty()) fail(ErrorCode::invalid_model, "it has no inputs");
  require_supported(!node.inputs[0], "the input sequence_lens of opset 8 is not supported");
  node.inputs.erase(node.inputs.begin());
  const auto captures = node.take_required<int64_t>("captures");

  Model per_item;
  Draft inner(per_item, "Scan", node.name() + "/item", node.output_count());
  if (auto directions = node.take<Integers>("directions")) {
    node.attributes["scan_input_directions"] = std::move(*directions);
  }
  inner.attributes = std::exchange(node.attributes, {});
  inner.attributes["captures"] = captures;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    inner.inputs.push_back(unwrap(per_item.add_input(text("input_{}", i), TensorDescriptor())));
  }
  for (OutputSlot* output : inner.emit()) {
    unwrap(per_item.add_output(text("output_{}", output->index()), *output));
  }

  node.attributes["body"] = std::make_shared<const Model>(std::move(per_item));
  node.attributes["captures"] = captures;
  node.attributes["num_scan_inputs"] = std::ssize(node.inputs) - captures;
}

constexpr Rewrite upgrade_table[] = {
    {"BatchNormalization", 13, batch_normalization, 5, 5},
    {"Clip", 10, clip, 1, 1},
    {"Constant", newest_opset, constant, 0, 0},
    {"DFT", 19, dft, 1, 2},
    {"Dropout", 9, dropout_with_numeric_mask, 1, 1},
    {"Dropout", 11, dropout, 1, 1},
    {"GridSample", 19, rename_interpolation},
    {"GroupNormalization", 20, group_normalization, 3, 3},
    {"Hardmax", 12, softmax, 1, 1},
    {"LogSoftmax", 12, softmax, 1, 1},
    {"OneHot", 10, one_hot, 3, 3},
    {"Pad", 10, pad, 1, 1},
    {"ReduceL1", 17, axes_to_input, 1, 1},
    {"ReduceL2", 17, axes_to_input, 1, 1},
    {"ReduceLogSum", 17, axes_to_input, 1, 1},
    {"ReduceLogSumExp", 17, axes_to_input, 1, 1},
    {"ReduceMax", 17, axes_to_input, 1, 1},
    {"ReduceMean", 17, axes_to_input, 1, 1},
    {"ReduceMin", 17, axes_to_input, 1, 1},
    {"ReduceProd", 17, axes_to_input, 1, 1},
    {"ReduceSum", 12, axes_to_input, 1, 1},
    {"ReduceSumSquare", 17, axes_to_input, 1, 1},
    {"Resize", 10, resize_by_scales, 2, 2},
    {"Resize", newest_opset, resize},
    {"RoiAlign", 15, roi_align},
    {"Scan", 8, batched_scan},
    {"Scatter", newest_opset, scatter},
    {"Slice", 9, slice, 1, 1},
    {"Softmax", 12, softmax, 1, 1},
    {"Split", 12, split, 1, 1},
    {"Squeeze", 12, axes_to_input, 1, 1},
    {"TopK", 9, top_k, 1, 1},
    {"Unsqueeze", 12, unsqueeze, 1, 1},
    {"Upsample", 8, upsample_with_attribute, 1, 1},
    {"Upsample", newest_opset, upsample, 2, 2},
};

}  // namespace

std::span<const Rewrite> upgrades() { return upgrade_table; }

}  // namespace hunch::onnx
