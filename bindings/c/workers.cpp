// Making workers and batchers, and the calls that only one of the two has.
#include <algorithm>

#include "bindings/c/objects.h"

using namespace hunch;
using namespace hunch::capi;

namespace {

static_assert(HUNCH_AXIS_AUTOMATIC == BatchInput::automatic &&
              HUNCH_AXIS_SHARED == BatchInput::shared);

hunch_worker_options worker_defaults() {
  const WorkerOptions o;
  return {.seed = not_given<uint64_t>,
          .trace_slices = o.trace_slices,
          .backend = HUNCH_NOT_GIVEN,
          .threads = o.threads,
          .profile = o.profile,
          .plan_in_frame = o.plan_in_frame,
          .max_plans = o.max_plans,
          .feed_back = o.feed_back,
          .float16_storage = o.float16_storage};
}

constexpr hunch_batcher_options batcher_defaults{.capacity = 1};

WorkerOptions to_options(const hunch_worker_options* given) {
  const hunch_worker_options o = read_options(given, worker_defaults());
  if (o.fallback_count < 0 || o.fallback_count > std::ssize(o.fallbacks)) {
    fail(ErrorCode::invalid_argument, "there may be 0 to {} fallbacks, but there are {}",
         std::size(o.fallbacks), o.fallback_count);
  }
  std::vector<Backend> fallbacks(static_cast<size_t>(o.fallback_count));
  std::transform(o.fallbacks, o.fallbacks + o.fallback_count, fallbacks.begin(), to_backend);
  WorkerOptions options{.threads = o.threads,
                        .profile = o.profile != 0,
                        .trace_slices = o.trace_slices,
                        .plan_in_frame = o.plan_in_frame != 0,
                        .max_plans = o.max_plans,
                        .feed_back = o.feed_back != 0,
                        .fallbacks = std::move(fallbacks),
                        .float16_storage = o.float16_storage != 0};
  if (was_given(o.backend)) options.backend = to_backend(o.backend);
  if (was_given(o.seed)) options.seed = o.seed;
  return options;
}

BatcherOptions to_options(const hunch_batcher_options* given) {
  const hunch_batcher_options o = read_options(given, batcher_defaults);
  BatcherOptions options{.capacity = o.capacity, .worker = to_options(o.worker)};
  for (const hunch_batch_input& input : array(o.inputs, o.input_count, "inputs")) {
    options.inputs.push_back({BindingId{input.input}, input.axis,
                              input.example ? to_view(input.example, "example") : TensorView()});
  }
  for (const hunch_batch_state& state : array(o.state, o.state_count, "state")) {
    options.state.push_back({BindingId{state.output}, BindingId{state.input}});
  }
  return options;
}

/// `make` takes the Context, and the Model or Program.
template <class T, class Make>
hunch_handle make_runner(hunch_context context, hunch_handle source, const Make& make) {
  const ContextObject& parent = get<ContextObject>(context);
  const Object& object = find(source, {Kind::model, Kind::program});
  auto made = kind_of(source) == Kind::model
                  ? make(parent.context, static_cast<const ModelObject&>(object).model)
                  : make(parent.context, static_cast<const ProgramObject&>(object).program);
  return make_handle<T>(unwrap(std::move(made)), &parent);
}

Batcher& batcher_of(hunch_batcher handle) { return get<BatcherObject>(handle).batcher; }

std::vector<InputRange> to_ranges(const hunch_range* ranges, size_t count) {
  std::vector<InputRange> converted;
  for (const hunch_range& range : array(ranges, count, "ranges")) {
    converted.push_back({BindingId{range.input}, to_shape(range.maximum, range.rank)});
  }
  return converted;
}

}  // namespace

hunch_status hunch_worker_options_init(hunch_worker_options* options, size_t size) {
  return init_options(__func__, options, size, worker_defaults());
}

