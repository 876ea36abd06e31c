#include "tflite/graph.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "internal.h"

namespace hunch::tflite {
namespace {

/// What a layer, or computing one, counts against the import's limit.
constexpr uint64_t layer_cost = 2048;
constexpr uint64_t slot_cost = 256;
/// No list of extents, axes or margins is longer.
constexpr int64_t short_list = 64;

bool is_worth_folding(std::string_view type, const Terms& inputs) {
  const ElementUse use = element_use(type);
  if (use == ElementUse::rearranges || use == ElementUse::ignores) return true;
  // Quantised weights stay small, and so do float16 ones, whose Cast reads more than a short list.
  const auto is_short = [](const Term& input) { return input.constant.count() <= short_list; };
  return type != "DequantizeLinear" && type != "StandIn" && std::ranges::all_of(inputs, is_short);
}

std::string identity_of(const Term& term) {
  if (term.slot) return text("{}", static_cast<const void*>(term.slot));
  return text("{} {} {}", term.constant.view().data, to_string(term.type),
              to_string(term.constant.shape()));
}

template <class T>
Tensor tensor_of(const T* numbers, const Shape& shape) {
  return unwrap(Tensor::copy_of(TensorView(numbers, shape)));
}

/// Nearly every weight of a file passes through here, for which the reference kernels are too slow.
Tensor transposed_copy(const Tensor& source, const Integers& order) {
  const Shape& from = source.shape();
  const size_t size = size_of(source.data_type());
  Shape shape = from;
  for (int axis = 0; axis < from.rank(); ++axis) shape[axis] = from[static_cast<int>(order[axis])];
  Tensor result = unwrap(Tensor::zeros(source.data_type(), shape));
  if (result.count() == 0) return result;

  // Of `source` in bytes, along each axis of the result.
  Integers strides;
  for (const int64_t axis : order) {
    strides.push_back(std::accumulate(from.begin() + axis + 1, from.end(),
                                      static_cast<int64_t>(size), std::multiplies()));
  }
  const std::byte* elements = source.bytes().data();
  const std::span<std::byte> target = result.mutable_bytes();
  Integers place(order.size());
  int64_t offset = 0;
  for (size_t at = 0; at < target.size(); at += size) {
    std::memcpy(&target[at], elements + offset, size);
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      offset += strides[axis];
      if (++place[axis] < shape[axis]) break;
      offset -= strides[axis] * std::exchange(place[axis], 0);
    }
  }
  return result;
}

}  // namespace

bool Term::is(const Term& other) const { return identity_of(*this) == identity_of(other); }

Term Graph::add_input(std::string_view name, TensorDescriptor descriptor) {
  file_.spend(layer_cost + 4 * name.size());
  const DataType type = descriptor.data_type();
  return {this, type,
          &ModelAccess::add_input(model_, input_names_.claim(name), std::move(descriptor))};
}

BindingId Graph::add_output(std::string_view name, const Term& source, TensorDescriptor declared) {
  file_.spend(layer_cost + 4 * name.size());
  OutputSlot& slot = *slot_of(source);
  return ModelAccess::add_output(model_, output_names_.claim(name), slot, std::move(declared));
}

Terms Graph::add(const std::string& type, const Terms& inputs, const Attributes& attributes,
                 const std::vector<DataType>& results) {
  file_.spend(layer_cost + slot_cost * (inputs.size() + results.size()));
  const bool can_fold =
      results.size() == 1 && !inputs.empty() &&
      std::ranges::none_of(inputs, [](const Term& in) { return in.slot != nullptr; });
  if (can_fold && (folds_all_ || is_worth_folding(type, inputs))) {
    if (Term folded = fold(type, inputs, attributes, results[0])) return {folded};
  }
  file_.budget().add_layers(1);
  std::vector<OutputSlot*> sources;
  sources.reserve(inputs.size());
  for (const Term& input : inputs) sources.push_back(slot_of(input));
  while (!sources.empty() && !sources.back()) sources.pop_back();
  Layer& layer =
      *unwrap(model_.add_layer(type, layer_name(type), sources, static_cast<int>(results.size())));
  for (const auto& [name, value] : attributes) layer.set_attribute(name, value);
  Terms outputs;
  outputs.reserve(results.size());
  for (const DataType result : results) {
    outputs.push_back({this, result, &layer.output(static_cast<int>(outputs.size()))});
  }
  return outputs;
}

Term Graph::fold(const std::string& type, const Terms& inputs, const Attributes& attributes,
                 DataType result_type) {
  std::vector<Tensor> values;
  std::vector<OutputSlot*> sources;
  Model scratch;
  int64_t elements = 0;
  // A reshaped constant shares the elements of its source.
  const bool copies = type != "Reshape" && element_use(type) != ElementUse::ignores;
  for (const Term& input : inputs) {
    if (copies) file_.spend(input.constant.bytes().size());
    values.push_back(input.constant);
    sources.push_back(input ? &scratch.add_constant({}, input.constant) : nullptr);
    elements += input.constant.count();
  }
  Layer& layer = *unwrap(scratch.add_layer(type, {}, sources));
  for (const auto& [name, value] : attributes) layer.set_attribute(name, value);
  ImportBudget& budget = file_.budget();
  const int64_t most =
      folds_all_ ? budget.elements_left(result_type) : std::max(elements, short_list);
  const auto results = evaluate_layer(layer, values, most, budget.limits);
  if (!results) return {};
  const Tensor& result = results->at(0);
  if (folds_all_) file_.spend(result.bytes().size());
  return constant(type == "Reshape" ? unwrap(values[0].reshaped(result.shape())) : result,
                  inputs[0].name);
}

