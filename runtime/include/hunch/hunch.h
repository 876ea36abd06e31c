/* Hunch's C API, in libhunch. It mirrors the C++ headers beside it, which give each call's full
 * contract; docs/c-api.md has an example.
 *
 * Errors    Calls return HUNCH_OK or a code, and on failure leave a message for hunch_last_error.
 *           A null, destroyed or wrong kind of handle is such a failure, as is a null pointer that
 *           is not marked optional. A call that fails to create a handle stores 0.
 * Options   Fill them with their _init function, then change fields. Null options are the defaults.
 * Ownership No pointer is kept after a call unless it says so. Strings are UTF-8. Handles may be
 *           destroyed in any order, but not while another thread uses them.
 * Threads   Any number may use a context, a model or a program. One at a time may use a worker,
 *           with the tensors that follow it, or any other handle.
 * Cost      Creating and destroying a handle takes a lock and may allocate. Other calls take no
 *           lock of their own, and once prepared allocate only on failure or where they say so.
 * Callbacks must return normally: no exception, no longjmp. */
#ifndef HUNCH_H
#define HUNCH_H

/* NOLINTBEGIN(readability-identifier-naming) */

#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(HUNCH_EXPORTS)
#define HUNCH_API __declspec(dllexport)
#elif defined(_WIN32)
#define HUNCH_API __declspec(dllimport)
#else
#define HUNCH_API __attribute__((visibility("default")))
#endif

/* Marks the calls that a loop waits on, which would never show an error that it ignored. */
#ifdef __GNUC__
#define HUNCH_MUST_CHECK __attribute__((warn_unused_result))
#else
#define HUNCH_MUST_CHECK
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors and handles ---- */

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

/* The message of this thread's latest failed call, valid until another fails. Never null. */
HUNCH_API const char* hunch_last_error(void);
/* "1.2.3" */
HUNCH_API const char* hunch_version(void);

/* 0 is no handle. No value is given out twice. */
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
/* A worker or a batcher. */
typedef hunch_handle hunch_runner;

/* Destroys a handle of any kind. Cancels a run that is under way. */
HUNCH_API hunch_status hunch_destroy(hunch_handle handle);

/* What an _init function leaves in a field, of any type, whose default depends on the model or the
 * context. Assigning anything else gives the option, even 0. */
enum { HUNCH_NOT_GIVEN = -1073741824 };

/* ---- Tensors ---- */

enum { HUNCH_MAX_RANK = 8 };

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

enum { HUNCH_BACKEND_CPU = 0, HUNCH_BACKEND_REFERENCE = 1, HUNCH_BACKEND_OPENCL = 2 };

/* Dense, row-major elements that the view does not own. */
typedef struct hunch_view {
  int32_t type;
  int32_t rank;
  int64_t shape[HUNCH_MAX_RANK];
  const void* data;
} hunch_view;

/* Where a back end keeps a tensor. `handle` is an address, or for OpenCL a cl_mem. */
typedef struct hunch_buffer {
  int32_t backend;
  const void* handle;
  size_t offset;
  size_t bytes;
} hunch_buffer;

/* A copy of `view`, or zeros if its data is null. */
HUNCH_API hunch_status hunch_tensor_create(const hunch_view* view, hunch_tensor* tensor);
/* Makes a tensor of the type and shape of `view`, with no data until an upload. */
HUNCH_API hunch_status hunch_tensor_create_without_data(const hunch_view* view,
                                                        hunch_tensor* tensor);
/* Replaces all elements. Allocates if there were none. */
HUNCH_API hunch_status hunch_tensor_upload(hunch_tensor tensor, const void* data, size_t bytes);
HUNCH_API hunch_status hunch_tensor_reshape(hunch_tensor tensor, const int64_t* shape,
                                            int32_t rank);
