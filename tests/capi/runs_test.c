#include <stdlib.h>
#include <string.h>

#include "support.h"

static const float one_two[2] = {1, 2};

static struct {
  long blocks, allocations, tasks, logs, scopes, open_scopes;
  int64_t now;
} host;

/* malloc's own pointer is kept just before the aligned block. */
static void* allocate(size_t bytes, size_t alignment, void* user) {
  char* start = malloc(bytes + alignment + sizeof start);
  char* block = start + sizeof start;
  block += (alignment - (uintptr_t)block % alignment) % alignment;
  memcpy(block - sizeof start, &start, sizeof start);
  CHECK(user == &host.blocks);
  ++host.blocks;
  ++host.allocations;
  return block;
}

static void deallocate(void* memory, size_t bytes, void* user) {
  (void)bytes;
  free(((void**)memory)[-1]);
  --*(long*)user;
}

static void* enqueue(hunch_task task, void* argument, void* user) {
  ++*(long*)user;
  task(argument);
  return user;
}

static void wait_for(void* job, void* user) { CHECK(job == user); }

static void write_log(int32_t level, const char* message, void* user) {
  CHECK(level >= HUNCH_LOG_DEBUG && level <= HUNCH_LOG_WARNING && message[0] != '\0');
  ++*(long*)user;
}

static void begin_scope(const char* name, void* user) {
  CHECK(name != NULL);
  ++host.scopes;
  ++*(long*)user;
}

static void end_scope(void* user) { --*(long*)user; }

static int64_t now_ns(void* user) { return *(int64_t*)user += 10000; }

static hunch_context hosted_context(void) {
  const hunch_context_options options = {sizeof options,    1,          allocate,    deallocate,
                                         &host.blocks,      enqueue,    wait_for,    &host.tasks,
                                         write_log,         &host.logs, begin_scope, end_scope,
                                         &host.open_scopes, now_ns,     &host.now};
  hunch_context context;
  OK(hunch_context_create(&options, &context));
  return context;
}

/* Adds [1, 2] to its memory in each run. Destroys the context and the model. */
static hunch_worker accumulator(hunch_context context, hunch_model model) {
  const hunch_view x = rows_of(one_two, 1);
  hunch_worker_options options;
  hunch_program program;
  hunch_worker worker;
  OK(hunch_program_create(context, model, HUNCH_BACKEND_CPU, &program));
  OK(hunch_worker_options_init(&options, sizeof options));
  options.trace_slices = 16;
  OK(hunch_worker_create(context, program, &options, &worker));
  OK(hunch_worker_feed_back(worker, output_of(program, "y"), input_of(model, "memory"), &x));
  OK(hunch_worker_bind_input(worker, input_of(worker, "x"), &x));
  OK(hunch_destroy(program));
  OK(hunch_destroy(model));
  OK(hunch_destroy(context));
  return worker;
}

static int output_holds(hunch_worker worker, float first, float second) {
  hunch_view y;
  OK(hunch_worker_output(worker, output_of(worker, "y"), &y, NULL));
  return holds(&y, first, second);
}

static hunch_model through_assets(hunch_model model, const char* scratch_file) {
  static char asset[8192];
  size_t bytes, inputs, outputs;
  hunch_port port;
  OK(hunch_model_save(model, scratch_file));
  OK(hunch_destroy(model));
  OK(hunch_model_load(scratch_file, NULL, &model));
  OK(hunch_model_save_memory(model, NULL, 0, &bytes));
  FAILS(hunch_model_save_memory(model, asset, bytes - 1, &bytes), HUNCH_INVALID_ARGUMENT, "bytes");
  OK(hunch_model_save_memory(model, asset, sizeof asset, &bytes));
  OK(hunch_destroy(model));
  OK(hunch_model_load_memory(asset, bytes, NULL, &model));
  OK(hunch_count_ports(model, &inputs, &outputs));
  CHECK(inputs == 2 && outputs == 1);
  OK(hunch_describe_input(model, 1, &port, sizeof port));
  CHECK(strcmp(port.name, "memory") == 0 && port.binding == input_of(model, "memory"));
  CHECK(port.type == HUNCH_TYPE_FLOAT32 && port.rank == 2 && port.shape[0] == -1);
  CHECK(port.shape[1] == 2 && strcmp(port.dimension_names[0], "batch") == 0);
  return model;
}

