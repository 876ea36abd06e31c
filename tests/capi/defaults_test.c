/* What a caller gets who leaves options alone, or gives only some. */
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "support.h"

static const char* folder;
static hunch_context context;

static hunch_model load(const char* name) {
  char path[4096];
  hunch_model model;
  (void)snprintf(path, sizeof path, "%s/%s.hunch", folder, name);
  OK(hunch_model_load(path, NULL, &model));
  return model;
}

static hunch_worker worker_of(const char* name, const hunch_worker_options* options) {
  const hunch_model model = load(name);
  hunch_worker worker;
  OK(hunch_worker_create(context, model, options, &worker));
  OK(hunch_destroy(model));
  return worker;
}

/* Runs the worker, and returns the real values of its first output until the next call. */
static const float* run(hunch_worker worker) {
  static float values[8];
  hunch_port output;
  hunch_view view;
  OK(hunch_describe_output(worker, 0, &output, sizeof output));
  OK(hunch_run(worker, 0));
  OK(hunch_worker_read_output(worker, output.binding, values, 8, &view, NULL));
  return values;
}

/* Whether the model makes these three channels of the top pixel of a grey 64 above a grey 192. */
static int sees(hunch_worker worker, const hunch_texture_options* options, float red, float green,
                float blue) {
  unsigned char pixels[2] = {64, 192};
  const hunch_image image = {pixels, 1, 2, HUNCH_FORMAT_R8};
  const float* planes;
  OK(hunch_worker_set_image(worker, input_of(worker, "in"), &image, options, NULL));
  planes = run(worker);
  return fabsf(planes[0] - red) + fabsf(planes[2] - green) + fabsf(planes[4] - blue) < 1e-4F;
}

static void texture_options_override_the_assets(void) {
  const hunch_worker worker = worker_of("normalizer", NULL);
  hunch_texture_options options;
  CHECK(sees(worker, NULL, 1, 2, 4));
  OK(hunch_texture_options_init(&options, sizeof options));
  CHECK(sees(worker, &options, 1, 2, 4));
  options.flip_y = 0;
  CHECK(sees(worker, &options, -1, -2, -4));
  options.mean[0] = 0;
  CHECK(sees(worker, &options, 1, 2, 4));
  options.deviation[1] = 1;
  CHECK(sees(worker, &options, 1, 64, 4));

  /* A program that was built when the struct ended before `raw`. */
  OK(hunch_texture_options_init(&options, offsetof(hunch_texture_options, raw)));
  options.flip_y = 0;
  CHECK(sees(worker, &options, -1, -2, -4));

  OK(hunch_get_texture_options(worker, input_of(worker, "in"), &options, sizeof options));
  CHECK(options.flip_y == 1 && options.mean[2] == 128 && options.fit == HUNCH_FIT_STRETCH);
  CHECK(sees(worker, &options, 1, 2, 4));
  OK(hunch_destroy(worker));
}

static void float_images_are_linear(void) {
  float pixel[4] = {0.214F, 0, 0, 1}, planes[3];
  const hunch_image image = {pixel, 1, 1, HUNCH_FORMAT_RGBA32F};
  const hunch_view form = {HUNCH_TYPE_FLOAT32, 4, {1, 3, 1, 1}};
  hunch_texture_options options;
  OK(hunch_texture_options_init(&options, sizeof options));
  options.layout = HUNCH_LAYOUT_NCHW;
  OK(hunch_image_to_tensor(&image, &form, planes, sizeof planes, &options, NULL));
  CHECK(fabsf(planes[0] - 0.5F) < 1e-3F);
  options.image_space = HUNCH_SPACE_SRGB;
  OK(hunch_image_to_tensor(&image, &form, planes, sizeof planes, &options, NULL));
  CHECK(planes[0] == pixel[0]);
}

/* What a quantised image port stores of grey 255. */
static int stored_white(hunch_worker worker, const hunch_texture_options* options) {
  unsigned char white = 255;
  const hunch_image image = {&white, 1, 1, HUNCH_FORMAT_R8};
  hunch_view stored;
  OK(hunch_worker_set_image(worker, input_of(worker, "in"), &image, options, NULL));
  OK(hunch_run(worker, 0));
  OK(hunch_worker_output(worker, output_of(worker, "out"), &stored, NULL));
  return *(const int8_t*)stored.data;
}

