#include "backends/opencl/api.h"

#include "platform/library.h"

namespace hunch::opencl {
namespace {

#if defined(_WIN32)
constexpr const char* system_library = "OpenCL.dll";
#elif defined(__APPLE__)
constexpr const char* system_library = "/System/Library/Frameworks/OpenCL.framework/OpenCL";
#elif defined(__ANDROID__)
constexpr const char* system_library = "libOpenCL.so";
#else
constexpr const char* system_library = "libOpenCL.so.1";
#endif

const char* status_name(cl_int status) {
#define HUNCH_STATUS(name) \
  case name:               \
    return #name;
  switch (status) {
    HUNCH_STATUS(CL_DEVICE_NOT_FOUND)
    HUNCH_STATUS(CL_DEVICE_NOT_AVAILABLE)
    HUNCH_STATUS(CL_COMPILER_NOT_AVAILABLE)
    HUNCH_STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    HUNCH_STATUS(CL_OUT_OF_RESOURCES)
    HUNCH_STATUS(CL_OUT_OF_HOST_MEMORY)
    HUNCH_STATUS(CL_MEM_COPY_OVERLAP)
    HUNCH_STATUS(CL_BUILD_PROGRAM_FAILURE)
    HUNCH_STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    HUNCH_STATUS(CL_INVALID_VALUE)
    HUNCH_STATUS(CL_INVALID_DEVICE)
    HUNCH_STATUS(CL_INVALID_CONTEXT)
    HUNCH_STATUS(CL_INVALID_COMMAND_QUEUE)
    HUNCH_STATUS(CL_INVALID_MEM_OBJECT)
    HUNCH_STATUS(CL_INVALID_KERNEL_NAME)
    HUNCH_STATUS(CL_INVALID_KERNEL_ARGS)
    HUNCH_STATUS(CL_INVALID_WORK_GROUP_SIZE)
    HUNCH_STATUS(CL_INVALID_EVENT_WAIT_LIST)
    HUNCH_STATUS(CL_INVALID_EVENT)
    HUNCH_STATUS(CL_INVALID_OPERATION)
    HUNCH_STATUS(CL_INVALID_GL_OBJECT)
    HUNCH_STATUS(CL_INVALID_BUFFER_SIZE)
    default:
      return "error";
  }
#undef HUNCH_STATUS
}

}  // namespace

Api load_api() {
  const std::string chosen = environment_variable("HUNCH_OPENCL_LIBRARY");
  const std::string name = chosen.empty() ? system_library : chosen;
  void* const library = with_context("OpenCL is not installed", [&] { return load_library(name); });
  bool required = true;
  const auto find = [&](const char* function) {
    void* const address = find_symbol(library, function);
    if (!address && required)
      fail(ErrorCode::unsupported, "{} lacks {} of OpenCL 1.2", name, function);
    return address;
  };
  Api api;
#define HUNCH_OPENCL_FIND(name) api.name = reinterpret_cast<decltype(api.name)>(find(#name));
  HUNCH_OPENCL_FUNCTIONS(HUNCH_OPENCL_FIND)
  required = false;
  HUNCH_OPENCL_GL_FUNCTIONS(HUNCH_OPENCL_FIND)
#undef HUNCH_OPENCL_FIND
  return api;
}

void fail_call(cl_int status, const char* action) {
  const bool memory = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
  fail(memory ? ErrorCode::out_of_memory : ErrorCode::device, "OpenCL could not {}: {} ({})",
       action, status_name(status), status);
}

}  // namespace hunch::opencl
