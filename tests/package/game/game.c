/* The same as game.cpp, through the C API. */
#include <hunch/hunch.h>
#include <stdio.h>

int main(int argc, char** argv) {
  float grey[3 * 16 * 16];
  for (int i = 0; i < 3 * 16 * 16; ++i) grey[i] = 0.4F;
  hunch_view view = {HUNCH_TYPE_FLOAT32, 4, {1, 3, 16, 16}, grey};
  hunch_context context;
  hunch_model model;
  hunch_worker worker;
  hunch_binding in, out;
  if (argc != 2) return 2;
  if (hunch_context_create(NULL, &context) || hunch_model_import(argv[1], NULL, &model) ||
      hunch_worker_create(context, model, NULL, &worker) ||
      hunch_find_input(worker, "image", &in) || hunch_find_output(worker, "upscaled", &out) ||
      hunch_worker_set_input(worker, in, &view) || hunch_run(worker, 0) ||
      hunch_worker_output(worker, out, &view, NULL)) {
    puts(hunch_last_error());
    return 1;
  }
  printf("%d values, %.1f in the middle\n", (int)(view.shape[1] * view.shape[2] * view.shape[3]),
         ((const float*)view.data)[16 * 32 + 16]);
  return hunch_destroy(worker) || hunch_destroy(model) || hunch_destroy(context);
}
