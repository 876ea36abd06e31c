// For a few long lines. A work-group takes one, and a unit is a turn for each of its items. Of the
// items that aim at one element, the first applies the updates of all, in order.

KERNEL {
  local int targets[WORK_GROUP];
  local x_type updates[WORK_GROUP];
  SPLIT_line(get_group_id(0));
  for (int unit = first_tile; unit < end_tile; ++unit) {
    const int turn = unit * WORK_GROUP + LOCAL_ID;
    int target = -1;
    if (turn < turns) {
      SPLIT_turn(turn);
      FOLLOW_INDICES;
      if (valid) target = y_line + shift;
      updates[LOCAL_ID] = x_load(OFFSET(x));
    }
    targets[LOCAL_ID] = target;
    barrier(CLK_LOCAL_MEM_FENCE);
    int first = 0;
    while (targets[first] != target) ++first;
    if (target >= 0 && first == LOCAL_ID) {
      y_type value = y_load(target);
      for (int k = first; k < WORK_GROUP; ++k) {
        if (targets[k] == target) value = combine(op, value, updates[k]);
      }
      y_store(target, value);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  }
}