/* The type and shape, with null data. The rank is -1 for an output that cannot be read. */
HUNCH_API hunch_status hunch_tensor_describe(hunch_tensor tensor, hunch_view* view);
/* These two fail if the data is not ready, and hold while the tensor has that data. */
HUNCH_API hunch_status hunch_tensor_view(hunch_tensor tensor, hunch_view* view);
HUNCH_API hunch_status hunch_tensor_buffer(hunch_tensor tensor, hunch_buffer* buffer);
HUNCH_API hunch_status hunch_tensor_is_pending(hunch_tensor tensor, int32_t* pending);
/* Finishes the run that the tensor waits for. */
HUNCH_API hunch_status hunch_tensor_complete(hunch_tensor tensor);
/* A tensor that owns a copy. Unless `wait` is set it is pending as long as `tensor` is; the first
 * call that then finds it ready makes the copy, and must come before another run finishes. */
HUNCH_API hunch_status hunch_tensor_readback(hunch_tensor tensor, int32_t wait,
                                             hunch_tensor* clone);

/* ---- Textures ---- */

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
enum { HUNCH_LAYOUT_UNSPECIFIED = 0, HUNCH_LAYOUT_NCHW = 1, HUNCH_LAYOUT_NHWC = 2 };
enum {
  HUNCH_CHANNEL_NONE = 0,
  HUNCH_CHANNEL_RED = 1,
  HUNCH_CHANNEL_GREEN = 2,
  HUNCH_CHANNEL_BLUE = 3,
  HUNCH_CHANNEL_ALPHA = 4,
  HUNCH_CHANNEL_LUMA = 5
};
enum { HUNCH_SPACE_SRGB = 0, HUNCH_SPACE_LINEAR = 1 };
enum { HUNCH_FIT_STRETCH = 0, HUNCH_FIT_LETTERBOX = 1 };

/* As hunch::ImageView; the fields after `format` may be 0. */
typedef struct hunch_image {
  void* data;
  int32_t width;
  int32_t height;
  int32_t format;
  int32_t yuv;
  size_t pitch;
  const void* chroma;
  size_t chroma_pitch;
  size_t bytes; /* how many there are at `data`, to have that checked */
} hunch_image;

/* As hunch::TextureOptions. The fields that are given override those of the port. Up to `swizzle`,
 * and in `scale`, 0 means not given; the others start as HUNCH_NOT_GIVEN. If only the first element
 * of `mean` or `deviation` is given, it stands for all channels. */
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
  float crop[4]; /* x, y, width, height */
  float crop_angle;
  float fill[4];
  int32_t raw;
  int32_t reserved;
} hunch_texture_options;
/* `size` is sizeof *options, here and in every _init function. */
HUNCH_API hunch_status hunch_texture_options_init(hunch_texture_options* options, size_t size);

/* As hunch::ImageMapping. */
typedef struct hunch_mapping {
  int32_t width;
  int32_t height;
  float matrix[6];
} hunch_mapping;

/* Writes a tensor of the type and shape of `form` into `memory`. `mapping` is optional. */
HUNCH_API hunch_status hunch_image_to_tensor(const hunch_image* image, const hunch_view* form,
                                             void* memory, size_t bytes,
                                             const hunch_texture_options* options,
                                             hunch_mapping* mapping);
HUNCH_API hunch_status hunch_tensor_to_image(const hunch_view* tensor, const hunch_image* image,
                                             const hunch_texture_options* options);
/* These two move `count` pairs of x and y, in place. */
HUNCH_API hunch_status hunch_map_to_image(const hunch_mapping* mapping, float* points,
                                          size_t count);
HUNCH_API hunch_status hunch_map_to_tensor(const hunch_mapping* mapping, float* points,
                                           size_t count);

/* ---- Limits ---- */

/* How much a model may ask for, as hunch::Limits. Past one, a call returns HUNCH_LIMIT_EXCEEDED.
 * UINT64_MAX lifts a limit. Where options point to limits, null is the defaults. */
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
HUNCH_API hunch_status hunch_limits_init(hunch_limits* limits, size_t size);

/* ---- Contexts ---- */

enum { HUNCH_LOG_DEBUG = 0, HUNCH_LOG_INFO = 1, HUNCH_LOG_WARNING = 2 };

typedef void (*hunch_task)(void* argument);

/* Hooks are as in hooks.h, and optional; of a pair, give both or neither. They must not call Hunch,
 * and their `user` must outlive every handle that was made from the context. */
