// A work-group finds the indices of a row's best k elements, in no order. It narrows the key of the
// k-th down a byte at a time, by counting.

KERNEL {
  local int histogram[256];
  local int shared[WORK_GROUP];
  local int digit, wanted, taken;
  JOIN_TEAM;
  SPLIT_row(row);
  if (member == 0) {
    wanted = k;
    taken = 0;
  }
  Key least = 0;
  Key known = 0;
  for (int shift = KEY_BITS - 8; shift >= 0; shift -= 8) {
    for (int i = member; i < 256; i += WORK_GROUP) histogram[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = member; i < row_length; i += WORK_GROUP) {
      const Key key = KEY(i);
      if ((key & known) == least) atomic_inc(&histogram[key >> shift & 255]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (member == 0) {
      int bin = 255;
      int left = wanted;
      while (histogram[bin] < left) left -= histogram[bin--];
      digit = bin;
      wanted = left;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    least |= (Key)digit << shift;
    known |= (Key)255 << shift;
  }

  // Of the elements that equal the k-th, the first `wanted` are chosen.
  const int span = (row_length + WORK_GROUP - 1) / WORK_GROUP;
  const int end = min((member + 1) * span, row_length);
  int ties = 0;
  for (int i = member * span; i < end; ++i) {
    const Key key = KEY(i);
    ties += key == least;
    if (key > least) chosen_store(row * k + atomic_inc(&taken), i);
  }
  int total;
  TEAM_SCAN(ties, total, shared, PLUS, 0);
  for (int i = member * span; i < end && ties < wanted; ++i) {
    if (KEY(i) == least) chosen_store(row * k + k - wanted + ties++, i);
  }
}
