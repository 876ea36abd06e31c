// OpenCL 1.2, loaded at run time, and its objects as owning handles.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_gl.h>

#include <string>

#include "base/failure.h"
#include "tensor/device_memory.h"

namespace hunch::opencl {

// clang-format off
#define HUNCH_OPENCL_FUNCTIONS(X)                                                                  \
  X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo)                    \
  X(clCreateContext) X(clRetainContext) X(clReleaseContext) X(clGetContextInfo)                    \
  X(clCreateCommandQueue) X(clRetainCommandQueue) X(clReleaseCommandQueue)                         \
  X(clGetCommandQueueInfo) X(clFlush) X(clFinish)                                                  \
  X(clCreateBuffer) X(clRetainMemObject) X(clReleaseMemObject) X(clGetMemObjectInfo)               \
  X(clCreateImage) X(clGetImageInfo)                                                               \
  X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clBuildProgram)                      \
  X(clGetProgramInfo) X(clGetProgramBuildInfo) X(clReleaseProgram)                                 \
  X(clCreateKernel) X(clReleaseKernel) X(clSetKernelArg) X(clGetKernelWorkGroupInfo)               \
  X(clEnqueueNDRangeKernel) X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer)                         \
  X(clEnqueueCopyBuffer) X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject)                          \
  X(clEnqueueCopyImage) X(clEnqueueCopyImageToBuffer) X(clEnqueueCopyBufferToImage)                \
  X(clEnqueueMarkerWithWaitList) X(clEnqueueBarrierWithWaitList)                                   \
  X(clCreateUserEvent) X(clSetUserEventStatus) X(clWaitForEvents) X(clGetEventInfo)                \
  X(clGetEventProfilingInfo) X(clReleaseEvent)
/// These are null if the library lacks them.
#define HUNCH_OPENCL_GL_FUNCTIONS(X)                                                               \
  X(clCreateFromGLTexture) X(clEnqueueAcquireGLObjects) X(clEnqueueReleaseGLObjects)               \
  X(clGetExtensionFunctionAddressForPlatform)
// clang-format on

// NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses): OpenCL's own names
struct Api {
#define HUNCH_OPENCL_MEMBER(name) decltype(&::name) name = nullptr;
  HUNCH_OPENCL_FUNCTIONS(HUNCH_OPENCL_MEMBER)
  HUNCH_OPENCL_GL_FUNCTIONS(HUNCH_OPENCL_MEMBER)
#undef HUNCH_OPENCL_MEMBER
};
// NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses)

/// From the system's loader, or from the library that HUNCH_OPENCL_LIBRARY names. Throws if there
/// is none. The library stays loaded, since drivers leave threads behind.
Api load_api();

[[noreturn]] void fail_call(cl_int status, const char* action);

/// `action` goes on from "OpenCL could not".
inline void check(cl_int status, const char* action) {
  if (status != CL_SUCCESS) fail_call(status, action);
}

/// One reference to an OpenCL object.
template <class T>
class Handle : public DeviceObject {
 public:
  using Release = cl_int(CL_API_CALL*)(T);

  Handle() = default;
  Handle(T object, Release release)
      : DeviceObject(object, {call, reinterpret_cast<void*>(release)}) {}

  T get() const { return static_cast<T>(DeviceObject::get()); }

 private:
  static void call(void* release, void* object) {
    reinterpret_cast<Release>(release)(static_cast<T>(object));
  }
};

/// The answer of one of the clGet...Info functions, given its arguments up to the name.
template <class T, class Function, class... Arguments>
T query(Function function, Arguments... arguments) {
  const char* const action = "describe one of its objects";
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    size_t size = 0;
    check(function(arguments..., 0, nullptr, &size), action);
    value.resize(size);
    check(function(arguments..., size, value.data(), nullptr), action);
    value.erase(value.find_last_not_of(std::string_view("\0 \n", 3)) + 1);
  } else {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers
    check(function(arguments..., sizeof value, &value, nullptr), action);
  }
  return value;
}

}  // namespace hunch::opencl