typedef struct hunch_context_options {
  size_t size;
  int32_t threads; /* 0: one per hardware thread. The default is 1 */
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
  /* Called once, when no hook will be again; never if creating the context failed. */
  void (*release)(void* user);
  void* release_user;
  /* As hunch::OpenClOptions, and all optional. */
  const char* opencl_device;
  void* opencl_context;
  void* opencl_queue;
  const char* opencl_cache_folder;
  int32_t opencl_use_cache;
  int32_t opencl_share_with_opengl;
  const hunch_limits* limits;
} hunch_context_options;
HUNCH_API hunch_status hunch_context_options_init(hunch_context_options* options, size_t size);

HUNCH_API hunch_status hunch_context_create(const hunch_context_options* options,
                                            hunch_context* context);
/* Gives the context's thread count, and its vector kernels' name. The name lives as long as the
 * handle. */
HUNCH_API hunch_status hunch_context_describe(hunch_context context, int32_t* threads,
                                              const char** cpu_target);

/* ---- Models and programs ---- */

typedef struct hunch_load_options {
  size_t size;
  /* Map the file, or keep pointing into the memory, which must be aligned to 64 bytes and stay
   * unchanged until the model and all that was made from it are destroyed. */
  int32_t in_place;
  int32_t reserved;
  const hunch_limits* limits;
  /* For the weights; both or neither. They must work until the model and all that was made from it
   * are destroyed. */
  void* (*allocate)(size_t bytes, size_t alignment, void* user);
  void (*deallocate)(void* memory, size_t bytes, void* user);
  void* allocator_user;
} hunch_load_options;
HUNCH_API hunch_status hunch_load_options_init(hunch_load_options* options, size_t size);

typedef struct hunch_import_options {
  size_t size;
  const char* weights_folder; /* optional: of a model in memory that has external weights */
  int32_t stand_ins;          /* keep unknown operators, for custom layers to run */
  int32_t optimize;           /* now, which suits a model that is to be saved */
  /* Optional: the JSON of an .import.json file, in place of the one beside the model's file.
   * Implies `optimize`. */
  const char* settings;
  const hunch_limits* limits;
  const char* signature; /* optional: which of a TFLite model's to take */
} hunch_import_options;
HUNCH_API hunch_status hunch_import_options_init(hunch_import_options* options, size_t size);

/* These three load a .hunch asset. */
HUNCH_API hunch_status hunch_model_load(const char* path, const hunch_load_options* options,
                                        hunch_model* model);
HUNCH_API hunch_status hunch_model_load_memory(const void* data, size_t bytes,
                                               const hunch_load_options* options,
                                               hunch_model* model);
/* Writes up to `bytes` into `buffer`, and returns how many: 0 at the end, or -1 on failure. */
typedef int64_t (*hunch_read)(void* buffer, size_t bytes, void* user);
/* `bytes` is the asset's length, or 0 to read to the end. `in_place` is refused. */
HUNCH_API hunch_status hunch_model_load_reader(hunch_read read, void* user, uint64_t bytes,
                                               const hunch_load_options* options,
                                               hunch_model* model);
/* Imports any file that Hunch knows, with the import settings beside it. Returns HUNCH_UNSUPPORTED
 * in a library built without the importer. */
HUNCH_API hunch_status hunch_model_import(const char* path, const hunch_import_options* options,
                                          hunch_model* model);
HUNCH_API hunch_status hunch_model_import_memory(const void* data, size_t bytes,
                                                 const hunch_import_options* options,
                                                 hunch_model* model);
/* The other files that importing `path` reads or looks for: its settings and its external weights.
 * Each is relative to its folder, and ends in a 0. With a null `buffer`, only gives the size. */
HUNCH_API hunch_status hunch_list_import_files(const char* path, const hunch_limits* limits,
                                               char* buffer, size_t capacity, size_t* bytes);
/* These two allocate. With a null `buffer`, the second only gives the size. */
HUNCH_API hunch_status hunch_model_save(hunch_model model, const char* path);
HUNCH_API hunch_status hunch_model_save_memory(hunch_model model, void* buffer, size_t capacity,
                                               size_t* bytes);

