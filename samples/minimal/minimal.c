/* Draws a ring, and asks a network which rune that is. */
#include <hunch/hunch.h>
#include <stdio.h>
#include <stdlib.h>

static void check(hunch_status status) {
  if (status == HUNCH_OK) return;
  puts(hunch_last_error());
  exit(1);
}

int main(void) {
  float ink[32 * 32];
  for (int i = 0; i < 32 * 32; ++i) {
    const int x = i % 32 - 16, y = i / 32 - 16;
    ink[i] = x * x + y * y > 130 && x * x + y * y < 180 ? 1 : 0;
  }

  hunch_handle context, model, worker;
  hunch_port input, output;
  check(hunch_context_create(NULL, &context));
  check(hunch_model_load("runes.hunch", NULL, &model));
  check(hunch_worker_create(context, model, NULL, &worker));
  check(hunch_describe_input(worker, 0, &input, sizeof input));
  check(hunch_describe_output(worker, 0, &output, sizeof output));
  check(hunch_worker_prepare(worker, NULL, 0));

  hunch_view view = {HUNCH_TYPE_FLOAT32, 4, {1, 1, 32, 32}, ink};
  check(hunch_worker_set_input(worker, input.binding, &view));
  check(hunch_schedule(worker, 0));
  for (int32_t done = 0; !done;) check(hunch_step(worker, 2000000, &done)); /* 2 ms a frame */
  check(hunch_worker_output(worker, output.binding, &view, NULL));

  const float* odds = view.data;
  size_t best = 0;
  for (size_t i = 1; i < output.label_count; ++i) best = odds[i] > odds[best] ? i : best;
  printf("%s, %.0f%%\n", output.labels[best], 100 * odds[best]);

  hunch_destroy(worker);
  hunch_destroy(model);
  hunch_destroy(context);
}
