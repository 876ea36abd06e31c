// Contexts and their hooks.
#include "bindings/c/objects.h"

using namespace hunch;
using namespace hunch::capi;

namespace {

hunch_context_options context_defaults() {
  const ContextOptions o;
  return {.threads = o.threads, .opencl_use_cache = o.opencl.use_cache};
}

/// Shared by all handles that may call a hook.
struct Hooks : hunch_context_options {
  explicit Hooks(const hunch_context_options& options) : hunch_context_options(options) {}
  ~Hooks() {
    if (accepted && release) release(release_user);
  }

  bool accepted = false;
};

void forward_log(LogLevel level, const char* message, void* user) {
  const auto& hooks = *static_cast<const Hooks*>(user);
  hooks.log(static_cast<int32_t>(level), message, hooks.log_user);
}

}  // namespace

hunch_status hunch_context_options_init(hunch_context_options* options, size_t size) {
  return init_options(__func__, options, size, context_defaults());
}

hunch_status hunch_context_create(const hunch_context_options* options, hunch_context* context) {
  return call(__func__, [&] {
    hunch_context& made = result(context, "context");
    const auto hooks = std::make_shared<Hooks>(read_options(options, context_defaults()));
    require_pair(hooks->allocate, hooks->deallocate, "allocate and deallocate");
    require_pair(hooks->enqueue, hooks->wait, "enqueue and wait");
    require_pair(hooks->begin_scope, hooks->end_scope, "begin_scope and end_scope");
    auto object = std::make_unique<ContextObject>(
        ContextOptions{.threads = hooks->threads,
                       .allocator = {hooks->allocate, hooks->deallocate, hooks->allocator_user},
                       .jobs = {hooks->enqueue, hooks->wait, hooks->jobs_user},
                       .log = {hooks->log ? forward_log : nullptr, hooks.get()},
                       .profiler = {hooks->begin_scope, hooks->end_scope, hooks->profiler_user},
                       .clock = {hooks->now_ns, hooks->clock_user},
                       .opencl = {.device = or_empty(hooks->opencl_device),
                                  .context = hooks->opencl_context,
                                  .queue = hooks->opencl_queue,
                                  .cache_folder = or_empty(hooks->opencl_cache_folder),
                                  .use_cache = hooks->opencl_use_cache != 0,
                                  .share_with_opengl = hooks->opencl_share_with_opengl != 0},
                       .limits = to_limits(hooks->limits)});
    object->hook_state = hooks;
    made = add_object(Kind::context, std::move(object));
    hooks->accepted = true;
  });
}

hunch_status hunch_context_describe(hunch_context context, int32_t* threads,
                                    const char** cpu_target) {
  return call(__func__, [&] {
    const ContextObject& object = get<ContextObject>(context);
    result(threads, "threads") = object.context.threads();
    const char*& name = result(cpu_target, "cpu_target");
    if (!object.cpu_target) throw Failure(object.cpu_target.error());
    name = object.cpu_target->c_str();
  });
}
