// OpenCL devices, and the game's own memory on them.
#include <algorithm>

#include "bindings/c/objects.h"
#include "bindings/c/textures.h"
#include "hunch/opencl.h"

using namespace hunch;
using namespace hunch::capi;

namespace {

static_assert(HUNCH_BACKEND_OPENCL == static_cast<int>(Backend::opencl) &&
              HUNCH_DEVICE_CPU == static_cast<int>(DeviceKind::cpu));

hunch_device from_device(const DeviceInfo& info) {
  hunch_device device{.memory_bytes = info.memory_bytes,
                      .kind = static_cast<int32_t>(info.kind),
                      .compute_units = info.compute_units,
                      .float64 = info.float64,
                      .gl_sharing = info.gl_sharing,
                      .device = info.device,
                      .context = info.context,
                      .queue = info.queue};
  write_text(device.name, info.name);
  write_text(device.vendor, info.vendor);
  write_text(device.platform, info.platform);
  write_text(device.version, info.version);
  write_text(device.driver, info.driver);
  return device;
}

DeviceImage to_device_image(const hunch_device_image* image) {
  required(image, "image");
  return {image->memory, image->width,  image->height,     to_pixel_format(image->format),
          image->pitch,  image->offset, to_yuv(image->yuv)};
}

}  // namespace

hunch_status hunch_count_devices(size_t* count) {
  return call(__func__, count, "count", [&] { return unwrap(opencl_devices()).size(); });
}

hunch_status hunch_describe_device(size_t index, hunch_device* device, size_t size) {
  return call(__func__, [&] {
    const std::vector<DeviceInfo> devices = unwrap(opencl_devices());
    check_index(index, devices.size());
    write_struct(device, size, from_device(devices[index]), "device");
  });
}

hunch_status hunch_context_device(hunch_context context, hunch_device* device, size_t size) {
  return call(__func__, [&] {
    const DeviceInfo info = unwrap(get<ContextObject>(context).context.opencl_device());
    write_struct(device, size, from_device(info), "device");
  });
}

hunch_status hunch_worker_bind_device_input(hunch_worker worker, hunch_binding input,
                                            const hunch_device_tensor* value) {
  return call(__func__, [&] {
    required(value, "value");
    const DeviceTensor tensor({value->buffer, value->offset},
                              to_enum(value->type, DataType::bfloat16, "data type"),
                              to_shape(value->shape, value->rank));
    unwrap(worker_of(worker).bind_device_input(BindingId{input}, tensor));
  });
}

hunch_status hunch_worker_bind_device_input_image(hunch_worker worker, hunch_binding input,
                                                  const hunch_device_image* image,
                                                  const hunch_texture_options* options,
                                                  hunch_mapping* mapping) {
  return call(__func__, [&] {
    const TextureOptions how = to_texture_options(options, worker, input);
    give_mapping(
        unwrap(worker_of(worker).bind_device_input(BindingId{input}, to_device_image(image), how)),
        mapping);
  });
}

hunch_status hunch_worker_bind_device_output(hunch_worker worker, hunch_binding output,
                                             void* buffer, size_t offset) {
  return call(__func__, [&] {
    unwrap(worker_of(worker).bind_device_output(BindingId{output}, DeviceBuffer{buffer, offset}));
  });
}

hunch_status hunch_worker_bind_device_output_image(hunch_worker worker, hunch_binding output,
                                                   const hunch_device_image* image,
                                                   const hunch_texture_options* options) {
  return call(__func__, [&] {
    const TextureOptions how = to_texture_options(options, worker, output);
    unwrap(worker_of(worker).bind_device_output(BindingId{output}, to_device_image(image), how));
  });
}

hunch_status hunch_worker_keep_on_device(hunch_worker worker, hunch_binding output) {
  return call(__func__, [&] { unwrap(worker_of(worker).keep_on_device(BindingId{output})); });
}

hunch_status hunch_worker_device_output(hunch_worker worker, hunch_binding output,
                                        hunch_device_tensor* value) {
  return call(__func__, [&] {
    hunch_device_tensor& found = result(value, "value");
    const DeviceTensor t = unwrap(worker_of(worker).device_output(BindingId{output}));
    found = {static_cast<int32_t>(t.type), t.shape.rank(), {}, t.data.buffer, t.data.offset};
    std::ranges::copy(t.shape, found.shape);
  });
}

hunch_status hunch_worker_enqueue(hunch_worker worker, void* after, uint64_t tag, void** done) {
  return call(__func__, done, "done",
              [&] { return unwrap(worker_of(worker).enqueue(after, tag)); });
}

hunch_status hunch_worker_tune(hunch_worker worker) {
  return call(__func__, [&] { unwrap(worker_of(worker).tune()); });
}
