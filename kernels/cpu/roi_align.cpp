// RoiAlign. A bin's samples form a grid, so its taps are the products of those along each axis.
#include "kernels/cpu/taps.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// Appends the taps of a region's `index`th bin along axis 2 or 3 to `taps`, from `begin` on. For
/// an average, samples that read the same pixel share a tap.
HWY_NOINLINE BinTaps add_bin_taps(BinTap* taps, int64_t begin, const RoiArgs& args,
                                  const float* region, int axis, int64_t index) {
  const int64_t extent = args.data_axes[axis].extent;
  const int64_t pitch = args.region_strides[1];
  const RoiBin bin = roi_bin(args.params, region[(3 - axis) * pitch], region[(5 - axis) * pitch],
                             args.target_axes[axis].extent, extent, index);
  const bool averages = args.params.max == 0;
  const double share = averages && bin.count > 0 ? 1 / bin.count : 1;
  int64_t end = begin;
  const auto add = [&](int64_t pixel, double weight) {
    const BinTap tap = {pixel * args.data_axes[axis].stride[0], static_cast<float>(weight * share)};
    for (int64_t k = most(begin, end - 2); averages && k < end; ++k) {
      if (taps[k].offset != tap.offset) continue;
      taps[k].weight += tap.weight;
      return;
    }
    if (end < args.capacity) taps[end++] = tap;
  };
  int64_t inside = 0;
  for (int64_t k = bin.begin; k < bin.end && extent > 0; ++k) {
    const double place = bin.start + static_cast<double>(k) * bin.step;
    if (!(place >= -1 && place <= static_cast<double>(extent))) continue;
    const auto pixel = least(static_cast<int64_t>(place < 0 ? 0 : place), extent - 1);
    const double part = place < 0 || pixel == extent - 1 ? 0 : place - static_cast<double>(pixel);
    add(pixel, 1 - part);
    add(least(pixel + 1, extent - 1), part);
    ++inside;
  }
  return {begin, end, static_cast<double>(inside) < bin.count};
}

struct Bin {
  const BinTap* rows;
  const BinTap* rows_end;
  const BinTap* columns;
  const BinTap* columns_end;
  bool max;
  float start;
};

/// Pools `Rows` vectors of channels, which `read(pixel, i)` gives.
template <int Rows, class Read>
HWY_INLINE void pool_vectors(Vec* results, const float* data, const Bin& bin, const Read& read) {
  HUNCH_EACH_ROW results[i] = splat(bin.start);
  for (const BinTap* y = bin.rows; y != bin.rows_end; ++y) {
    const float* const row = data + y->offset;
    if (bin.max) {
      // ONNX takes the maximum over the weighted corners, not over the interpolated samples.
      for (const BinTap* x = bin.columns; x != bin.columns_end; ++x) {
        const Vec weight = splat(y->weight * x->weight);
        HUNCH_EACH_ROW results[i] = larger(results[i], hn::Mul(weight, read(row + x->offset, i)));
      }
      continue;
    }
    Vec sums[Rows];
    HUNCH_EACH_ROW sums[i] = zero();
    for (const BinTap* x = bin.columns; x != bin.columns_end; ++x) {
      HUNCH_EACH_ROW sums[i] = hn::MulAdd(splat(x->weight), read(row + x->offset, i), sums[i]);
    }
    HUNCH_EACH_ROW results[i] = hn::MulAdd(splat(y->weight), sums[i], results[i]);
  }
}

void pool_contiguous(float* to, const float* data, const Bin& bin, int64_t channels) {
  int64_t c = 0;
  for (; lanes > 4 && c + tap_vectors * lanes <= channels; c += tap_vectors * lanes) {
    Vec results[tap_vectors];
    pool_vectors<tap_vectors>(results, data + c, bin,
                              [](const float* pixel, int i) { return load(pixel + i * lanes); });
    HUNCH_UNROLL
    for (int i = 0; i < tap_vectors; ++i) store(results[i], to + c + i * lanes);
  }
  for (; c < channels; c += lanes) {
    Vec result;
    pool_vectors<1>(&result, data + c, bin,
                    [&](const float* pixel, int) { return load_first(pixel, channels - c); });
    store_first(result, to + c, channels - c);
  }
}

float pool_plane(const float* plane, const Bin& bin) {
  float result = bin.start;
  for (const BinTap* y = bin.rows; y != bin.rows_end; ++y) {
    const float* const row = plane + y->offset;
    if (bin.max) {
      for (const BinTap* x = bin.columns; x != bin.columns_end; ++x) {
        const float term = y->weight * x->weight * row[x->offset];
        if (term > result || term != term) result = term;  // NOLINT(misc-redundant-expression)
      }
      continue;
    }
    float sum = 0;
    for (const BinTap* x = bin.columns; x != bin.columns_end; ++x)
      sum += x->weight * row[x->offset];
    result += y->weight * sum;
  }
  return result;
}

}  // namespace

void run_roi_align(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const RoiArgs*>(raw);
  const Nest<1>::Axis* const in = args.data_axes;
  const Nest<1>::Axis* const out = args.target_axes;
  auto* const columns = reinterpret_cast<BinTaps*>(env.scratch);
  auto* const column_taps = reinterpret_cast<BinTap*>(columns + out[3].extent);
  BinTap* const row_taps = column_taps + args.capacity;
  const int64_t begin = first * args.tiling.per_tile;
  const int64_t end = least(last * args.tiling.per_tile, args.tiling.units);
  const int64_t width = out[3].extent;
  for (int64_t row = begin / width; row * width < end; ++row) {
    const int64_t index = row / out[2].extent;
    const int64_t y = row % out[2].extent;
    const int64_t image = args.wide_images
                              ? address<int64_t>(env, args.images)[index * args.image_stride]
                              : address<int32_t>(env, args.images)[index * args.image_stride];
    if (image < 0 || image >= in[0].extent) {
      *env.fault = Fault::index_out_of_range;
      continue;
    }
    const float* const region = address(env, args.regions) + index * args.region_strides[0];
    for (int64_t x = 0; (row == begin / width || y == 0) && x < width; ++x) {
      columns[x] = add_bin_taps(column_taps, x == 0 ? 0 : columns[x - 1].end, args, region, 3, x);
    }
    const BinTaps rows = add_bin_taps(row_taps, 0, args, region, 2, y);
    const float* const data = address(env, args.data) + image * in[0].stride[0];
    for (int64_t x = most(begin - row * width, 0); x < least(end - row * width, width); ++x) {
      const BinTaps& along = columns[x];
      const bool empty = rows.end == 0 || along.end == along.begin;
      // A sample outside the image counts as zero.
      const bool from_zero = args.params.max == 0 || empty || rows.partial || along.partial;
      const Bin bin = {row_taps,
                       row_taps + rows.end,
                       column_taps + along.begin,
                       column_taps + along.end,
                       args.params.max != 0,
                       from_zero ? 0 : -infinity};
      float* const to = address(env, args.target) + index * out[0].stride[0] +
                        y * out[2].stride[0] + x * out[3].stride[0];
      if (in[1].stride[0] == 1 && out[1].stride[0] == 1) {
        pool_contiguous(to, data, bin, out[1].extent);
        continue;
      }
      for (int64_t c = 0; c < out[1].extent; ++c) {
        to[c * out[1].stride[0]] = pool_plane(data + c * in[1].stride[0], bin);
      }
    }
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