/* Metadata is in the order of its keys. The strings live as long as the handle. */
HUNCH_API hunch_status hunch_model_count_metadata(hunch_model model, size_t* count);
HUNCH_API hunch_status hunch_model_get_metadata(hunch_model model, size_t index, const char** key,
                                                const char** value);

/* Optimises a model once, for any number of workers and batchers. */
HUNCH_API hunch_status hunch_program_create(hunch_context context, hunch_model model,
                                            int32_t backend, hunch_program* program);

/* Loads an asset and makes its program on a task. Destroying `loading` cancels that. */
HUNCH_API hunch_status hunch_loading_start(hunch_context context, const char* path,
                                           const hunch_load_options* options, int32_t backend,
                                           hunch_loading* loading);
/* Never waits. `share` runs from 0 to 1. Both are optional. */
HUNCH_API hunch_status hunch_loading_poll(hunch_loading loading, int32_t* ready, float* share);
/* Waits unless it is ready, and gives the program once, or why there is none. */
HUNCH_API hunch_status hunch_loading_take(hunch_loading loading, hunch_program* program);

/* An input or output. It is the same in a model and in all that is made or saved from it. */
typedef int32_t hunch_binding;

/* The strings live until the handle that was asked is destroyed or reloaded. */
typedef struct hunch_port {
  const char* name;
  hunch_binding binding;
  int32_t type;
  int32_t layout;
  int32_t rank;                  /* -1: unknown */
  int64_t shape[HUNCH_MAX_RANK]; /* -1: dynamic */
  const char* dimension_names[HUNCH_MAX_RANK];
  const char* const* labels; /* what each class of an output is called */
  size_t label_count;
  int32_t has_texture; /* the model carries texture options for it */
  int32_t is_state;    /* it is either end of a feed-back that the model itself has */
  const char* tensor;  /* a second name that finds it, such as its TFLite tensor's; or "" */
  /* real = scale * (stored - zero point). There is no pair if it is not quantised, and one for each
   * index along `quantization_axis` unless that is -1. */
  const float* scales;
  const int64_t* zero_points;
  int32_t scale_count;
  int32_t quantization_axis;
} hunch_port;

/* `owner` is a model, a program, a worker or a batcher. Where a call fills a struct and takes a
 * `size`, that is the struct's. */
HUNCH_API hunch_status hunch_count_ports(hunch_handle owner, size_t* inputs, size_t* outputs);
HUNCH_API hunch_status hunch_describe_input(hunch_handle owner, size_t index, hunch_port* port,
                                            size_t size);
HUNCH_API hunch_status hunch_describe_output(hunch_handle owner, size_t index, hunch_port* port,
                                             size_t size);
HUNCH_API hunch_status hunch_find_input(hunch_handle owner, const char* name, hunch_binding* input);
HUNCH_API hunch_status hunch_find_output(hunch_handle owner, const char* name,
                                         hunch_binding* output);
/* The options that the model carries for an input or output, and else the defaults. Giving them to
 * a worker changes nothing. For that, `image_space` is HUNCH_NOT_GIVEN if the image's format
 * decides it, and `mean` is -0.0 if the port has no normalisation. */
HUNCH_API hunch_status hunch_get_texture_options(hunch_handle owner, hunch_binding port,
                                                 hunch_texture_options* options, size_t size);

/* ---- Workers ---- */

/* As hunch::WorkerOptions. */
typedef struct hunch_worker_options {
  size_t size;
  uint64_t seed; /* HUNCH_NOT_GIVEN: a random stream of its own */
  size_t trace_slices;
  int32_t backend; /* HUNCH_NOT_GIVEN: a program's own, or else the CPU */
  int32_t threads;
  int32_t profile;
  int32_t plan_in_frame;
  int32_t max_plans;
  int32_t feed_back;
  int32_t float16_storage;
  int32_t fallback_count;
  int32_t fallbacks[4]; /* the back ends to try next, if `backend` is not to be had */
} hunch_worker_options;
HUNCH_API hunch_status hunch_worker_options_init(hunch_worker_options* options, size_t size);

