// A product whose operands pass through local memory, DEPTH at a time. The work-group is ITEMS_X x
// ITEMS_Y x SLICES. While it multiplies one stage, the next is on its way into registers.

#define BLOCK_ROWS (ITEMS_Y * ROWS)
#define BLOCK_VECTORS (ITEMS_X * VECTORS)
#define QUADS (DEPTH / 4)
#define DATA_LOADS (BLOCK_ROWS * QUADS / WORK_GROUP)
#define WEIGHTS_LOADS (BLOCK_VECTORS * DEPTH / WORK_GROUP)

KERNEL {
  // Eight float4 span the banks. The padding spreads any eight neighbours' stores over all of them.
  local float4 data_stage[QUADS][BLOCK_ROWS + 8 / QUADS];
  local float4 weights_stage[DEPTH][BLOCK_VECTORS + 1];
  DECLARE_PARTIAL_SUMS;

  const Block block = find_block(ARGUMENTS, BLOCK_ROWS, BLOCK_VECTORS * 4);
  const uint id = LOCAL_ID;
  const int item_x = id % ITEMS_X;
  const int item_y = id / ITEMS_X % ITEMS_Y;
  const int slice = SLICES > 1 ? id / (ITEMS_X * ITEMS_Y) : 0;

  // Neighbours load along whichever axis is contiguous, so transposed operands coalesce too.
  const bool along_depth = WHOLE_VECTORS || data_step == 1;
  const bool along_columns = PACKED || weights_step == 1;
#define NTH(n) (id + (n) * WORK_GROUP)
#define DATA_ROW(n) (along_depth ? NTH(n) / QUADS : NTH(n) % BLOCK_ROWS)
#define DATA_QUAD(n) (along_depth ? id % QUADS : NTH(n) / BLOCK_ROWS)
#define WEIGHTS_ROW(n) (along_columns ? NTH(n) / BLOCK_VECTORS : id % DEPTH)
#define WEIGHTS_VECTOR(n) (along_columns ? id % BLOCK_VECTORS : NTH(n) / DEPTH)

  Source sources[DATA_LOADS];
  UNROLL for (int n = 0; n < DATA_LOADS; ++n) {
    const Place place = find_place(ARGUMENTS, block.row + DATA_ROW(n));
    sources[n] = find_source(ARGUMENTS, &block, &place);
  }
  float4 sums[ROWS][VECTORS], totals[ROWS * VECTORS];
  UNROLL for (int n = 0; n < ROWS * VECTORS; ++n) sums[n / VECTORS][n % VECTORS] = totals[n] = 0;

  // The first pass only loads.
  for (int k = 0; k < depth + DEPTH; k += DEPTH) {
    float4 next_data[DATA_LOADS];
    float4 next_weights[WEIGHTS_LOADS];
    UNROLL for (int n = 0; n < DATA_LOADS; ++n) {
      next_data[n] = data_quad(ARGUMENTS, &sources[n], k + 4 * DATA_QUAD(n));
    }
    UNROLL for (int n = 0; n < WEIGHTS_LOADS; ++n) {
      next_weights[n] =
          weights_quad(ARGUMENTS, &block, k + WEIGHTS_ROW(n), block.column + 4 * WEIGHTS_VECTOR(n));
    }
    if (k > 0) {
      UNROLL for (int turn = 0; turn < QUADS / SLICES; ++turn) {
        const int nth = turn * SLICES + slice;
        float4 weights[VECTORS][4];
        UNROLL for (int n = 0; n < VECTORS * 4; ++n) {
          weights[n / 4][n % 4] = weights_stage[4 * nth + n % 4][item_x + n / 4 * ITEMS_X];
        }
        UNROLL for (int i = 0; i < ROWS; ++i) {
          const float4 data = data_stage[nth][item_y + i * ITEMS_Y];
          UNROLL for (int j = 0; j < VECTORS; ++j) {
            sums[i][j] = add_quad(sums[i][j], data, weights[j]);
          }
        }
      }
    }
    if (k % PART == 0) bank(sums[0], totals, ROWS * VECTORS);
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (int n = 0; n < DATA_LOADS; ++n) {
      data_stage[DATA_QUAD(n)][DATA_ROW(n)] = next_data[n];
    }
    UNROLL for (int n = 0; n < WEIGHTS_LOADS; ++n) {
      weights_stage[WEIGHTS_ROW(n)][WEIGHTS_VECTOR(n)] = next_weights[n];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  withdraw(sums[0], totals, ROWS * VECTORS);
  const Share share = {block.row + item_y, ITEMS_Y, block.column + 4 * item_x, 4 * ITEMS_X,
                       slice, SLICES, ITEMS_X * ITEMS_Y};
  finish_share(ARGUMENTS, &block, &share, sums, partial);
}