hunch_status hunch_worker_create(hunch_context context, hunch_handle source,
                                 const hunch_worker_options* options, hunch_worker* worker) {
  return call(__func__, worker, "worker", [&] {
    return make_runner<WorkerObject>(context, source, [&](const auto& maker, const auto& from) {
      return maker.make_worker(from, to_options(options));
    });
  });
}

hunch_status hunch_worker_prepare(hunch_worker worker, const hunch_range* ranges, size_t count) {
  return call(__func__, [&] { unwrap(worker_of(worker).prepare(to_ranges(ranges, count))); });
}

hunch_status hunch_worker_prepare_in_background(hunch_worker worker, const hunch_range* ranges,
                                                size_t count) {
  return call(__func__,
              [&] { unwrap(worker_of(worker).prepare_in_background(to_ranges(ranges, count))); });
}

hunch_status hunch_worker_set_input(hunch_worker worker, hunch_binding input,
                                    const hunch_view* value) {
  return call(__func__, [&] {
    unwrap(worker_of(worker).set_input(BindingId{input}, to_view(value, "value")));
  });
}

hunch_status hunch_worker_bind_input(hunch_worker worker, hunch_binding input,
                                     const hunch_view* value) {
  return call(__func__, [&] {
    unwrap(worker_of(worker).bind_input(BindingId{input}, to_view(value, "value")));
  });
}

hunch_status hunch_worker_connect_input(hunch_worker worker, hunch_binding input,
                                        hunch_worker source, hunch_binding output) {
  return call(__func__, [&] {
    unwrap(worker_of(worker).connect_input(BindingId{input}, worker_of(source), BindingId{output}));
  });
}

hunch_status hunch_worker_bind_output(hunch_worker worker, hunch_binding output, void* memory,
                                      size_t bytes) {
  return call(__func__, [&] {
    unwrap(worker_of(worker).bind_output(BindingId{output}, bytes_at(memory, bytes, "memory")));
  });
}

hunch_status hunch_worker_output(hunch_worker worker, hunch_binding output, hunch_view* value,
                                 uint64_t* tag) {
  return call(__func__, [&] {
    const Worker& found = worker_of(worker);
    hunch_view& view = result(value, "value");
    view = from_view(unwrap(found.output(BindingId{output})));
    if (tag != nullptr) *tag = found.output_tag();
  });
}

hunch_status hunch_worker_read_output(hunch_worker worker, hunch_binding output, float* floats,
                                      size_t capacity, hunch_view* value, uint64_t* tag) {
  return call(__func__, [&] {
    const Worker& found = worker_of(worker);
    hunch_view& view = result(value, "value");
    const Shape shape = unwrap(floats ? found.read_output(BindingId{output}, {floats, capacity})
                                      : found.output_shape(BindingId{output}));
    view = from_view({DataType::float32, shape, floats});
    if (tag != nullptr) *tag = found.output_tag();
  });
}

hunch_status hunch_worker_step_layer(hunch_worker worker, int32_t* done) {
  return call(__func__, [&] {
    int32_t& ended = result(done, "done");
    Worker& found = worker_of(worker);
    advance_run(found, ended, [&] { return found.step_layer(); });
  });
}

hunch_status hunch_worker_run_in_background(hunch_worker worker, uint64_t tag) {
  return call(__func__, [&] { unwrap(worker_of(worker).run_in_background(tag)); });
}

hunch_status hunch_worker_poll(hunch_worker worker, int32_t* done) {
  return call(__func__, [&] {
    int32_t& ended = result(done, "done");
    Worker& found = worker_of(worker);
    advance_run(found, ended, [&] { return found.poll(); });
  });
}

hunch_status hunch_worker_feed_back(hunch_worker worker, hunch_binding output, hunch_binding input,
                                    const hunch_view* initial) {
  return call(__func__, [&] {
    unwrap(worker_of(worker).feed_back(BindingId{output}, BindingId{input},
                                       initial ? to_view(initial, "initial") : TensorView()));
  });
}

hunch_status hunch_worker_reset_state(hunch_worker worker) {
  return call(__func__, [&] { unwrap(worker_of(worker).reset_state()); });
}

