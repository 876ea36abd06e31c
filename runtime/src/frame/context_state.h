// What stands behind the Context and Program handles.
#pragma once

#include "frame/thread_pool.h"
#include "hunch/context.h"
#include "plan/planner.h"

namespace hunch {

struct ContextState {
  ContextOptions options;  // `threads` is at least 1, and `jobs` is set if it is more
  std::unique_ptr<ThreadPool> pool;

  int64_t now_ns() const;
  void log(LogLevel level, const std::string& message) const;
};

struct ProgramState {
  ProgramState(std::shared_ptr<ContextState> owner, const Model& source, Backend backend);

  std::shared_ptr<ContextState> context;
  Backend backend;
  Model model;
  GraphIndex graph;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  ConstantCache constants;
  PlanTools tools;
};

}  // namespace hunch
