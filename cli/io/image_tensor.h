// Images to tensors and back. Floats run from 0 to 1, and uint8 from 0 to 255.
#pragma once

#include "cli/io/image.h"
#include "hunch/tensor_descriptor.h"

namespace hunch::io {

/// `image` with the type, layout and channels of `input`, and resized bilinearly along each axis
/// that `input` fixes. Throws if `input` cannot hold one image.
Tensor image_to_tensor(const Image& image, const TensorDescriptor& input);

/// Nothing unless `tensor` is shaped as one grey, RGB or RGBA image. Values are clamped.
std::optional<Image> tensor_to_image(const TensorView& tensor, Layout layout);

}  // namespace hunch::io
