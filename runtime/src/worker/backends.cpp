#include "worker/backends.h"

#include <algorithm>

#include "backends/gpu/backend.h"
#include "backends/opencl/gl_sharing.h"
#include "backends/reference/backend.h"
#include "platform/library.h"

namespace hunch {
namespace {

opencl::Device& opencl_device_of(ContextState& context) {
  const std::lock_guard lock(context.driver_mutex);
  if (!context.driver) {
    context.driver = std::make_shared<opencl::Device>(context.options.opencl, context.options.log,
                                                      context.memory);
  }
  return static_cast<opencl::Device&>(*context.driver);
}

bool names_device(const OpenClOptions& options) {
  return !options.device.empty() || options.context || options.queue ||
         !environment_variable("HUNCH_OPENCL_DEVICE").empty();
}

}  // namespace

const char* to_string(Backend backend) {
  return backend == Backend::cpu ? "cpu" : backend == Backend::opencl ? "opencl" : "reference";
}

std::unique_ptr<PlanBackend> open_backend(ContextState& context, Backend backend) {
  if (backend == Backend::reference) return std::make_unique<ReferenceBackend>();
  if (backend == Backend::opencl)
    return std::make_unique<gpu::GpuBackend>(opencl_device_of(context));
  return std::make_unique<CpuBackend>();
}

bool takes_optimized_model(Backend backend) { return backend != Backend::reference; }

std::optional<Backend> next_backend(const WorkerOptions& options, Backend failed) {
  const auto next =
      std::ranges::find_if(options.fallbacks, [&](Backend other) { return other != failed; });
  return next == options.fallbacks.end() ? std::nullopt : std::optional(*next);
}

Backend choose_backend(ContextState& context, const WorkerOptions& wanted) {
  const std::optional<Backend> next = next_backend(wanted, wanted.backend);
  if (wanted.backend != Backend::opencl || !next) return wanted.backend;
  if (const Status opened = guarded([&] { opencl_device_of(context); }); !opened) {
    context.log(LogLevel::warning, text("using {}: {}", to_string(*next), opened.error().message));
    return *next;
  }
  const DeviceInfo& info = opencl_device_of(context).info();
  if (info.kind != DeviceKind::cpu || names_device(context.options.opencl) ||
      std::ranges::count(wanted.fallbacks, Backend::cpu) == 0) {
    return Backend::opencl;
  }
  context.log(
      LogLevel::warning,
      text("using cpu: the OpenCL device '{}' is a CPU, on which Hunch's own kernels are faster",
           info.name));
  return Backend::cpu;
}

void refuse_without_device(Backend backend) {
  fail(ErrorCode::invalid_argument, "this needs the opencl back end, but the worker's is {}",
       to_string(backend));
}

std::unique_ptr<SharedTexture> share_gl_texture(ContextState& context, uint32_t target,
                                                uint32_t texture) {
  const OpenClOptions& options = context.options.opencl;
  if (!options.share_with_opengl && !options.context && !options.queue) return nullptr;
  const opencl::Device& device = opencl_device_of(context);
  if (!device.info().gl_sharing) return nullptr;
  return std::make_unique<opencl::ClSharedTexture>(device, target, texture);
}

Result<DeviceInfo> Context::opencl_device() const {
  return guarded([&] { return opencl_device_of(*ContextAccess::state(*this)).info(); });
}

}  // namespace hunch
