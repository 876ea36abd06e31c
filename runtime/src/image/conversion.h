// Turns an image, a tensor and options into the texture kernel's arguments. Throws if they do not
// fit together, and otherwise does not allocate.
#pragma once

#include "hunch/texture.h"
#include "kernels/cpu/texture_args.h"

namespace hunch {

struct Conversion {
  kernels::TextureArgs args{};
  int64_t tiles = 0;
  float tile_ns = 0;  // estimated
  ImageMapping mapping;
};

/// Checks all that `convert_inward` does but the tensor's memory, and returns its mapping.
ImageMapping map_inward(const ImageView& image, DataType type, const Shape& shape, Layout layout,
                        const TextureOptions& options, const Quantization& quantization);
/// The kernel writes to `tensor.data`. `layout` stands in for the one in `options`.
Conversion convert_inward(const ImageView& image, const TensorView& tensor, Layout layout,
                          const TextureOptions& options, const Quantization& quantization);
Conversion convert_outward(const TensorView& tensor, Layout layout, const MutableImageView& image,
                           const TextureOptions& options, const Quantization& quantization);

}  // namespace hunch
