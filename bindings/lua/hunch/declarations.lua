-- Generated from hunch.h by bindings/generate.lua. Do not edit.
return [[
typedef int32_t hunch_status;
enum {
  HUNCH_OK = 0,
  HUNCH_INVALID_ARGUMENT = 1,
  HUNCH_INVALID_STATE = 2,
  HUNCH_IO = 3,
  HUNCH_BAD_FORMAT = 4,
  HUNCH_INVALID_MODEL = 5,
  HUNCH_UNSUPPORTED = 6,
  HUNCH_OUT_OF_MEMORY = 7,
  HUNCH_LIMIT_EXCEEDED = 8,
  HUNCH_INTERNAL = 9,
  HUNCH_DEVICE = 10,
  HUNCH_INVALID_HANDLE = 100
};
const char* hunch_last_error(void);
const char* hunch_version(void);
typedef uint64_t hunch_handle;
typedef hunch_handle hunch_context;
typedef hunch_handle hunch_model;
typedef hunch_handle hunch_program;
typedef hunch_handle hunch_worker;
typedef hunch_handle hunch_batcher;
typedef hunch_handle hunch_scheduler;
typedef hunch_handle hunch_tensor;
typedef hunch_handle hunch_reloader;
typedef hunch_handle hunch_loading;
typedef hunch_handle hunch_runner;
hunch_status hunch_destroy(hunch_handle handle);
enum {
  HUNCH_NOT_GIVEN = -1073741824
};
enum {
  HUNCH_MAX_RANK = 8
};
enum {
  HUNCH_TYPE_UNDEFINED = 0,
  HUNCH_TYPE_FLOAT32 = 1,
  HUNCH_TYPE_UINT8 = 2,
  HUNCH_TYPE_INT8 = 3,
  HUNCH_TYPE_UINT16 = 4,
  HUNCH_TYPE_INT16 = 5,
  HUNCH_TYPE_INT32 = 6,
  HUNCH_TYPE_INT64 = 7,
  HUNCH_TYPE_BOOL = 9,
  HUNCH_TYPE_FLOAT16 = 10,
  HUNCH_TYPE_FLOAT64 = 11,
  HUNCH_TYPE_UINT32 = 12,
  HUNCH_TYPE_UINT64 = 13,
  HUNCH_TYPE_BFLOAT16 = 16
};
enum {
  HUNCH_BACKEND_CPU = 0,
  HUNCH_BACKEND_REFERENCE = 1,
  HUNCH_BACKEND_OPENCL = 2
};
typedef struct hunch_view {
  int32_t type;
  int32_t rank;
  int64_t shape[HUNCH_MAX_RANK];
  const void* data;
} hunch_view;
typedef struct hunch_buffer {
  int32_t backend;
  const void* handle;
  size_t offset;
  size_t bytes;
} hunch_buffer;
hunch_status hunch_tensor_create(const hunch_view* view, hunch_tensor* tensor);
hunch_status hunch_tensor_create_without_data(const hunch_view* view, hunch_tensor* tensor);
hunch_status hunch_tensor_upload(hunch_tensor tensor, const void* data, size_t bytes);
hunch_status hunch_tensor_reshape(hunch_tensor tensor, const int64_t* shape, int32_t rank);
hunch_status hunch_tensor_describe(hunch_tensor tensor, hunch_view* view);
hunch_status hunch_tensor_view(hunch_tensor tensor, hunch_view* view);
hunch_status hunch_tensor_buffer(hunch_tensor tensor, hunch_buffer* buffer);
hunch_status hunch_tensor_is_pending(hunch_tensor tensor, int32_t* pending);
hunch_status hunch_tensor_complete(hunch_tensor tensor);
hunch_status hunch_tensor_readback(hunch_tensor tensor, int32_t wait, hunch_tensor* clone);
enum {
  HUNCH_FORMAT_R8 = 0,
  HUNCH_FORMAT_RGB8 = 1,
  HUNCH_FORMAT_RGBA8 = 2,
  HUNCH_FORMAT_BGRA8 = 3,
  HUNCH_FORMAT_RGBA16F = 4,
  HUNCH_FORMAT_RGBA32F = 5,
  HUNCH_FORMAT_NV12 = 6,
  HUNCH_FORMAT_YUY2 = 7
};
enum {
  HUNCH_YUV_BT601 = 0,
  HUNCH_YUV_BT709 = 1,
  HUNCH_YUV_BT601_FULL = 2,
  HUNCH_YUV_BT709_FULL = 3
};
enum {
  HUNCH_LAYOUT_UNSPECIFIED = 0,
  HUNCH_LAYOUT_NCHW = 1,
  HUNCH_LAYOUT_NHWC = 2
};
enum {
  HUNCH_CHANNEL_NONE = 0,
  HUNCH_CHANNEL_RED = 1,
  HUNCH_CHANNEL_GREEN = 2,
  HUNCH_CHANNEL_BLUE = 3,
  HUNCH_CHANNEL_ALPHA = 4,
  HUNCH_CHANNEL_LUMA = 5
};
enum {
  HUNCH_SPACE_SRGB = 0,
  HUNCH_SPACE_LINEAR = 1
};
enum {
  HUNCH_FIT_STRETCH = 0,
  HUNCH_FIT_LETTERBOX = 1
};
typedef struct hunch_image {
  void* data;
  int32_t width;
  int32_t height;
  int32_t format;
  int32_t yuv;
  size_t pitch;
  const void* chroma;
  size_t chroma_pitch;
  size_t bytes;
} hunch_image;
typedef struct hunch_texture_options {
  size_t size;
  int32_t layout;
  int32_t width;
  int32_t height;
  int32_t channels;
  int32_t swizzle[4];
  int32_t flip_y;
  int32_t image_space;
  int32_t tensor_space;
  int32_t fit;
  float scale;
  float mean[4];
  float deviation[4];
  float crop[4];
  float crop_angle;
  float fill[4];
  int32_t raw;
  int32_t reserved;
} hunch_texture_options;
hunch_status hunch_texture_options_init(hunch_texture_options* options, size_t size);
typedef struct hunch_mapping {
  int32_t width;
  int32_t height;
  float matrix[6];
} hunch_mapping;
hunch_status hunch_image_to_tensor(const hunch_image* image, const hunch_view* form, void* memory, size_t bytes, const hunch_texture_options* options, hunch_mapping* mapping);
hunch_status hunch_tensor_to_image(const hunch_view* tensor, const hunch_image* image, const hunch_texture_options* options);
hunch_status hunch_map_to_image(const hunch_mapping* mapping, float* points, size_t count);
hunch_status hunch_map_to_tensor(const hunch_mapping* mapping, float* points, size_t count);
typedef struct hunch_limits {
  size_t size;
  uint64_t file_bytes;
  uint64_t layers;
  uint64_t subgraph_depth;
  uint64_t tensor_bytes;
  uint64_t memory_bytes;
  uint64_t folding_operations;
  uint64_t image_pixels;
  uint64_t loop_passes;
} hunch_limits;
hunch_status hunch_limits_init(hunch_limits* limits, size_t size);
enum {
  HUNCH_LOG_DEBUG = 0,
  HUNCH_LOG_INFO = 1,
  HUNCH_LOG_WARNING = 2
};
typedef void (*hunch_task)(void* argument);
typedef struct hunch_context_options {
  size_t size;
  int32_t threads;
  void* (*allocate)(size_t bytes, size_t alignment, void* user);
  void (*deallocate)(void* memory, size_t bytes, void* user);
  void* allocator_user;
  void* (*enqueue)(hunch_task task, void* argument, void* user);
  void (*wait)(void* job, void* user);
  void* jobs_user;
  void (*log)(int32_t level, const char* message, void* user);
  void* log_user;
  void (*begin_scope)(const char* name, void* user);
  void (*end_scope)(void* user);
  void* profiler_user;
  int64_t (*now_ns)(void* user);
  void* clock_user;
  void (*release)(void* user);
  void* release_user;
  const char* opencl_device;
  void* opencl_context;
  void* opencl_queue;
  const char* opencl_cache_folder;
  int32_t opencl_use_cache;
  int32_t opencl_share_with_opengl;
  const hunch_limits* limits;
} hunch_context_options;
hunch_status hunch_context_options_init(hunch_context_options* options, size_t size);
hunch_status hunch_context_create(const hunch_context_options* options, hunch_context* context);
hunch_status hunch_context_describe(hunch_context context, int32_t* threads, const char** cpu_target);
typedef struct hunch_load_options {
  size_t size;
  int32_t in_place;
  int32_t reserved;
  const hunch_limits* limits;
  void* (*allocate)(size_t bytes, size_t alignment, void* user);
  void (*deallocate)(void* memory, size_t bytes, void* user);
  void* allocator_user;
} hunch_load_options;
hunch_status hunch_load_options_init(hunch_load_options* options, size_t size);
typedef struct hunch_import_options {
  size_t size;
  const char* weights_folder;
  int32_t stand_ins;
  int32_t optimize;
  const char* settings;
  const hunch_limits* limits;
  const char* signature;
} hunch_import_options;
hunch_status hunch_import_options_init(hunch_import_options* options, size_t size);
hunch_status hunch_model_load(const char* path, const hunch_load_options* options, hunch_model* model);
hunch_status hunch_model_load_memory(const void* data, size_t bytes, const hunch_load_options* options, hunch_model* model);
typedef int64_t (*hunch_read)(void* buffer, size_t bytes, void* user);
hunch_status hunch_model_load_reader(hunch_read read, void* user, uint64_t bytes, const hunch_load_options* options, hunch_model* model);
hunch_status hunch_model_import(const char* path, const hunch_import_options* options, hunch_model* model);
hunch_status hunch_model_import_memory(const void* data, size_t bytes, const hunch_import_options* options, hunch_model* model);
hunch_status hunch_list_import_files(const char* path, const hunch_limits* limits, char* buffer, size_t capacity, size_t* bytes);
hunch_status hunch_model_save(hunch_model model, const char* path);
hunch_status hunch_model_save_memory(hunch_model model, void* buffer, size_t capacity, size_t* bytes);
hunch_status hunch_model_count_metadata(hunch_model model, size_t* count);
hunch_status hunch_model_get_metadata(hunch_model model, size_t index, const char** key, const char** value);
hunch_status hunch_program_create(hunch_context context, hunch_model model, int32_t backend, hunch_program* program);
hunch_status hunch_loading_start(hunch_context context, const char* path, const hunch_load_options* options, int32_t backend, hunch_loading* loading);
hunch_status hunch_loading_poll(hunch_loading loading, int32_t* ready, float* share);
hunch_status hunch_loading_take(hunch_loading loading, hunch_program* program);
typedef int32_t hunch_binding;
typedef struct hunch_port {
  const char* name;
  hunch_binding binding;
  int32_t type;
  int32_t layout;
  int32_t rank;
  int64_t shape[HUNCH_MAX_RANK];
  const char* dimension_names[HUNCH_MAX_RANK];
  const char* const* labels;
  size_t label_count;
  int32_t has_texture;
  int32_t is_state;
  const char* tensor;
  const float* scales;
  const int64_t* zero_points;
  int32_t scale_count;
  int32_t quantization_axis;
} hunch_port;
hunch_status hunch_count_ports(hunch_handle owner, size_t* inputs, size_t* outputs);
hunch_status hunch_describe_input(hunch_handle owner, size_t index, hunch_port* port, size_t size);
hunch_status hunch_describe_output(hunch_handle owner, size_t index, hunch_port* port, size_t size);
hunch_status hunch_find_input(hunch_handle owner, const char* name, hunch_binding* input);
hunch_status hunch_find_output(hunch_handle owner, const char* name, hunch_binding* output);
hunch_status hunch_get_texture_options(hunch_handle owner, hunch_binding port, hunch_texture_options* options, size_t size);
typedef struct hunch_worker_options {
  size_t size;
  uint64_t seed;
  size_t trace_slices;
  int32_t backend;
  int32_t threads;
  int32_t profile;
  int32_t plan_in_frame;
  int32_t max_plans;
  int32_t feed_back;
  int32_t float16_storage;
  int32_t fallback_count;
  int32_t fallbacks[4];
} hunch_worker_options;
hunch_status hunch_worker_options_init(hunch_worker_options* options, size_t size);
typedef struct hunch_range {
  hunch_binding input;
  int32_t rank;
  int64_t maximum[HUNCH_MAX_RANK];
} hunch_range;
hunch_status hunch_worker_create(hunch_context context, hunch_handle source, const hunch_worker_options* options, hunch_worker* worker);
hunch_status hunch_worker_prepare(hunch_worker worker, const hunch_range* ranges, size_t count);
hunch_status hunch_worker_prepare_in_background(hunch_worker worker, const hunch_range* ranges, size_t count);
hunch_status hunch_worker_set_input(hunch_worker worker, hunch_binding input, const hunch_view* value);
hunch_status hunch_worker_bind_input(hunch_worker worker, hunch_binding input, const hunch_view* value);
hunch_status hunch_worker_connect_input(hunch_worker worker, hunch_binding input, hunch_worker source, hunch_binding output);
hunch_status hunch_worker_bind_output(hunch_worker worker, hunch_binding output, void* memory, size_t bytes);
hunch_status hunch_worker_set_image(hunch_worker worker, hunch_binding input, const hunch_image* image, const hunch_texture_options* options, hunch_mapping* mapping);
hunch_status hunch_worker_bind_image(hunch_worker worker, hunch_binding output, const hunch_image* image, const hunch_texture_options* options);
hunch_status hunch_worker_output(hunch_worker worker, hunch_binding output, hunch_view* value, uint64_t* tag);
hunch_status hunch_worker_read_output(hunch_worker worker, hunch_binding output, float* floats, size_t capacity, hunch_view* value, uint64_t* tag);
hunch_status hunch_worker_output_tensor(hunch_worker worker, hunch_binding output, hunch_tensor* tensor);
hunch_status hunch_worker_step_layer(hunch_worker worker, int32_t* done);
hunch_status hunch_worker_run_in_background(hunch_worker worker, uint64_t tag);
hunch_status hunch_worker_poll(hunch_worker worker, int32_t* done);
hunch_status hunch_worker_feed_back(hunch_worker worker, hunch_binding output, hunch_binding input, const hunch_view* initial);
hunch_status hunch_worker_reset_state(hunch_worker worker);
hunch_status hunch_worker_set_profiling(hunch_worker worker, int32_t on);
enum {
  HUNCH_AXIS_AUTOMATIC = -2,
  HUNCH_AXIS_SHARED = -1
};
typedef struct hunch_batch_input {
  hunch_binding input;
  int32_t axis;
  const hunch_view* example;
} hunch_batch_input;
typedef struct hunch_batch_state {
  hunch_binding output;
  hunch_binding input;
} hunch_batch_state;
typedef struct hunch_batcher_options {
  size_t size;
  int32_t capacity;
  const hunch_batch_input* inputs;
  size_t input_count;
  const hunch_batch_state* state;
  size_t state_count;
  const hunch_worker_options* worker;
} hunch_batcher_options;
hunch_status hunch_batcher_options_init(hunch_batcher_options* options, size_t size);
hunch_status hunch_batcher_create(hunch_context context, hunch_handle source, const hunch_batcher_options* options, hunch_batcher* batcher);
hunch_status hunch_batcher_add_agent(hunch_batcher batcher, uint64_t agent);
hunch_status hunch_batcher_remove_agent(hunch_batcher batcher, uint64_t agent);
hunch_status hunch_batcher_reset_agent(hunch_batcher batcher, uint64_t agent);
hunch_status hunch_batcher_count_agents(hunch_batcher batcher, int32_t* count);
hunch_status hunch_batcher_submit(hunch_batcher batcher, uint64_t agent, hunch_binding input, const hunch_view* value);
hunch_status hunch_batcher_set_shared_input(hunch_batcher batcher, hunch_binding input, const hunch_view* value);
hunch_status hunch_batcher_output(hunch_batcher batcher, uint64_t agent, hunch_binding output, hunch_view* value, uint64_t* tag);
hunch_status hunch_batcher_read_output(hunch_batcher batcher, uint64_t agent, hunch_binding output, float* floats, size_t capacity, hunch_view* value, uint64_t* tag);
hunch_status hunch_batcher_submit_all(hunch_batcher batcher, const uint64_t* agents, size_t count, hunch_binding input, const hunch_view* values);
hunch_status hunch_batcher_read_all(hunch_batcher batcher, const uint64_t* agents, size_t count, hunch_binding output, float* floats, size_t capacity, size_t* each);
hunch_status hunch_run(hunch_runner runner, uint64_t tag);
hunch_status hunch_schedule(hunch_runner runner, uint64_t tag);
hunch_status hunch_step(hunch_runner runner, int64_t budget_ns, int32_t* done);
hunch_status hunch_finish(hunch_runner runner);
hunch_status hunch_cancel(hunch_runner runner);
hunch_status hunch_progress(hunch_runner runner, int32_t* idle, float* share);
hunch_status hunch_save_state(hunch_runner runner, void* buffer, size_t capacity, size_t* bytes);
hunch_status hunch_restore_state(hunch_runner runner, const void* buffer, size_t bytes);
typedef struct hunch_stats {
  uint64_t runs;
  uint64_t plans;
  uint64_t rebinds;
  uint64_t arena_bytes;
  int32_t fallback_layers;
  int32_t backend;
} hunch_stats;
hunch_status hunch_get_stats(hunch_runner runner, hunch_stats* stats, size_t size);
typedef struct hunch_step_profile {
  const char* kernel;
  const char* type;
  const char* const* layers;
  int32_t layer_count;
  int32_t rank;
  int64_t shape[HUNCH_MAX_RANK];
  int64_t multiply_adds;
  uint64_t runs;
  int64_t total_ns;
  int64_t last_ns;
  uint64_t arena_bytes;
  int32_t backend;
  int32_t reserved;
} hunch_step_profile;
hunch_status hunch_take_profile(hunch_runner runner, size_t* steps);
hunch_status hunch_get_profile(hunch_runner runner, size_t index, hunch_step_profile* step, size_t size);
hunch_status hunch_take_trace(hunch_runner runner, const char** json);
typedef struct hunch_schedule_options {
  size_t size;
  int32_t priority;
  int32_t deadline_frames;
  int32_t every_n_frames;
  int32_t max_wait_frames;
  int32_t (*on_start)(void* user);
  void (*on_done)(hunch_status status, const char* message, void* user);
  void* user;
} hunch_schedule_options;
hunch_status hunch_schedule_options_init(hunch_schedule_options* options, size_t size);
typedef struct hunch_schedule_stats {
  uint64_t runs;
  uint64_t failures;
  int64_t total_ns;
  int64_t frame_ns;
  uint64_t latency_frames;
  uint64_t max_latency_frames;
  uint64_t missed_deadlines;
  uint64_t overruns;
  uint64_t replans;
} hunch_schedule_stats;
hunch_status hunch_scheduler_create(hunch_context context, hunch_scheduler* scheduler);
hunch_status hunch_scheduler_add(hunch_scheduler scheduler, hunch_runner runner, const hunch_schedule_options* options, uint64_t* id);
hunch_status hunch_scheduler_remove(hunch_scheduler scheduler, uint64_t id);
hunch_status hunch_scheduler_tick(hunch_scheduler scheduler, int64_t budget_ns);
hunch_status hunch_scheduler_frame(hunch_scheduler scheduler, uint64_t* frame);
hunch_status hunch_scheduler_stats(hunch_scheduler scheduler, uint64_t id, hunch_schedule_stats* stats, size_t size);
typedef struct hunch_reloader_options {
  size_t size;
  int64_t interval_ns;
} hunch_reloader_options;
hunch_status hunch_reloader_options_init(hunch_reloader_options* options, size_t size);
hunch_status hunch_reloader_create(hunch_context context, const char* path, const hunch_reloader_options* options, hunch_reloader* reloader);
hunch_status hunch_reloader_update(hunch_reloader reloader, hunch_runner runner, int32_t* swapped);
enum {
  HUNCH_DEVICE_GPU = 0,
  HUNCH_DEVICE_ACCELERATOR = 1,
  HUNCH_DEVICE_CPU = 2
};
typedef struct hunch_device {
  char name[256];
  char vendor[256];
  char platform[256];
  char version[256];
  char driver[256];
  uint64_t memory_bytes;
  int32_t kind;
  int32_t compute_units;
  int32_t float64;
  int32_t gl_sharing;
  void* device;
  void* context;
  void* queue;
} hunch_device;
hunch_status hunch_count_devices(size_t* count);
hunch_status hunch_describe_device(size_t index, hunch_device* device, size_t size);
hunch_status hunch_context_device(hunch_context context, hunch_device* device, size_t size);
typedef struct hunch_device_tensor {
  int32_t type;
  int32_t rank;
  int64_t shape[HUNCH_MAX_RANK];
  void* buffer;
  size_t offset;
} hunch_device_tensor;
typedef struct hunch_device_image {
  void* memory;
  int32_t width;
  int32_t height;
  int32_t format;
  int32_t yuv;
  size_t pitch;
  size_t offset;
} hunch_device_image;
hunch_status hunch_worker_bind_device_input(hunch_worker worker, hunch_binding input, const hunch_device_tensor* value);
hunch_status hunch_worker_bind_device_input_image(hunch_worker worker, hunch_binding input, const hunch_device_image* image, const hunch_texture_options* options, hunch_mapping* mapping);
hunch_status hunch_worker_bind_device_output(hunch_worker worker, hunch_binding output, void* buffer, size_t offset);
hunch_status hunch_worker_bind_device_output_image(hunch_worker worker, hunch_binding output, const hunch_device_image* image, const hunch_texture_options* options);
hunch_status hunch_worker_keep_on_device(hunch_worker worker, hunch_binding output);
hunch_status hunch_worker_device_output(hunch_worker worker, hunch_binding output, hunch_device_tensor* value);
hunch_status hunch_worker_enqueue(hunch_worker worker, void* after, uint64_t tag, void** done);
hunch_status hunch_worker_tune(hunch_worker worker);
typedef struct hunch_layer hunch_layer;
hunch_status hunch_layer_attribute(const hunch_layer* layer, const char* name, hunch_view* value);
typedef struct hunch_custom_shapes {
  const hunch_layer* layer;
  const hunch_view* inputs;
  hunch_view* outputs;
  int32_t input_count;
  int32_t output_count;
  int64_t tiles;
  int64_t tile_ns;
  size_t scratch_bytes;
  int32_t serial;
  int32_t batched;
  const char* message;
  int64_t opencl_items;
  const char* opencl_definitions;
} hunch_custom_shapes;
typedef struct hunch_custom_call {
  const hunch_layer* layer;
  const hunch_view* inputs;
  const hunch_view* outputs;
  void* const* output_data;
  int32_t input_count;
  int32_t output_count;
  int64_t first_tile;
  int64_t end_tile;
  int64_t tiles;
  void* scratch;
  size_t scratch_bytes;
  const char* message;
} hunch_custom_call;
typedef struct hunch_custom_layer {
  size_t size;
  const char* domain;
  const char* type;
  hunch_status (*shapes)(hunch_custom_shapes* shapes, void* user);
  hunch_status (*kernel)(hunch_custom_call* call, void* user);
  void (*release)(void* user);
  void* user;
  const char* opencl_source;
} hunch_custom_layer;
hunch_status hunch_custom_layer_init(hunch_custom_layer* layer, size_t size);
hunch_status hunch_register_layer(hunch_context context, const hunch_custom_layer* layer);
]]