static void state_and_profile(const char* scratch_file) {
  const hunch_worker worker =
      accumulator(hosted_context(), through_assets(binary_model(NULL, "Add"), scratch_file));
  char state[256];
  size_t size, written, steps;
  int32_t done = 0, idle;
  uint64_t tag;
  hunch_view y;
  hunch_stats stats;
  hunch_step_profile step;
  const char* trace;

  OK(hunch_run(worker, 0));
  OK(hunch_save_state(worker, NULL, 0, &size));
  OK(hunch_save_state(worker, state, sizeof state, &written));
  CHECK(written == size && output_holds(worker, 2, 4));
  OK(hunch_worker_run_in_background(worker, 42));
  while (!done) OK(hunch_worker_poll(worker, &done));
  OK(hunch_worker_output(worker, output_of(worker, "y"), &y, &tag));
  CHECK(holds(&y, 3, 6) && tag == 42 && host.tasks == 1);

  OK(hunch_worker_reset_state(worker));
  OK(hunch_schedule(worker, 0));
  OK(hunch_progress(worker, &idle, NULL));
  CHECK(!idle);
  OK(hunch_cancel(worker));
  OK(hunch_schedule(worker, 0));
  for (done = 0; !done;) OK(hunch_worker_step_layer(worker, &done));
  CHECK(output_holds(worker, 2, 4));
  OK(hunch_run(worker, 0));
  OK(hunch_restore_state(worker, state, size));
  OK(hunch_worker_set_profiling(worker, 1));
  OK(hunch_run(worker, 0));
  CHECK(output_holds(worker, 3, 6));

  OK(hunch_get_stats(worker, &stats, sizeof stats));
  CHECK(stats.runs == 5 && stats.plans == 1);
  OK(hunch_take_profile(worker, &steps));
  OK(hunch_get_profile(worker, 0, &step, sizeof step));
  CHECK(strcmp(step.type, "Add") == 0 && step.layer_count == 1 && !strcmp(step.layers[0], "only"));
  CHECK(step.runs == 1 && step.last_ns > 0 && step.last_ns % 10000 == 0);
  CHECK(hunch_get_profile(worker, steps, &step, sizeof step) == HUNCH_INVALID_ARGUMENT);
  OK(hunch_take_trace(worker, &trace));
  CHECK(strstr(trace, "traceEvents") != NULL && strstr(trace, "only") != NULL);

  OK(hunch_schedule(worker, 0));
  OK(hunch_destroy(worker));
  CHECK(host.allocations > 0 && host.blocks == 0);
  CHECK(host.logs > 0 && host.scopes > 0 && host.open_scopes == 0);
}

static void tensors(void) {
  const hunch_worker worker = accumulator(hosted_context(), binary_model(NULL, "Add"));
  const int64_t column[2] = {2, 1};
  hunch_view view = rows_of(NULL, 1);
  hunch_tensor zeros, empty, output, clone;
  hunch_buffer buffer;
  int32_t pending;
  OK(hunch_tensor_create(&view, &zeros));
  OK(hunch_tensor_create_without_data(&view, &empty));
  OK(hunch_tensor_view(zeros, &view));
  CHECK(holds(&view, 0, 0));
  FAILS(hunch_tensor_view(empty, &view), HUNCH_INVALID_STATE, "no data");
  OK(hunch_tensor_upload(empty, one_two, sizeof one_two));
  OK(hunch_tensor_buffer(empty, &buffer));
  CHECK(buffer.bytes == sizeof one_two && ((const float*)buffer.handle)[1] == 2);
  OK(hunch_tensor_reshape(empty, column, 2));
  OK(hunch_tensor_describe(empty, &view));
  CHECK(view.rank == 2 && view.shape[0] == 2 && view.data == NULL);

  OK(hunch_schedule(worker, 0));
  OK(hunch_worker_output_tensor(worker, output_of(worker, "y"), &output));
  OK(hunch_tensor_readback(output, 0, &clone));
  OK(hunch_tensor_is_pending(clone, &pending));
  OK(hunch_tensor_describe(output, &view));
  CHECK(pending && view.rank == -1);
  FAILS(hunch_tensor_view(output, &view), HUNCH_INVALID_STATE, "pending");
  OK(hunch_tensor_complete(clone));
  OK(hunch_destroy(worker));
  FAILS(hunch_tensor_view(output, &view), HUNCH_INVALID_STATE, "gone");
  OK(hunch_tensor_view(clone, &view));
  CHECK(holds(&view, 2, 4));
  OK(hunch_destroy(zeros));
  OK(hunch_destroy(empty));
  OK(hunch_destroy(output));
  OK(hunch_destroy(clone));
}

