#include "onnx/tensors.h"

#include "onnx/external_data.h"
#include "onnx/wire.h"

namespace hunch::onnx {
namespace {

constexpr std::pair<int64_t, const char*> unsupported_types[] = {
    {8, "string"},          {14, "complex64"},  {15, "complex128"},     {17, "float8e4m3fn"},
    {18, "float8e4m3fnuz"}, {19, "float8e5m2"}, {20, "float8e5m2fnuz"}, {21, "uint4"},
    {22, "int4"},           {23, "float4e2m1"}, {24, "float8e8m0"},     {25, "uint2"},
    {26, "int2"},
};

bool is_supported(int64_t onnx_type) {
  return onnx_type > 0 && onnx_type <= UINT8_MAX && size_of(static_cast<DataType>(onnx_type)) > 0;
}

void check_rank(size_t rank) {
  require_supported(rank <= max_rank, "rank {} is not supported; the highest is {}", rank,
                    max_rank);
}

Shape to_shape(const std::vector<int64_t>& dims) {
  check_rank(dims.size());
  const Shape shape{std::span(dims)};
  if (!shape.valid()) fail(ErrorCode::bad_format, "[{}] is not a valid shape", join(dims));
  return shape;
}

/// Reads the field `number`. T is the type on the wire, whose low bytes are the element.
template <class T>
Tensor read_typed(const TensorProto& proto, const TensorView& layout, uint32_t number) {
  const auto each_value = [&](auto take) {
    for_each_field(proto.message, [&](Field& field) {
      if (field.number() == number) field.each<T>(take);
    });
  };
  int64_t found = 0;
  each_value([&](T /*value*/) { ++found; });
  if (found != layout.shape.count()) {
    fail(ErrorCode::bad_format, "expected {} values for {}, found {}", layout.shape.count(),
         to_string(TensorDescriptor(layout)), found);
  }
  Tensor tensor = unwrap(Tensor::zeros(layout.type, layout.shape));
  std::byte* out = tensor.mutable_bytes().data();
  const size_t size = size_of(layout.type);
  each_value([&](T value) {
    if (layout.type == DataType::boolean) value = static_cast<T>(value != 0);
    std::memcpy(out, &value, size);
    out += size;
  });
  return tensor;
}

Tensor read_raw(std::string_view raw, const TensorView& layout) {
  if (raw.size() != layout.size_bytes()) {
    fail(ErrorCode::bad_format, "expected {} bytes for {}, found {}", layout.size_bytes(),
         to_string(TensorDescriptor(layout)), raw.size());
  }
  return unwrap(Tensor::copy_of({layout.type, layout.shape, raw.data()}));
}

Tensor read_elements(const TensorProto& proto, const TensorView& layout, std::string_view folder) {
  if (proto.is_external) return read_external_tensor(proto, layout, folder);
  if (proto.raw_data && !proto.raw_data->empty()) return read_raw(*proto.raw_data, layout);
  enum { floats = 4, int32s = 5, int64s = 7, doubles = 10, uint64s = 11 };  // TensorProto's fields
  const DataType type = layout.type;
  if (type == DataType::float32) return read_typed<float>(proto, layout, floats);
  if (type == DataType::float64) return read_typed<double>(proto, layout, doubles);
  if (type == DataType::int64) return read_typed<int64_t>(proto, layout, int64s);
  if (type == DataType::uint32 || type == DataType::uint64) {
    return read_typed<int64_t>(proto, layout, uint64s);
  }
  return read_typed<int64_t>(proto, layout, int32s);  // 16-bit floats too, as their bits
}

/// The place of one sparse value, given as an offset or as one coordinate per axis.
size_t dense_offset(std::span<const int64_t> index, const Shape& extents) {
  int64_t offset = 0;
  for (int axis = 0; axis < extents.rank(); ++axis) {
    const int64_t coordinate = index[static_cast<size_t>(axis)];
    if (coordinate < 0 || coordinate >= extents[axis]) {
      fail(ErrorCode::bad_format, "sparse index [{}] is outside {}", join(index),
           to_string(extents));
    }
    offset = offset * extents[axis] + coordinate;
  }
  return static_cast<size_t>(offset);
}

}  // namespace

DataType to_data_type(int64_t onnx_type) {
  if (is_supported(onnx_type)) return static_cast<DataType>(onnx_type);
  if (onnx_type == 0) fail(ErrorCode::bad_format, "it has no element type");
  for (const auto& [number, name] : unsupported_types) {
    if (number == onnx_type) fail(ErrorCode::unsupported, "element type {} is not supported", name);
  }
  fail(ErrorCode::unsupported, "element type number {} is unknown", onnx_type);
}

TensorDescriptor port_descriptor(const ValueInfoProto& value) {
  if (value.non_tensor) {
    fail(ErrorCode::unsupported, "it is {}; a model's inputs and outputs must be dense tensors",
         value.non_tensor);
  }
  if (value.data_type != 0) to_data_type(value.data_type);
  if (value.shape) check_rank(value.shape->size());
  return hint_descriptor(value);
}

TensorDescriptor hint_descriptor(const ValueInfoProto& value) {
  TensorDescriptor descriptor;
  if (is_supported(value.data_type)) descriptor.set_data_type(to_data_type(value.data_type));
  if (value.shape && value.shape->size() <= max_rank) descriptor.set_shape(*value.shape);
  return descriptor;
}

Tensor read_tensor(const TensorProto& proto, std::string_view folder) {
  if (proto.is_segment) fail(ErrorCode::unsupported, "tensors in segments are not supported");
  const DataType type = to_data_type(proto.data_type);
  Tensor tensor = read_elements(proto, {type, to_shape(proto.dims), nullptr}, folder);
  if (type == DataType::boolean) {
    for (std::byte& byte : tensor.mutable_bytes()) byte = std::byte{byte != std::byte{0}};
  }
  return tensor;
}

const Tensor& TensorCache::get(const StoredTensor& stored) {
  Tensor& tensor = tensors_[&stored];
  if (tensor.data_type() == DataType::undefined) {
    tensor = stored.indices ? read_sparse(stored) : read(stored.values);
  }
  return tensor;
}

Tensor TensorCache::read(const TensorProto& proto) {
  budget_.spend_on_tensor(to_data_type(proto.data_type), to_shape(proto.dims));
  return read_tensor(proto, folder_);
}

Tensor TensorCache::read_sparse(const StoredTensor& stored) {
  const Tensor values = read(stored.values);
  const TensorView layout(values.data_type(), to_shape(stored.dense_dims), nullptr);
  budget_.spend_on_tensor(layout.type, layout.shape);
  Tensor dense = unwrap(Tensor::zeros(layout.type, layout.shape));
  if (values.count() == 0) return dense;

  const Tensor indices = read(*stored.indices);
  const bool is_linear = indices.shape() == Shape{values.count()};
  if (indices.data_type() != DataType::int64 ||
      (!is_linear && indices.shape() != Shape{values.count(), layout.shape.rank()})) {
    fail(ErrorCode::bad_format, "expected sparse indices of int64 [{0}] or [{0}, {1}], found {2}",
         values.count(), layout.shape.rank(), to_string(TensorDescriptor(indices.view())));
  }
  const Shape extents = is_linear ? Shape{layout.shape.count()} : layout.shape;
  const auto rank = static_cast<size_t>(extents.rank());
  const size_t size = size_of(layout.type);
  for (size_t i = 0; i < static_cast<size_t>(values.count()); ++i) {
    const size_t offset = dense_offset(indices.as<int64_t>().subspan(i * rank, rank), extents);
    std::memcpy(&dense.mutable_bytes()[offset * size], &values.bytes()[i * size], size);
  }
  return dense;
}

}  // namespace hunch::onnx
