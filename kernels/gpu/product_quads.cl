// What the two products for GPUs share. A work-item has ROWS x VECTORS sums of four columns, and
// goes through the depth in quads of four. With SLICED, several items share these sums, and each
// takes every so many quads.

#if WINDOWED
// n / d, for the host's `name`_multiplier and `name`_shift of d.
#define DIVIDE(n, name) ((mul_hi((uint)(n), (uint)name##_multiplier) + (uint)(n)) >> name##_shift)

// Whether element `k` of a row lies in the image, and if so, where.
INLINE bool find_tap(PARAMETERS, const Source* source, int k, int* at) {
  const int tap = DIVIDE(k, inputs);
  const int tap_y = DIVIDE(tap, kernel_x);
  const uint y = source->y + (uint)tap_y * dilation_y;
  const uint x = source->x + (uint)(tap - tap_y * kernel_x) * dilation_x;
  *at = source->at + y * data_y + x * data_x + (k - tap * inputs) * data_step;
  return IS_INSIDE(y, x) & (k < depth);
}
#endif

// Zeros past the depth. With WHOLE_VECTORS, every quad is aligned and lies in one pixel.
INLINE float4 data_quad(PARAMETERS, const Source* source, int k) {
#if WINDOWED && WHOLE_VECTORS
  int at;
  return find_tap(ARGUMENTS, source, k, &at) ? LOAD_VECTOR(data, at) : (float4)0;
#elif WINDOWED
  float lanes[4];
  UNROLL for (int i = 0; i < 4; ++i) {
    int at;
    lanes[i] = find_tap(ARGUMENTS, source, k + i, &at) ? data_load(at) : 0;
  }
  return vload4(0, lanes);
#elif WHOLE_VECTORS
  return k < depth ? LOAD_VECTOR(data, source->at + k) : (float4)0;
#else
  return k < depth ? read_data(ARGUMENTS, source->at + k * data_step, depth - k) : (float4)0;
#endif
}

// Four columns of row `k`. Columns past the end repeat the last four.
INLINE float4 weights_quad(PARAMETERS, const Block* block, int k, int column) {
  column = min(column, (columns - 1) & ~3);
  const int first = block->weights + weights_column(ARGUMENTS, column);
  return k < depth ? weights_vector(ARGUMENTS, first + k * weights_k, columns - column) : (float4)0;
}

INLINE float4 add_quad(float4 sum, float4 data, const float4* weights) {
  sum += data.s0 * weights[0];
  sum += data.s1 * weights[1];
  sum += data.s2 * weights[2];
  return sum + data.s3 * weights[3];
}

// An item's part of its block. Its rows and vectors are interleaved with its neighbours', so that
// they all touch adjacent addresses together.
typedef struct {
  int row, row_step;
  int column, column_step;
  int slice, slices, slice_step;  // the last in local ids
} Share;

#if SLICED
#define DECLARE_PARTIAL_SUMS local float4 partial[ROWS * VECTORS * WORK_GROUP]
#else
#define DECLARE_PARTIAL_SUMS local float4* const partial = 0
#endif

// The whole work-group must call this.
INLINE void finish_share(PARAMETERS, const Block* block, const Share* share,
                         float4 sums[ROWS][VECTORS], local float4* partial) {
#if SLICED
  UNROLL for (int n = 0; n < ROWS * VECTORS; ++n) {
    partial[n * WORK_GROUP + LOCAL_ID] = sums[n / VECTORS][n % VECTORS];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const int first = LOCAL_ID - share->slice * share->slice_step;
  for (int n = share->slice; n < ROWS * VECTORS; n += share->slices) {
    const int row = share->row + n / VECTORS * share->row_step;
    const int column = share->column + n % VECTORS * share->column_step;
    if (row >= rows || column >= columns) continue;
    float4 sum = 0;
    for (int slice = 0; slice < share->slices; ++slice) {
      sum += partial[n * WORK_GROUP + first + slice * share->slice_step];
    }
    const Channels channels = read_channels(ARGUMENTS, block->channel + column, columns - column);
    const Place place = find_place(ARGUMENTS, row);
    finish_at(ARGUMENTS, block, &place, column, &channels, sum);
  }
#else
  UNROLL for (int j = 0; j < VECTORS; ++j) {
    const int column = share->column + j * share->column_step;
    if (column >= columns) continue;
    const Channels channels = read_channels(ARGUMENTS, block->channel + column, columns - column);
    // Registers cannot be indexed, and unrolling would repeat the epilogue for every row. So the
    // sums move up by one instead.
    _Pragma("unroll 1") for (int i = 0; i < ROWS; ++i) {
      const int row = share->row + i * share->row_step;
      if (row >= rows) break;
      const Place place = find_place(ARGUMENTS, row);
      finish_at(ARGUMENTS, block, &place, column, &channels, sums[0][j]);
      UNROLL for (int next = 1; next < ROWS; ++next) sums[next - 1][j] = sums[next][j];
    }
  }
#endif
}