/* The largest shape that an input will have, or an output whose size comes from the data. */
typedef struct hunch_range {
  hunch_binding input;
  int32_t rank;
  int64_t maximum[HUNCH_MAX_RANK];
} hunch_range;

/* `source` is a model or a program. */
HUNCH_API hunch_status hunch_worker_create(hunch_context context, hunch_handle source,
                                           const hunch_worker_options* options,
                                           hunch_worker* worker);
/* Plans, allocates and warms up. A dynamic dimension with no range or example is 1. */
HUNCH_API hunch_status hunch_worker_prepare(hunch_worker worker, const hunch_range* ranges,
                                            size_t count);
/* The same on a task. hunch_worker_poll or hunch_finish ends it, and hunch_progress and
 * hunch_cancel work as for a run. */
HUNCH_API hunch_status hunch_worker_prepare_in_background(hunch_worker worker,
                                                          const hunch_range* ranges, size_t count);

/* The first copies. The second keeps `value->data`, and reads it in every run; given a view of a
 * worker's output, it connects the two. A quantised input takes its own integers, or floats. */
HUNCH_API hunch_status hunch_worker_set_input(hunch_worker worker, hunch_binding input,
                                              const hunch_view* value);
HUNCH_API hunch_status hunch_worker_bind_input(hunch_worker worker, hunch_binding input,
                                               const hunch_view* value);
/* Every run from now on starts with a copy of the latest `output` of `source`, until the input is
 * set again. It fails if `source` has no output or was destroyed. Allocates. */
HUNCH_API hunch_status hunch_worker_connect_input(hunch_worker worker, hunch_binding input,
                                                  hunch_worker source, hunch_binding output);
/* Keeps `memory`, and writes it in every run. A size of 0 undoes the binding. */
HUNCH_API hunch_status hunch_worker_bind_output(hunch_worker worker, hunch_binding output,
                                                void* memory, size_t bytes);
/* The next run converts the pixels, which are kept until one finishes. `mapping` is optional. The
 * first image for an input or output allocates. */
HUNCH_API hunch_status hunch_worker_set_image(hunch_worker worker, hunch_binding input,
                                              const hunch_image* image,
                                              const hunch_texture_options* options,
                                              hunch_mapping* mapping);
/* Every run ends by writing the pixels, which are kept until the output is bound again. */
HUNCH_API hunch_status hunch_worker_bind_image(hunch_worker worker, hunch_binding output,
                                               const hunch_image* image,
                                               const hunch_texture_options* options);
/* Gives the output of the last finished run, valid until the next one does. `tag` is optional. */
HUNCH_API hunch_status hunch_worker_output(hunch_worker worker, hunch_binding output,
                                           hunch_view* value, uint64_t* tag);
/* Writes that output as floats, whatever its type; a quantised one gives its real values. `value`
 * then describes them. With null `floats`, it only gives their shape. `tag` is optional. */
HUNCH_API hunch_status hunch_worker_read_output(hunch_worker worker, hunch_binding output,
                                                float* floats, size_t capacity, hunch_view* value,
                                                uint64_t* tag);
/* Makes a tensor for the latest run's output. It is pending while that run is under way. */
HUNCH_API hunch_status hunch_worker_output_tensor(hunch_worker worker, hunch_binding output,
                                                  hunch_tensor* tensor);

HUNCH_API HUNCH_MUST_CHECK hunch_status hunch_worker_step_layer(hunch_worker worker, int32_t* done);
HUNCH_API hunch_status hunch_worker_run_in_background(hunch_worker worker, uint64_t tag);
HUNCH_API HUNCH_MUST_CHECK hunch_status hunch_worker_poll(hunch_worker worker, int32_t* done);

/* Makes each run's `output` the next one's `input`. `initial` is optional. Allocates. */
HUNCH_API hunch_status hunch_worker_feed_back(hunch_worker worker, hunch_binding output,
                                              hunch_binding input, const hunch_view* initial);
HUNCH_API hunch_status hunch_worker_reset_state(hunch_worker worker);
HUNCH_API hunch_status hunch_worker_set_profiling(hunch_worker worker, int32_t on);

