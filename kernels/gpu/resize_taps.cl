// An item makes one row of the table of kernels/reference/resample.h, whose numbers for the modes
// these are. It runs only for sizes that vary. Real is double where the device has that: the table
// is tiny, and one bit decides between two neighbours.

#pragma OPENCL FP_CONTRACT OFF

Real stepped(PARAMETERS, Real span, int above, int below) {
  if (arithmetic == 0) return span * above / below;
  if (arithmetic == 2) {
    // In quarters, rounded down and marked if inexact, so that a float rounds as the whole does.
    const long fine = (long)(2 * span) * (((long)above << 16) / below + 1);
    return (Real)((fine >> 15) | ((fine & 0x7fff) != 0)) / 4;
  }
  // A device may divide a few bits off, which the remainder corrects.
  const float rough = (float)above / below;
  return (float)span * (rough + fma(-rough, (float)below, (float)above) / below);
}

Real unscale(PARAMETERS, Real span) {
  if (scale == 0) return stepped(ARGUMENTS, span, denominator, numerator);
  if (arithmetic != 0) {
    const bool by_sizes = scale_step == 0 || items == from || items == 2 * from;
    return by_sizes ? stepped(ARGUMENTS, span, from, items) : (float)span * scale_step;
  }
  return filter == 0 ? (float)(span / scale) : span / scale;
}

Real source_of(PARAMETERS, Real place) {
  const Real last_from = from - 1;
  const Real last_to = items - 1;
  switch (coordinates) {
    case 0: return unscale(ARGUMENTS, place + 0.5f) - 0.5f;
    case 1: return last_from / 2 + unscale(ARGUMENTS, place - last_to / 2);
    case 2: return items > 1 ? unscale(ARGUMENTS, place + 0.5f) - 0.5f : 0;
    case 3: return items > 1 ? stepped(ARGUMENTS, place, from - 1, items - 1) : 0;
    case 4: return unscale(ARGUMENTS, place);
    case 5: return unscale(ARGUMENTS, place + 0.5f);
  }
  const Real span = (roi_end - roi_start) * last_from;
  return roi_start * last_from + (items > 1 ? place * span / last_to : span / 2);
}

int clamp_index(Real place, int extent) {
  return place >= extent ? extent - 1 : place > 0 ? (int)place : 0;
}

Real weight_of(PARAMETERS, Real place, Real source) {
  if (exclude_outside && (place < 0 || place > from - 1)) return 0;
  const Real ratio = scale != 0 ? scale : (Real)numerator / denominator;
  return filter_weight(filter, (place - source) * (antialias && ratio < 1 ? ratio : 1), cubic_a);
}

KERNEL {
  if (ITEM >= items) return;
  const Real source = source_of(ARGUMENTS, ITEM);
  outside_store(ITEM * outside_stride0, !(source >= 0 && source <= from - 1));
  if (filter == 0) {
    const Real nearest = rounding == 0   ? ceil(source - 0.5f)
                         : rounding == 1 ? floor(source + 0.5f)
                         : rounding == 2 ? floor(source)
                                         : ceil(source);
    indices_store(ITEM * indices_stride0, clamp_index(nearest, from));
    weights_store(ITEM * weights_stride0, 1);
    return;
  }
  const Real first = floor(source) - (taps / 2 - 1);
  Real sum = 0;
  for (int tap = 0; tap < taps; ++tap) sum += weight_of(ARGUMENTS, first + tap, source);
  for (int tap = 0; tap < taps; ++tap) {
    indices_store(ITEM * indices_stride0 + tap * indices_stride1, clamp_index(first + tap, from));
    weights_store(ITEM * weights_stride0 + tap * weights_stride1,
                  sum == 0 ? 0 : weight_of(ARGUMENTS, first + tap, source) / sum);
  }
}
