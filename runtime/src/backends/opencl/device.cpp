#include "backends/opencl/device.h"

#include <algorithm>
#include <charconv>

#include "backends/opencl/gl_sharing.h"
#include "backends/opencl/programs.h"
#include "base/block.h"
#include "base/text.h"
#include "platform/library.h"

namespace hunch::opencl {
namespace {

struct ClFormat {
  cl_channel_order order;
  cl_channel_type type;
  PixelFormat format;
};

constexpr cl_channel_order order_srgba = 0x10C1;  // these two are OpenCL 2.0's
constexpr cl_channel_order order_sbgra = 0x10C2;

constexpr ClFormat cl_formats[] = {{CL_R, CL_UNORM_INT8, PixelFormat::r8},
                                   {CL_R, CL_UNSIGNED_INT8, PixelFormat::r8},
                                   {CL_LUMINANCE, CL_UNORM_INT8, PixelFormat::r8},
                                   {CL_RGBA, CL_UNORM_INT8, PixelFormat::rgba8},
                                   {CL_RGBA, CL_UNSIGNED_INT8, PixelFormat::rgba8},
                                   {order_srgba, CL_UNORM_INT8, PixelFormat::rgba8},
                                   {CL_BGRA, CL_UNORM_INT8, PixelFormat::bgra8},
                                   {order_sbgra, CL_UNORM_INT8, PixelFormat::bgra8},
                                   {CL_RGBA, CL_HALF_FLOAT, PixelFormat::rgba16f},
                                   {CL_RGBA, CL_FLOAT, PixelFormat::rgba32f}};

DeviceInfo choose_device(const std::vector<DeviceInfo>& devices, const std::string& wanted) {
  size_t index = 0;
  const char* const end = wanted.data() + wanted.size();
  // "4090" is a part of a name.
  if (std::from_chars(wanted.data(), end, index).ptr == end && wanted.size() <= 2) {
    if (index < devices.size()) return devices[index];
  } else {
    for (const DeviceInfo& info : devices) {
      const std::string names = fold_case(text("{} {} {}", info.name, info.vendor, info.platform));
      if (names.find(fold_case(wanted)) != std::string::npos) return info;
    }
  }
  index = 0;
  fail(ErrorCode::unsupported, "there is no OpenCL device '{}'; there are: {}", wanted,
       join(devices, ", ", [&](const auto& info) { return text("{} '{}'", index++, info.name); }));
}

std::vector<DeviceInfo> devices_of(const Api& api, cl_context context) {
  std::vector<cl_device_id> ids(
      query<cl_uint>(api.clGetContextInfo, context, CL_CONTEXT_NUM_DEVICES));
  check(api.clGetContextInfo(context, CL_CONTEXT_DEVICES, std::span(ids).size_bytes(), ids.data(),
                             nullptr),
        "list the context's devices");
  std::vector<DeviceInfo> devices;
  devices.reserve(ids.size());
  for (cl_device_id id : ids) devices.push_back(describe_device(api, id));
  return devices;
}

std::string cache_folder_of(const OpenClOptions& options) {
  if (!options.use_cache) return {};
  if (!options.cache_folder.empty()) return options.cache_folder;
  if (std::string chosen = environment_variable("HUNCH_CACHE"); !chosen.empty()) return chosen;
  const std::string user = user_cache_folder();
  return user.empty() ? user : user + "/hunch";
}

}  // namespace

void Device::require_access(void* buffer, gpu::Use use) const {
  const bool reads = use == gpu::Use::read;
  if (query<cl_mem_flags>(api_.clGetMemObjectInfo, static_cast<cl_mem>(buffer), CL_MEM_FLAGS) &
      (reads ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY)) {
    fail(ErrorCode::invalid_argument, "a kernel must {} the buffer, but it is {}",
         reads ? "read" : "write", reads ? "CL_MEM_WRITE_ONLY" : "CL_MEM_READ_ONLY");
  }
}

Device::Device(const OpenClOptions& options, const Log& log, MemoryMeter& meter, const Api& api)
    : api_(api), log_(log), meter_(meter) {
  open(options);
  read_limits();
  const std::string folder = cache_folder_of(options);
  programs_ = std::make_unique<Programs>(*this, folder);
  tuning_ = std::make_unique<gpu::Tuning>(programs_->path_for("tuning", ".txt"));
}

Device::~Device() { api_.clFinish(mapping_queue_.get()); }

void Device::open(const OpenClOptions& options) {
  const std::string wanted =
      options.device.empty() ? environment_variable("HUNCH_OPENCL_DEVICE") : options.device;
  const std::optional<GlContext> gl =
      options.share_with_opengl ? current_gl_context() : std::nullopt;
  auto context = static_cast<cl_context>(options.context);
  cl_int status = CL_SUCCESS;
  if (const auto queue = static_cast<cl_command_queue>(options.queue)) {
    const auto ask = api_.clGetCommandQueueInfo;
    const auto properties = query<cl_command_queue_properties>(ask, queue, CL_QUEUE_PROPERTIES);
    const auto own_context = query<cl_context>(ask, queue, CL_QUEUE_CONTEXT);
    const char* const flaw = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE ? "be in order"
                             : !(properties & CL_QUEUE_PROFILING_ENABLE) ? "have profiling enabled"
                             : context && context != own_context         ? "be of the given context"
                                                                         : nullptr;
    if (flaw) fail(ErrorCode::invalid_argument, "the OpenCL queue should {}", flaw);
    context = own_context;
    info_ = describe_device(api_, query<cl_device_id>(ask, queue, CL_QUEUE_DEVICE));
    check(api_.clRetainCommandQueue(queue), "retain the queue");
    queue_ = {queue, api_.clReleaseCommandQueue};
  } else {
    std::vector<DeviceInfo> devices = context ? devices_of(api_, context) : list_devices(api_);
    if (gl && wanted.empty()) {
      std::ranges::stable_partition(
          devices, [&](const DeviceInfo& info) { return draws_for(api_, info, *gl); });
    }
    info_ = choose_device(devices, wanted);
  }

  cl_device_id device = id();
  if (context) {
    check(api_.clRetainContext(context), "retain the context");
  } else {
    const auto platform = query<cl_platform_id>(api_.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
    const cl_context_properties properties[] = {
        CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
    if (gl) context = create_shared_context(api_, info_, *gl);
    info_.gl_sharing = context != nullptr;
    if (!context) context = api_.clCreateContext(properties, 1, &device, nullptr, nullptr, &status);
    check(status, "make a context");
  }
  context_ = {context, api_.clReleaseContext};

  for (Handle<cl_command_queue>* queue : {&queue_, &mapping_queue_}) {
    if (*queue) continue;
    *queue = {api_.clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status),
              api_.clReleaseCommandQueue};
    check(status, "make a queue");
  }
  info_.context = context;
  info_.queue = queue_.get();
}

void Device::read_limits() {
  const auto ask = api_.clGetDeviceInfo;
  std::vector<size_t> items(query<cl_uint>(ask, id(), CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS));
  check(ask(id(), CL_DEVICE_MAX_WORK_ITEM_SIZES, std::span(items).size_bytes(), items.data(),
            nullptr),
        "tell its work-group sizes");
  limits_.work_group = static_cast<int>(std::min(
      {query<size_t>(ask, id(), CL_DEVICE_MAX_WORK_GROUP_SIZE), items.at(0), size_t{1024}}));
  limits_.local_bytes = query<cl_ulong>(ask, id(), CL_DEVICE_LOCAL_MEM_SIZE);
  limits_.fast_local_memory =
      query<cl_device_local_mem_type>(ask, id(), CL_DEVICE_LOCAL_MEM_TYPE) == CL_LOCAL;
  limits_.float_vector =
      std::max<int>(query<cl_uint>(ask, id(), CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT), 1);
  limits_.denormals =
      query<cl_device_fp_config>(ask, id(), CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM;
  const auto largest = query<cl_ulong>(ask, id(), CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  limits_.allocation_bytes =
      std::min<cl_ulong>(largest, INT32_MAX) / Block::alignment * Block::alignment;
  limits_.filling_groups =
      std::max(info_.compute_units, 1) * (info_.kind == DeviceKind::cpu ? 1 : 4);
  limits_.speed = 4.0 * limits_.filling_groups;
}

void Device::log(LogLevel level, const std::string& message) const {
  if (log_.write) log_.write(level, printable_lines(message).c_str(), log_.user);
}

DeviceMemory Device::create_buffer(cl_mem_flags flags, size_t bytes, const void* content) const {
  if (bytes > limits_.allocation_bytes) {
    fail(ErrorCode::out_of_memory, "a buffer of {} bytes is needed, but '{}' allows {}", bytes,
         info_.name, limits_.allocation_bytes);
  }
  MemoryMeter::Charge charge = meter_.charge(bytes);
  cl_int status = CL_SUCCESS;
  Handle<cl_mem> buffer(
      api_.clCreateBuffer(context(), flags, bytes, const_cast<void*>(content), &status),
      api_.clReleaseMemObject);
  if (status != CL_SUCCESS) fail_call(status, text("allocate {} bytes", bytes).c_str());
  // Oclgrind would reuse a released buffer's address, with the old record of which bytes are
  // initialised.
  if (info_.platform == "Oclgrind") api_.clRetainMemObject(buffer.get());
  return {std::move(buffer), bytes, std::move(charge)};
}

DeviceMemory Device::allocate(size_t bytes) const {
  return create_buffer(CL_MEM_READ_WRITE, aligned_size(std::max<size_t>(bytes, 1)), nullptr);
}

DeviceMemory Device::upload(std::span<const std::byte> bytes) const {
  if (bytes.empty()) return allocate(0);
  return create_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes.size(), bytes.data());
}

DeviceMemory Device::retain(void* memory) const {
  const auto object = static_cast<cl_mem>(memory);
  if (!object) fail(ErrorCode::invalid_argument, "the cl_mem is null");
  require_argument(query<cl_context>(api_.clGetMemObjectInfo, object, CL_MEM_CONTEXT) == context(),
                   "the cl_mem is of another OpenCL context than the worker");
  const auto size = query<size_t>(api_.clGetMemObjectInfo, object, CL_MEM_SIZE);
  check(api_.clRetainMemObject(object), "retain the cl_mem");
  return {Handle<cl_mem>(object, api_.clReleaseMemObject), size};
}

std::optional<ImageView> Device::describe_image(void* memory) const {
  const auto image = static_cast<cl_mem>(memory);
  const auto type = query<cl_mem_object_type>(api_.clGetMemObjectInfo, image, CL_MEM_TYPE);
  if (type == CL_MEM_OBJECT_BUFFER) return std::nullopt;
  require_argument(type == CL_MEM_OBJECT_IMAGE2D, "the cl_mem should be a 2-D image or a buffer");
  const auto format = query<cl_image_format>(api_.clGetImageInfo, image, CL_IMAGE_FORMAT);
  const auto* found = std::ranges::find_if(cl_formats, [&](const ClFormat& known) {
    return known.order == format.image_channel_order &&
           known.type == format.image_channel_data_type;
  });
  if (found == std::end(cl_formats)) {
    fail(
        ErrorCode::unsupported,
        "the image should be 8-bit R, RGBA or BGRA, or RGBA of floats, but has channel order {:#x} "
        "and type {:#x}",
        format.image_channel_order, format.image_channel_data_type);
  }
  const auto side = [&](cl_image_info name) {
    return static_cast<int>(query<size_t>(api_.clGetImageInfo, image, name));
  };
  return ImageView{nullptr, side(CL_IMAGE_WIDTH), side(CL_IMAGE_HEIGHT), found->format};
}

void* Device::allocate_pinned(size_t bytes, size_t alignment) {
  size_t room = bytes + alignment;
  DeviceMemory memory = create_buffer(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, room, nullptr);
  cl_int status = CL_SUCCESS;
  void* const mapping =
      api_.clEnqueueMapBuffer(mapping_queue_.get(), static_cast<cl_mem>(memory.get()), CL_TRUE,
                              CL_MAP_READ | CL_MAP_WRITE, 0, room, 0, nullptr, nullptr, &status);
  check(status, "map a buffer");
  void* address = mapping;
  std::align(alignment, bytes, address, room);
  const std::lock_guard lock(mutex_);
  pinned_.emplace(address, Pinned{std::move(memory), mapping});
  return address;
}

void Device::release_pinned(void* address) {
  const std::lock_guard lock(mutex_);
  const auto found = pinned_.find(address);
  if (found == pinned_.end())
    return ::operator delete (address, std::align_val_t{Block::alignment});
  api_.clEnqueueUnmapMemObject(mapping_queue_.get(),
                               static_cast<cl_mem>(found->second.memory.get()),
                               found->second.mapping, 0, nullptr, nullptr);
  api_.clFlush(mapping_queue_.get());
  pinned_.erase(found);
}

Allocator Device::pinned_allocator() {
  return {
      [](size_t bytes, size_t alignment, void* self) {
        const Result<void*> address =
            guarded([&] { return static_cast<Device*>(self)->allocate_pinned(bytes, alignment); });
        if (!address && address.error().code == ErrorCode::limit_exceeded)
          throw Failure(address.error());
        // Plain memory works too, if more slowly.
        return address ? *address
                       : ::operator new (bytes, std::align_val_t{Block::alignment}, std::nothrow);
      },
      [](void* address, size_t, void* self) {
        static_cast<Device*>(self)->release_pinned(address);
      },
      this};
}

}  // namespace hunch::opencl
