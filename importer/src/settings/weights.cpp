#include "settings/weights.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "internal.h"

namespace hunch {
namespace {

/// With fewer in a channel, the scale takes much of what int8 would save.
constexpr int64_t min_int8_channel = 8;
/// Up to this many elements, a layer that widens them takes more room than it saves.
constexpr int64_t max_tiny_count = 16;
/// A narrower table holds coordinates or indices rather than an embedding.
constexpr int64_t min_embedding = 16;
constexpr int no_axis = -1;

/// The axis of the output channels if `reader` takes weights of `shape`, or `no_axis` if that is
/// not known. Nothing if what it takes are not weights.
std::optional<int> channel_axis(const InputSlot& reader, const Shape& shape) {
  const Layer& layer = reader.layer();
  const std::string& type = layer.type();
  const int input = reader.index();
  const int rank = shape.rank();
  const auto integer = [&](const char* name) { return attribute_or<int64_t>(layer, name, 0); };
  if (rank < 2) return std::nullopt;
  if ((type == "Conv" || type == "DeformConv" || type == "CausalConvWithState") && input == 1) {
    return 0;
  }
  if (type == "ConvTranspose" && input == 1) return integer("group") > 1 ? 0 : 1;
  if (type == "Gemm" && input == 0) return integer("transA") != 0 ? 1 : 0;
  if (type == "Gemm" && input == 1) return integer("transB") != 0 ? 0 : 1;
  if (type == "MatMul") return input == 0 ? rank - 2 : rank - 1;
  if (type == "LSTM" || type == "GRU" || type == "RNN" || type == "ExtendedLSTM") {
    return input == 1 || input == 2 ? std::optional(rank - 2) : std::nullopt;
  }
  if (type == "Gather" && input == 0 && rank == 2 && integer("axis") == 0) {
    return shape[1] >= min_embedding ? std::optional(0) : std::nullopt;
  }
  return type == "Einsum" ? std::optional(no_axis) : std::nullopt;
}

std::optional<int> channel_axis(const OutputSlot& slot, const Shape& shape) {
  std::optional<int> first;
  for (const InputSlot* reader : slot.readers()) {
    const std::optional<int> axis = channel_axis(*reader, shape);
    if (!axis) return std::nullopt;
    if (!first) first = axis;
  }
  return first;
}

/// Position embeddings, slopes and the like: a table of small numbers that is only added or
/// multiplied. Vectors, such as an observation's mean, and tables of angles or pixels may need
/// every digit.
bool is_learned_table(const OutputSlot& slot, const Tensor& table) {
  constexpr float largest = 16;
  const auto is_arithmetic = [](const InputSlot* reader) {
    const std::string& type = reader->layer().type();
    return type == "Add" || type == "Mul" || type == "PRelu";
  };
  return table.shape().rank() - std::ranges::count(table.shape(), 1) >= 2 &&
         std::ranges::all_of(slot.readers(), is_arithmetic) &&
         std::ranges::all_of(table.as<float>(),
                             [](float value) { return std::abs(value) <= largest; });
}

/// Added to each of many tokens or pixels, and wide enough to be no list of coordinates.
bool is_position_embedding(const OutputSlot& slot, const Tensor& table) {
  const auto adds = [](const InputSlot* reader) { return reader->layer().type() == "Add"; };
  return is_learned_table(slot, table) && std::ranges::all_of(slot.readers(), adds) &&
         table.shape()[table.shape().rank() - 1] >= min_embedding;
}

/// Only ever added to a product, beside whose weights' errors its own in float16 are small.
bool is_bias(const OutputSlot& slot) {
  return std::ranges::all_of(slot.readers(), [](const InputSlot* reader) {
    const Layer& layer = reader->layer();
    const std::string& type = layer.type();
    if (type == "Conv" || type == "ConvTranspose" || type == "Gemm") return reader->index() == 2;
    if (type == "LSTM" || type == "GRU" || type == "RNN") return reader->index() == 3;
    if (type != "Add" || layer.input_count() != 2) return false;
    const OutputSlot* other = source_of(layer, 1 - reader->index());
    return other != nullptr && other->layer().type() == "MatMul" &&
           stored_weights(other->layer(), 1) != nullptr;
  });
}

/// Nothing unless `tensor` is float32 or float16.
std::optional<Tensor> as_float32(const Tensor& tensor) {
  if (tensor.data_type() == DataType::float32) return tensor;
  if (tensor.data_type() != DataType::float16) return std::nullopt;
  return same_values(tensor, {}, DataType::float32, {});
}

/// Puts a layer of `type` between a Constant and its readers, and gives the Constant `stored`.
Layer& decode_with(Model& model, Layer& constant, const char* type, Tensor stored) {
  OutputSlot& slot = constant.output();
  Layer& decoder = *unwrap(model.add_layer(type, {}, {nullptr}));
  unwrap(slot.move_readers_to(decoder.output()));
  unwrap(slot.connect(decoder.input(0)));
  // An asset stores a name once if a layer shares it with its own output.
  decoder.set_name(constant.name());
  decoder.output().set_name(slot.name());
  constant.set_name({});
  slot.set_name({});
  slot.set_descriptor({});
  constant.set_attribute("value", std::move(stored));
  return decoder;
}

/// Leaves weights that overflow, or are all so small that they would lose digits.
void store_as_float16(Model& model, Layer& constant, bool only_if_exact) {
  constexpr float largest_half = 65504;
  constexpr float smallest_normal_half = 0x1p-14F;
  const std::span<const float> values = constant.constant()->as<float>();
  Tensor halves = unwrap(Tensor::zeros(DataType::float16, constant.constant()->shape()));
  const std::span<Float16> stored = halves.as_mutable<Float16>();
  float largest = 0;
  bool exact = true;
  for (size_t i = 0; i < values.size(); ++i) {
    stored[i] = to_float16(values[i]);
    exact = exact && to_float(stored[i]) == values[i];
    if (std::isfinite(values[i])) largest = std::max(largest, std::abs(values[i]));
  }
  if (!exact && (only_if_exact || largest > largest_half || largest < smallest_normal_half)) return;
  decode_with(model, constant, "Cast", std::move(halves))
      .set_attribute("to", static_cast<int64_t>(DataType::float32));
}

/// How many weights in a row meet neighbouring pixels of one input channel.
int64_t kernel_size(const OutputSlot& slot, const Shape& shape) {
  const std::string& type = slot.readers()[0]->layer().type();
  return type.find("Conv") != std::string::npos ? shape.count() / (shape[0] * shape[1]) : 1;
}

/// False if it does not suit these weights.
bool store_as_int8(Model& model, Layer& constant, const Tensor& weights, int axis) {
  const Shape& shape = weights.shape();
  const std::span<const float> values = weights.as<float>();
  if (axis == no_axis || weights.count() / shape[axis] < min_int8_channel ||
      !std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    return false;
  }
  auto [integers, scales] = round_to_int8(weights, axis, kernel_size(constant.output(), shape));
  const DataType type = constant.constant()->data_type();
  Layer& decoder = decode_with(model, constant, "DequantizeLinear", std::move(integers));
  decoder.set_attribute("axis", int64_t{axis})
      .set_attribute("output_dtype", static_cast<int64_t>(type))
      .set_input_count(2);
  unwrap(model.add_constant({}, std::move(scales)).connect(decoder.input(1)));
  return true;
}

/// Anchors, grids and masks repeat a few values, so a byte for each element holds them exactly.
/// False if that would be no smaller than float16.
bool store_as_palette(Model& model, Layer& constant) {
  constexpr size_t layers_cost = 256;  // bytes
  const std::span<const float> values = constant.constant()->as<float>();
  Tensor indices = unwrap(Tensor::zeros(DataType::uint8, constant.constant()->shape()));
  std::vector<float> palette;
  std::map<uint32_t, uint8_t> index_of;  // by bits, to tell -0 from 0 and to find a NaN
  for (size_t i = 0; uint8_t & index : indices.as_mutable<uint8_t>()) {
    const float value = values[i++];
    const auto [entry, is_new] =
        index_of.try_emplace(std::bit_cast<uint32_t>(value), static_cast<uint8_t>(palette.size()));
    if (is_new) palette.push_back(value);
    if (palette.size() > UINT8_MAX + 1) return false;
    index = entry->second;
  }
  if (palette.size() * sizeof(float) + layers_cost >= values.size()) return false;
  Layer& lookup = decode_with(model, constant, "Gather",
                              unwrap(Tensor::copy_of({palette.data(), {std::ssize(palette)}})));
  Layer& widen = *unwrap(model.add_layer("Cast", {}, {&model.add_constant({}, indices)}));
  widen.set_attribute("to", static_cast<int64_t>(DataType::int32));
  lookup.set_input_count(2);
  unwrap(widen.output().connect(lookup.input(1)));
  return true;
}

void convert_constant(Model& model, Layer& layer, WeightFormat format) {
  const Tensor* tensor = layer.constant();
  if (tensor == nullptr || is_preserved(layer) || tensor->count() <= max_tiny_count) return;
  const std::optional<Tensor> values = as_float32(*tensor);
  if (!values) return;
  const OutputSlot& slot = layer.output();
  const std::optional<int> axis = channel_axis(slot, values->shape());
  const bool is_large = values->count() >= min_small_weights;
  const bool to_int8 = format == WeightFormat::int8;
  if (to_int8 && is_large && axis && store_as_int8(model, layer, *values, *axis)) return;
  if (tensor->data_type() != DataType::float32) return;
  if (to_int8 && (axis || is_bias(slot))) return store_as_float16(model, layer, false);
  if (!is_large || (!axis && store_as_palette(model, layer))) return;
  if (to_int8 && is_position_embedding(slot, *values) &&
      store_as_int8(model, layer, *values, values->shape().rank() - 1)) {
    return;
  }
  store_as_float16(model, layer, !axis && !is_learned_table(slot, *values));
}

/// Turns float16 weights that are cast to float32 into float32 constants.
void widen_constant(Model& model, Layer& layer) {
  if (!widens_weights(layer) || is_preserved(layer)) return;
  const std::optional<Tensor> wide = as_float32(*constant_input(layer, 0));
  if (!wide) return;
  OutputSlot& constant = model.add_constant(
      layer.name().empty() ? source_of(layer, 0)->layer().name() : layer.name(), *wide);
  constant.set_name(layer.output().name());
  unwrap(layer.output().move_readers_to(constant));
}

/// Calls `change(graph, layer)` for the layers that `model` and its subgraphs have now.
template <class Change>
void change_all_layers(Model& model, const Change& change) {
  for (Layer* layer : model.layers()) {
    for (const auto& [name, graph] : subgraphs_of(*layer)) {
      Model copy = graph.clone();
      change_all_layers(copy, change);
      layer->set_attribute(name, std::make_shared<const Model>(std::move(copy)));
    }
    change(model, *layer);
  }
}

}  // namespace

void optimize_and_convert_weights(Model& model, WeightFormat format, const Limits& limits) {
  if (format == WeightFormat::f32) return unwrap(optimize(model, limits));
  change_all_layers(model, widen_constant);
  unwrap(optimize(model, limits));
  change_all_layers(model,
                    [&](Model& graph, Layer& layer) { convert_constant(graph, layer, format); });
  ModelAccess::notes(model).optimizer = optimizer_version;  // it has no more to do
}

}  // namespace hunch
