// Hot reloads that end before the call returns.
#pragma once

#include "base/failure.h"
#include "hunch/hot_reload.h"
#include "support/temporary_folder.h"

namespace hunch::test {

/// A job system that runs each task inside `enqueue`.
inline constexpr JobSystem jobs_at_once{[](void (*task)(void*), void* argument, void*) -> void* {
                                          task(argument);
                                          return nullptr;
                                        },
                                        [](void*, void*) {}};

/// Gives `model` to a worker or batcher, whose context has `jobs_at_once`. Throws if that fails.
template <class Handle>
void reload(const Context& context, Handle& handle, const Model& model) {
  const TemporaryFolder folder;
  const std::string path = folder.path("model.hunch");
  HotReloader reloader(context, path, {.interval = {}});
  unwrap(model.save(path));
  for (int frame = 0; frame < 10; ++frame) {
    if (unwrap(reloader.update(handle))) return;
  }
  fail(ErrorCode::internal, "the model was not swapped in");
}

}  // namespace hunch::test