static void textures(void) {
  enum { side = 48 };
  static unsigned char frame[side * side * 4], shown[side * side * 16], expected[sizeof shown];
  static float planes[3 * side * side];
  const hunch_image source = {frame, side, side, HUNCH_FORMAT_BGRA8};
  const hunch_view form = {HUNCH_TYPE_FLOAT32, 4, {1, 3, side, side}, planes};
  hunch_image target = {expected, 2 * side, 2 * side, HUNCH_FORMAT_RGBA8};
  const hunch_context context = hosted_context();
  hunch_texture_options options;
  hunch_mapping mapping;
  hunch_model model;
  hunch_worker worker;
  hunch_binding image, upscaled;
  hunch_view result;
  float point[2] = {1, 2};
  long allocations;
  int steps = 0;
  for (size_t i = 0; i < sizeof frame; ++i) frame[i] = (unsigned char)(i * 7 / 3);
  OK(hunch_model_import("assets/upscaler/upscaler.onnx", NULL, &model));
  OK(hunch_worker_create(context, model, NULL, &worker));
  image = input_of(worker, "image");
  upscaled = output_of(worker, "upscaled");

  OK(hunch_texture_options_init(&options, sizeof options));
  options.flip_y = 1;
  OK(hunch_image_to_tensor(&source, &form, planes, sizeof planes, &options, NULL));
  CHECK(planes[0] == frame[(side - 1) * side * 4 + 2] / 255.0f);
  OK(hunch_worker_set_input(worker, image, &form));
  OK(hunch_run(worker, 0));
  OK(hunch_worker_output(worker, upscaled, &result, NULL));
  OK(hunch_tensor_to_image(&result, &target, NULL));

  target.data = shown;
  OK(hunch_worker_set_image(worker, image, &source, &options, NULL));
  OK(hunch_worker_bind_image(worker, upscaled, &target, NULL));
  OK(hunch_worker_prepare(worker, NULL, 0));
  allocations = heap_allocations();
  OK(hunch_worker_set_image(worker, image, &source, &options, &mapping));
  OK(hunch_worker_bind_image(worker, upscaled, &target, NULL));
  OK(hunch_schedule(worker, 0));
  for (int32_t done = 0; !done; ++steps) OK(hunch_step(worker, 20000, &done));
  CHECK(steps > 3 && memcmp(shown, expected, sizeof shown) == 0 && shown[3] == 255);

  memcpy(options.crop, (float[]){4, 6, side / 2.0f, side / 2.0f}, sizeof options.crop);
  OK(hunch_image_to_tensor(&source, &form, planes, sizeof planes, &options, &mapping));
  OK(hunch_map_to_image(&mapping, point, 1));
  CHECK(mapping.width == side && point[0] == 4.5f && point[1] == 7);
  OK(hunch_map_to_tensor(&mapping, point, 1));
  CHECK(point[0] == 1 && point[1] == 2);
  CHECK(heap_allocations() == allocations);
  OK(hunch_destroy(worker));
  OK(hunch_destroy(model));
  OK(hunch_destroy(context));
}

struct Crowd {
  hunch_scheduler scheduler;
  hunch_batcher batcher;
  int finished;
};

/* Agent 7 acts in every run, and agent 9 from the second on. */
static int32_t observe(void* user) {
  const struct Crowd* crowd = user;
  const hunch_view x = rows_of(one_two, 1);
  const hunch_binding input = input_of(crowd->batcher, "x");
  OK(hunch_batcher_submit(crowd->batcher, 7, input, &x));
  if (crowd->finished > 0) OK(hunch_batcher_submit(crowd->batcher, 9, input, &x));
  return 1;
}

static void act(hunch_status status, const char* message, void* user) {
  struct Crowd* crowd = user;
  CHECK(status == HUNCH_OK && message[0] == '\0');
  if (++crowd->finished == 4) {
    FAILS(hunch_destroy(crowd->scheduler), HUNCH_INVALID_STATE, "callback");
  }
}

