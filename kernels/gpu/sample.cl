// An item finds the taps of one place, and applies them to up to CHANNELS channels. `filter`,
// `outside` and `units` are as in kernels/reference/sample.h.

// Negative for a zero.
int resolve(long index, int extent, int outside, int units) {
  if (index >= 0 && index < extent) return index;
  if (outside == 0) return -1;
  if (outside == 1 || extent == 1) return index < 0 ? 0 : extent - 1;
  const int repeats_edge = units != 2;
  const long period = 2 * (long)extent - (repeats_edge ? 0 : 2);
  const long phase = (index % period + period) % period;
  return phase < extent ? phase : period - phase - repeats_edge;
}

void find_taps(places_type given, int extent, int outside, int units, int* indices, Real* weights) {
  // With one rounding, as the reference has, so that ties between two elements fall the same way.
  const places_type centre = (places_type)(extent - 1) / 2;
  if (units != 0) given = fma(given, units == 2 ? centre : (places_type)extent / 2, centre);
  const bool lost = extent == 0 || given != given;
  const Real place = lost ? 0 : clamp((Real)given, (Real)-0x1p50f, (Real)0x1p50f);
  const Real whole = TAPS == 1 ? rint(place) : floor(place);
  for (int tap = 0; tap < TAPS; ++tap) {
    const int shift = tap - (TAPS - 1) / 2;
    indices[tap] = lost ? -1 : resolve((long)whole + shift, extent, outside, units);
    weights[tap] = filter_weight(TAPS / 2, shift - (place - whole), -0.75f);
  }
}

#define FIND_TAPS(a)                                                                      \
  int indices##a[TAPS];                                                                   \
  Real weights##a[TAPS];                                                                  \
  find_taps(places_load(places_all + a * places_step), extent##a, outside, units, indices##a, \
            weights##a);
#define FOR_TAPS(a) for (int tap##a = 0; tap##a < TAPS; ++tap##a) if (indices##a[tap##a] >= 0)
#define PLUS_OFFSET(a) +indices##a[tap##a] * x_stride##a
#define TIMES_WEIGHT(a) *weights##a[tap##a]

KERNEL {
  if (ITEM >= items) return;
  SPLIT_all(ITEM);
  EACH_AXIS(FIND_TAPS)
  for (int channel = 0; channel < min(CHANNELS, channels - channel_all); ++channel) {
    const int plane = x_all + channel * x_step;
#if TAPS == 1
    y_type result = 0;
    EACH_AXIS(FOR_TAPS) result = x_load(plane EACH_AXIS(PLUS_OFFSET));
#else
    Real sum = 0;
    EACH_AXIS(FOR_TAPS) sum += (Real)x_load(plane EACH_AXIS(PLUS_OFFSET)) EACH_AXIS(TIMES_WEIGHT);
#if y_IS_REAL
    const y_type result = sum;
#else
    const y_type result = CAT(CAT(convert_, y_type), _sat)(sum);
#endif
#endif
    y_store(y_all + channel * y_step, result);
  }
}
