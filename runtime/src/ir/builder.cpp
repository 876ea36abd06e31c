#include "ir/builder.h"

#include <algorithm>

#include "base/failure.h"
#include "base/limit_checks.h"
#include "ir/known_values.h"
#include "ir/packing.h"
#include "kernels/reference/call.h"

namespace hunch {
namespace {

/// Whatever the limits are: far past any real tensor, and low enough that sums of sizes in bytes
/// and estimates of work cannot overflow. It bounds the other extents of an empty tensor too.
constexpr uint64_t max_elements = int64_t{1} << 40;

Dims dims_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

bool all_static(const Dims& dims) { return std::ranges::all_of(dims, &Dim::is_static); }

bool is_static(const Value& value) {
  return all_static(value.shape) && all_static(value.strides) && value.offset.is_static();
}

void check_view(const Value& value) {
  if (value.rank() > kernels::max_dims) {
    fail(ErrorCode::limit_exceeded, "an intermediate tensor has rank {}; the limit is {}",
         value.rank(), kernels::max_dims);
  }
  uint64_t reach = 1;
  for (const Dim extent : value.shape) {
    reach = saturated_product(reach, static_cast<uint64_t>(std::max<int64_t>(extent.planned(), 1)));
  }
  if (reach > max_elements) {
    fail(ErrorCode::limit_exceeded, "the extents of {} multiply to more than {}", to_string(value),
         max_elements);
  }
}

Dependence dependence_of(Sketch& sketch, const Node& node) {
  if (node.is(kernels::random)) return Dependence::data;
  bool fixed = all_static(node.sizes) && std::ranges::all_of(node.inputs, is_static) &&
               std::ranges::all_of(node.outputs, is_static);
  bool symbolic = true;
  for (const Value& output : node.outputs) {
    if (!output) continue;
    const Buffer& buffer = sketch.buffer(output);
    symbolic = symbolic &&
               (can_be_symbolic(buffer) || (holds_few_reals(buffer) && has_symbolic_form(node)));
    // A node is folded whole or not at all, but an output shared with other writers may not fold.
    const bool shared = output.count().planned() != buffer.count.planned();
    fixed = fixed && buffer.count.is_static() && !(shared && node.outputs.size() > 1);
  }
  Dependence dependence = fixed ? Dependence::nothing : Dependence::sizes;
  for (const Value& input : node.inputs) {
    if (input) dependence = std::max(dependence, sketch.buffer(input).dependence);
  }
  return dependence == Dependence::steering && !symbolic ? Dependence::data : dependence;
}

template <class T>
Value scalar_of(Builder& builder, T number, DataType type) {
  alignas(8) std::byte bytes[8];
  kernels::View{bytes, element_of(compute_type(type))}.set(0, number);
  Value value = builder.table({compute_type(type), {}, bytes});
  value.type = type;
  return value;
}

template <class T>
T only_element(const Value& value, const std::vector<T>& elements) {
  if (elements.size() != 1) {
    fail(ErrorCode::invalid_model, "expected one element, but found {}", to_string(value));
  }
  return elements[0];
}

}  // namespace

const Allocator& Sketch::allocator_of(const Buffer& target) {
  if (!target.packing) return allocator;
  const Allocator& of_model = buffer(target.packing->source).weights->allocator();
  return !hooks.allocate || hooks == of_model ? of_model : allocator;
}

void Sketch::spend_memory(int64_t count, size_t bytes_each) {
  const uint64_t total =
      saturated_sum(planning_bytes, saturated_product(static_cast<uint64_t>(count), bytes_each));
  check_limit(limits, &Limits::memory_bytes, total, "planning would take {} bytes", total);
  planning_bytes = total;
}

void check_size(const Value& value) {
  const Limits& limits = value.builder->sketch().limits;
  uint64_t bytes = size_of(value.type);
  for (const Dim extent : value.shape)
    bytes = saturated_product(bytes, static_cast<uint64_t>(extent.planned()));
  if (bytes > limits.tensor_bytes) {  // spares making the text
    check_limit(limits, &Limits::tensor_bytes, bytes, "a tensor of {} takes {} bytes",
                to_string(value), bytes);
  }
  check_view(value);
}

bool can_be_symbolic(const Buffer& buffer) {
  using enum DataType;
  return (buffer.type == int64 || buffer.type == int32 || buffer.type == boolean) &&
         buffer.count.is_static() && buffer.count.planned() <= max_symbolic_elements;
}

bool holds_few_reals(const Buffer& buffer) {
  return (buffer.type == DataType::float32 || buffer.type == DataType::float64) &&
         buffer.count.is_static() && buffer.count.planned() <= max_symbolic_elements;
}

Value add_buffer(Builder& builder, Buffer::Kind kind, DataType type, const Dims& shape,
                 const std::vector<int>& order) {
  if (std::ranges::any_of(shape, [](Dim extent) { return extent < 0; })) {
    fail(ErrorCode::invalid_model, "the shape {} has a negative extent", to_string(shape));
  }
  Sketch& sketch = builder.sketch();
  Value value{&builder, static_cast<int>(sketch.buffers.size()), type, shape};
  check_size(value);
  value.strides = dense_strides(shape, order);
  sketch.buffers.push_back({.kind = kind, .type = type, .count = value.count()});
  return value;
}

bool Builder::wants_vector_layouts() const { return sketch_.prefers.vector_layouts; }

Value Builder::allocate(DataType type, const Dims& shape, const std::vector<int>& order) {
  Value value = add_buffer(*this, Buffer::Kind::temporary, compute_type(type), shape, order);
  value.type = type;
  return value;
}

Value Builder::allocate_image(DataType type, const Dims& shape) {
  if (!wants_vector_layouts() || shape.size() < 3) return allocate(type, shape);
  std::vector<int> order = all_axes(static_cast<int>(shape.size()));
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return allocate(type, shape, order);
}

void Builder::emit(Node node) {
  if (std::max(node.inputs.size(), node.outputs.size()) > kernels::max_operands) {
    fail(ErrorCode::limit_exceeded, "{} has more than {} operands", node.primitive->name,
         kernels::max_operands);
  }
  std::ranges::for_each(node.inputs, check_view);
  std::ranges::for_each(node.outputs, check_view);
  if (std::ranges::all_of(node.outputs, [](const Value& v) { return !v || v.count().is(0); })) {
    return;
  }
  check_limit(sketch_.limits, &Limits::layers, sketch_.nodes.size() + 1,
              "the plan has at least {} operations", sketch_.nodes.size() + 1);
  if (node.layers.empty() && sketch_.layer) node.layers.push_back(sketch_.layer);
  const Dependence dependence = dependence_of(sketch_, node);
  const bool per_agent =
      node.is(kernels::random)
          ? !sketch_.agents.is(0)
          : std::ranges::any_of(node.inputs, [&](const Value& v) { return is_per_agent(v); });
  for (const Value& output : node.outputs) {
    if (!output) continue;
    Buffer& buffer = sketch_.buffer(output);
    buffer.dependence = std::max(buffer.dependence, dependence);
    buffer.per_agent |= per_agent;
    buffer.writers.push_back(static_cast<int>(sketch_.nodes.size()));
  }
  sketch_.nodes.push_back(std::move(node));
}

void Builder::expect_list(Dim count, size_t bytes_each) {
  const uint64_t bytes = saturated_product(static_cast<uint64_t>(count.planned()), bytes_each);
  check_limit(sketch_.limits, &Limits::tensor_bytes, bytes, "a table of {} entries takes {} bytes",
              count.planned(), bytes);
  sketch_.spend_memory(count.planned(), bytes_each);
}

Value Builder::constant(const Tensor& tensor) {
  const Value value =
      add_buffer(*this, Buffer::Kind::constant, tensor.data_type(), dims_of(tensor.shape()));
  Buffer& buffer = sketch_.buffer(value);
  const size_t bytes = tensor.size_bytes();
  buffer.weights = Weights::behind(tensor);
  if (!buffer.weights) buffer.known = tensor.bytes().data();
  // An address names a tensor while it lives, and so while any plan has what was made from it.
  buffer.key = buffer.weights ? buffer.weights->key()
               : bytes < Weights::fewest_bytes
                   ? hash_bytes(buffer.known, bytes, {})
                   : ConstantKey(reinterpret_cast<uintptr_t>(buffer.known), bytes);
  return with_storage(value, compute_type(value.type));
}

Value Builder::table(const TensorView& elements) {
  const Value value =
      add_buffer(*this, Buffer::Kind::constant, elements.type, dims_of(elements.shape));
  Buffer& buffer = sketch_.buffer(value);
  sketch_.spend_memory(elements.shape.count(), size_of(elements.type));
  const std::shared_ptr<std::byte> copy = counted_block({}, elements.size_bytes());
  std::ranges::copy(elements.bytes(), copy.get());
  buffer.hold(copy);
  buffer.key = hash_bytes(buffer.known, elements.size_bytes(), {});
  return with_storage(value, compute_type(value.type));
}

Value Builder::scalar(double value, DataType type) { return scalar_of(*this, value, type); }

Value Builder::integer_scalar(int64_t value, DataType type) {
  return scalar_of(*this, value, type);
}

Value Builder::sizes(const Dims& elements) {
  if (all_static(elements)) return table(planned_values(elements));
  Value value = add_buffer(*this, Buffer::Kind::sizes, DataType::int64, {elements.size()});
  sketch_.buffer(value).dependence = Dependence::sizes;
  sketch_.buffer(value).symbolic = elements;
  return value;
}

Value Builder::size(Dim element) { return pick(sizes({element}), 0, 0); }

bool Builder::is_constant(const Value& value) const {
  return value && sketch_.buffer(value).is_constant() && is_static(value);
}

bool Builder::is_per_agent(const Value& value) const {
  return value && sketch_.buffer(value).per_agent;
}

Dims Builder::dims(const Value& value) {
  if (!value) return {};
  if (is_floating_point(value.type)) {
    fail(ErrorCode::invalid_model, "expected integers, but found {}", to_string(value));
  }
  return known_dims(sketch_, value);
}

std::vector<int64_t> Builder::integers(const Value& value) {
  if (is_constant(value) && !is_floating_point(value.type))
    return known_numbers<int64_t>(sketch_, value);
  std::vector<int64_t> numbers;
  for (const Dim element : dims(value)) numbers.push_back(element.pin());
  return numbers;
}

std::vector<double> Builder::reals(const Value& value) {
  return value ? known_numbers<double>(sketch_, value) : std::vector<double>();
}

Dim Builder::dim(const Value& value) { return only_element(value, dims(value)); }
int64_t Builder::integer(const Value& value) { return dim(value).pin(); }
double Builder::real(const Value& value) { return only_element(value, reals(value)); }

}  // namespace hunch
