/* What an asset carries, and the ways by which it arrives. */
#include <string.h>
#include <time.h>

#include "support.h"

struct Pack {
  char bytes[131072];
  size_t size, position;
};

static int64_t read_some(void* buffer, size_t bytes, void* user) {
  struct Pack* pack = user;
  if (bytes > 1000) bytes = 1000;
  if (bytes > pack->size - pack->position) bytes = pack->size - pack->position;
  memcpy(buffer, pack->bytes + pack->position, bytes);
  pack->position += bytes;
  return (int64_t)bytes;
}

static hunch_model through_a_reader(hunch_model model) {
  static struct Pack pack;
  hunch_limits limits;
  hunch_load_options options;
  OK(hunch_model_save_memory(model, pack.bytes, sizeof pack.bytes, &pack.size));
  OK(hunch_destroy(model));
  FAILS(hunch_model_load_reader(NULL, &pack, 0, NULL, &model), HUNCH_INVALID_ARGUMENT,
        "'read' is null");
  CHECK(hunch_model_load_reader(read_some, &pack, 2000, NULL, &model) == HUNCH_BAD_FORMAT);
  OK(hunch_limits_init(&limits, sizeof limits));
  OK(hunch_load_options_init(&options, sizeof options));
  options.limits = &limits;
  limits.file_bytes = pack.size - 1;
  pack.position = 0;
  FAILS(hunch_model_load_reader(read_some, &pack, 0, &options, &model), HUNCH_LIMIT_EXCEEDED,
        "raise file_bytes");
  limits.file_bytes = pack.size;
  pack.position = 0;
  OK(hunch_model_load_reader(read_some, &pack, 0, &options, &model));
  return model;
}

static void settings(void) {
  hunch_import_options options;
  hunch_texture_options texture;
  hunch_model model;
  hunch_port port;
  const char *key, *value;
  size_t count;
  OK(hunch_import_options_init(&options, sizeof options));
  options.settings = "{\"wieghts\": \"f16\"}";
  CHECK(hunch_model_import("assets/runes/runes.onnx", &options, &model) != HUNCH_OK);
  CHECK(last_error_has("wieghts"));
  options.settings =
      "{\"metadata\": {\"school\": \"fire\"}, \"inputs\": {\"ink\": {\"texture\": {\"scale\": 2}}},"
      " \"outputs\": {\"spell\": {\"labels\": [\"a\", \"b\", \"c\", \"d\", \"e\", \"f\", \"g\"]}}}";
  OK(hunch_model_import("assets/runes/runes.onnx", &options, &model));
  model = through_a_reader(model);

  OK(hunch_model_count_metadata(model, &count));
  OK(hunch_model_get_metadata(model, count - 1, &key, &value));
  CHECK(strcmp(key, "school") == 0 && strcmp(value, "fire") == 0);
  FAILS(hunch_model_get_metadata(model, count, &key, &value), HUNCH_INVALID_ARGUMENT, "range");
  OK(hunch_describe_output(model, 0, &port, sizeof port));
  CHECK(port.label_count == 7 && strcmp(port.labels[6], "g") == 0 && !port.has_texture);
  OK(hunch_describe_input(model, 0, &port, sizeof port));
  OK(hunch_get_texture_options(model, port.binding, &texture, sizeof texture));
  CHECK(port.has_texture && !port.is_state && texture.size == sizeof texture && texture.scale == 2);
  FAILS(hunch_get_texture_options(model, 99, &texture, sizeof texture), HUNCH_INVALID_ARGUMENT,
        "id 99");
  OK(hunch_destroy(model));
}

static void count_call(void* user) { ++*(int*)user; }

static void hot_reload(const char* scratch_file) {
  const float three_four[2] = {3, 4};
  const hunch_view x = rows_of(three_four, 1);
  const hunch_model sum = binary_model(NULL, "Add"), product = binary_model(NULL, "Mul");
  const time_t start = time(NULL);
  hunch_context_options hooks;
  hunch_reloader_options options;
  hunch_handle context, worker, reloader;
  hunch_view y;
  int32_t swapped = 0;
  int releases = 0;
  OK(hunch_context_options_init(&hooks, sizeof hooks));
  hooks.release = count_call;
  hooks.release_user = &releases;
  OK(hunch_context_create(&hooks, &context));
  OK(hunch_model_save(sum, scratch_file));
  OK(hunch_reloader_options_init(&options, sizeof options));
  options.interval_ns = 1000000;
  OK(hunch_reloader_create(context, scratch_file, &options, &reloader));
  OK(hunch_worker_create(context, sum, NULL, &worker));
  OK(hunch_destroy(context));
  OK(hunch_worker_set_input(worker, input_of(worker, "x"), &x));
  OK(hunch_worker_set_input(worker, input_of(worker, "memory"), &x));

  OK(hunch_model_save(product, scratch_file));
  while (!swapped) {
    OK(hunch_reloader_update(reloader, worker, &swapped));
    CHECK(difftime(time(NULL), start) < 60);
  }
  OK(hunch_run(worker, 0));
  OK(hunch_worker_output(worker, output_of(worker, "y"), &y, NULL));
  CHECK(holds(&y, 9, 16));
  OK(hunch_destroy(worker));
  CHECK(releases == 0);
  OK(hunch_destroy(reloader));
  CHECK(releases == 1);
  OK(hunch_destroy(sum));
  OK(hunch_destroy(product));
}

void test_assets(const char* scratch_file) {
  settings();
  hot_reload(scratch_file);
}