/* ---- Batchers ---- */

enum { HUNCH_AXIS_AUTOMATIC = -2, HUNCH_AXIS_SHARED = -1 };

/* As hunch::BatchInput. */
typedef struct hunch_batch_input {
  hunch_binding input;
  int32_t axis;
  const hunch_view* example; /* optional */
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
  const hunch_worker_options* worker; /* optional */
} hunch_batcher_options;
HUNCH_API hunch_status hunch_batcher_options_init(hunch_batcher_options* options, size_t size);

/* `source` is a model or a program. */
HUNCH_API hunch_status hunch_batcher_create(hunch_context context, hunch_handle source,
                                            const hunch_batcher_options* options,
                                            hunch_batcher* batcher);
/* An agent is any number of the game's choice. */
HUNCH_API hunch_status hunch_batcher_add_agent(hunch_batcher batcher, uint64_t agent);
HUNCH_API hunch_status hunch_batcher_remove_agent(hunch_batcher batcher, uint64_t agent);
HUNCH_API hunch_status hunch_batcher_reset_agent(hunch_batcher batcher, uint64_t agent);
HUNCH_API hunch_status hunch_batcher_count_agents(hunch_batcher batcher, int32_t* count);
/* These two copy. */
HUNCH_API hunch_status hunch_batcher_submit(hunch_batcher batcher, uint64_t agent,
                                            hunch_binding input, const hunch_view* value);
HUNCH_API hunch_status hunch_batcher_set_shared_input(hunch_batcher batcher, hunch_binding input,
                                                      const hunch_view* value);
/* Valid until another run finishes, or the agent is removed. `tag` is optional. */
HUNCH_API hunch_status hunch_batcher_output(hunch_batcher batcher, uint64_t agent,
                                            hunch_binding output, hunch_view* value, uint64_t* tag);
/* As hunch_worker_read_output. */
HUNCH_API hunch_status hunch_batcher_read_output(hunch_batcher batcher, uint64_t agent,
                                                 hunch_binding output, float* floats,
                                                 size_t capacity, hunch_view* value, uint64_t* tag);
/* These two do the same for `count` agents, whose values lie one after another. `values` is flat,
 * or has the agents as its first axis. `each` is optional, and gets one agent's number of floats.
 */
HUNCH_API hunch_status hunch_batcher_submit_all(hunch_batcher batcher, const uint64_t* agents,
                                                size_t count, hunch_binding input,
                                                const hunch_view* values);
HUNCH_API hunch_status hunch_batcher_read_all(hunch_batcher batcher, const uint64_t* agents,
                                              size_t count, hunch_binding output, float* floats,
                                              size_t capacity, size_t* each);

/* ---- Runs, state and profiles, of a worker or a batcher ---- */

HUNCH_API hunch_status hunch_run(hunch_runner runner, uint64_t tag);
HUNCH_API hunch_status hunch_schedule(hunch_runner runner, uint64_t tag);
/* `*done` is 1 for the call that ends the run, also if that fails. */
HUNCH_API HUNCH_MUST_CHECK hunch_status hunch_step(hunch_runner runner, int64_t budget_ns,
                                                   int32_t* done);
HUNCH_API hunch_status hunch_finish(hunch_runner runner);
HUNCH_API hunch_status hunch_cancel(hunch_runner runner);
/* `share` runs from 0 to 1. Both are optional. */
HUNCH_API hunch_status hunch_progress(hunch_runner runner, int32_t* idle, float* share);

/* With a null `buffer`, only gives the size. */
HUNCH_API hunch_status hunch_save_state(hunch_runner runner, void* buffer, size_t capacity,
                                        size_t* bytes);
HUNCH_API hunch_status hunch_restore_state(hunch_runner runner, const void* buffer, size_t bytes);

/* As hunch::WorkerStats. */
typedef struct hunch_stats {
  uint64_t runs;
  uint64_t plans;
  uint64_t rebinds;
  uint64_t arena_bytes;
  int32_t fallback_layers;
  int32_t backend; /* the one that it got */
} hunch_stats;
HUNCH_API hunch_status hunch_get_stats(hunch_runner runner, hunch_stats* stats, size_t size);