hunch_status hunch_worker_set_profiling(hunch_worker worker, int32_t on) {
  return call(__func__, [&] { worker_of(worker).set_profiling(on != 0); });
}

hunch_status hunch_batcher_options_init(hunch_batcher_options* options, size_t size) {
  return init_options(__func__, options, size, batcher_defaults);
}

hunch_status hunch_batcher_create(hunch_context context, hunch_handle source,
                                  const hunch_batcher_options* options, hunch_batcher* batcher) {
  return call(__func__, batcher, "batcher", [&] {
    return make_runner<BatcherObject>(context, source, [&](const auto& maker, const auto& from) {
      return maker.make_batcher(from, to_options(options));
    });
  });
}

hunch_status hunch_batcher_add_agent(hunch_batcher batcher, uint64_t agent) {
  return call(__func__, [&] { unwrap(batcher_of(batcher).add_agent(agent)); });
}

hunch_status hunch_batcher_remove_agent(hunch_batcher batcher, uint64_t agent) {
  return call(__func__, [&] { unwrap(batcher_of(batcher).remove_agent(agent)); });
}

hunch_status hunch_batcher_reset_agent(hunch_batcher batcher, uint64_t agent) {
  return call(__func__, [&] { unwrap(batcher_of(batcher).reset_agent(agent)); });
}

hunch_status hunch_batcher_count_agents(hunch_batcher batcher, int32_t* count) {
  return call(__func__, [&] { result(count, "count") = batcher_of(batcher).agent_count(); });
}

hunch_status hunch_batcher_submit(hunch_batcher batcher, uint64_t agent, hunch_binding input,
                                  const hunch_view* value) {
  return call(__func__, [&] {
    unwrap(batcher_of(batcher).submit(agent, BindingId{input}, to_view(value, "value")));
  });
}

hunch_status hunch_batcher_set_shared_input(hunch_batcher batcher, hunch_binding input,
                                            const hunch_view* value) {
  return call(__func__, [&] {
    unwrap(batcher_of(batcher).set_shared_input(BindingId{input}, to_view(value, "value")));
  });
}

hunch_status hunch_batcher_output(hunch_batcher batcher, uint64_t agent, hunch_binding output,
                                  hunch_view* value, uint64_t* tag) {
  return call(__func__, [&] {
    const Batcher& found = batcher_of(batcher);
    hunch_view& view = result(value, "value");
    view = from_view(unwrap(found.output(agent, BindingId{output})));
    if (tag != nullptr) *tag = unwrap(found.output_tag(agent));
  });
}

hunch_status hunch_batcher_read_output(hunch_batcher batcher, uint64_t agent, hunch_binding output,
                                       float* floats, size_t capacity, hunch_view* value,
                                       uint64_t* tag) {
  return call(__func__, [&] {
    const Batcher& found = batcher_of(batcher);
    hunch_view& view = result(value, "value");
    const Shape shape =
        floats ? unwrap(found.read_output(agent, BindingId{output}, {floats, capacity}))
               : unwrap(found.output_shape(agent, BindingId{output}));
    view = from_view({DataType::float32, shape, floats});
    if (tag != nullptr) *tag = unwrap(found.output_tag(agent));
  });
}

hunch_status hunch_batcher_submit_all(hunch_batcher batcher, const uint64_t* agents, size_t count,
                                      hunch_binding input, const hunch_view* values) {
  return call(__func__, [&] {
    unwrap(batcher_of(batcher).submit_all(array(agents, count, "agents"), BindingId{input},
                                          to_view(values, "values")));
  });
}

hunch_status hunch_batcher_read_all(hunch_batcher batcher, const uint64_t* agents, size_t count,
                                    hunch_binding output, float* floats, size_t capacity,
                                    size_t* each) {
  return call(__func__, [&] {
    const Shape shape = unwrap(batcher_of(batcher).read_all(
        array(agents, count, "agents"), BindingId{output}, array(floats, capacity, "floats")));
    if (each != nullptr) *each = static_cast<size_t>(shape.count());
  });
}
