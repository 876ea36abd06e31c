/* The C side of the benchmark, which each binding's side loads and takes turns with. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "hunch/hunch.h"

enum { rounds = 201, calls_in_round = 2000, warm_up_rounds = 100 };

static hunch_worker worker;
static hunch_binding obs, state, output;
static float observation[153], action[11];

static void check(hunch_status status) {
  if (status == HUNCH_OK) return;
  puts(hunch_last_error());
  exit(1);
}

static float from_c(int count) {
  const float no_state = 0;
  for (int i = 0; i < count; ++i) {
    hunch_view view = {HUNCH_TYPE_FLOAT32, 2, {1, 153}, observation};
    check(hunch_worker_set_input(worker, obs, &view));
    view = (hunch_view){HUNCH_TYPE_FLOAT32, 1, {1}, &no_state};
    check(hunch_worker_set_input(worker, state, &view));
    check(hunch_run(worker, 0));
    check(hunch_worker_output(worker, output, &view, NULL));
    memcpy(action, view.data, sizeof action);
  }
  return action[10];
}

static double time_of(float (*calls)(int count), float* result) {
  const clock_t start = clock();
  *result = calls(calls_in_round);
  return (double)(clock() - start) * 1e9 / CLOCKS_PER_SEC / calls_in_round;
}

static int in_order(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double median(double* values) {
  qsort(values, rounds, sizeof *values, in_order);
  return values[rounds / 2];
}

/* `from_binding` makes `count` calls, with element i of the observation at i / 256, and returns the
 * last element of the action. Prints a row of the table. */
void compare_calls(const char* path, const char* name, float (*from_binding)(int count)) {
  double theirs[rounds], ours[rounds], more[rounds];
  hunch_handle context, model;
  check(hunch_context_create(NULL, &context));
  check(hunch_model_import(path, NULL, &model));
  check(hunch_worker_create(context, model, NULL, &worker));
  check(hunch_find_input(worker, "obs", &obs));
  check(hunch_find_input(worker, "state_ins", &state));
  check(hunch_find_output(worker, "output", &output));
  for (int i = 0; i < 153; ++i) observation[i] = (float)i / 256;

  for (int round = -warm_up_rounds; round < rounds; ++round) {
    const int i = round < 0 ? 0 : round;
    float found, expected;
    theirs[i] = time_of(from_binding, &found);
    ours[i] = time_of(from_c, &expected);
    more[i] = theirs[i] - ours[i];
    if (found != expected) {
      printf("%s found %g, but C %g\n", name, found, expected);
      exit(1);
    }
  }
  printf("| %s | %.0f | %.0f | %.0f |\n", name, median(theirs), median(ours), median(more));
  (void)fflush(stdout);
}
