// A team goes along one row. In each round a member takes SPAN elements, and the team scans their
// totals. For a reverse scan the host turns the views around.

#define COMBINE(a, b) (x_type)(multiplies ? PRODUCT(a, b) : SUM(a, b))

KERNEL {
  local x_type shared[WORK_GROUP];
  JOIN_TEAM;
  SPLIT_row(row);
  const x_type identity = multiplies;
  const int end = busy ? row_length : 0;
  x_type carry = identity, lost = 0;
  for (int start = 0; start < row_length; start += team_size * SPAN) {
    const int first = start + member * SPAN;
    x_type before = identity;
    for (int k = first; k < min(first + SPAN, end); ++k) {
      before = COMBINE(before, x_load(x_row + k * x_step));
    }
    x_type total;
    TEAM_SCAN(before, total, shared, COMBINE, identity);
    before = COMBINE(carry, before);
    for (int k = first; k < min(first + SPAN, end); ++k) {
      const x_type after = COMBINE(before, x_load(x_row + k * x_step));
      y_store(y_row + k * y_step, exclusive ? before : after);
      before = after;
    }
#if x_IS_REAL
    if (multiplies) {
      carry *= total;
    } else {
      ADD_CAREFULLY(x_type, carry, lost, total)
    }
#else
    carry = COMBINE(carry, total);
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
