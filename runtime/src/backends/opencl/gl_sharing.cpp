#include "backends/opencl/gl_sharing.h"

#include "platform/library.h"

namespace hunch::opencl {
namespace {

struct WindowSystem {
  const char* library;
  const char* current_context;
  const char* current_display;
  cl_context_properties display_property;
};

constexpr WindowSystem window_systems[] = {
    {"opengl32.dll", "wglGetCurrentContext", "wglGetCurrentDC", CL_WGL_HDC_KHR},
    {"libGL.so.1", "glXGetCurrentContext", "glXGetCurrentDisplay", CL_GLX_DISPLAY_KHR},
    {"libEGL.so.1", "eglGetCurrentContext", "eglGetCurrentDisplay", CL_EGL_DISPLAY_KHR},
    {"libEGL.so", "eglGetCurrentContext", "eglGetCurrentDisplay", CL_EGL_DISPLAY_KHR}};

cl_platform_id platform_of(const Api& api, const DeviceInfo& device) {
  return query<cl_platform_id>(api.clGetDeviceInfo, static_cast<cl_device_id>(device.device),
                               CL_DEVICE_PLATFORM);
}

std::array<cl_context_properties, 7> sharing_properties(cl_platform_id platform,
                                                        const GlContext& gl) {
  return {CL_CONTEXT_PLATFORM,
          reinterpret_cast<cl_context_properties>(platform),
          CL_GL_CONTEXT_KHR,
          gl.context,
          gl.display_property,
          gl.display,
          0};
}

}  // namespace

std::optional<GlContext> current_gl_context() {
  for (const WindowSystem& system : window_systems) {
    const Result<void*> library = guarded([&] { return load_library(system.library); });
    const auto ask = [&](const char* name) -> cl_context_properties {
      const auto function = reinterpret_cast<void*(CL_API_CALL*)()>(find_symbol(*library, name));
      return function ? reinterpret_cast<cl_context_properties>(function()) : 0;
    };
    if (!library || ask(system.current_context) == 0) continue;
    return GlContext{ask(system.current_context), system.display_property,
                     ask(system.current_display)};
  }
  return std::nullopt;
}

bool draws_for(const Api& api, const DeviceInfo& device, const GlContext& gl) {
  if (!device.gl_sharing) return false;
  cl_platform_id platform = platform_of(api, device);
  const auto ask = reinterpret_cast<decltype(&clGetGLContextInfoKHR)>(
      api.clGetExtensionFunctionAddressForPlatform(platform, "clGetGLContextInfoKHR"));
  // Another vendor's platform fails, or answers with no device.
  void* current = nullptr;
  return ask &&
         ask(sharing_properties(platform, gl).data(), CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR,
             sizeof current, static_cast<void*>(&current), nullptr) == CL_SUCCESS &&
         current == device.device;
}

cl_context create_shared_context(const Api& api, const DeviceInfo& device, const GlContext& gl) {
  if (!device.gl_sharing) return nullptr;
  const auto id = static_cast<cl_device_id>(device.device);
  return api.clCreateContext(sharing_properties(platform_of(api, device), gl).data(), 1, &id,
                             nullptr, nullptr, nullptr);
}

ClSharedTexture::ClSharedTexture(const Device& device, uint32_t target, uint32_t texture)
    : device_(device) {
  const Api& api = device.api();
  cl_int status = CL_SUCCESS;
  image_ = {
      api.clCreateFromGLTexture(device.context(), CL_MEM_READ_WRITE, target, 0, texture, &status),
      api.clReleaseMemObject};
  check(status, "share the texture");
  queue_ = {api.clCreateCommandQueue(device.context(), device.id(), 0, &status),
            api.clReleaseCommandQueue};
  check(status, "make a queue");
  size_[0] = query<size_t>(api.clGetImageInfo, image_.get(), CL_IMAGE_WIDTH);
  size_[1] = query<size_t>(api.clGetImageInfo, image_.get(), CL_IMAGE_HEIGHT);
}

DeviceMemory ClSharedTexture::make_twin() const {
  const Api& api = device_.api();
  const auto format = query<cl_image_format>(api.clGetImageInfo, image_.get(), CL_IMAGE_FORMAT);
  const cl_image_desc form{CL_MEM_OBJECT_IMAGE2D, size_[0], size_[1]};
  cl_int status = CL_SUCCESS;
  Handle<cl_mem> twin(
      api.clCreateImage(device_.context(), CL_MEM_READ_WRITE, &format, &form, nullptr, &status),
      api.clReleaseMemObject);
  check(status, "make an image");
  return {std::move(twin), 0};
}

void ClSharedTexture::copy(bool to_twin, void* memory) const {
  const auto twin = static_cast<cl_mem>(memory);
  const Api& api = device_.api();
  cl_mem image = image_.get();
  const size_t corner[3] = {};
  check(api.clEnqueueAcquireGLObjects(queue_.get(), 1, &image, 0, nullptr, nullptr),
        "acquire the texture");
  const cl_int copied =
      api.clEnqueueCopyImage(queue_.get(), to_twin ? image : twin, to_twin ? twin : image, corner,
                             corner, size_, 0, nullptr, nullptr);
  check(api.clEnqueueReleaseGLObjects(queue_.get(), 1, &image, 0, nullptr, nullptr),
        "release the texture");
  check(api.clFinish(queue_.get()), "finish with the texture");
  check(copied, "copy the texture");
}

}  // namespace hunch::opencl