std::string Graph::layer_name(std::string_view label) {
  file_.spend(4 * stem_.size());
  return layer_names_.claim(text("{}/{}", stem_, label));
}

OutputSlot* Graph::slot_of(const Term& term) {
  if (!term.is_constant()) return term.slot;
  OutputSlot*& slot = constant_slots_[identity_of(term)];
  if (!slot) {
    file_.spend(layer_cost + 4 * term.name.size());
    slot = &model_.add_constant(
        term.name.empty() ? layer_name("constant") : layer_names_.claim(term.name), term.constant);
  }
  return slot;
}

Term Graph::constant(Tensor value, std::string_view name) {
  const DataType type = value.data_type();
  return {this, type, nullptr, std::move(value), name};
}

Term Graph::list(const Integers& numbers) {
  file_.spend(numbers.size() * sizeof(int64_t));
  return constant(tensor_of(numbers.data(), {std::ssize(numbers)}));
}

Term Graph::scalar(int64_t number) { return constant(tensor_of(&number, {})); }

Term Graph::reals(const std::vector<float>& numbers) {
  file_.spend(numbers.size() * sizeof(float));
  return constant(tensor_of(numbers.data(), {std::ssize(numbers)}));
}

Term Graph::transposed(const Term& term, const Integers& order) {
  auto& [source, result] = transposes_[text("{} {}", identity_of(term), join(order))];
  if (!result) {
    source = term;
    if (term.is_constant() &&
        std::ranges::is_permutation(order, moved_axis(term.constant.shape().rank(), 0, 0))) {
      file_.spend(term.constant.bytes().size());
      result = constant(transposed_copy(term.constant, order), term.name);
    } else {
      result = compute("Transpose", {term}, {{"perm", order}});
    }
  }
  return result;
}

std::vector<DataType> types_of(const Terms& terms) {
  std::vector<DataType> types(terms.size());
  std::ranges::transform(terms, types.begin(), &Term::type);
  return types;
}

Term compute(const std::string& type, const Terms& inputs, const Attributes& attributes) {
  const DataType result = find_type(type)->result_type(attributes, types_of(inputs));
  return inputs[0].graph->add(type, inputs, attributes, {result})[0];
}

Term cast(const Term& term, DataType type) {
  return term.type == type ? term : compute("Cast", {term}, {{"to", static_cast<int64_t>(type)}});
}

Term like(const Term& term, double number) {
  if (term.type == DataType::float32) {
    const auto real = static_cast<float>(number);
    return term.graph->constant(tensor_of(&real, {}));
  }
  return cast(term.graph->constant(tensor_of(&number, {})), term.type);
}

Term transpose(const Term& term, const Integers& order) {
  return order == moved_axis(std::ssize(order), 0, 0) ? term : term.graph->transposed(term, order);
}

Term reshape(const Term& term, const Integers& shape) {
  return compute("Reshape", {term, term.graph->list(shape)});
}

Term unsqueeze(const Term& term, const Integers& axes) {
  return compute("Unsqueeze", {term, term.graph->list(axes)});
}

Term concat(const Terms& parts, int64_t axis) { return compute("Concat", parts, {{"axis", axis}}); }

Term pick(const Term& term, int64_t axis, int64_t index) {
  return compute("Gather", {term, term.graph->scalar(index)}, {{"axis", axis}});
}

Term slice(const Term& term, int64_t axis, int64_t begin, int64_t end) {
  Graph& graph = *term.graph;
  return compute("Slice", {term, graph.list({begin}), graph.list({end}), graph.list({axis})});
}

Term shape_of(const Term& term) { return compute("Shape", {term}); }

Term extent_of(const Term& term, int64_t axis) { return pick(shape_of(term), 0, axis); }

Term iota(const Term& count) { return compute("Range", {like(count, 0), count, like(count, 1)}); }

Term select(const Term& condition, const Term& chosen, const Term& other) {
  return compute("Where", {condition, chosen, other});
}

Integers integers_of(const Term& constant) {
  const Term wide = cast(constant, DataType::int64);
  require_supported(wide.is_constant(), "expected a constant of at most {} integers", short_list);
  const std::span<const int64_t> numbers = wide.constant.as<int64_t>();
  return {numbers.begin(), numbers.end()};
}

Integers moved_axis(int64_t rank, int64_t from, int64_t to) {
  Integers order(static_cast<size_t>(rank));
  std::iota(order.begin(), order.end(), 0);
  if (from == to) return order;
  check_index(from, rank, "axis");
  check_index(to, rank, "axis");
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return order;
}

Integers inverse_of(const Integers& order) {
  Integers inverse(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return inverse;
}

}  // namespace hunch::tflite
