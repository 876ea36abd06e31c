// What stands behind the Context and Program handles.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "base/memory_meter.h"
#include "hunch/context.h"
#include "plan/planner.h"
#include "run/thread_pool.h"
#include "worker/port_index.h"

namespace hunch {

namespace opencl {
class Device;
class DeviceConstants;
}  // namespace opencl

struct ContextState {
  explicit ContextState(const ContextOptions& given);

  MemoryMeter memory;
  ContextOptions options;            // `threads` is at least 1, and `allocator` is the meter's
  const char* flaw;                  // of the options, which every use of the context reports
  std::unique_ptr<ThreadPool> pool;  // null if the host has a job system
  std::shared_ptr<class CustomRegistry> custom_layers;
  std::mutex device_mutex;
  std::shared_ptr<opencl::Device> opened_device;
  std::atomic<uint64_t> seeds_given = 0;

  /// Opens it the first time. Throws if there is none.
  opencl::Device& device();
  /// For a worker that was given none. Each call gives another, in the same order in every process.
  uint64_t next_seed();
  /// The first of the options' back ends that is to be had, and worth having.
  Backend choose_backend(const WorkerOptions& wanted);
  int64_t now_ns() const;
  /// Never `no_deadline`.
  int64_t deadline_after(std::chrono::nanoseconds budget) const;
  void log(LogLevel level, const std::string& message) const;
  /// On the host's job system or on the pool.
  void start(Job& job) const;
  void wait(Job& job) const;
};

struct ContextAccess {
  /// Throws if the context's constructor ran out of memory, or was given wrong options.
  static const std::shared_ptr<ContextState>& state(const Context& context);
};

inline constexpr int64_t no_deadline = INT64_MAX;

/// Where a slice of work ends.
struct SliceEnd {
  int64_t deadline = no_deadline;
  bool one_layer = false;
  /// If there is a deadline, another thread can bring it forward to now by setting this.
  const std::atomic<bool>* stop = nullptr;
  /// All is submitted to the device, and nothing is waited for.
  bool queues = false;

  /// For a device. A slice with `stop` is a background task's.
  bool may_wait() const { return !queues && (!timed() || stop); }
  bool timed() const { return deadline != no_deadline; }
  bool unlimited() const { return !timed() && !one_layer; }
  /// Reads the clock only if there is a deadline.
  int64_t left_ns(const ContextState& context) const {
    if (!timed()) return no_deadline;
    return stop && stop->load(std::memory_order_relaxed) ? 0 : deadline - context.now_ns();
  }
  bool reached(const ContextState& context) const { return left_ns(context) <= 0; }
};

struct ProgramState {
  ProgramState(std::shared_ptr<ContextState> owner, const Model& source, Backend backend);

  /// The same model on another back end, which the workers that fall back share. Thread-safe.
  std::shared_ptr<ProgramState> for_backend(Backend other);

  std::shared_ptr<ContextState> context;
  Backend backend;
  Model model;
  GraphIndex graph;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  PortIndex input_index{inputs};
  PortIndex output_index{outputs};
  mutable ConstantCache constants;
  std::unique_ptr<PlanBackend> planner;
  /// For the tensors between plans.
  Allocator allocator;
  const Limits& limits = context->options.limits;
  opencl::Device* device = nullptr;
  bool draws_random = false;
  std::mutex fallback_mutex;
  std::map<Backend, std::weak_ptr<ProgramState>> fallbacks;
};

}  // namespace hunch
