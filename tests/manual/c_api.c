/* The programs of docs/c-api.md that samples/minimal does not have. */
#include <hunch/hunch.h>
#include <stdio.h>
#include <stdlib.h>

static void check(hunch_status status) {
  if (status == HUNCH_OK) return;
  puts(hunch_last_error());
  exit(1);
}

int main(void) {
  hunch_handle context, model, worker;
  hunch_binding input;
  check(hunch_context_create(NULL, &context));
  check(hunch_model_load("configured.hunch", NULL, &model));

  hunch_worker_options options;
  check(hunch_worker_options_init(&options, sizeof options)); /* the defaults */
  options.seed = 7;
  check(hunch_worker_create(context, model, &options, &worker));

  check(hunch_find_input(worker, "image", &input));
  const unsigned char pixels[] = {255, 0}; /* a white row over a black one */
  hunch_image image = {0};
  image.data = (void*)pixels;
  image.width = 1;
  image.height = 2;
  image.format = HUNCH_FORMAT_R8;

  hunch_texture_options texture;
  check(hunch_texture_options_init(&texture, sizeof texture));
  texture.flip_y = 0; /* overrides the asset's flip, and keeps its other options */
  check(hunch_worker_set_image(worker, input, &image, &texture, NULL));

  hunch_binding output;
  hunch_view view;
  check(hunch_find_output(worker, "upscaled", &output));
  check(hunch_run(worker, 0));
  check(hunch_worker_output(worker, output, &view, NULL));
  /* The white row is still on top, and the asset's letterbox has left a black bar beside it. */
  const float* fourth_row = (const float*)view.data + 4 * view.shape[3];
  const int as_asked = fourth_row[32] > 0.9f && fourth_row[4] < 0.1f;

  check(hunch_destroy(worker));
  check(hunch_destroy(model));
  check(hunch_destroy(context));
  return as_asked ? 0 : 1;
}