/* As hunch::StepProfile. The strings live until the runner's next hunch_take_profile. */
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
/* Takes a snapshot, for hunch_get_profile to read. Allocates. */
HUNCH_API hunch_status hunch_take_profile(hunch_runner runner, size_t* steps);
HUNCH_API hunch_status hunch_get_profile(hunch_runner runner, size_t index,
                                         hunch_step_profile* step, size_t size);
/* Gives JSON for Perfetto or chrome://tracing. It lives until the runner's next such call.
 * Allocates. */
HUNCH_API hunch_status hunch_take_trace(hunch_runner runner, const char** json);

/* ---- Schedulers ---- */

/* As hunch::ScheduleOptions. The callbacks are optional, run inside a tick, and may make any call
 * but a tick or the scheduler's destruction. */
typedef struct hunch_schedule_options {
  size_t size;
  int32_t priority;
  int32_t deadline_frames;
  int32_t every_n_frames;
  int32_t max_wait_frames;
  int32_t (*on_start)(void* user); /* 0 puts the run off */
  void (*on_done)(hunch_status status, const char* message, void* user);
  void* user;
} hunch_schedule_options;
HUNCH_API hunch_status hunch_schedule_options_init(hunch_schedule_options* options, size_t size);

/* As hunch::ScheduleStats. */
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

HUNCH_API hunch_status hunch_scheduler_create(hunch_context context, hunch_scheduler* scheduler);
/* Destroying the runner removes it. Allocates. */
HUNCH_API hunch_status hunch_scheduler_add(hunch_scheduler scheduler, hunch_runner runner,
                                           const hunch_schedule_options* options, uint64_t* id);
HUNCH_API hunch_status hunch_scheduler_remove(hunch_scheduler scheduler, uint64_t id);
HUNCH_API hunch_status hunch_scheduler_tick(hunch_scheduler scheduler, int64_t budget_ns);
HUNCH_API hunch_status hunch_scheduler_frame(hunch_scheduler scheduler, uint64_t* frame);
HUNCH_API hunch_status hunch_scheduler_stats(hunch_scheduler scheduler, uint64_t id,
                                             hunch_schedule_stats* stats, size_t size);

/* ---- Hot reload ---- */

typedef struct hunch_reloader_options {
  size_t size;
  int64_t interval_ns; /* from one look at the file to the next */
} hunch_reloader_options;
HUNCH_API hunch_status hunch_reloader_options_init(hunch_reloader_options* options, size_t size);

/* Watches a .hunch asset. What the file holds now is taken to be what the runners run. */
HUNCH_API hunch_status hunch_reloader_create(hunch_context context, const char* path,
                                             const hunch_reloader_options* options,
                                             hunch_reloader* reloader);
/* `*swapped` is 1 if the runner, which must be idle for that, got a new model. An asset that is
 * bad fails once for each runner, and the old model goes on. */
HUNCH_API hunch_status hunch_reloader_update(hunch_reloader reloader, hunch_runner runner,
                                             int32_t* swapped);

/* ---- OpenCL; opencl.h has the rules ---- */

enum { HUNCH_DEVICE_GPU = 0, HUNCH_DEVICE_ACCELERATOR = 1, HUNCH_DEVICE_CPU = 2 };

/* As hunch::DeviceInfo. Longer texts are cut. */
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
  void* device;  /* cl_device_id */
  void* context; /* cl_context; this and the cl_command_queue only from hunch_context_device */
  void* queue;
} hunch_device;

/* Devices are listed best first. Both calls allocate, and fail with the cause if there is none. */
HUNCH_API hunch_status hunch_count_devices(size_t* count);
HUNCH_API hunch_status hunch_describe_device(size_t index, hunch_device* device, size_t size);
/* Opens the device that the context's OpenCL workers use. */
HUNCH_API hunch_status hunch_context_device(hunch_context context, hunch_device* device,
                                            size_t size);

/* Dense, row-major elements in a cl_mem buffer, from an offset that is a multiple of 64. */
typedef struct hunch_device_tensor {
  int32_t type;
  int32_t rank;
  int64_t shape[HUNCH_MAX_RANK];
  void* buffer;
  size_t offset;
} hunch_device_tensor;

