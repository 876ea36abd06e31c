// A copy in which y is contiguous along `columns` and x along `rows`. A work-group turns one square
// in local memory, so that both its reads and its writes are coalesced.

KERNEL {
  local x_type square[SIDE][SIDE + 1];  // the extra column spreads a column over the banks
  SPLIT_all(GROUP);
  const int width = columns - all_0 * SIDE;
  const int height = rows - all_1 * SIDE;
  for (int i = LOCAL_ID; i < SIDE * SIDE; i += WORK_GROUP) {
    const int row = i % SIDE;
    const int column = i / SIDE;
    if (row < height && column < width) square[column][row] = x_load(x_all + column * x_step + row);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = LOCAL_ID; i < SIDE * SIDE; i += WORK_GROUP) {
    const int row = i / SIDE;
    const int column = i % SIDE;
    if (row < height && column < width) y_store(y_all + row * y_step + column, square[column][row]);
  }
}
