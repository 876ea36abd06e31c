// A run is up to WIDTH elements along one axis, held in a vector. The host's side is in
// runtime/src/backends/gpu/bind/division.h. Which way a run is moved is decided as the kernel runs, the
// same for nearly all items, so that one program serves every stride and size.

#define RUN(type) VECTOR(type, WIDTH)
#define RUN_AT(array) CAT(load_plain, WIDTH)(array)
#define SPREAD_RUN(run, array) CAT(store_plain, WIDTH)(run, array)

// How many elements this item's run has, after SPLIT_all.
#define RUN_LANES min(WIDTH, run_length - all_0 * WIDTH)

// Declares `run`, from `lanes` elements of operand x that are x_step apart, and then `fill`.
#define READ_RUN(run, x, at, lanes, fill)                                    \
  RUN(x##_type) run;                                                         \
  if ((lanes) == WIDTH && x##_step == 1) {                                   \
    run = x##_loadn(WIDTH, at);                                              \
  } else if ((lanes) == WIDTH && x##_step == 0) {                            \
    run = x##_load(at);                                                      \
  } else {                                                                   \
    x##_type each[WIDTH];                                                    \
    for (int lane = 0; lane < WIDTH; ++lane) {                               \
      each[lane] = lane < (lanes) ? x##_load((at) + lane * x##_step) : fill; \
    }                                                                        \
    run = RUN_AT(each);                                                      \
  }

#define WRITE_RUN(run, y, at, lanes)                                     \
  if ((lanes) == WIDTH && y##_step == 1) {                               \
    y##_storen(WIDTH, at, run);                                          \
  } else {                                                               \
    y##_type each[WIDTH];                                                \
    SPREAD_RUN(run, each);                                               \
    for (int lane = 0; lane < WIDTH; ++lane) {                           \
      if (lane < (lanes)) y##_store((at) + lane * y##_step, each[lane]); \
    }                                                                    \
  }

// Declares `result`, the run's lanes combined.
#define FOLD_RUN(type, result, run, combine) \
  type result##_lanes[WIDTH];                \
  SPREAD_RUN(run, result##_lanes);           \
  type result = result##_lanes[0];           \
  for (int lane = 1; lane < WIDTH; ++lane) result = combine(result, result##_lanes[lane])
