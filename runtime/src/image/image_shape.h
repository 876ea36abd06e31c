// Which axes of a tensor are an image's.
#pragma once

#include "hunch/texture.h"

namespace hunch {

/// A negative extent is a dynamic one.
struct ImageShape {
  Layout layout = Layout::nchw;
  int64_t channels = 0;
  int64_t height = 0;
  int64_t width = 0;
};

/// Nothing if `shape`, in which negative extents are dynamic, cannot hold one image.
std::optional<ImageShape> find_image_shape(const Shape& shape, Layout layout);

/// Throws unless a tensor of `type` and `shape` is one image that can be converted.
ImageShape require_image_shape(DataType type, const Shape& shape, Layout layout);

/// The layout that `options` or `descriptor` state, or that the declared extents imply. It is
/// `unspecified` if they leave it open.
Layout expected_layout(const TensorDescriptor& descriptor, const TextureOptions& options);

/// Throws unless `options` are valid, and suit the channels that `descriptor` fixes, if it does.
void check_port_options(const TensorDescriptor& descriptor, const TextureOptions& options);

struct TensorForm {
  DataType type = DataType::undefined;
  Shape shape;
  Layout layout = Layout::nchw;
};

/// The tensor that `image` becomes where `descriptor` is declared. Throws if there is none.
TensorForm tensor_form(const ImageView& image, const TensorDescriptor& descriptor,
                       const TextureOptions& options, const Limits& limits = {});

}  // namespace hunch
