// Finds and describes the devices.
#include <algorithm>

#include "backends/opencl/device.h"

namespace hunch {
namespace opencl {
namespace {

bool is_usable(const Api& api, const DeviceInfo& info) {
  const auto device = static_cast<cl_device_id>(info.device);
  const auto is = [&](cl_device_info name) {
    return query<cl_bool>(api.clGetDeviceInfo, device, name) != CL_FALSE;
  };
  const auto words = [&](cl_device_info name) {
    return query<std::string>(api.clGetDeviceInfo, device, name);
  };
  // The kernels use 64-bit integers, which the embedded profile leaves optional.
  const bool has_long = words(CL_DEVICE_PROFILE) != "EMBEDDED_PROFILE" ||
                        words(CL_DEVICE_EXTENSIONS).find("cles_khr_int64") != std::string::npos;
  return has_long && !info.version.starts_with("OpenCL 1.0") &&
         !info.version.starts_with("OpenCL 1.1") && is(CL_DEVICE_AVAILABLE) &&
         is(CL_DEVICE_COMPILER_AVAILABLE) && is(CL_DEVICE_ENDIAN_LITTLE);
}

/// The answer of clGetPlatformIDs or clGetDeviceIDs, which fail if there is none.
template <class Id, class Ask>
std::vector<Id> list_ids(Ask ask) {
  cl_uint count = 0;
  if (ask(0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<Id> ids(count);
  if (count == 0 || ask(count, ids.data(), nullptr) != CL_SUCCESS) return {};
  return ids;
}

}  // namespace

DeviceInfo describe_device(const Api& api, cl_device_id device) {
  const auto words = [&](cl_device_info name) {
    return query<std::string>(api.clGetDeviceInfo, device, name);
  };
  const auto platform = query<cl_platform_id>(api.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  const auto type = query<cl_device_type>(api.clGetDeviceInfo, device, CL_DEVICE_TYPE);
  const std::string extensions = words(CL_DEVICE_EXTENSIONS) + ' ';
  const auto has = [&](const char* name) { return extensions.find(name) != std::string::npos; };
  return {.name = words(CL_DEVICE_NAME),
          .vendor = words(CL_DEVICE_VENDOR),
          .platform = query<std::string>(api.clGetPlatformInfo, platform, CL_PLATFORM_NAME),
          .version = words(CL_DEVICE_VERSION),
          .driver = words(CL_DRIVER_VERSION),
          .kind = type & CL_DEVICE_TYPE_GPU   ? DeviceKind::gpu
                  : type & CL_DEVICE_TYPE_CPU ? DeviceKind::cpu
                                              : DeviceKind::accelerator,
          .memory_bytes = query<cl_ulong>(api.clGetDeviceInfo, device, CL_DEVICE_GLOBAL_MEM_SIZE),
          .compute_units = static_cast<int>(
              query<cl_uint>(api.clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS)),
          .float64 = has("cl_khr_fp64 "),
          .gl_sharing = has("cl_khr_gl_sharing ") && api.clCreateFromGLTexture &&
                        api.clEnqueueAcquireGLObjects && api.clEnqueueReleaseGLObjects &&
                        api.clGetExtensionFunctionAddressForPlatform,
          .device = device};
}

std::vector<DeviceInfo> list_devices(const Api& api) {
  const auto platforms = list_ids<cl_platform_id>(api.clGetPlatformIDs);
  if (platforms.empty()) fail(ErrorCode::unsupported, "OpenCL has no driver installed");
  std::vector<DeviceInfo> devices;
  for (cl_platform_id platform : platforms) {
    const auto ask = [&](cl_uint count, cl_device_id* ids, cl_uint* found) {
      return api.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids, found);
    };
    for (cl_device_id id : list_ids<cl_device_id>(ask)) {
      // One broken driver must not hide the others.
      (void)guarded([&] {
        DeviceInfo info = describe_device(api, id);
        if (is_usable(api, info)) devices.push_back(std::move(info));
      });
    }
  }
  require_supported(!devices.empty(),
                    "no driver has a device of OpenCL 1.2 with a compiler and 64-bit integers");
  std::ranges::stable_sort(devices, {}, [&](const DeviceInfo& info) {
    cl_bool integrated = CL_FALSE;  // deprecated, so a driver may not answer
    api.clGetDeviceInfo(static_cast<cl_device_id>(info.device), CL_DEVICE_HOST_UNIFIED_MEMORY,
                        sizeof integrated, &integrated, nullptr);
    return std::pair(info.kind, integrated);
  });
  return devices;
}

}  // namespace opencl

const char* to_string(DeviceKind kind) {
  return kind == DeviceKind::gpu ? "gpu" : kind == DeviceKind::cpu ? "cpu" : "accelerator";
}

Result<std::vector<DeviceInfo>> opencl_devices() {
  return guarded([] { return opencl::list_devices(opencl::load_api()); });
}

}  // namespace hunch
