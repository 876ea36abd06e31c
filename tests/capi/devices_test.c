/* The OpenCL calls. Workers lend each other buffers and events, so this needs no OpenCL of its own.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

static hunch_worker worker_on_device(hunch_context context, hunch_model model) {
  hunch_worker_options options;
  hunch_worker worker;
  OK(hunch_worker_options_init(&options, sizeof options));
  options.backend = HUNCH_BACKEND_OPENCL;
  options.fallbacks[options.fallback_count++] = HUNCH_BACKEND_REFERENCE;
  OK(hunch_worker_create(context, model, &options, &worker));
  return worker;
}

static int32_t backend_of(hunch_worker worker) {
  hunch_stats stats;
  OK(hunch_get_stats(worker, &stats, sizeof stats));
  return stats.backend;
}

void test_falling_back(void) {
  const hunch_model sum = binary_model(NULL, "Add");
  hunch_context_options options;
  hunch_worker_options too_many;
  hunch_handle context, worker;
  OK(hunch_context_options_init(&options, sizeof options));
  options.opencl_device = "no such device";
  OK(hunch_context_create(&options, &context));
  worker = worker_on_device(context, sum);
  CHECK(backend_of(worker) == HUNCH_BACKEND_REFERENCE);
  CHECK(hunch_worker_keep_on_device(worker, output_of(sum, "y")) != HUNCH_OK);
  OK(hunch_destroy(worker));
  OK(hunch_worker_options_init(&too_many, sizeof too_many));
  too_many.fallback_count = 5;
  FAILS(hunch_worker_create(context, sum, &too_many, &worker), HUNCH_INVALID_ARGUMENT, "0 to 4");
  OK(hunch_destroy(context));
  OK(hunch_destroy(sum));
}

/* The second context takes the first one's queue, as it would a game's. */
static void chain(hunch_model sum) {
  const float one_two[2] = {1, 2};
  const hunch_view value = rows_of(one_two, 1);
  const hunch_binding x = input_of(sum, "x"), memory = input_of(sum, "memory");
  const hunch_binding y = output_of(sum, "y");
  hunch_context_options options;
  hunch_handle owner, guest, first, second;
  hunch_device device, borrowed;
  hunch_device_tensor lent;
  hunch_view result;
  void *ready, *done;
  OK(hunch_context_create(NULL, &owner));
  OK(hunch_context_device(owner, &device, sizeof device));
  OK(hunch_context_options_init(&options, sizeof options));
  options.opencl_queue = device.queue;
  OK(hunch_context_create(&options, &guest));
  OK(hunch_context_device(guest, &borrowed, sizeof borrowed));
  CHECK(borrowed.context == device.context && strcmp(borrowed.name, device.name) == 0);

  first = worker_on_device(owner, sum);
  second = worker_on_device(guest, sum);
  CHECK(backend_of(first) == HUNCH_BACKEND_OPENCL);
  OK(hunch_worker_set_input(first, x, &value));
  OK(hunch_worker_set_input(first, memory, &value));
  OK(hunch_worker_keep_on_device(first, y));
  OK(hunch_worker_enqueue(first, NULL, 0, &ready));
  OK(hunch_worker_device_output(first, y, &lent));
  OK(hunch_worker_bind_device_input(second, x, &lent));
  OK(hunch_worker_set_input(second, memory, &value));
  OK(hunch_worker_enqueue(second, ready, 0, &done));
  OK(hunch_finish(second));
  OK(hunch_worker_output(second, y, &result, NULL));
  CHECK(done != NULL && holds(&result, 3, 6));
  OK(hunch_destroy(first));
  OK(hunch_destroy(second));
  OK(hunch_destroy(owner));
  OK(hunch_destroy(guest));
}

void test_devices(void) {
  const hunch_model sum = binary_model(NULL, "Add");
  hunch_device device;
  size_t count;
  if (hunch_count_devices(&count) == HUNCH_OK) {
    OK(hunch_describe_device(count - 1, &device, sizeof device));
    CHECK(strncmp(device.version, "OpenCL ", 7) == 0 && device.compute_units > 0);
    FAILS(hunch_describe_device(count, &device, sizeof device), HUNCH_INVALID_ARGUMENT, "range");
    chain(sum);
  } else {
    const char* ci = getenv("CI");
    CHECK(ci == NULL || strcmp(ci, "true") != 0);
    printf("Skipped: %s\n", hunch_last_error());
  }
  OK(hunch_destroy(sum));
}
