#include "tflite/tensors.h"

#include <algorithm>
#include <cmath>

namespace hunch::tflite {
namespace {

using schema::ElementType;

struct StoredType {
  ElementType stored;
  DataType type;
  int bits = 0;  // if fewer than 8
};

constexpr StoredType stored_types[] = {
    {ElementType::float32, DataType::float32},    {ElementType::float16, DataType::float16},
    {ElementType::float64, DataType::float64},    {ElementType::bfloat16, DataType::bfloat16},
    {ElementType::int8, DataType::int8},          {ElementType::uint8, DataType::uint8},
    {ElementType::int16, DataType::int16},        {ElementType::uint16, DataType::uint16},
    {ElementType::int32, DataType::int32},        {ElementType::uint32, DataType::uint32},
    {ElementType::int64, DataType::int64},        {ElementType::uint64, DataType::uint64},
    {ElementType::boolean, DataType::boolean},    {ElementType::complex64, DataType::float32},
    {ElementType::complex128, DataType::float64}, {ElementType::int4, DataType::int8, 4},
    {ElementType::uint4, DataType::uint8, 4},     {ElementType::int2, DataType::int8, 2},
};

const StoredType& stored_type(const schema::Tensor& tensor) {
  const auto* found = std::ranges::find(stored_types, tensor.type(), &StoredType::stored);
  if (found != std::end(stored_types)) return *found;
  const std::string name = schema::EnumNameElementType(tensor.type());
  fail(ErrorCode::unsupported, "the element type '{}' is not supported",
       name.empty() ? text("{}", static_cast<int>(tensor.type())) : name);
}

Integers extents_of(const flatbuffers::Vector<int32_t>* stored) {
  require_supported(count_of(stored) <= max_rank, "the rank should be at most {}, but is {}",
                    max_rank, count_of(stored));
  return numbers_of(stored);
}

bool fits(int64_t number, DataType type) {
  const int bits = 8 * static_cast<int>(std::min<size_t>(size_of(type), 4));
  const bool is_signed = type == DataType::int8 || type == DataType::int16 ||
                         type == DataType::int32 || type == DataType::int64;
  const int64_t lowest = is_signed ? -(int64_t{1} << (bits - 1)) : 0;
  return number >= lowest && number < lowest + (int64_t{1} << bits);
}

Quantization quantization_of(File& file, const schema::Tensor& tensor, DataType type) {
  const schema::Quantization* stored = tensor.quantization();
  // Converters leave the ranges that they measured on tensors that they did not quantise.
  if (!stored || is_floating_point(type) || type == DataType::boolean) return {};
  if (stored->details_type() != schema::QuantizationDetails::NONE &&
      !stored->details_as_BlockQuantization()) {
    fail(ErrorCode::unsupported, "custom and multi-axis quantisation are not supported");
  }
  Quantization result{file.read<float>(stored->scales()), file.read(stored->zero_points())};
  const size_t count = result.scales.size();
  if (count == 0 || (count == 1 && result.scales[0] == 0)) return {};
  if (result.zero_points.size() <= 1) {
    result.zero_points.resize(count, result.zero_points.empty() ? 0 : result.zero_points[0]);
  }
  require(result.zero_points.size() == count, "it has {} scales, but {} zero points", count,
          result.zero_points.size());
  for (size_t i = 0; i < count; ++i) {
    require(std::isfinite(result.scales[i]) && fits(result.zero_points[i], type),
            "{} cannot have the scale {} and the zero point {}", to_string(type), result.scales[i],
            result.zero_points[i]);
  }
  if (count == 1) return result;
  // The bias of a depthwise convolution often names the axis of the weights.
  const Integers shape = extents_of(tensor.shape());
  const int axis = shape.size() == 1 ? 0 : stored->axis();
  if (axis < 0 || axis >= std::ssize(shape) || shape[axis] != std::ssize(result.scales)) {
    fail(ErrorCode::invalid_model, "it has {} scales for axis {} of the shape [{}]", count, axis,
         join(shape));
  }
  result.axis = axis;
  return result;
}

/// One byte for each element. The first lies in the lowest bits.
void widen(std::span<const std::byte> packed, const StoredType& type, std::span<std::byte> bytes) {
  const size_t per_byte = 8 / static_cast<size_t>(type.bits);
  const int sign = type.type == DataType::int8 ? 1 << (type.bits - 1) : 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const int shift = static_cast<int>(i % per_byte) * type.bits;
    const int field = std::to_integer<int>(packed[i / per_byte] >> shift) & ((1 << type.bits) - 1);
    bytes[i] = static_cast<std::byte>((field ^ sign) - sign);
  }
}

}  // namespace

bool is_complex(const schema::Tensor& tensor) {
  return tensor.type() == ElementType::complex64 || tensor.type() == ElementType::complex128;
}

TensorDescriptor descriptor_of(File& file, const schema::Tensor& tensor) {
  const DataType type = stored_type(tensor).type;
  std::vector<Dimension> shape;
  const auto* signature = tensor.shape_signature();
  for (const int64_t extent : extents_of(count_of(signature) > 0 ? signature : tensor.shape())) {
    shape.emplace_back(std::max(extent, Dimension::dynamic));
  }
  return TensorDescriptor(type, std::move(shape))
      .set_quantization(quantization_of(file, tensor, type));
}

Tensor Constants::read(const schema::Tensor& tensor) {
  if (const auto known = tensors_.find(&tensor); known != tensors_.end()) return known->second;
  const std::span<const std::byte> data = file_.data_of(tensor);
  Integers extents = extents_of(tensor.shape());
  if (is_complex(tensor)) extents.push_back(2);
  const Shape shape(extents);
  if (data.empty() && shape.count() != 0 && !tensor.sparsity()) return {};
  if (!shape.valid()) {
    fail(ErrorCode::invalid_model, "a constant cannot have the shape [{}]", join(extents));
  }

  const Tensor all = elements(tensor, data);
  if (const schema::Sparsity* sparsity = tensor.sparsity()) {
    return tensors_[&tensor] = densify(file_, *sparsity, shape, all);
  }
  const StoredType& type = stored_type(tensor);
  const int64_t spare = all.count() - shape.count();
  if (spare < 0 || spare >= (type.bits == 0 ? 1 : 8 / type.bits)) {
    fail(ErrorCode::invalid_model, "{} {} should have {} elements, but has {}",
         to_string(type.type), to_string(shape), shape.count(), all.count());
  }
  return tensors_[&tensor] = unwrap(Tensor::borrow({type.type, shape, all.bytes().data()},
                                                   std::make_shared<const Tensor>(all)));
}

Tensor Constants::elements(const schema::Tensor& tensor, std::span<const std::byte> data) {
  Tensor& all = elements_[{data.data(), data.size(), tensor.type()}];
  if (all.data_type() != DataType::undefined) return all;
  const StoredType& type = stored_type(tensor);
  const uint64_t count =
      type.bits == 0 ? data.size() / size_of(type.type) : uint64_t{data.size()} * 8 / type.bits;
  file_.budget().spend_on_tensor(type.type, {static_cast<int64_t>(count)});
  all = unwrap(Tensor::zeros(type.type, {static_cast<int64_t>(count)}));
  const std::span<std::byte> bytes = all.mutable_bytes();
  if (type.bits != 0) {
    widen(data, type, bytes);
  } else if (type.type == DataType::boolean) {
    std::ranges::transform(data, bytes.begin(),
                           [](std::byte b) { return static_cast<std::byte>(b != std::byte{0}); });
  } else {
    std::ranges::copy(data.first(bytes.size()), bytes.begin());
  }
  return all;
}

}  // namespace hunch::tflite
