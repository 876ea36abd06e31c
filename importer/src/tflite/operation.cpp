#include "tflite/operation.h"

#include <algorithm>

namespace hunch::tflite {
namespace {

Term stored_as(const Term& term, const TensorDescriptor& declared) {
  return is_floating_point(term.type) && !declared.quantization().scales.empty()
             ? quantize(term, declared.quantization(), declared.data_type())
             : cast(term, declared.data_type());
}

TensorDescriptor as_nchw(TensorDescriptor descriptor) {
  const std::vector<Dimension> shape = descriptor.shape();
  if (shape.size() == 4) {
    descriptor.set_shape({shape[0], shape[3], shape[1], shape[2]});
  } else {
    descriptor.clear_shape();
  }
  return descriptor.set_layout(Layout::nchw)
      .set_quantization(permuted(descriptor.quantization(), nhwc_to_nchw()));
}

}  // namespace

Operation::Operation(Scope& scope, const schema::Operator& source)
    : scope_(scope),
      source_(source),
      inputs_(file().read(source.inputs())),
      outputs_(file().read(source.outputs())) {
  file().spend(outputs_.size() * sizeof(FileTensor));
  results_.resize(outputs_.size());
}

bool Operation::has(int index) const {
  if (index >= input_count() || inputs_[index] == -1) return false;
  const auto* shape = scope_.tensor(inputs_[index]).shape();
  return count_of(shape) != 1 || shape->Get(0) != 0;
}

int64_t Operation::tensor_index(int index) const {
  require(index < input_count() && inputs_[index] != -1, "input {} is missing", index);
  return inputs_[index];
}

int64_t Operation::output_index(int index) const {
  if (index >= output_count()) fail(ErrorCode::invalid_model, "output {} is missing", index);
  return outputs_[index];
}

bool Operation::has_complex_input() const {
  return std::ranges::any_of(
      inputs_, [&](int64_t index) { return index != -1 && is_complex(scope_.tensor(index)); });
}

FileTensor Operation::operand(int index) const {
  FileTensor found = scope_.get(tensor_index(index));
  if (found.imaginary) {
    require_supported(imaginary_part_.has_value(),
                      "input {} is complex, which is not supported here", index);
    return FileTensor(*imaginary_part_ ? found.imaginary : found.stored);
  }
  return found.with_channels_first(index >= first_image_ && index < first_image_ + image_inputs_);
}

Term Operation::list(int index) const { return reshape(indices(index), {-1}); }

Integers Operation::integers(int index) const {
  const Term term = input(index);
  if (!term.is_constant()) fail(ErrorCode::unsupported, "input {} should be a constant", index);
  return integers_of(term);
}

int64_t Operation::integer(int index) const {
  const Integers numbers = integers(index);
  require(numbers.size() == 1, "input {} should have one element, but has {}", index,
          numbers.size());
  return numbers[0];
}

Integers Operation::shape(int index) const {
  const TensorDescriptor declared = scope_.descriptor(tensor_index(index));
  Integers extents;
  for (const Dimension& dimension : declared.shape()) extents.push_back(dimension.extent);
  return extents;
}

int64_t Operation::normalized_axis(int index, int64_t axis) const {
  const int64_t count = rank(index);
  require(axis >= -count && axis < count, "input {} has rank {}, and so no axis {}", index, count,
          axis);
  return axis < 0 ? axis + count : axis;
}

const schema::Tensor& Operation::output_tensor(int index) const {
  return scope_.tensor(output_index(index));
}

TensorDescriptor Operation::output_descriptor(int index) const {
  return scope_.descriptor(output_index(index));
}

void Operation::use_images(int count, int first) {
  first_image_ = first;
  image_inputs_ = count;
  for (int i = first; i < first + count; ++i) {
    OutputSlot* origin = scope_.get(tensor_index(i)).origin;
    if (origin && origin->descriptor().shape().size() == 4) {
      origin->set_descriptor(TensorDescriptor(origin->descriptor()).set_layout(Layout::nhwc));
    }
  }
}

bool Operation::keep_layout(int count) {
  bool saves = false;
  bool possible = true;
  for (int i = 0; i < count; ++i) {
    const FileTensor found = scope_.get(tensor_index(i));
    if (!origin_) origin_ = found.origin;
    saves |= found.channels_first;
    possible &= found.channels_first || rank(i) == 4 || (found.stored.is_constant() && rank(i) < 4);
  }
  if (saves && possible) use_images(count);
  return saves && possible;
}

int64_t Operation::axis_of(int64_t axis) const {
  if (image_inputs_ == 0) return axis;
  if (axis < 0) axis += 4;
  check_index(axis, 4, "axis");
  return inverse_of(nhwc_to_nchw())[axis];
}

void Operation::set_output(const Term& term, int index) {
  const bool channels_first = image_inputs_ > 0;
  TensorDescriptor declared = output_descriptor(index);
  if (channels_first) declared = as_nchw(std::move(declared));
  Term stored = stored_as(term, declared);
  if (imaginary_part_.value_or(false) && is_complex(output_tensor(index))) {
    results_[index].value().imaginary = stored;
    return;
  }
  if (is_complex(output_tensor(index)) && !imaginary_part_) {
    fail(ErrorCode::unsupported, "output {} is complex, which is not supported here", index);
  }

  const std::string_view name = text_of(output_tensor(index).name());
  Quantization quantization = declared.quantization();
  if (stored.is_constant()) {
    stored.name = name;
  } else if (stored.slot->name().empty()) {
    file().spend(name.size());
    stored.slot->set_name(text("{}{}", name, channels_first ? "/nchw" : ""));
    stored.slot->set_descriptor(std::move(declared));
  }
  FileTensor& result = results_[index].emplace(stored, std::move(quantization));
  result.channels_first = channels_first;
  result.origin = origin_;
}

void Operation::set_output(const Term& term, schema::Activation activation) {
  set_output(activate(term, activation));
}

void Operation::set_outputs(const Terms& terms) {
  for (int index = 0; const Term& term : terms) set_output(term, index++);
}

void Operation::set_operand(FileTensor operand, int index) {
  output_index(index);
  results_[index] = std::move(operand);
}

void Operation::update(int index, const Term& term) {
  const int64_t target = tensor_index(index);
  if (!scope_.tensor(target).is_variable()) return;
  const TensorDescriptor declared = scope_.descriptor(target);
  scope_.set(target, FileTensor(stored_as(term, declared), declared.quantization()));
}

void Operation::finish() {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    std::optional<FileTensor>& result = results_[i];
    require(result.has_value(), "expected {} outputs, found {}", i, outputs_.size());
    scope_.set(outputs_[i], *std::move(result));
  }
}

Term activate(const Term& x, schema::Activation activation) {
  switch (activation) {
    case schema::Activation::none:
      return x;
    case schema::Activation::relu:
      return compute("Relu", {x});
    case schema::Activation::relu_n1_to_1:
      return clip(x, -1, 1);
    case schema::Activation::relu6:
      return clip(x, 0, 6);
    case schema::Activation::tanh:
      return compute("Tanh", {x});
  }
  fail(ErrorCode::unsupported, "the fused activation {} is not supported",
       static_cast<int>(activation));
}

Attributes window_attributes(schema::Padding padding, const Integers& strides) {
  if (padding == schema::Padding::valid) return {{"strides", strides}};
  if (padding == schema::Padding::same) return {{"strides", strides}, {"auto_pad", "SAME_UPPER"}};
  fail(ErrorCode::invalid_model, "the padding {} is unknown", static_cast<int>(padding));
}

Term clip(const Term& x, double low, double high) {
  return compute("Clip", {x, like(x, low), like(x, high)});
}

}  // namespace hunch::tflite
