// Images, into tensors and workers and out of them.
#include "bindings/c/textures.h"

#include <algorithm>

#include "bindings/c/objects.h"
#include "internal.h"

using namespace hunch;
using namespace hunch::capi;

namespace {

static_assert(HUNCH_FORMAT_YUY2 == static_cast<int>(PixelFormat::yuy2) &&
              HUNCH_YUV_BT709_FULL == static_cast<int>(YuvEncoding::bt709_full));

ImageView to_source(const hunch_image* image) {
  required(image, "image");
  const ImageView view{
      image->data,  image->width,  image->height,       to_pixel_format(image->format),
      image->pitch, image->chroma, image->chroma_pitch, to_yuv(image->yuv)};
  if (image->bytes != 0 && image->bytes < bytes_at_data(view)) {
    fail(ErrorCode::invalid_argument, "a {}x{} {} image needs {} bytes, but this has {}",
         view.width, view.height, format_info(view.format).name, bytes_at_data(view), image->bytes);
  }
  return view;
}

MutableImageView to_target(const hunch_image* image) {
  const ImageView view = to_source(image);
  return {image->data, view.width, view.height, view.format, view.pitch};
}

void move_points(const hunch_mapping* given, float* points, size_t count,
                 Point (ImageMapping::*move)(Point) const) {
  required(given, "mapping");
  const ImageMapping mapping{given->width, given->height, std::to_array(given->matrix)};
  if (count > 0) required(points, "points");
  for (size_t i = 0; i < count; ++i, points += 2) {
    const Point moved = (mapping.*move)({points[0], points[1]});
    points[0] = moved.x;
    points[1] = moved.y;
  }
}

}  // namespace

namespace hunch::capi {

void give_mapping(const ImageMapping& found, hunch_mapping* mapping) {
  if (mapping == nullptr) return;
  *mapping = {found.width, found.height};
  std::ranges::copy(found.matrix, mapping->matrix);
}

}  // namespace hunch::capi

hunch_status hunch_image_to_tensor(const hunch_image* image, const hunch_view* form, void* memory,
                                   size_t bytes, const hunch_texture_options* options,
                                   hunch_mapping* mapping) {
  return call(__func__, [&] {
    const TensorView tensor = to_view(form, "form");
    give_mapping(
        unwrap(image_to_tensor(to_source(image), tensor.type, tensor.shape,
                               bytes_at(memory, bytes, "memory"), to_texture_options(options))),
        mapping);
  });
}

hunch_status hunch_tensor_to_image(const hunch_view* tensor, const hunch_image* image,
                                   const hunch_texture_options* options) {
  return call(__func__, [&] {
    unwrap(
        tensor_to_image(to_view(tensor, "tensor"), to_target(image), to_texture_options(options)));
  });
}

hunch_status hunch_map_to_image(const hunch_mapping* mapping, float* points, size_t count) {
  return call(__func__, [&] { move_points(mapping, points, count, &ImageMapping::to_image); });
}

hunch_status hunch_map_to_tensor(const hunch_mapping* mapping, float* points, size_t count) {
  return call(__func__, [&] { move_points(mapping, points, count, &ImageMapping::to_tensor); });
}

hunch_status hunch_worker_set_image(hunch_worker worker, hunch_binding input,
                                    const hunch_image* image, const hunch_texture_options* options,
                                    hunch_mapping* mapping) {
  return call(__func__, [&] {
    give_mapping(unwrap(worker_of(worker).set_input(BindingId{input}, to_source(image),
                                                    to_texture_options(options, worker, input))),
                 mapping);
  });
}

hunch_status hunch_worker_bind_image(hunch_worker worker, hunch_binding output,
                                     const hunch_image* image,
                                     const hunch_texture_options* options) {
  return call(__func__, [&] {
    unwrap(worker_of(worker).bind_output(BindingId{output}, to_target(image),
                                         to_texture_options(options, worker, output)));
  });
}
