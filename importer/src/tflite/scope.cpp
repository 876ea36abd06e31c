#include "tflite/scope.h"

#include <algorithm>
#include <set>

#include "tflite/operators.h"

namespace hunch::tflite {
namespace {

/// What giving a tensor a value counts against the import's limit.
constexpr uint64_t value_cost = 1024;

}  // namespace

std::string variable_key(int64_t subgraph, int64_t tensor) {
  return text("tensor {} {}", subgraph, tensor);
}

FileTensor complex_operand(const Term& pairs) {
  FileTensor operand(pick(pairs, -1, 0));
  operand.imaginary = pick(pairs, -1, 1);
  return operand;
}

Scope::Scope(ImportState& source, Graph& graph, Variables& variables, int64_t subgraph)
    : source_(source),
      graph_(graph),
      variables_(variables),
      index_(subgraph),
      subgraph_(source.file.subgraph(subgraph)) {}

std::vector<FileTensor> Scope::convert(const std::vector<FileTensor>& arguments) {
  File& file = source_.file;
  check_subgraph_depth(file.budget().limits, source_.depth++);
  const Integers inputs = file.read(subgraph_.inputs());
  require(inputs.size() == arguments.size(), "subgraph {} takes {} inputs, but is given {}", index_,
          inputs.size(), arguments.size());
  for (size_t i = 0; i < inputs.size(); ++i) set(inputs[i], arguments[i]);
  for (int64_t i = 0; i < count_of(subgraph_.operators()); ++i) {
    file.spend(value_cost);
    convert_operator(*this, item_of(subgraph_.operators(), i, "operator"), i);
  }
  std::vector<FileTensor> results;
  for (const int64_t output : file.read(subgraph_.outputs())) results.push_back(get(output));
  --source_.depth;
  return results;
}

const schema::Tensor& Scope::tensor(int64_t index) const {
  return item_of(subgraph_.tensors(), index, "tensor");
}

TensorDescriptor Scope::descriptor(int64_t index) const {
  return about(index, [&] { return descriptor_of(source_.file, tensor(index)); });
}

Integers Scope::variable_tensors() const {
  const Integers listed = source_.file.read(subgraph_.inputs());
  const std::set<int64_t> inputs(listed.begin(), listed.end());
  source_.file.spend(count_of(subgraph_.tensors()));
  Integers found;
  for (int64_t i = 0; i < count_of(subgraph_.tensors()); ++i) {
    if (tensor(i).is_variable() && !inputs.contains(i)) found.push_back(i);
  }
  return found;
}

/// As in the interpreter, which honours the zero point of int8 alone.
Term Scope::initial_state(int64_t index) const {
  const TensorDescriptor declared = descriptor(index);
  const DataType type = declared.data_type();
  Tensor zeros = about(index, [&] {
    const Shape shape(source_.file.read(tensor(index).shape()));
    source_.file.spend(value_cost);
    source_.file.budget().spend_on_tensor(type, shape);
    return unwrap(Tensor::zeros(type, shape));
  });
  if (const Integers& points = declared.quantization().zero_points;
      type == DataType::int8 && !points.empty()) {
    std::ranges::fill(zeros.mutable_bytes(), static_cast<std::byte>(points[0]));
  }
  return graph_.constant(std::move(zeros));
}

FileTensor Scope::get(int64_t index) const {
  source_.file.spend(value_cost / 4);
  if (const auto found = values_.find(index); found != values_.end()) {
    const FileTensor& operand = found->second;
    source_.file.spend(16 * operand.quantization.scales.size() + operand.variable.size());
    return operand;
  }
  if (const auto found = variables_.find(variable_key(index_, index)); found != variables_.end()) {
    return FileTensor(found->second, descriptor(index).quantization());
  }
  return about(index, [&] { return read_constant(index); });
}

FileTensor Scope::read_constant(int64_t index) const {
  const auto term_of = [&](int64_t at) {
    Tensor value = source_.constants.read(tensor(at));
    require(value.data_type() != DataType::undefined,
            "it is no input or constant, and no operator has made it yet");
    return graph_.constant(std::move(value), text_of(tensor(at).name()));
  };
  const schema::Tensor& stored = tensor(index);
  if (is_complex(stored)) return complex_operand(term_of(index));
  FileTensor operand(term_of(index), descriptor_of(source_.file, stored).quantization());
  const schema::Quantization* quantization = stored.quantization();
  if (const auto* blocks = quantization ? quantization->details_as_BlockQuantization() : nullptr) {
    require_supported(blocks->zero_points() < 0 && count_of(blocks->block_shape()) == 0,
                      "blocks with zero points or a shape are not supported");
    const Shape& shape = operand.stored.constant.shape();
    Integers extents(shape.begin(), shape.end());
    if (!extents.empty()) extents.back() = -1;
    operand.block_scales = reshape(term_of(blocks->scales()), extents);
    operand.block_size = blocks->block_size();
  }
  return operand;
}

void Scope::set(int64_t index, FileTensor operand) {
  tensor(index);
  source_.file.spend(value_cost);
  if (const auto found = variables_.find(variable_key(index_, index)); found != variables_.end()) {
    found->second = operand.with_channels_first(false).value();
  } else {
    values_[index] = std::move(operand);
  }
}

}  // namespace hunch::tflite
