// An item copies one run, all of which has the same indices. Bad indices give zeros.

#define OFFSET(operand) operand##_all

KERNEL {
  if (ITEM >= items) return;
  SPLIT_all(ITEM);
  FOLLOW_INDICES;
  const int lanes = RUN_LANES;
  READ_RUN(run, x, x_all + shift, valid ? lanes : 0, 0)
  WRITE_RUN(run, y, y_all, lanes)
}
