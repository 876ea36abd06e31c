#include "layers/lowering.h"

#include <algorithm>
#include <bit>

#include "kernels/hash.h"

namespace hunch {

AttributeInfo integer_attribute(const char* name, int64_t default_value) {
  return {name, AttributeKind::integer, false, default_value};
}

AttributeInfo real_attribute(const char* name, float default_value) {
  return {name, AttributeKind::real, false, default_value};
}

AttributeInfo string_attribute(const char* name, const char* default_value) {
  return {name, AttributeKind::string, false, std::string(default_value)};
}

AttributeInfo optional_attribute(const char* name, AttributeKind kind) {
  return {name, kind, false, std::nullopt};
}

AttributeInfo required_attribute(const char* name, AttributeKind kind) {
  return {name, kind, true, std::nullopt};
}

Lowering::Lowering(Builder& builder, const Layer& layer, const LayerTypeInfo& type,
                   std::vector<Flow> inputs)
    : builder_(builder),
      layer_(layer),
      type_(type),
      inputs_(std::move(inputs)),
      outputs_(static_cast<size_t>(layer.output_count())) {}

Value Lowering::input(int index) const {
  if (!has_input(index)) return {};
  require(!flow(index).sequence && !flow(index).split,
          "input {} should be a tensor, but is a sequence", index);
  return flow(index).tensor;
}

std::vector<Value> Lowering::inputs(int first) const {
  std::vector<Value> values;
  for (int i = first; i < input_count(); ++i) values.push_back(input(i));
  return values;
}

std::vector<Value> Lowering::input_sequence(int index) const {
  require(has_input(index) && (flow(index).sequence || flow(index).split),
          "input {} should be a sequence", index);
  if (!flow(index).split) return *flow(index).sequence;
  std::vector<Value> parts(static_cast<size_t>(part_count(flow(index)).pin()));
  for (int i = 0; Value & part : parts) part = part_at(flow(index), i++);
  return parts;
}

Dim part_count(const Flow& flow) {
  return ceil_div(flow.tensor.dim(flow.split.axis), flow.split.chunk);
}

Value part_at(const Flow& flow, Dim position) {
  const auto [axis, chunk, keeps_axis] = flow.split;
  if (!keeps_axis) return pick(flow.tensor, axis, position);
  const Dim start = position * chunk;
  return slice(flow.tensor, axis, start,
               chunk == 1 ? 1 : min(flow.tensor.dim(axis) - start, chunk));
}

const AttributeValue* Lowering::find(std::string_view name) const {
  if (const AttributeValue* own = layer_.find_attribute(name)) return own;
  const auto info = std::ranges::find(type_.attributes, name, &AttributeInfo::name);
  if (info == type_.attributes.end()) {
    fail(ErrorCode::internal, "the row lacks the attribute '{}'", name);
  }
  return info->default_value ? &*info->default_value : nullptr;
}

template <class T>
const T& Lowering::get(std::string_view name) const {
  const T* value = std::get_if<T>(find(name));
  if (!value) fail(ErrorCode::invalid_model, "needs the attribute '{}'", name);
  return *value;
}

template <class T>
T Lowering::get_list(std::string_view name) const {
  return find(name) ? get<T>(name) : T();
}

bool Lowering::has(std::string_view name) const { return layer_.find_attribute(name) != nullptr; }
int64_t Lowering::integer(std::string_view name) const { return get<int64_t>(name); }
float Lowering::real(std::string_view name) const { return get<float>(name); }
const std::string& Lowering::string(std::string_view name) const { return get<std::string>(name); }
const Tensor& Lowering::tensor(std::string_view name) const { return get<Tensor>(name); }
const Model& Lowering::subgraph(std::string_view name) const { return *get<Subgraph>(name); }

std::vector<int64_t> Lowering::integers(std::string_view name) const {
  return get_list<std::vector<int64_t>>(name);
}

std::vector<float> Lowering::reals(std::string_view name) const {
  return get_list<std::vector<float>>(name);
}

std::vector<std::string> Lowering::strings(std::string_view name) const {
  return get_list<std::vector<std::string>>(name);
}

DataType Lowering::data_type(std::string_view name) const {
  const int64_t number = integer(name);
  require_supported(
      number >= 0 && number <= UINT8_MAX && size_of(static_cast<DataType>(number)) != 0,
      "attribute '{}' names element type {}, which is not supported", name, number);
  return static_cast<DataType>(number);
}

int Lowering::choice(std::string_view name, std::initializer_list<std::string_view> options) const {
  const std::string& value = string(name);
  const auto* found = std::ranges::find(options, value);
  if (found == options.end()) {
    fail(ErrorCode::invalid_model, "attribute '{}' should be one of {}, but is '{}'", name,
         join(options), value);
  }
  return static_cast<int>(found - options.begin());
}

uint64_t Lowering::random_salt() const {
  // Ids repeat between subgraphs, so the name is part of it.
  uint64_t salt = layer_.id();
  for (const char letter : layer_.name()) {
    salt = kernels::random_bits(salt, static_cast<unsigned char>(letter));
  }
  const auto* seed = layer_.attribute<float>("seed");
  return seed ? kernels::random_bits(salt, std::bit_cast<uint32_t>(*seed)) : salt;
}

void Lowering::set_output_flow(int index, Flow flow) {
  if (index < output_count()) outputs_[static_cast<size_t>(index)] = std::move(flow);
}

void Lowering::set_output(int index, Value value) { set_output_flow(index, {std::move(value)}); }

void Lowering::set_trimmed_output(int index, Value padded, int axis, Value count) {
  set_output_flow(index, {std::move(padded), std::nullopt, std::move(count), axis});
}

void Lowering::set_output_sequence(int index, std::vector<Value> elements) {
  set_output_flow(index, {{}, std::move(elements)});
}

int normalize_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> normalize_axes(const std::vector<int64_t>& axes, int rank) {
  std::vector<int> normalized;
  for (const int64_t axis : axes) {
    const int next = normalize_axis(axis, rank);
    require(std::ranges::count(normalized, next) == 0, "axis {} is given twice", axis);
    normalized.push_back(next);
  }
  return normalized;
}

}  // namespace hunch
