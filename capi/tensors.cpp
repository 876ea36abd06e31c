// Tensors and textures.
#include <algorithm>

#include "capi/objects.h"
#include "hunch/texture.h"
#include "hunch/typed_tensor.h"

using namespace hunch;
using namespace hunch::capi;

namespace {

static_assert(HUNCH_FORMAT_YUY2 == static_cast<int>(PixelFormat::yuy2) &&
              HUNCH_YUV_BT709_FULL == static_cast<int>(YuvEncoding::bt709_full) &&
              HUNCH_CHANNEL_LUMA == static_cast<int>(Channel::luma) &&
              HUNCH_LAYOUT_NHWC == static_cast<int>(Layout::nhwc));

struct TensorObject : Object {
  static constexpr Kind kind = Kind::tensor;
  explicit TensorObject(AnyTensor made) : tensor(std::move(made)) {}

  AnyTensor tensor;
};

AnyTensor& tensor_of(hunch_tensor handle) { return get<TensorObject>(handle).tensor; }

constexpr hunch_texture_options texture_defaults{.deviation = {1, 1, 1, 1}, .fill = {0, 0, 0, 1}};

TextureOptions to_options(const hunch_texture_options* given) {
  const hunch_texture_options o = read_options(given, texture_defaults);
  TextureOptions options{
      .layout = to_enum(o.layout, Layout::nhwc, "layout"),
      .width = o.width,
      .height = o.height,
      .channels = o.channels,
      .flip_y = o.flip_y != 0,
      .image_space = to_enum(o.image_space, ColorSpace::linear, "colour space"),
      .tensor_space = to_enum(o.tensor_space, ColorSpace::linear, "colour space"),
      .scale = o.scale,
      .mean = std::to_array(o.mean),
      .deviation = std::to_array(o.deviation),
      .crop = {o.crop[0], o.crop[1], o.crop[2], o.crop[3], o.crop_angle},
      .fit = to_enum(o.fit, Fit::letterbox, "fit"),
      .fill = std::to_array(o.fill)};
  std::ranges::transform(o.swizzle, options.swizzle.begin(), [](int32_t channel) {
    return to_enum(channel, Channel::luma, "channel");
  });
  return options;
}

MutableImageView to_target(const hunch_image* image) {
  required(image, "image");
  return {image->data, image->width, image->height,
          to_enum(image->format, PixelFormat::yuy2, "pixel format"), image->pitch};
}

ImageView to_source(const hunch_image* image) {
  ImageView view = to_target(image);
  view.chroma = image->chroma;
  view.chroma_pitch = image->chroma_pitch;
  view.yuv = to_enum(image->yuv, YuvEncoding::bt709_full, "YUV encoding");
  return view;
}

void give_mapping(const ImageMapping& found, hunch_mapping* mapping) {
  if (mapping == nullptr) return;
  *mapping = {found.width, found.height};
  std::ranges::copy(found.matrix, mapping->matrix);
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

hunch_status hunch_tensor_create(const hunch_view* view, hunch_tensor* tensor) {
  return call(__func__, [&] {
    hunch_tensor& made = result(tensor, "tensor");
    const TensorView v = to_view(view, "view");
    made = make_handle<TensorObject>(
        AnyTensor(unwrap(v.data ? Tensor::copy_of(v) : Tensor::zeros(v.type, v.shape))));
  });
}

hunch_status hunch_tensor_create_without_data(const hunch_view* view, hunch_tensor* tensor) {
  return call(__func__, [&] {
    hunch_tensor& made = result(tensor, "tensor");
    const TensorView v = to_view(view, "view");
    made = make_handle<TensorObject>(unwrap(AnyTensor::without_data(v.type, v.shape)));
  });
}

hunch_status hunch_worker_output_tensor(hunch_worker worker, hunch_binding output,
                                        hunch_tensor* tensor) {
  return call(__func__, [&] {
    hunch_tensor& made = result(tensor, "tensor");
    made = make_handle<TensorObject>(
        unwrap(AnyTensor::of_output(worker_of(worker), BindingId{output})));
  });
}

hunch_status hunch_tensor_upload(hunch_tensor tensor, const void* data, size_t bytes) {
  return call(__func__,
              [&] { unwrap(tensor_of(tensor).upload_bytes(bytes_at(data, bytes, "data"))); });
}

hunch_status hunch_tensor_reshape(hunch_tensor tensor, const int64_t* shape, int32_t rank) {
  return call(__func__, [&] { unwrap(tensor_of(tensor).reshape(to_shape(shape, rank))); });
}

hunch_status hunch_tensor_describe(hunch_tensor tensor, hunch_view* view) {
  return call(__func__, [&] {
    const AnyTensor& found = tensor_of(tensor);
    const Shape shape = found.shape();
    result(view, "view") = from_view({found.data_type(), shape, nullptr});
    if (!shape.valid()) view->rank = -1;
  });
}

hunch_status hunch_tensor_view(hunch_tensor tensor, hunch_view* view) {
  return call(__func__, [&] {
    hunch_view& found = result(view, "view");
    found = from_view(unwrap(tensor_of(tensor).view()));
  });
}

hunch_status hunch_tensor_buffer(hunch_tensor tensor, hunch_buffer* buffer) {
  return call(__func__, [&] {
    hunch_buffer& found = result(buffer, "buffer");
    const BackendBuffer b = unwrap(tensor_of(tensor).buffer());
    found = {static_cast<int32_t>(b.backend), b.handle, b.offset, b.size};
  });
}

hunch_status hunch_tensor_is_pending(hunch_tensor tensor, int32_t* pending) {
  return call(__func__, [&] { result(pending, "pending") = tensor_of(tensor).is_pending(); });
}

hunch_status hunch_tensor_complete(hunch_tensor tensor) {
  return call(__func__, [&] { unwrap(tensor_of(tensor).complete_pending_operations()); });
}

hunch_status hunch_tensor_readback(hunch_tensor tensor, int32_t wait, hunch_tensor* clone) {
  return call(__func__, [&] {
    hunch_tensor& made = result(clone, "clone");
    AnyTensor& source = tensor_of(tensor);
    made = make_handle<TensorObject>(
        unwrap(wait != 0 ? source.readback_and_clone() : source.readback_and_clone_async()));
  });
}

hunch_status hunch_texture_options_init(hunch_texture_options* options, size_t size) {
  return init_options(__func__, options, size, texture_defaults);
}

hunch_status hunch_image_to_tensor(const hunch_image* image, const hunch_view* form, void* memory,
                                   size_t bytes, const hunch_texture_options* options,
                                   hunch_mapping* mapping) {
  return call(__func__, [&] {
    const TensorView tensor = to_view(form, "form");
    give_mapping(unwrap(image_to_tensor(to_source(image), tensor.type, tensor.shape,
                                        bytes_at(memory, bytes, "memory"), to_options(options))),
                 mapping);
  });
}

hunch_status hunch_tensor_to_image(const hunch_view* tensor, const hunch_image* image,
                                   const hunch_texture_options* options) {
  return call(__func__, [&] {
    unwrap(tensor_to_image(to_view(tensor, "tensor"), to_target(image), to_options(options)));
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
                                                    to_options(options))),
                 mapping);
  });
}

hunch_status hunch_worker_bind_image(hunch_worker worker, hunch_binding output,
                                     const hunch_image* image,
                                     const hunch_texture_options* options) {
  return call(__func__, [&] {
    unwrap(worker_of(worker).bind_output(BindingId{output}, to_target(image), to_options(options)));
  });
}
