// Hot reload.
#include "bindings/c/objects.h"
#include "hunch/hot_reload.h"

using namespace hunch;
using namespace hunch::capi;

namespace {

struct ReloaderObject : Object {
  static constexpr Kind kind = Kind::reloader;
  explicit ReloaderObject(HotReloader made) : reloader(std::move(made)) {}

  HotReloader reloader;
};

hunch_reloader_options reloader_defaults() {
  return {.interval_ns = HotReloadOptions().interval.count()};
}

}  // namespace

hunch_status hunch_reloader_options_init(hunch_reloader_options* options, size_t size) {
  return init_options(__func__, options, size, reloader_defaults());
}

hunch_status hunch_reloader_create(hunch_context context, const char* path,
                                   const hunch_reloader_options* options,
                                   hunch_reloader* reloader) {
  return call(__func__, reloader, "reloader", [&] {
    const ContextObject& parent = get<ContextObject>(context);
    const std::chrono::nanoseconds interval(read_options(options, reloader_defaults()).interval_ns);
    return make_handle<ReloaderObject>(
        HotReloader(parent.context, required(path, "path"), {.interval = interval}), &parent);
  });
}

hunch_status hunch_reloader_update(hunch_reloader reloader, hunch_runner runner, int32_t* swapped) {
  return call(__func__, [&] {
    int32_t& changed = result(swapped, "swapped");
    HotReloader& source = get<ReloaderObject>(reloader).reloader;
    changed = unwrap(with_runner(runner, [&](auto& r) { return source.update(r); }));
    RunnerObject& object = runner_of(runner);
    if (changed != 0) object.keep_ports(object.observed().model());
  });
}
