// What workers and batchers share: runs, state and profiles.
#include <algorithm>

#include "bindings/c/objects.h"

using namespace hunch;
using namespace hunch::capi;

hunch_status hunch_run(hunch_runner runner, uint64_t tag) {
  return call(__func__, [&] { unwrap(with_runner(runner, [&](auto& r) { return r.run(tag); })); });
}

hunch_status hunch_schedule(hunch_runner runner, uint64_t tag) {
  return call(__func__,
              [&] { unwrap(with_runner(runner, [&](auto& r) { return r.schedule(tag); })); });
}

hunch_status hunch_step(hunch_runner runner, int64_t budget_ns, int32_t* done) {
  return call(__func__, [&] {
    int32_t& ended = result(done, "done");
    with_runner(runner, [&](auto& r) {
      advance_run(r, ended, [&] { return r.step(std::chrono::nanoseconds(budget_ns)); });
    });
  });
}

hunch_status hunch_finish(hunch_runner runner) {
  return call(__func__, [&] { unwrap(with_runner(runner, [](auto& r) { return r.finish(); })); });
}

hunch_status hunch_cancel(hunch_runner runner) {
  return call(__func__, [&] { with_runner(runner, [](auto& r) { r.cancel(); }); });
}

hunch_status hunch_progress(hunch_runner runner, int32_t* idle, float* share) {
  return call(__func__, [&] {
    with_runner(runner, [&](const auto& r) {
      if (idle != nullptr) *idle = r.idle();
      if (share != nullptr) *share = r.progress();
    });
  });
}

hunch_status hunch_save_state(hunch_runner runner, void* buffer, size_t capacity, size_t* bytes) {
  return call(__func__, bytes, "bytes", [&] {
    return with_runner(runner, [&](const auto& r) {
      return buffer ? unwrap(r.save_state(bytes_at(buffer, capacity, "buffer"))) : r.state_size();
    });
  });
}

hunch_status hunch_restore_state(hunch_runner runner, const void* buffer, size_t bytes) {
  return call(__func__, [&] {
    with_runner(runner,
                [&](auto& r) { unwrap(r.restore_state(bytes_at(buffer, bytes, "buffer"))); });
  });
}

hunch_status hunch_get_stats(hunch_runner runner, hunch_stats* stats, size_t size) {
  return call(__func__, [&] {
    const Worker& worker = runner_of(runner).observed();
    const WorkerStats s = worker.stats();
    write_struct(stats, size,
                 {s.runs, s.plans, s.rebinds, s.arena_bytes, s.fallback_layers,
                  static_cast<int32_t>(worker.backend())},
                 "stats");
  });
}

hunch_status hunch_take_profile(hunch_runner runner, size_t* steps) {
  return call(__func__, steps, "steps", [&] {
    RunnerObject& object = runner_of(runner);
    std::vector<StepProfile> profile = object.observed().profile();
    std::vector<std::vector<const char*>> layers(profile.size());
    for (size_t i = 0; i < profile.size(); ++i) {
      for (const std::string& name : profile[i].layers) layers[i].push_back(name.c_str());
    }
    object.profile = std::move(profile);
    object.profile_layers = std::move(layers);
    return object.profile.size();
  });
}

hunch_status hunch_get_profile(hunch_runner runner, size_t index, hunch_step_profile* step,
                               size_t size) {
  return call(__func__, [&] {
    const RunnerObject& object = runner_of(runner);
    require_argument(index < object.profile.size(),
                     "step {} is out of range: hunch_take_profile found {}", index,
                     object.profile.size());
    const StepProfile& s = object.profile[index];
    hunch_step_profile converted{.kernel = s.kernel.c_str(),
                                 .type = s.type.c_str(),
                                 .layers = object.profile_layers[index].data(),
                                 .layer_count = static_cast<int32_t>(s.layers.size()),
                                 .rank = s.shape.rank(),
                                 .multiply_adds = s.multiply_adds,
                                 .runs = s.runs,
                                 .total_ns = s.total.count(),
                                 .last_ns = s.last.count(),
                                 .arena_bytes = s.arena_bytes,
                                 .backend = static_cast<int32_t>(s.backend)};
    std::ranges::copy(s.shape, converted.shape);
    write_struct(step, size, converted, "step");
  });
}

hunch_status hunch_take_trace(hunch_runner runner, const char** json) {
  return call(__func__, json, "json", [&] {
    RunnerObject& object = runner_of(runner);
    object.trace = unwrap(object.observed().trace());
    return object.trace.c_str();
  });
}
