// For many lines, or short ones. An item takes all the turns of one.

KERNEL {
  if (ITEM >= items) return;
  SPLIT_line(ITEM);
  for (int turn = 0; turn < turns; ++turn) {
    SPLIT_turn(turn);
    FOLLOW_INDICES;
    if (valid) y_store(y_line + shift, combine(op, y_load(y_line + shift), x_load(OFFSET(x))));
  }
}