static void batcher_and_scheduler(void) {
  const hunch_context context = hosted_context();
  const hunch_model model = binary_model(NULL, "Add");
  const hunch_batch_state state = {output_of(model, "y"), input_of(model, "memory")};
  const hunch_batch_input input = {input_of(model, "x"), 0, NULL};
  const hunch_view x = rows_of(one_two, 1);
  struct Crowd crowd = {0};
  hunch_batcher_options options;
  hunch_schedule_options every;
  hunch_schedule_stats stats;
  hunch_view y;
  uint64_t id, frame, tag;
  int32_t agents;
  long allocations;
  OK(hunch_batcher_options_init(&options, sizeof options));
  options.capacity = 2;
  options.inputs = &input;
  options.state = &state;
  options.input_count = options.state_count = 1;
  OK(hunch_batcher_create(context, model, &options, &crowd.batcher));
  OK(hunch_scheduler_create(context, &crowd.scheduler));
  OK(hunch_schedule_options_init(&every, sizeof every));
  every.every_n_frames = 2;
  every.on_start = observe;
  every.on_done = act;
  every.user = &crowd;
  OK(hunch_scheduler_add(crowd.scheduler, crowd.batcher, &every, &id));

  allocations = heap_allocations();
  OK(hunch_batcher_add_agent(crowd.batcher, 7));
  OK(hunch_batcher_add_agent(crowd.batcher, 9));
  for (int i = 0; i < 6; ++i) OK(hunch_scheduler_tick(crowd.scheduler, 1000000));
  OK(hunch_batcher_output(crowd.batcher, 7, state.output, &y, &tag));
  CHECK(holds(&y, 3, 6) && tag == 5 && heap_allocations() == allocations);
  OK(hunch_batcher_reset_agent(crowd.batcher, 7));
  OK(hunch_scheduler_tick(crowd.scheduler, 1000000));
  OK(hunch_batcher_output(crowd.batcher, 7, state.output, &y, NULL));
  CHECK(holds(&y, 1, 2));
  OK(hunch_batcher_output(crowd.batcher, 9, state.output, &y, NULL));
  CHECK(holds(&y, 3, 6));
  OK(hunch_scheduler_frame(crowd.scheduler, &frame));
  OK(hunch_scheduler_stats(crowd.scheduler, id, &stats, sizeof stats));
  CHECK(frame == 7 && stats.runs == 4 && stats.latency_frames == 1 && crowd.finished == 4);

  FAILS(hunch_batcher_set_shared_input(crowd.batcher, input.input, &x), HUNCH_INVALID_ARGUMENT,
        "'x'");
  OK(hunch_batcher_remove_agent(crowd.batcher, 9));
  OK(hunch_batcher_count_agents(crowd.batcher, &agents));
  CHECK(agents == 1);
  OK(hunch_scheduler_remove(crowd.scheduler, id));
  CHECK(hunch_scheduler_remove(crowd.scheduler, id) == HUNCH_INVALID_ARGUMENT);
  OK(hunch_destroy(context));
  OK(hunch_destroy(model));
  OK(hunch_destroy(crowd.scheduler));
  OK(hunch_destroy(crowd.batcher));
}

static hunch_status scale_shapes(hunch_custom_shapes* shapes, void* user) {
  (void)user;
  shapes->outputs[0] = shapes->inputs[0];
  shapes->batched = 1;
  return HUNCH_OK;
}

/* y = factor * x + memory, with a tile for each row. */
static hunch_status scale_kernel(hunch_custom_call* call, void* user) {
  const float* x = call->inputs[0].data;
  const float* memory = call->inputs[1].data;
  float* y = call->output_data[0];
  hunch_view factor;
  (void)user;
  OK(hunch_layer_attribute(call->layer, "absent", &factor));
  CHECK(factor.type == HUNCH_TYPE_UNDEFINED);
  OK(hunch_layer_attribute(call->layer, "factor", &factor));
  for (int64_t i = 2 * call->first_tile; i < 2 * call->end_tile; ++i) {
    if (x[i] < 0) {
      call->message = "x is negative";
      return HUNCH_DEVICE;
    }
    y[i] = *(const float*)factor.data * x[i] + memory[i];
  }
  return HUNCH_OK;
}

static void count_release(void* user) { ++*(int*)user; }

