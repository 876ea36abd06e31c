#include <string.h>

#include "support.h"

static void bad_handles(void) {
  hunch_context context, reused;
  hunch_worker worker = 1;
  const hunch_model model = binary_model(NULL, "Add");
  OK(hunch_context_create(NULL, &context));
  FAILS(hunch_run(0, 0), HUNCH_INVALID_HANDLE,
        "hunch_run: expected a worker or batcher, found a null");
  FAILS(hunch_worker_create(model, context, NULL, &worker), HUNCH_INVALID_HANDLE,
        "expected a context, found a model");
  CHECK(worker == 0);
  FAILS(hunch_destroy(0), HUNCH_INVALID_HANDLE, "null");
  FAILS(hunch_finish(UINT64_MAX), HUNCH_INVALID_HANDLE, "no handle");
  for (int bit = 0; bit < 64; ++bit) {
    CHECK(hunch_scheduler_create(context ^ (uint64_t)1 << bit, &worker) == HUNCH_INVALID_HANDLE);
  }
  OK(hunch_destroy(context));
  OK(hunch_context_create(NULL, &reused));
  FAILS(hunch_destroy(context), HUNCH_INVALID_HANDLE, "a context that was destroyed");
  OK(hunch_destroy(reused));
  OK(hunch_destroy(model));
}

static void bad_arguments(void) {
  static char name[6000];
  const float pair[2] = {0};
  hunch_view view = rows_of(pair, 1);
  hunch_context context;
  hunch_worker worker;
  hunch_port port;
  hunch_binding x;
  hunch_model model;
  FAILS(hunch_model_load("absent.hunch", NULL, &model), HUNCH_IO, "absent.hunch");
  FAILS(hunch_model_load(NULL, NULL, &model), HUNCH_INVALID_ARGUMENT, "'path' is null");
  FAILS(hunch_model_load_memory(NULL, 9, NULL, &model), HUNCH_INVALID_ARGUMENT, "'data' is null");
  CHECK(hunch_model_import_memory("nonsense", 8, NULL, &model) == HUNCH_BAD_FORMAT);
  FAILS(hunch_context_create(NULL, NULL), HUNCH_INVALID_ARGUMENT, "'context' is null");

  model = binary_model(NULL, "Add");
  OK(hunch_context_create(NULL, &context));
  OK(hunch_worker_create(context, model, NULL, &worker));
  FAILS(hunch_find_input(worker, "y", &x), HUNCH_INVALID_ARGUMENT, "'x', 'memory'");
  FAILS(hunch_describe_output(worker, 1, &port, sizeof port), HUNCH_INVALID_ARGUMENT, "index 1");
  FAILS(hunch_run(worker, 0), HUNCH_INVALID_STATE, "input 'x' has not been set");
  x = input_of(worker, "x");
  FAILS(hunch_worker_set_input(worker, x, NULL), HUNCH_INVALID_ARGUMENT, "'value' is null");
  FAILS(hunch_worker_set_input(worker, -5, &view), HUNCH_INVALID_ARGUMENT, "id -5");
  view.rank = 9;
  FAILS(hunch_worker_set_input(worker, x, &view), HUNCH_INVALID_ARGUMENT, "rank");
  view.rank = 2;
  view.type = 256 + HUNCH_TYPE_FLOAT32;
  FAILS(hunch_worker_set_input(worker, x, &view), HUNCH_INVALID_ARGUMENT, "257 is not a data type");

  /* A long message is cut between characters, wherever they fall. */
  for (size_t first = 0; first < 2; ++first) {
    memset(name, 'a', sizeof name - 1);
    for (size_t i = first; i + 3 < sizeof name; i += 2) memcpy(name + i, "\303\251", 2);
    FAILS(hunch_find_input(worker, name, &x), HUNCH_INVALID_ARGUMENT, "\303\251...");
  }
  OK(hunch_destroy(worker));
  OK(hunch_destroy(context));
  OK(hunch_destroy(model));
}

static void wait_for_nothing(void* job, void* user) {
  (void)job;
  (void)user;
}

static void struct_sizes(void) {
  struct {
    hunch_context_options known;
    uint64_t future;
  } newer;
  hunch_context_options older;
  hunch_context context;
  int32_t threads;
  const char* target;

  memset(&older, 0, sizeof older);
  FAILS(hunch_context_create(&older, &context), HUNCH_INVALID_ARGUMENT, "_init");
  memset(&older, 0x55, sizeof older);
  OK(hunch_context_options_init(&older, offsetof(hunch_context_options, allocate)));
  CHECK(older.threads == 1 && *(unsigned char*)&older.allocate == 0x55);
  older.threads = 2;
  OK(hunch_context_create(&older, &context));
  OK(hunch_context_describe(context, &threads, &target));
  CHECK(threads == 2 && strlen(target) >= 4);
  OK(hunch_destroy(context));

  newer.future = 1;
  OK(hunch_context_options_init(&newer.known, sizeof newer));
  OK(hunch_context_create(&newer.known, &context));
  OK(hunch_destroy(context));
  newer.future = 1;
  FAILS(hunch_context_create(&newer.known, &context), HUNCH_UNSUPPORTED, hunch_version());
  newer.future = 0;
  newer.known.wait = wait_for_nothing;
  FAILS(hunch_context_create(&newer.known, &context), HUNCH_INVALID_ARGUMENT, "both or neither");
}

/* Enough handles to grow the table while other threads look theirs up. */
static void churn(void) {
  enum { count = 600 };
  hunch_tensor tensors[count];
  CHECK(hunch_last_error()[0] == '\0');
  for (int i = 0; i < count; ++i) {
    const float values[2] = {(float)i, 1};
    const hunch_view view = rows_of(values, 1);
    OK(hunch_tensor_create(&view, &tensors[i]));
  }
  for (int i = 0; i < count; ++i) {
    hunch_view view;
    OK(hunch_tensor_view(tensors[i], &view));
    CHECK(holds(&view, (float)i, 1));
    OK(hunch_destroy(tensors[i]));
    FAILS(hunch_tensor_view(tensors[i], &view), HUNCH_INVALID_HANDLE, "destroyed");
  }
}

static void threads(void) {
  CHECK(hunch_cancel(0) == HUNCH_INVALID_HANDLE);
  run_on_several_threads(churn);
  CHECK(last_error_has("hunch_cancel"));
}

void test_errors(void) {
  bad_handles();
  bad_arguments();
  struct_sizes();
  threads();
}
