// What a model declares about a tensor before it has any elements.
//
//   auto image = hunch::TensorDescriptor()
//                    .set_data_type(hunch::DataType::float32)
//                    .set_shape({"batch", 3, 224, 224})
//                    .set_layout(hunch::Layout::nchw);
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <vector>

#include "hunch/tensor.h"
#include "hunch/xlib_names.h"

namespace hunch {

/// A fixed extent, or a dynamic one, which may have a name.
struct Dimension {
  static constexpr int64_t dynamic = -1;

  int64_t extent = dynamic;
  std::string name;

  Dimension() = default;
  template <std::integral T>
  Dimension(T extent) : extent(static_cast<int64_t>(extent)) {}
  Dimension(std::string name) : name(std::move(name)) {}
  Dimension(const char* name) : name(name) {}

  bool is_dynamic() const { return extent < 0; }
  bool operator==(const Dimension& other) const = default;
};

/// Tells tools and texture conversion where the channels are. It never changes a layer's meaning.
enum class Layout : uint8_t { unspecified, nchw, nhwc };

/// Where a tensor is meant to live.
enum class Target : uint8_t { unspecified, cpu, gpu };

/// real = scale * (stored - zero_point). One pair for the tensor, or one per index along `axis`.
struct Quantization {
  std::vector<float> scales;  // empty: not quantised
  std::vector<int64_t> zero_points;
  std::optional<int> axis;

  bool operator==(const Quantization& other) const = default;
};

/// Writes the real value of each element of `tensor`, which may be of any type. `values` may be
/// longer than that. Does not allocate.
Status to_floats(const TensorView& tensor, const Quantization& quantization,
                 std::span<float> values);
/// Writes the elements of `floats`, which may be of any floating-point type, into `memory` as
/// `type`. Integers are rounded with ties to even and saturate, and NaN becomes the zero point.
/// Does not allocate.
Status from_floats(const TensorView& floats, const Quantization& quantization, DataType type,
                   std::span<std::byte> memory);

class TensorDescriptor {
 public:
  /// Unknown type, unknown rank.
  TensorDescriptor() = default;
  TensorDescriptor(DataType type, std::vector<Dimension> shape)
      : type_(type), has_shape_(true), shape_(std::move(shape)) {}
  explicit TensorDescriptor(const TensorView& tensor);

  DataType data_type() const { return type_; }
  /// False if not even the rank is known.
  bool has_shape() const { return has_shape_; }
  const std::vector<Dimension>& shape() const { return shape_; }
  Layout layout() const { return layout_; }
  const Quantization& quantization() const { return quantization_; }
  /// Whether the elements are integers that stand for real values.
  bool is_quantized() const;
  Target target() const { return target_; }

  TensorDescriptor& set_data_type(DataType type);
  TensorDescriptor& set_shape(std::vector<Dimension> shape);
  TensorDescriptor& clear_shape();
  TensorDescriptor& set_layout(Layout layout);
  TensorDescriptor& set_quantization(Quantization quantization);
  TensorDescriptor& set_target(Target target);

  /// The shape, if every dimension is fixed.
  std::optional<Shape> fixed_shape() const;
  /// Whether `shape` has the declared rank and fixed extents.
  bool accepts(const Shape& shape) const;

  bool operator==(const TensorDescriptor& other) const = default;

 private:
  DataType type_ = DataType::undefined;
  Layout layout_ = Layout::unspecified;
  Target target_ = Target::unspecified;
  bool has_shape_ = false;
  std::vector<Dimension> shape_;
  Quantization quantization_;
};

/// "float32 [batch, 3, ?, ?]"
std::string to_string(const TensorDescriptor& descriptor);

}  // namespace hunch