static void custom_layer(void) {
  const hunch_context context = hosted_context();
  const hunch_model model = binary_model("com.example", "Scale");
  const hunch_range ranges[2] = {{input_of(model, "x"), 2, {4, 2}},
                                 {input_of(model, "memory"), 2, {4, 2}}};
  float values[4] = {1, 2, 3, 4}, bound[8];
  const hunch_view x = rows_of(values, 2);
  hunch_custom_layer layer;
  hunch_worker worker;
  int releases = 0;
  FAILS(hunch_worker_create(context, model, NULL, &worker), HUNCH_UNSUPPORTED, "Scale");
  OK(hunch_custom_layer_init(&layer, sizeof layer));
  layer.domain = "com.example";
  layer.type = "Scale";
  layer.shapes = scale_shapes;
  layer.release = count_release;
  layer.user = &releases;
  FAILS(hunch_register_layer(context, &layer), HUNCH_INVALID_ARGUMENT, "'kernel' is null");
  layer.kernel = scale_kernel;
  OK(hunch_register_layer(context, &layer));
  OK(hunch_worker_create(context, model, NULL, &worker));
  OK(hunch_destroy(context));

  OK(hunch_worker_prepare(worker, ranges, 2));
  OK(hunch_worker_bind_input(worker, ranges[0].input, &x));
  OK(hunch_worker_set_input(worker, ranges[1].input, &x));
  OK(hunch_worker_bind_output(worker, output_of(model, "y"), bound, sizeof bound));
  OK(hunch_schedule(worker, 0));
  OK(hunch_finish(worker));
  CHECK(bound[0] == 4 && bound[1] == 8 && bound[2] == 12 && bound[3] == 16);
  values[3] = -1;
  FAILS(hunch_run(worker, 0), HUNCH_DEVICE, "x is negative");
  CHECK(releases == 0);
  OK(hunch_destroy(worker));
  OK(hunch_destroy(model));
  CHECK(releases == 1);
}

static void loading_and_whole_crowds(const char* scratch_file) {
  const hunch_model model = binary_model(NULL, "Add");
  const uint64_t agents[] = {9, 7};
  const float values[] = {1, 2, 3, 4};
  const hunch_view rows = rows_of(values, 2);
  float sums[4];
  size_t each;
  int32_t ready = 0;
  hunch_context context;
  hunch_loading loading;
  hunch_program program;
  hunch_batcher batcher;
  hunch_load_options load;
  hunch_batcher_options options;
  OK(hunch_context_create(NULL, &context));
  OK(hunch_model_save(model, scratch_file));
  OK(hunch_load_options_init(&load, sizeof load));
  load.allocate = allocate;
  load.allocator_user = &host;
  FAILS(hunch_loading_start(context, scratch_file, &load, HUNCH_BACKEND_CPU, &loading),
        HUNCH_INVALID_ARGUMENT, "both or neither");
  load.deallocate = deallocate;
  OK(hunch_loading_start(context, scratch_file, &load, HUNCH_BACKEND_CPU, &loading));
  while (!ready) OK(hunch_loading_poll(loading, &ready, NULL));
  OK(hunch_loading_take(loading, &program));

  OK(hunch_batcher_options_init(&options, sizeof options));
  options.capacity = 2;
  OK(hunch_batcher_create(context, program, &options, &batcher));
  for (int i = 0; i < 2; ++i) OK(hunch_batcher_add_agent(batcher, agents[1 - i]));
  OK(hunch_batcher_submit_all(batcher, agents, 2, input_of(model, "x"), &rows));
  OK(hunch_batcher_submit_all(batcher, agents, 2, input_of(model, "memory"), &rows));
  OK(hunch_run(batcher, 0));
  OK(hunch_batcher_read_all(batcher, agents, 2, output_of(model, "y"), sums, 4, &each));
  CHECK(each == 2 && sums[0] == 2 && sums[3] == 8);
  OK(hunch_destroy(loading));
  OK(hunch_destroy(batcher));
  OK(hunch_destroy(program));
  OK(hunch_destroy(context));
  OK(hunch_destroy(model));
}

void test_runs(const char* scratch_file) {
  state_and_profile(scratch_file);
  tensors();
  textures();
  batcher_and_scheduler();
  loading_and_whole_crowds(scratch_file);
  custom_layer();
  CHECK(host.blocks == 0);
}
