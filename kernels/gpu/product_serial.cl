// A product for devices that are CPUs. A work-group is one item, which takes `block_rows` rows
// through ROWS x VECTORS of the processor's own vector registers.

// Adds `count` steps of the depth. Unless `checked`, all rows are inside and all vectors are whole.
// The totals for `bank` follow the ROWS rows of sums.
INLINE void add_steps(PARAMETERS, Vector sums[][VECTORS], const int* data_at, const int* inside,
                      const int* weights_at, const int* widths, int first, int count,
                      const bool checked) {
  for (long k = 0; k < count; ++k) {
    Vector weights[VECTORS];
    UNROLL for (int j = 0; j < VECTORS; ++j) {
      const long at = weights_at[j] + (first + k) * weights_k;
      weights[j] =
          checked && !PACKED ? read_weights(ARGUMENTS, at, widths[j]) : LOAD_VECTOR(weights, at);
    }
    UNROLL for (int i = 0; i < ROWS; ++i) {
      const float data = !checked || inside[i] ? data_load(data_at[i] + k * data_step) : 0;
      UNROLL for (int j = 0; j < VECTORS; ++j) sums[i][j] += data * weights[j];
    }
    if ((first + k) % PART == 0) bank(sums[0], sums[ROWS], ROWS * VECTORS);
  }
}

INLINE void add_rows(PARAMETERS, Vector sums[][VECTORS], const Source* sources,
                     const int* weights_at, const int* widths) {
  const bool whole = PACKED || (weights_step == 1 && widths[VECTORS - 1] >= LANES);
  int data_at[ROWS];
  int inside[ROWS];
#if WINDOWED
  bool interior = whole;
  UNROLL for (int i = 0; i < ROWS; ++i) {
    interior &= IS_INSIDE(sources[i].y, sources[i].x) &
                IS_INSIDE(sources[i].y + (kernel_y - 1) * dilation_y,
                          sources[i].x + (kernel_x - 1) * dilation_x);
  }
  for (int tap_y = 0, k = 0; tap_y < kernel_y; ++tap_y) {
    // Where a row of the window is one run in memory, few channels still make a long loop.
    const int joined =
        interior && dilation_x == 1 && data_x == (long)inputs * data_step ? kernel_x : 1;
    for (int tap_x = 0; tap_x < kernel_x; tap_x += joined, k += joined * inputs) {
      bool all_inside = whole;
      UNROLL for (int i = 0; i < ROWS; ++i) {
        const uint y = sources[i].y + tap_y * dilation_y;
        const uint x = sources[i].x + tap_x * dilation_x;
        data_at[i] = sources[i].at + y * data_y + x * data_x;
      }
      if (!interior) {
        UNROLL for (int i = 0; i < ROWS; ++i) {
          inside[i] =
              IS_INSIDE(sources[i].y + tap_y * dilation_y, sources[i].x + tap_x * dilation_x);
          all_inside &= inside[i];
        }
        if (!all_inside) {
          add_steps(ARGUMENTS, sums, data_at, inside, weights_at, widths, k, inputs, true);
          continue;
        }
      }
      add_steps(ARGUMENTS, sums, data_at, inside, weights_at, widths, k, joined * inputs, false);
    }
  }
#else
  UNROLL for (int i = 0; i < ROWS; ++i) {
    data_at[i] = sources[i].at;
    inside[i] = true;
  }
  if (whole) {
    add_steps(ARGUMENTS, sums, data_at, inside, weights_at, widths, 0, depth, false);
  } else {
    add_steps(ARGUMENTS, sums, data_at, inside, weights_at, widths, 0, depth, true);
  }
#endif
}

// Without the divisions of `find_place`.
INLINE void advance(PARAMETERS, Place* place) {
  ++place->x;
#if WINDOWED
  if (place->x < out_width) return;
  place->x = 0;
  if (++place->y < out_height) return;
  place->y = 0;
  ++place->image;
#endif
}

KERNEL {
  const Block block = find_block(ARGUMENTS, block_rows, VECTORS * LANES);
  int weights_at[VECTORS];
  int widths[VECTORS];
  UNROLL for (int j = 0; j < VECTORS; ++j) {
    // Vectors past the end repeat the last.
    const int column = min(block.column + j * LANES, (columns - 1) & -LANES);
    weights_at[j] = block.weights + weights_column(ARGUMENTS, column);
    widths[j] = columns - column;
  }
  const int vectors = min(VECTORS, (columns - block.column + LANES - 1) / LANES);
  Channels channels[VECTORS];
  for (int j = 0; j < vectors; ++j) {
    const int column = block.column + j * LANES;
    channels[j] = read_channels(ARGUMENTS, block.channel + column, columns - column);
  }

  const int end = min(block.row + block_rows, rows);
  Place place = find_place(ARGUMENTS, block.row);
  for (int row = block.row; row < end; row += ROWS) {
    Place places[ROWS];
    Source sources[ROWS];
    Vector sums[2 * ROWS][VECTORS];
    UNROLL for (int i = 0; i < ROWS; ++i) {
      places[i] = place;
      sources[i] = find_source(ARGUMENTS, &block, &place);
      if (row + i + 1 < rows) advance(ARGUMENTS, &place);
      UNROLL for (int j = 0; j < VECTORS; ++j) sums[i][j] = sums[ROWS + i][j] = 0;
    }
    add_rows(ARGUMENTS, sums, sources, weights_at, widths);
    withdraw(sums[0], sums[ROWS], ROWS * VECTORS);

    // A copy that loops can index, which would keep the sums themselves out of registers.
    Vector done[ROWS][VECTORS];
    UNROLL for (int n = 0; n < ROWS * VECTORS; ++n) {
      done[n / VECTORS][n % VECTORS] = sums[n / VECTORS][n % VECTORS];
    }
    _Pragma("unroll 1") for (int j = 0; j < vectors; ++j) {
      _Pragma("unroll 1") for (int i = 0; i < min(ROWS, end - row); ++i) {
        finish_at(ARGUMENTS, &block, &places[i], block.column + j * LANES, &channels[j],
                  done[i][j]);
      }
    }
  }
}
