// Image files' pixels to tensors and back, through the runtime's texture conversion.
#pragma once

#include "hunch/texture.h"
#include "tools/io/image.h"

namespace hunch::io {

/// `image` as a value for `input`, which may also be of a float type that textures lack. Throws if
/// `input` cannot hold one image.
ImageTensor image_to_tensor(const Image& image, const TensorDescriptor& input,
                            TextureOptions options = {}, const Limits& limits = {});

/// Nothing unless `tensor` is shaped as one grey, RGB or RGBA image. Values are clamped. `layout`
/// is the one that the model declares.
std::optional<Image> tensor_to_image(const TensorView& tensor, Layout layout,
                                     TextureOptions options = {},
                                     const Quantization& quantization = {});

}  // namespace hunch::io
