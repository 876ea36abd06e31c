// Conversions outside a worker.
#include "hunch/texture.h"

#include "base/failure.h"
#include "image/conversion.h"
#include "image/image_shape.h"
#include "platform/cpu.h"
#include "platform/instruction_sets.h"

namespace hunch {
namespace {

ImageMapping run(const Conversion& conversion) {
  const kernels::Kernel kernel = choose_texture_kernel();
  const FlushDenormals flush;
  kernel(&conversion.args, {}, 0, conversion.tiles);
  return conversion.mapping;
}

}  // namespace

Result<ImageMapping> image_to_tensor(const ImageView& image, DataType type, const Shape& shape,
                                     std::span<std::byte> memory, const TextureOptions& options,
                                     const Quantization& quantization) {
  return guarded([&] {
    const TensorView tensor(type, shape, memory.data());
    if (memory.size() < tensor.size_bytes()) {
      fail(ErrorCode::invalid_argument, "{} {} needs {} bytes, but the memory has {}",
           to_string(type), to_string(shape), tensor.size_bytes(), memory.size());
    }
    return run(convert_inward(image, tensor, options.layout, options, quantization));
  });
}

Result<ImageTensor> image_to_tensor(const ImageView& image, const TensorDescriptor& descriptor,
                                    const TextureOptions& options, const Limits& limits) {
  return guarded([&] {
    const TensorForm form = tensor_form(image, descriptor, options, limits);
    const Tensor tensor = unwrap(Tensor::zeros(form.type, form.shape));
    return ImageTensor{tensor, run(convert_inward(image, tensor, form.layout, options,
                                                  descriptor.quantization()))};
  });
}

Status tensor_to_image(const TensorView& tensor, const MutableImageView& image,
                       const TextureOptions& options, const Quantization& quantization) {
  return guarded(
      [&] { run(convert_outward(tensor, options.layout, image, options, quantization)); });
}

}  // namespace hunch
