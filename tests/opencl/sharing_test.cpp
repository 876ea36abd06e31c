#include <algorithm>
#include <cstring>

#include "headless_gl.h"
#include "platform/library.h"
#include "rig.h"

namespace hunch::test {
namespace {

/// The device at hand as two that can share with OpenGL, of which the second is the one that draws.
class TwoDevices {
 public:
  static inline char second_tag = 0;
  static inline const auto second = reinterpret_cast<cl_device_id>(&second_tag);

  static opencl::Api api() {
    first = static_cast<cl_device_id>(opencl_context().opencl_device()->device);
    opencl::Api api = real = opencl::load_api();
    api.clGetDeviceIDs = [](auto, auto, cl_uint room, cl_device_id* ids, cl_uint* found) {
      if (found) *found = 2;
      if (room == 2) std::ranges::copy(std::array{first, second}, ids);
      return CL_SUCCESS;
    };
    api.clGetDeviceInfo = [](auto, cl_device_info name, size_t room, void* value, size_t* size) {
      if (name != CL_DEVICE_EXTENSIONS) return real.clGetDeviceInfo(first, name, room, value, size);
      constexpr char extensions[] = "cl_khr_gl_sharing";
      if (size) *size = sizeof extensions;
      if (value) std::memcpy(value, extensions, sizeof extensions);
      return CL_SUCCESS;
    };
    api.clGetExtensionFunctionAddressForPlatform = [](auto, auto) {
      return reinterpret_cast<void*>(&drawing_device);
    };
    api.clCreateContext = [](auto, auto, auto, auto, auto, cl_int* status) {
      return real.clCreateContext(nullptr, 1, &first, nullptr, nullptr, status);
    };
    api.clCreateCommandQueue = [](cl_context context, auto, auto... rest) {
      return real.clCreateCommandQueue(context, first, rest...);
    };
    return api;
  }

 private:
  static cl_int drawing_device(const cl_context_properties* properties, cl_gl_context_info name,
                               size_t, void* value, size_t*) {
    CHECK(properties[2] == CL_GL_CONTEXT_KHR);
    CHECK(name == CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR);
    *static_cast<cl_device_id*>(value) = second;
    return CL_SUCCESS;
  }

  static inline opencl::Api real;
  static inline cl_device_id first = nullptr;
};

TEST_CASE("sharing takes the device that draws, unless another is named") {
  if (!HeadlessGl::start()) {
    REQUIRE_MESSAGE(environment_variable("CI") != "true", "EGL gave no OpenGL context");
    return;
  }
  MemoryMeter meter({}, {});
  const auto takes_second = [&](const OpenClOptions& options) {
    return opencl::Device(options, {}, meter, TwoDevices::api()).id() == TwoDevices::second;
  };
  CHECK(takes_second({.share_with_opengl = true}));
  CHECK(!takes_second({}));
  CHECK(!takes_second({.device = "0", .share_with_opengl = true}));
}

}  // namespace
}  // namespace hunch::test
