#include "devices.h"

#include "backends/gpu/executor.h"
#include "platform/library.h"
#include "worker/worker_state.h"

namespace hunch::test {
namespace {

Context make_posing_context(Pose pose) {
  opencl_context();
  const Context context;
  unwrap(context.opencl_device());
  const gpu::Driver& device = *ContextAccess::state(context)->driver;
  auto& info = const_cast<DeviceInfo&>(device.info());
  auto& limits = const_cast<gpu::DeviceLimits&>(device.limits());
  info.kind = pose == Pose::cpu ? DeviceKind::cpu : DeviceKind::gpu;
  if (pose == Pose::cpu) limits.float_vector = std::max(limits.float_vector, 8);
  limits.fast_local_memory = pose == Pose::gpu;
  if (pose == Pose::minimal) limits.work_group = 1;
  return context;
}

}  // namespace

std::vector<Pose> main_poses() {
  if (!environment_variable("HUNCH_TEST_EVERY_POSE").empty()) return {Pose::gpu, Pose::cpu};
  return {opencl_context().opencl_device()->kind == DeviceKind::cpu ? Pose::cpu : Pose::gpu};
}

std::vector<Pose> variant_poses() {
  return is_simulated() ? std::vector{Pose::gpu, Pose::cpu} : main_poses();
}

const Context& context_as(Pose pose) {
  // Never destroyed: by then Oclgrind's own state would be gone.
  static auto& contexts = *new std::map<Pose, Context>;
  if (!contexts.contains(pose)) contexts.emplace(pose, make_posing_context(pose));
  return contexts.at(pose);
}

std::string check_products(const Net& net, const Trial& trial) {
  Worker reference = net.worker({.backend = Backend::reference});
  std::vector<std::vector<Tensor>> expected;
  expected.reserve(trial.runs.size());
  for (const Inputs& inputs : trial.runs) expected.push_back(run(reference, inputs));
  std::vector<InputRange> ranges;
  for (const auto& [name, value] : trial.runs[0]) ranges.push_back({name, value.shape()});

  std::string kernels;
  for (int variant = 0, count = 1; variant < count; ++variant) {
    Worker worker =
        net.worker({.backend = Backend::opencl, .float16_storage = trial.float16_storage},
                   context_as(trial.pose));
    gpu::GpuBackend& backend =
        static_cast<gpu::GpuExecutor&>(WorkerAccess::state(worker).engine.executor()).backend;
    backend.trial = variant;
    if (!ranges.empty()) unwrap(worker.prepare(ranges));
    for (size_t i = 0; i < trial.runs.size(); ++i) {
      const std::vector<Tensor> actual = run(worker, trial.runs[i]);
      for (size_t k = 0; k < actual.size(); ++k) {
        const std::string wrong = difference(actual[k], expected[i][k], trial.tolerance);
        CHECK_MESSAGE(wrong.empty(), text("pose {}, variant {}, run {}, output {}: {}",
                                          static_cast<int>(trial.pose), variant, i, k, wrong));
      }
    }
    CHECK(worker.stats().fallback_layers == 0);
    CHECK(worker.stats().plans == 1);
    if (trial.every_variant) count = backend.most_variants;
    kernels = kernels_of(worker);
  }
  return kernels;
}

}  // namespace hunch::test
