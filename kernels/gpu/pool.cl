// An item pools one run of channels for one pixel.

// How many taps from `origin` lie before `limit`.
int taps_before(int limit, int origin, int dilation, int taps) {
  if (limit <= origin) return 0;
  return min(dilation == 1 ? limit - origin : (limit - origin - 1) / dilation + 1, taps);
}

// `op` is a kernels::PoolOp.
#define FIND_TAPS(a)                                                                    \
  const int origin##a = at##a##_all - before##a;                                        \
  const int begin##a = taps_before(0, origin##a, dilation##a, taps##a);                 \
  const int end##a = taps_before(extent##a, origin##a, dilation##a, taps##a);           \
  count *= op == 3 ? taps_before(extent##a + after##a, origin##a, dilation##a, taps##a) \
                   : end##a - begin##a;
#define FOR_TAPS(a) for (int tap##a = begin##a; tap##a < end##a; ++tap##a)
#define PLUS_OFFSET(a) +(origin##a + tap##a * dilation##a) * x_stride##a
#define PLUS_PLACE(a) +(origin##a + tap##a * dilation##a) * place_stride##a

KERNEL {
  if (ITEM >= items) return;
  SPLIT_all(ITEM);
  const int lanes = RUN_LANES;
  float count = 1;
  EACH_AXIS(FIND_TAPS)
  RUN(x_type) result = op == 0 ? (x_type)LOWEST : (x_type)0;
  RUN(x_type) lost = 0;
  int place = -1;
  EACH_AXIS(FOR_TAPS) {
    READ_RUN(run, x, x_all EACH_AXIS(PLUS_OFFSET), lanes, 0)
#if HAS_places
    if (run > result || (place < 0 && run == result)) place = 0 EACH_AXIS(PLUS_PLACE);
#endif
    if (op == 0) {
      result = run > result ? run : result;  // so NaN never wins
    } else {
      ADD_LIKE(x, RUN(x_type), result, lost, run)
    }
  }
#if x_IS_REAL
  if (op >= 2 && count > 0) result /= (x_type)count;
#endif
  WRITE_RUN(result, y, y_all, lanes)
#if HAS_places
  places_store(places_all, place);
#endif
}
