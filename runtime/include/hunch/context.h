// The threads, memory and hooks that workers share. Contexts are independent of each other.
//
//   hunch::Context context({.threads = 2});
//   auto worker = context.make_worker(model);
#pragma once

#include "hunch/hooks.h"
#include "hunch/worker.h"
#include "hunch/xlib_names.h"

namespace hunch {

struct CustomLayer;

class Batcher;
struct BatcherOptions;

struct DeviceInfo;

/// Options for `Backend::opencl`. The device is opened when it is first needed.
struct OpenClOptions {
  /// An index into `opencl_devices`, or a part of a name. Empty: what the environment variable
  /// HUNCH_OPENCL_DEVICE says, or else the first of the list.
  std::string device{};
  /// The game's own `cl_context`, or its `cl_command_queue`, which must be in order and have
  /// profiling enabled. Both are retained, and a queue implies its context and device.
  void* context = nullptr;
  void* queue = nullptr;
  /// Where built programs and tuning are kept. Empty: what HUNCH_CACHE says, or else "hunch" in the
  /// user's cache folder.
  std::string cache_folder{};
  bool use_cache = true;
  /// Share textures, if the driver can, with the OpenGL context that is current when the device is
  /// opened. See opengl.h.
  bool share_with_opengl = false;
};

struct ContextOptions {
  /// How many threads may work on one run, the calling one included. 0: one per hardware thread.
  int threads = 1;
  Allocator allocator{};
  JobSystem jobs{};
  Log log{};
  ProfilerHooks profiler{};
  Clock clock{};
  OpenClOptions opencl{};
  /// These limits apply to all that is compiled, planned, run and reloaded in this context.
  Limits limits{};
};

/// A model optimised for one back end. Workers made from one Program share its packed weights.
/// Copies are handles to the same Program.
class Program {
 public:
  /// The graph after optimisation.
  const Model& model() const;
  Backend backend() const;

 private:
  friend class Context;
  explicit Program(std::shared_ptr<struct ProgramState> state) : state_(std::move(state)) {}
  std::shared_ptr<struct ProgramState> state_;
};

/// Thread-safe. Copies are handles to the same context. Programs and workers keep alive what they
/// need of their context and model, so these may be destroyed in any order.
class Context {
 public:
  explicit Context(const ContextOptions& options = {});

  /// Lets StandIns of this domain and type run; see custom_layer.h. Registering a type again
  /// replaces it, but Programs and Workers keep what they were made with.
  Status register_layer(CustomLayer layer);

  Result<Program> compile(const Model& model, Backend backend = Backend::cpu) const;
  /// Fails if `options.backend` is given, and neither it nor one of `fallbacks` is the Program's.
  Result<Worker> make_worker(const Program& program, const WorkerOptions& options = {}) const;
  /// Compiles a Program for this worker alone.
  Result<Worker> make_worker(const Model& model, const WorkerOptions& options = {}) const;
  /// As `make_worker`, and prepares for the batcher's capacity. See hunch/batcher.h.
  Result<Batcher> make_batcher(const Program& program, const BatcherOptions& options) const;
  Result<Batcher> make_batcher(const Model& model, const BatcherOptions& options) const;

  int threads() const;
  /// The vector kernels that `Backend::cpu` uses here, such as "avx512", "avx2_vnni" or "neon".
  /// Fails if the environment variable HUNCH_CPU_TARGET names one that this processor lacks.
  Result<std::string> cpu_target() const;
  /// Opens the device that `Backend::opencl` uses, or says why there is none. See opencl.h.
  Result<DeviceInfo> opencl_device() const;

 private:
  friend struct ContextAccess;
  std::shared_ptr<struct ContextState> state_;
};

}  // namespace hunch
