// What stands behind the Context and Program handles.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "plan/planner.h"
#include "run/host.h"
#include "worker/port_index.h"

namespace hunch {

namespace gpu {
class Driver;
}

struct ContextState : Host {
  explicit ContextState(const ContextOptions& given);

  /// For a worker that was given none. Each call gives another, in the same order in every process.
  uint64_t next_seed();
  /// Each back end has its own, since it rounds in its own way.
  ConstantCache& constants_for(Backend backend);

  const char* flaw;  // of the options, which every use of the context reports
  std::shared_ptr<class CustomRegistry> custom_layers;
  /// Opened by the first call that needs it; see backends.h.
  std::shared_ptr<gpu::Driver> driver;
  std::mutex driver_mutex;
  std::atomic<uint64_t> seeds_given = 0;
  std::map<Backend, ConstantCache> constants;
  std::mutex constants_mutex;
};

struct ContextAccess {
  /// Throws if the context's constructor ran out of memory, or was given wrong options.
  static const std::shared_ptr<ContextState>& state(const Context& context);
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
  PortIndex input_index{inputs, "input"};
  PortIndex output_index{outputs, "output"};
  ConstantCache& constants = context->constants_for(backend);
  mutable KeptConstants kept;
  std::unique_ptr<PlanBackend> planner;
  /// For the tensors between plans.
  Allocator allocator;
  const Limits& limits = context->options.limits;
  bool draws_random = false;
  std::mutex fallback_mutex;
  std::map<Backend, std::weak_ptr<ProgramState>> fallbacks;
};

}  // namespace hunch
