// Where a game can put its own allocator, job system, log, profiler and clock.
//
// A hook must not throw or call Hunch. Its `user` must outlive all that was made from the context.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hunch {

/// Supplies the large blocks: arenas, inputs, outputs, scratch and packed weights. Any thread that
/// uses Hunch may call it. Graphs and plans, which are small, use the C++ heap.
struct Allocator {
  /// Returns null on failure.
  void* (*allocate)(size_t bytes, size_t alignment, void* user) = nullptr;
  void (*deallocate)(void* memory, size_t bytes, void* user) = nullptr;
  void* user = nullptr;

  bool operator==(const Allocator& other) const = default;
};

/// The game's own job system. With one, Hunch starts no thread. Tasks may run in any order, one
/// after another, or even inside `enqueue`.
struct JobSystem {
  /// Arranges for `task(argument)` to be called once, and returns a handle for `wait`.
  void* (*enqueue)(void (*task)(void* argument), void* argument, void* user) = nullptr;
  /// Returns once that task has finished. Called once for each handle, from any thread that uses
  /// Hunch, and never from inside one of Hunch's tasks.
  void (*wait)(void* handle, void* user) = nullptr;
  void* user = nullptr;
};

enum class LogLevel { debug, info, warning };

/// Receives messages about what costs time, such as a new plan. Errors are returned, not logged.
struct Log {
  void (*write)(LogLevel level, const char* message, void* user) = nullptr;
  void* user = nullptr;
};

/// Brackets each stretch of a step on the thread that drives the run, for the game's profiler.
/// `name` lives as long as the worker's Program.
struct ProfilerHooks {
  void (*begin)(const char* name, void* user) = nullptr;
  void (*end)(void* user) = nullptr;
  void* user = nullptr;
};

/// Replaces the steady clock for budgets and timings. Called from every thread of a run.
struct Clock {
  int64_t (*now_ns)(void* user) = nullptr;
  void* user = nullptr;
};

}  // namespace hunch