/* A cl_mem that is a 2-D image, or with the other fields a buffer of pixels. */
typedef struct hunch_device_image {
  void* memory;
  int32_t width;
  int32_t height;
  int32_t format;
  int32_t yuv;
  size_t pitch;
  size_t offset;
} hunch_device_image;

/* Every run from now on reads the input there. `mapping` is optional. */
HUNCH_API hunch_status hunch_worker_bind_device_input(hunch_worker worker, hunch_binding input,
                                                      const hunch_device_tensor* value);
HUNCH_API hunch_status hunch_worker_bind_device_input_image(hunch_worker worker,
                                                            hunch_binding input,
                                                            const hunch_device_image* image,
                                                            const hunch_texture_options* options,
                                                            hunch_mapping* mapping);
/* After these three, runs do not read the output back, until hunch_worker_bind_output. */
HUNCH_API hunch_status hunch_worker_bind_device_output(hunch_worker worker, hunch_binding output,
                                                       void* buffer, size_t offset);
HUNCH_API hunch_status hunch_worker_bind_device_output_image(hunch_worker worker,
                                                             hunch_binding output,
                                                             const hunch_device_image* image,
                                                             const hunch_texture_options* options);
HUNCH_API hunch_status hunch_worker_keep_on_device(hunch_worker worker, hunch_binding output);
/* Gives the output of the run that hunch_worker_enqueue started, or else of the last finished. */
HUNCH_API hunch_status hunch_worker_device_output(hunch_worker worker, hunch_binding output,
                                                  hunch_device_tensor* value);
/* Queues a whole run behind the optional cl_event `after`. `*done` is the cl_event of its end,
 * which the worker releases when its next run starts. Poll or finish the run before that. */
HUNCH_API hunch_status hunch_worker_enqueue(hunch_worker worker, void* after, uint64_t tag,
                                            void** done);
/* Finds the fastest kernels for the inputs that are set, and stores that. May take minutes. */
HUNCH_API hunch_status hunch_worker_tune(hunch_worker worker);

/* ---- Custom layers ---- */

/* The layer that a callback is called for, valid during that call. */
typedef struct hunch_layer hunch_layer;

/* Integers are int64, floats float32, and a string is uint8, followed by a 0 that is not counted.
 * The type is HUNCH_TYPE_UNDEFINED if the layer has no such attribute. */
HUNCH_API hunch_status hunch_layer_attribute(const hunch_layer* layer, const char* name,
                                             hunch_view* value);

/* As hunch::CustomShapes; no view has data. A callback that fails may point `message` at a string
 * that outlives it. */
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
  const char* opencl_definitions; /* optional; as `message`, it outlives the callback */
} hunch_custom_shapes;

/* As hunch::CustomCall. */
typedef struct hunch_custom_call {
  const hunch_layer* layer;
  const hunch_view* inputs;
  const hunch_view* outputs;
  void* const* output_data; /* the data of `outputs`, to be written */
  int32_t input_count;
  int32_t output_count;
  int64_t first_tile;
  int64_t end_tile;
  int64_t tiles;
  void* scratch;
  size_t scratch_bytes;
  const char* message;
} hunch_custom_call;

/* `shapes` and `kernel` may be called on several threads at once. */
typedef struct hunch_custom_layer {
  size_t size;
  const char* domain; /* optional */
  const char* type;
  hunch_status (*shapes)(hunch_custom_shapes* shapes, void* user);
  hunch_status (*kernel)(hunch_custom_call* call, void* user);
  /* Optional. Called once, when nothing uses the type any more; never if registering failed. */
  void (*release)(void* user);
  void* user;
  const char* opencl_source; /* optional */
} hunch_custom_layer;
HUNCH_API hunch_status hunch_custom_layer_init(hunch_custom_layer* layer, size_t size);

/* Registers a layer type for the programs, workers and batchers made from now on. Allocates. */
HUNCH_API hunch_status hunch_register_layer(hunch_context context, const hunch_custom_layer* layer);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(readability-identifier-naming) */

#endif
