// An item sums the taps of one run, all of which lies at one place of the resized axis.

KERNEL {
  if (ITEM >= items) return;
  SPLIT_all(ITEM);
  const int lanes = RUN_LANES;
  RUN(y_type) sum = 0;
  for (int tap = 0; tap < taps; ++tap) {
    const int index = indices_load(indices_all + tap * indices_stride1);
    READ_RUN(run, x, x_all + index * x_axis_stride, lanes, 0)
    sum += (y_type)weights_load(weights_all + tap * weights_stride1) * run;
  }
  WRITE_RUN(sum, y, y_all, lanes)
}
