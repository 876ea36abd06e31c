// A product that reads its operands straight into registers: for those with too little reuse to
// repay staging, and for GPUs whose local memory is no faster than their caches. The work-group is
// items_x x slices x items_y, all powers of two.

KERNEL {
  DECLARE_PARTIAL_SUMS;
  const int items_x = 1 << items_x_shift;
  const int slices = SLICED ? 1 << slices_shift : 1;
  const int items_y = WORK_GROUP >> (items_x_shift + slices_shift);
  const Block block = find_block(ARGUMENTS, items_y * ROWS, items_x * VECTORS * 4);
  const Share share = {block.row + (LOCAL_ID >> (items_x_shift + slices_shift)),
                       items_y,
                       block.column + 4 * (LOCAL_ID & (items_x - 1)),
                       4 * items_x,
                       (LOCAL_ID >> items_x_shift) & (slices - 1),
                       slices,
                       items_x};

  Source sources[ROWS];
  float4 sums[ROWS][VECTORS], totals[ROWS * VECTORS];
  UNROLL for (int i = 0; i < ROWS; ++i) {
    const Place place = find_place(ARGUMENTS, share.row + i * items_y);
    sources[i] = find_source(ARGUMENTS, &block, &place);
    UNROLL for (int j = 0; j < VECTORS; ++j) sums[i][j] = totals[i * VECTORS + j] = 0;
  }

  const int end = share.row < rows && share.column < columns ? depth : 0;
  for (int k = 4 * share.slice; k < end; k += 4 * slices) {
    float4 weights[VECTORS][4];
    UNROLL for (int n = 0; n < VECTORS * 4; ++n) {
      weights[n / 4][n % 4] =
          weights_quad(ARGUMENTS, &block, k + n % 4, share.column + n / 4 * share.column_step);
    }
    UNROLL for (int i = 0; i < ROWS; ++i) {
      const float4 data = data_quad(ARGUMENTS, &sources[i], k);
      UNROLL for (int j = 0; j < VECTORS; ++j) sums[i][j] = add_quad(sums[i][j], data, weights[j]);
    }
    if (k % PART == 4 * share.slice) bank(sums[0], totals, ROWS * VECTORS);
  }
  withdraw(sums[0], totals, ROWS * VECTORS);
  finish_share(ARGUMENTS, &block, &share, sums, partial);
}