static void only_a_chosen_normalization_quantizes_pixels(void) {
  const hunch_worker worker = worker_of("quantized_image", NULL);
  hunch_texture_options options;
  CHECK(stored_white(worker, NULL) == 127);
  OK(hunch_get_texture_options(worker, input_of(worker, "in"), &options, sizeof options));
  CHECK(options.mean[0] == 0 && options.deviation[0] == 1);
  options.flip_y = 1;
  CHECK(stored_white(worker, &options) == 127);
  OK(hunch_texture_options_init(&options, sizeof options));
  options.mean[0] = 0;
  CHECK(stored_white(worker, &options) == 14);
  options.raw = 1;
  CHECK(stored_white(worker, &options) == 127);
  OK(hunch_destroy(worker));
}

static void a_struct_without_raw_passes_raw_options_back(void) {
  const hunch_worker worker = worker_of("raw_image", NULL);
  hunch_texture_options options;
  OK(hunch_get_texture_options(worker, input_of(worker, "in"), &options,
                               offsetof(hunch_texture_options, raw)));
  CHECK(stored_white(worker, NULL) == -28 && stored_white(worker, &options) == -28);
  OK(hunch_destroy(worker));
}

static void quantized_ports_take_and_give_floats(void) {
  const float given[2] = {1.4F, -1000};
  const hunch_view in = rows_of(given, 1);
  const hunch_model model = load("quantized");
  const hunch_worker worker = worker_of("quantized", NULL);
  const hunch_binding input = input_of(worker, "serving_default_in:0");
  const hunch_binding output = output_of(worker, "PartitionedCall:0");
  float values[2];
  hunch_batcher batcher;
  hunch_port port;
  hunch_view view;
  uint64_t tag;
  long before;
  OK(hunch_describe_output(worker, 0, &port, sizeof port));
  CHECK(port.binding == output && strcmp(port.tensor, "PartitionedCall:0") == 0);
  CHECK(port.scale_count == 1 && port.scales[0] == 0.5F && port.zero_points[0] == 3);
  CHECK(port.quantization_axis == -1);

  OK(hunch_worker_prepare(worker, NULL, 0));
  before = heap_allocations();
  OK(hunch_worker_set_input(worker, input, &in));
  OK(hunch_run(worker, 7));
  OK(hunch_worker_read_output(worker, output, values, 2, &view, &tag));
  CHECK(heap_allocations() == before && holds(&view, 1.5F, -65.5F) && tag == 7);
  OK(hunch_worker_read_output(worker, output, NULL, 0, &view, NULL));
  CHECK(view.type == HUNCH_TYPE_FLOAT32 && view.shape[1] == 2 && view.data == NULL);
  CHECK(hunch_worker_read_output(worker, output, values, 1, &view, NULL) == HUNCH_INVALID_ARGUMENT);

  OK(hunch_batcher_create(context, model, NULL, &batcher));
  OK(hunch_batcher_add_agent(batcher, 5));
  OK(hunch_batcher_submit(batcher, 5, input, &in));
  OK(hunch_run(batcher, 0));
  OK(hunch_batcher_read_output(batcher, 5, output, values, 2, &view, NULL));
  CHECK(holds(&view, 1.5F, -65.5F));
  OK(hunch_destroy(batcher));
  OK(hunch_destroy(worker));
  OK(hunch_destroy(model));
}

static size_t labels_after_import(const char* settings) {
  hunch_import_options options;
  hunch_model model;
  hunch_port port;
  OK(hunch_import_options_init(&options, sizeof options));
  options.settings = settings;
  OK(hunch_model_import("assets/runes/runes.onnx", &options, &model));
  OK(hunch_describe_output(model, 0, &port, sizeof port));
  OK(hunch_destroy(model));
  return port.label_count;
}

static void importing_applies_the_settings_beside_the_file(void) {
  static const char expected[] = "runes.onnx.import.json";
  char files[64];
  size_t bytes;
  CHECK(labels_after_import(NULL) == 7 && labels_after_import("{}") == 0);
  OK(hunch_list_import_files("assets/runes/runes.onnx", NULL, files, sizeof files, &bytes));
  CHECK(bytes == sizeof expected && memcmp(files, expected, bytes) == 0);
}

static void a_signature_is_chosen(void) {
  static const char path[] = "tests/tflite/files/two_signatures.tflite";
  hunch_import_options options;
  hunch_model model;
  OK(hunch_import_options_init(&options, sizeof options));
  CHECK(hunch_model_import(path, &options, &model) != HUNCH_OK && last_error_has("drive"));
  options.signature = "rest";
  OK(hunch_model_import(path, &options, &model));
  CHECK(input_of(model, "x") == input_of(model, "rest_x:0"));
  OK(hunch_destroy(model));
}

