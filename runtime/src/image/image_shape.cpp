#include "image/image_shape.h"

#include <algorithm>
#include <cmath>

#include "base/failure.h"
#include "base/limit_checks.h"
#include "image/checks.h"

namespace hunch {
namespace {

constexpr const char* requirement =
    "it needs float32, float16, uint8 or int8, shaped [1, C, H, W] or [1, H, W, C] with 1 to 4 "
    "channels and sides of 1 to 65536";

bool is_image_type(DataType type) {
  using enum DataType;
  return type == float32 || type == float16 || type == uint8 || type == int8;
}

/// An unknown rank is taken to be 4.
Shape declared_extents(const TensorDescriptor& descriptor) {
  if (!descriptor.has_shape()) return {-1, -1, -1, -1};
  std::array<int64_t, max_rank> extents{};
  const size_t rank = std::min(descriptor.shape().size(), extents.size());
  for (size_t i = 0; i < rank; ++i) extents[i] = descriptor.shape()[i].extent;
  return {std::span(extents).first(rank)};
}

/// Gives a dynamic `extent` the size that was asked for, or else `natural`.
void settle(int64_t& extent, int asked, int64_t natural, const char* name) {
  if (extent >= 0 && asked != 0 && asked != extent) {
    fail(ErrorCode::invalid_argument, "the options ask for {} {}, but the tensor's is fixed at {}",
         name, asked, extent);
  }
  if (extent < 0) extent = asked != 0 ? asked : natural;
}

}  // namespace

std::optional<ImageShape> find_image_shape(const Shape& shape, Layout layout) {
  const int rank = shape.rank();
  if (rank != 3 && (rank != 4 || shape[0] > 1)) return std::nullopt;
  if (std::ranges::count(shape, 0) > 0) return std::nullopt;
  const ImageShape first{Layout::nchw, shape[rank - 3], shape[rank - 2], shape[rank - 1]};
  const ImageShape last{Layout::nhwc, shape[rank - 1], shape[rank - 3], shape[rank - 2]};
  const auto likelihood = [&](const ImageShape& image) {
    if (image.channels > 4 || std::max(image.height, image.width) > max_image_side) return 0;
    if (image.channels < 0) return rank == 4 || layout != Layout::unspecified ? 1 : 0;
    return image.channels == 3 ? 3 : 2;
  };
  const bool is_last =
      layout == Layout::unspecified ? likelihood(last) > likelihood(first) : layout == Layout::nhwc;
  const ImageShape& image = is_last ? last : first;
  return likelihood(image) > 0 ? std::optional(image) : std::nullopt;
}

ImageShape require_image_shape(DataType type, const Shape& shape, Layout layout) {
  const std::optional<ImageShape> image = find_image_shape(shape, layout);
  if (!image || !shape.valid() || !is_image_type(type)) {
    fail(ErrorCode::invalid_argument, "{} {} is not an image: {}", to_string(type),
         to_string(shape), requirement);
  }
  return *image;
}

Layout expected_layout(const TensorDescriptor& descriptor, const TextureOptions& options) {
  if (options.layout != Layout::unspecified) return options.layout;
  if (descriptor.layout() != Layout::unspecified) return descriptor.layout();
  const auto image = find_image_shape(declared_extents(descriptor), Layout::unspecified);
  return image && image->channels > 0 ? image->layout : Layout::unspecified;
}

void check_port_options(const TensorDescriptor& descriptor, const TextureOptions& options) {
  check_options(options);
  const auto image =
      find_image_shape(declared_extents(descriptor), expected_layout(descriptor, options));
  if (image && image->channels > 0) effective_swizzle(options, static_cast<int>(image->channels));
}

TensorForm tensor_form(const ImageView& image, const TensorDescriptor& descriptor,
                       const TextureOptions& options, const Limits& limits) {
  check_image(image);
  check_image_size(limits, image.width, image.height);
  check_options(options);
  const DataType type =
      descriptor.data_type() == DataType::undefined ? DataType::float32 : descriptor.data_type();
  const Shape declared = declared_extents(descriptor);
  std::optional<ImageShape> found =
      find_image_shape(declared, expected_layout(descriptor, options));
  if (!found || !is_image_type(type)) {
    fail(ErrorCode::invalid_argument, "an image cannot become {}: {}", to_string(descriptor),
         requirement);
  }
  auto& [layout, channels, height, width] = *found;
  const Crop crop = effective_crop(image, options);
  const int named = swizzle_size(options);
  const int usual = image.format == PixelFormat::r8 ? 1 : 3;
  settle(channels, options.channels, named > 0 ? named : usual, "channel count");
  settle(height, options.height, std::max(std::llround(crop.height), 1LL), "height");
  settle(width, options.width, std::max(std::llround(crop.width), 1LL), "width");
  const Shape whole = layout == Layout::nchw ? Shape{1, channels, height, width}
                                             : Shape{1, height, width, channels};
  const Shape shape(std::span(whole.end() - declared.rank(), whole.end()));
  require_image_shape(type, shape, layout);
  check_image_size(limits, width, height);
  check_tensor_size(limits, type, shape);
  return {type, shape, layout};
}

}  // namespace hunch
