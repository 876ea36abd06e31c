// An item pools one bin of one channel of a region.

#pragma OPENCL FP_CONTRACT OFF

typedef y_type Real;

// A bin has `count` samples along an axis. Those that can lie on the image are `near` many, from
// `start`: a region may be far larger than the image.
typedef struct {
  Real start, spacing, count, near;
} Bin;

Bin bin_of(PARAMETERS, float low, float high, int bins, int index, int extent) {
  low = low * scale - (half_pixel ? 0.5f : 0);
  float span = high * scale - (half_pixel ? 0.5f : 0) - low;
  Bin bin = {0, 0, 0, 0};
  if (!isfinite(span)) return bin;
  if (!half_pixel) span = fmax(span, 1.0f);
  const Real size = span / bins;
  const Real count = samples > 0 ? samples : ceil(size);
  if (count <= 0) return bin;
  bin.count = bin.near = count;
  bin.spacing = size / count;
  bin.start = low + index * size + bin.spacing / 2;
  if (samples == 0) {
    const Real skipped = clamp(floor((-1 - bin.start) / bin.spacing), (Real)0, count);
    bin.start = fma(skipped, bin.spacing, bin.start);
    // Several samples in a bin are at least half an element apart.
    bin.near = fmin(count - skipped, (Real)extent * 2 + 6);
  }
  return bin;
}

// Declares the two elements around a sample, and the weight of the second; or skips the sample.
#define FIND_TAPS(axis, bin, index, extent)                                     \
  Real axis##_weight = bin.start + index * bin.spacing;                         \
  if (!(axis##_weight >= -1 && axis##_weight <= extent) || extent == 0) continue; \
  axis##_weight = clamp(axis##_weight, (Real)0, (Real)(extent - 1));            \
  const int axis##_low = min((int)axis##_weight, extent - 1);                   \
  const int axis##_high = min(axis##_low + 1, extent - 1);                      \
  axis##_weight -= axis##_low

#define CORNER(k) (float)regions_load(all_3 * regions_stride0 + k * regions_stride1)

KERNEL {
  if (ITEM >= items) return;
  SPLIT_all(ITEM);
  const long image = images_load(all_3 * images_stride0);
  if (image < 0 || image >= batch) {
    FAULT(INDEX_OUT_OF_RANGE);
    y_store(y_all, 0);
    return;
  }
  const int plane = (int)image * x_stride0 + all_2 * x_stride1;
  const Bin columns = bin_of(ARGUMENTS, CORNER(0), CORNER(2), all_extent0, all_0, width);
  const Bin rows = bin_of(ARGUMENTS, CORNER(1), CORNER(3), all_extent1, all_1, height);
  Real sum = 0;
  Real largest = -INFINITY;
  int inside = 0;
  for (int i = 0; i < (int)rows.near; ++i) {
    FIND_TAPS(row, rows, i, height);
    for (int j = 0; j < (int)columns.near; ++j) {
      FIND_TAPS(column, columns, j, width);
      ++inside;
      // ONNX takes the maximum over the weighted corners, not over the interpolated samples.
      for (int k = 0; k < 4; ++k) {
        const Real term = (k & 2 ? row_weight : 1 - row_weight) *
                          (k & 1 ? column_weight : 1 - column_weight) *
                          x_load(plane + (k & 2 ? row_high : row_low) * x_stride2 +
                                 (k & 1 ? column_high : column_low) * x_stride3);
        sum += term;
        largest = LARGER(largest, term);
      }
    }
  }
  const Real count = rows.count * columns.count;
  if (inside < count) largest = LARGER(largest, 0);
  y_store(y_all, inside == 0 ? 0 : takes_max ? largest : sum / count);
}
