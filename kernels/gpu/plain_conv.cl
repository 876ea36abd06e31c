// Conv of any type, layout and rank, an item for each result. EACH_AXIS applies a macro to the
// number of every spatial axis. Sum is unsigned for integers, which wrap.

// Divides `rest`, and returns the remainder.
int take_digit(int* rest, int base) {
  const int whole = *rest;
  *rest = whole / base;
  return whole - *rest * base;
}

#define FIND_CORNER(axis)                                                    \
  const int place##axis = take_digit(&image, outputs##axis);                 \
  const long corner##axis = (long)place##axis * stride##axis - pad##axis;    \
  out_at += place##axis * out_stride##axis;

#define FIND_TAP(axis)                                                       \
  const int tap##axis = take_digit(&rest, kernel##axis);                     \
  const long at##axis = corner##axis + (long)tap##axis * dilation##axis;     \
  if (at##axis < 0 || at##axis >= extent##axis) continue;                    \
  data_at += (int)at##axis * data_stride##axis;                              \
  weights_at += tap##axis * weights_stride##axis;

KERNEL {
  if (ITEM >= items) return;
  int image = ITEM;
  const int channel = take_digit(&image, channels);
  int out_at = channel * out_step;
  EACH_AXIS(FIND_CORNER)
  int group = channel;
  const int output = take_digit(&group, group_outputs);

  Sum sum = 0, lost = 0;
  for (int tap = 0; tap < taps; ++tap) {
    int rest = tap;
    int data_at = image * data_image + group * inputs * data_step;
    int weights_at = group * weights_group + output * weights_output;
    EACH_AXIS(FIND_TAP)
    for (int k = 0; k < inputs; ++k) {
      ADD_LIKE(out, Sum, sum, lost,
               (Sum)data_load(data_at + k * data_step) *
                   (Sum)weights_load(weights_at + k * weights_step))
    }
  }
#if HAS_bias
  sum += (Sum)bias_load(channel * bias_step);
#endif
  out_store(out_at + image * out_image, (out_type)sum);
}