static float first_draw(const hunch_worker_options* options) {
  const float zeros[2] = {0, 0};
  const hunch_view in = rows_of(zeros, 1);
  const hunch_worker worker = worker_of("noise", options);
  float drawn;
  OK(hunch_worker_set_input(worker, input_of(worker, "in"), &in));
  drawn = run(worker)[0];
  OK(hunch_destroy(worker));
  return drawn;
}

static void workers_with_no_seed_draw_apart(void) {
  hunch_worker_options options;
  float drawn;
  OK(hunch_worker_options_init(&options, sizeof options));
  drawn = first_draw(NULL);
  CHECK(first_draw(NULL) != drawn);
  drawn = first_draw(&options);
  CHECK(first_draw(&options) != drawn);
  options.seed = 0;
  drawn = first_draw(&options);
  CHECK(first_draw(&options) == drawn);
}

static void workers_connect(void) {
  const float zeros[2] = {0, 0}, tens[2] = {10, 10};
  const hunch_view zero = rows_of(zeros, 1), ten = rows_of(tens, 1);
  const hunch_worker first = worker_of("sum", NULL);
  const hunch_worker readers[2] = {worker_of("sum", NULL), worker_of("sum", NULL)};
  const hunch_binding x = input_of(first, "x"), memory = input_of(first, "memory");
  const hunch_binding y = output_of(first, "y");
  hunch_view output;
  OK(hunch_worker_connect_input(readers[0], x, first, y));
  OK(hunch_worker_feed_back(first, y, memory, &zero));
  OK(hunch_worker_set_input(first, x, &ten));
  OK(hunch_run(first, 0));
  OK(hunch_worker_output(first, y, &output, NULL));
  OK(hunch_worker_bind_input(readers[1], x, &output));
  for (int frame = 2; frame <= 5; ++frame) {
    OK(hunch_run(first, 0));
    for (int i = 0; i < 2; ++i) {
      OK(hunch_worker_set_input(readers[i], memory, &zero));
      CHECK(run(readers[i])[0] == 10.0F * (float)frame);
    }
  }
  OK(hunch_destroy(first));
  for (int i = 0; i < 2; ++i) {
    FAILS(hunch_run(readers[i], 0), HUNCH_INVALID_STATE, "destroyed");
    OK(hunch_destroy(readers[i]));
  }
}

static void a_run_that_fails_is_done(void) {
  const uint16_t values[3] = {0, 0, 0};
  const int64_t outside = 3;
  const hunch_view table = {HUNCH_TYPE_FLOAT16, 1, {3}, values};
  const hunch_view index = {HUNCH_TYPE_INT64, 1, {1}, &outside};
  const hunch_worker worker = worker_of("picker", NULL);
  hunch_status status;
  int32_t done = 0;
  OK(hunch_worker_set_input(worker, input_of(worker, "values"), &table));
  OK(hunch_worker_set_input(worker, input_of(worker, "index"), &index));
  OK(hunch_schedule(worker, 0));
  do status = hunch_step(worker, 1000000, &done);
  while (status == HUNCH_OK && !done);
  CHECK(status != HUNCH_OK && done == 1);
  CHECK(hunch_step(worker, 1000000, &done) == HUNCH_INVALID_STATE && done == 0);
  OK(hunch_destroy(worker));
}

static void a_program_keeps_its_back_end(void) {
  const hunch_model model = load("sum");
  hunch_worker_options options;
  hunch_handle program, worker;
  hunch_stats stats;
  OK(hunch_program_create(context, model, HUNCH_BACKEND_REFERENCE, &program));
  OK(hunch_worker_options_init(&options, sizeof options));
  OK(hunch_worker_create(context, program, &options, &worker));
  OK(hunch_get_stats(worker, &stats, sizeof stats));
  CHECK(stats.backend == HUNCH_BACKEND_REFERENCE);
  OK(hunch_destroy(worker));
  options.backend = HUNCH_BACKEND_CPU;
  FAILS(hunch_worker_create(context, program, &options, &worker), HUNCH_INVALID_ARGUMENT,
        "reference");
  OK(hunch_destroy(program));
  OK(hunch_destroy(model));
}

void test_defaults(const char* models) {
  folder = models;
  OK(hunch_context_create(NULL, &context));
  texture_options_override_the_assets();
  float_images_are_linear();
  only_a_chosen_normalization_quantizes_pixels();
  a_struct_without_raw_passes_raw_options_back();
  quantized_ports_take_and_give_floats();
  importing_applies_the_settings_beside_the_file();
  a_signature_is_chosen();
  workers_with_no_seed_draw_apart();
  workers_connect();
  a_run_that_fails_is_done();
  a_program_keeps_its_back_end();
  OK(hunch_destroy(context));
}
