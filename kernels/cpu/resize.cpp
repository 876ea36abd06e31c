// Resizing along two axes. The source's rows are blended into a row that stays in L1, whose columns
// are then blended into the target: with a vector across the channels if they fill one, and else
// with a vector along the row, whose lanes are looked up in windows of it.
#include "kernels/cpu/taps.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

using Bytes = hn::Rebind<uint8_t, Floats>;

/// Those of consecutive results along an axis.
struct Taps {
  const int64_t* indices;
  const float* weights;
  int64_t count;
};

Taps taps_from(const Env& env, const TapTable& table, int64_t first) {
  return {address<int64_t>(env, table.indices) + first * table.count,
          address(env, table.weights) + first * table.count, table.count};
}

/// `results` runs of `length`. Each is a blend of the source's runs, which lie `from_pitch` apart.
struct Blend {
  Taps taps;
  int64_t results;
  int64_t length;
  int64_t to_pitch;
  int64_t from_pitch;
};

/// Linear blends of runs that fill a vector.
HWY_INLINE void blend_pairs(float* to, const float* from, int64_t origin, const Blend& blend) {
  const int64_t last = blend.length - lanes;
  for (int64_t tap = 0; tap < 2 * blend.results; tap += 2, to += blend.to_pitch) {
    const float* const first = from + (blend.taps.indices[tap] - origin) * blend.from_pitch;
    const float* const second = from + (blend.taps.indices[tap + 1] - origin) * blend.from_pitch;
    const Vec factors[] = {splat(blend.taps.weights[tap]), splat(blend.taps.weights[tap + 1])};
    const auto mix = [&](int64_t i) {
      store(hn::MulAdd(factors[1], load(second + i), hn::Mul(factors[0], load(first + i))), to + i);
    };
    for (int64_t i = 0; i < last; i += lanes) mix(i);
    mix(last);
  }
}

/// `origin` is the index of the run at `from`.
void blend_floats(float* to, const float* from, int64_t origin, const Blend& given) {
  const Blend blend = given;
  const int64_t count = blend.taps.count;
  const int64_t length = blend.length;
  if (count == 2 && length >= lanes) return blend_pairs(to, from, origin, blend);
  for (int64_t r = 0; r < blend.results; ++r, to += blend.to_pitch) {
    const int64_t* const indices = blend.taps.indices + r * count;
    const float* const weights = blend.taps.weights + r * count;
    const auto run = [&](int64_t t) { return from + (indices[t] - origin) * blend.from_pitch; };
    if (count == 1) {
      copy_floats(to, run(0), length);
    } else {
      sum_taps(
          to, length, count, [&](int64_t t) { return weights[t]; },
          [&](int64_t t, int64_t i, int64_t n) { return load_first(run(t) + i, n); });
    }
  }
}

/// Linear shrinking in one go, which reads only the pixels that count. The runs fill a vector.
void blend_corners(float* to, const float* from, int64_t row_pitch, const Taps& rows,
                   int64_t pixel_pitch, const Blend& given) {
  const Blend blend = given;
  const float* const upper = from + rows.indices[0] * row_pitch;
  const float* const lower = from + rows.indices[1] * row_pitch;
  const Vec above = splat(rows.weights[0]);
  const Vec below = splat(rows.weights[1]);
  for (int64_t r = 0; r < blend.results; ++r, to += blend.to_pitch) {
    for (int64_t i = 0; i < blend.length; i += lanes) {
      const int64_t at = least(i, blend.length - lanes);
      const auto column = [&](int64_t tap) {
        const int64_t place = blend.taps.indices[tap] * pixel_pitch + at;
        return hn::MulAdd(below, load(lower + place), hn::Mul(above, load(upper + place)));
      };
      const float* const weights = blend.taps.weights + 2 * r;
      store(hn::MulAdd(splat(weights[1]), column(2 * r + 1),
                       hn::Mul(splat(weights[0]), column(2 * r))),
            to + at);
    }
  }
}

/// Signed bytes are unsigned ones with the top bit flipped, less 128.
int32_t bias_of(Element type) { return type == Element::i8 ? 128 : 0; }

void blend_bytes(float* to, const uint8_t* from, int32_t bias, const Blend& given) {
  const Blend blend = given;
  const OffsetVec biases = hn::Set(Offsets(), bias);
  const int64_t count = blend.taps.count;
  for (int64_t r = 0; r < blend.results; ++r, to += blend.to_pitch) {
    const int64_t* const indices = blend.taps.indices + r * count;
    const auto read = [&](int64_t t, int64_t i, int64_t n) {
      const uint8_t* bytes = from + indices[t] * blend.from_pitch + i;
      uint8_t part[lanes] = {};
      if (n < lanes) bytes = static_cast<uint8_t*>(memcpy(part, bytes, static_cast<size_t>(n)));
      const OffsetVec codes = hn::PromoteTo(Offsets(), hn::LoadU(Bytes(), bytes));
      return hn::ConvertTo(Floats(), hn::Sub(hn::Xor(codes, biases), biases));
    };
    sum_taps(
        to, blend.length, count, [&](int64_t t) { return blend.taps.weights[r * count + t]; },
        read);
  }
}

/// Rounds floats to bytes, which then lie at their start. Both go on to the end of a vector.
void round_in_place(float* values, int64_t count, int32_t bias) {
  const OffsetVec biases = hn::Set(Offsets(), bias);
  const auto flip = hn::Set(Bytes(), static_cast<uint8_t>(bias));
  for (int64_t i = 0; i < count; i += lanes) {
    const OffsetVec codes = hn::Add(hn::NearestInt(load(values + i)), biases);
    hn::StoreU(hn::Xor(hn::DemoteTo(Bytes(), codes), flip), Bytes(),
               reinterpret_cast<uint8_t*>(values) + i);
  }
}

/// Those of consecutive vectors of a row; see LookupArgs.
struct Lookups {
  const int32_t* lookups;
  const int32_t* windows;
  int64_t taps;
  int64_t origin;  // the place in the source's row of the first float at hand
};

template <int Rows>
HWY_INLINE void look_up(Vec* values, const float* const* rows, int64_t start, OffsetVec places,
                        int32_t vectors) {
  // A gather takes about as long as choosing among this many vectors.
  constexpr int32_t longest_window = 8;
  if (lanes == 4 || vectors > longest_window) {
    HUNCH_EACH_ROW values[i] = hn::GatherIndex(Floats(), rows[i] + start, places);
    return;
  }
  const auto order = hn::IndicesFromVec(Floats(), hn::And(places, hn::Set(Offsets(), lanes - 1)));
  HUNCH_EACH_ROW values[i] = hn::TableLookupLanes(load(rows[i] + start), order);
  for (int32_t k = 1; k < vectors; ++k) {
    start += lanes;
    places = hn::Sub(places, hn::Set(Offsets(), lanes));
    const auto found = hn::RebindMask(Floats(), hn::Lt(places, hn::Zero(Offsets())));
    HUNCH_EACH_ROW {
      values[i] =
          hn::IfThenElse(found, values[i], hn::TableLookupLanes(load(rows[i] + start), order));
    }
  }
}

/// Writes whole vectors, except that the last goes to `ends`, a vector for each row.
template <int Rows>
void look_up_rows(float* to, float* ends, const float* const* from, const Blend& blend,
                  const Lookups& given) {
  Lookups next = given;
  const float* rows[Rows];
  HUNCH_EACH_ROW rows[i] = from[i];
  int64_t to_pitch = blend.to_pitch;
  for (int64_t rest = blend.length; rest > 0; rest -= lanes, to += lanes) {
    Vec sums[Rows];
    HUNCH_EACH_ROW sums[i] = zero();
    for (int64_t t = 0; t < next.taps; ++t, next.lookups += 2 * lanes, next.windows += 2) {
      Vec values[Rows];
      look_up<Rows>(values, rows, next.windows[0] - next.origin, hn::LoadU(Offsets(), next.lookups),
                    next.windows[1]);
      const Vec weights = hn::BitCast(Floats(), hn::LoadU(Offsets(), next.lookups + lanes));
      if (next.taps == 1) {
        HUNCH_EACH_ROW sums[i] = values[i];
      } else {
        HUNCH_EACH_ROW sums[i] = hn::MulAdd(weights, values[i], sums[i]);
      }
    }
    if (rest < lanes) {
      to = ends;
      to_pitch = lanes;
    }
    HUNCH_EACH_ROW store(sums[i], to + i * to_pitch);
  }
}

/// One unit of a step.
class Resizer {
 public:
  Resizer(const ResizeArgs& args, const Env& env, const Cursor<2>& at)
      : args_(args),
        env_(env),
        target_size_(args.target_type == Element::f32 ? 4 : 1),
        source_size_(args.source_type == Element::f32 ? 4 : 1),
        target_(address<std::byte>(env, args.target) + at.offset[0] * target_size_),
        source_(address<std::byte>(env, args.source) + at.offset[1] * source_size_),
        blended_(reinterpret_cast<float*>(env.scratch)),
        staged_(blended_ + args.staging),
        channels_(length_at(args.channels, at)),
        first_column_(start_at(args.columns, at)),
        columns_(length_at(args.columns, at)),
        first_row_(start_at(args.rows, at)),
        rows_(length_at(args.rows, at)) {}

  void across_channels() {
    find_span(first_column_, first_column_ + columns_ - 1);
    const bool stages = target_size_ == 1;
    const bool sparse = source_size_ == 4 && !stages && args_.row_taps.count == 2 &&
                        args_.column_taps.count == 2 && span_ > columns_ && channels_ >= lanes;
    const bool reads_source = source_size_ == 4 && args_.row_taps.count <= 1;
    const Blend blend = {taps_from(env_, args_.column_taps, first_column_), columns_, channels_,
                         stages ? channels_ : args_.target_pixel,
                         reads_source ? args_.source_pixel : channels_};
    for (int64_t y = 0; y < rows_; ++y) {
      std::byte* const to = target_row(y);
      if (sparse) {
        blend_corners(reinterpret_cast<float*>(to), reinterpret_cast<const float*>(source_),
                      args_.source_row, row_taps(y), args_.source_pixel, blend);
        continue;
      }
      const float* from = blended_;
      if (reads_source) {
        from = reinterpret_cast<const float*>(source_pixel(low_)) +
               row_taps(y).indices[0] * args_.source_row;
      } else {
        blend_rows(y, 1, 0);
      }
      blend_floats(stages ? staged_ : reinterpret_cast<float*>(to), from, low_, blend);
      if (stages) deliver(to, staged_, columns_);
    }
  }

  void along_rows() {
    // Blocks hold whole pixels as well as whole vectors.
    const int64_t first_pixel = first_column_ / channels_;
    const int64_t pixels = columns_ / channels_;
    find_span(first_pixel, first_pixel + pixels - 1);
    const int64_t taps = args_.column_taps.count;
    const Lookups lookups = {
        address<int32_t>(env_, args_.lookups) + first_column_ * taps * 2,
        address<int32_t>(env_, args_.windows) + first_column_ / lanes * taps * 2, taps,
        low_ * channels_};
    const bool stages = target_size_ == 1 || args_.target_pixel != channels_;
    const Blend blend = {.length = columns_,
                         .to_pitch = stages ? round_up(columns_) : args_.rows.axis.stride[0],
                         .from_pitch = round_up(span_ * channels_)};
    const int64_t rest = columns_ % lanes;
    for (int64_t y = 0, rows = 0; y < rows_; y += rows) {
      rows = lanes > 4 && rows_ - y >= resize_rows ? resize_rows : 1;
      const float* from[resize_rows];
      if (!find_source_rows(from, y, rows)) {
        blend_rows(y, rows, blend.from_pitch);
        for (int64_t i = 0; i < rows; ++i) from[i] = blended_ + i * blend.from_pitch;
      }
      const int64_t start = first_pixel * args_.target_pixel * target_size_;
      float* const to = stages ? staged_ : reinterpret_cast<float*>(target_row(y) + start);
      alignas(64) float ends[resize_rows * lanes];
      if (rows == 1) {
        look_up_rows<1>(to, ends, from, blend, lookups);
      } else {
        look_up_rows<resize_rows>(to, ends, from, blend, lookups);
      }
      for (int64_t i = 0; i < rows; ++i) {
        float* const row = to + i * blend.to_pitch;
        if (rest > 0) store_first(load(ends + i * lanes), row + columns_ - rest, rest);
        if (stages) deliver(target_row(y + i) + start, row, pixels);
      }
    }
  }

 private:
  std::byte* target_row(int64_t y) const {
    return target_ + y * args_.rows.axis.stride[0] * target_size_;
  }
  const std::byte* source_pixel(int64_t x) const {
    return source_ + x * args_.source_pixel * source_size_;
  }

  /// Finds the source's columns that these of the target read. Taps run one way along the axis.
  void find_span(int64_t first, int64_t last) {
    const Taps start = taps_from(env_, args_.column_taps, first);
    const Taps end = taps_from(env_, args_.column_taps, last);
    low_ = least(start.indices[0], end.indices[0]);
    span_ = most(start.indices[start.count - 1], end.indices[end.count - 1]) + 1 - low_;
  }

  /// Those of at most `resize_rows` rows from the unit's `y`th on.
  Taps row_taps(int64_t y) {
    static constexpr float ones[resize_rows] = {1, 1, 1, 1};
    if (args_.row_taps.count > 0) return taps_from(env_, args_.row_taps, first_row_ + y);
    for (int i = 0; i < resize_rows; ++i) own_rows_[i] = first_row_ + y + i;
    return {own_rows_, ones, 1};
  }

  /// Whether these rows need no blending, and their windows can be read where they are.
  bool find_source_rows(const float** from, int64_t y, int64_t rows) {
    if (source_size_ != 4 || args_.row_taps.count > 1) return false;
    const float* const origin = address(env_, args_.source);
    const int64_t* const indices = row_taps(y).indices;
    for (int64_t i = 0; i < rows; ++i) {
      from[i] = reinterpret_cast<const float*>(source_pixel(low_)) + indices[i] * args_.source_row;
      if (from[i] - origin + span_ * channels_ + lanes > args_.source_end) return false;
    }
    return true;
  }

  HWY_NOINLINE void blend_rows(int64_t y, int64_t rows, int64_t pitch) {
    const int64_t joined = args_.source_pixel == channels_ ? span_ : 1;
    const Blend blend = {row_taps(y), rows, joined * channels_, pitch, args_.source_row};
    for (int64_t x = 0; x < span_; x += joined) {
      float* const to = blended_ + x * channels_;
      const std::byte* const from = source_pixel(low_ + x);
      if (source_size_ == 4) {
        blend_floats(to, reinterpret_cast<const float*>(from), 0, blend);
      } else {
        blend_bytes(to, reinterpret_cast<const uint8_t*>(from), bias_of(args_.source_type), blend);
      }
    }
  }

  HWY_NOINLINE void deliver(std::byte* to, float* values, int64_t pixels) const {
    if (target_size_ == 1) round_in_place(values, pixels * channels_, bias_of(args_.target_type));
    const int64_t size = channels_ * target_size_;
    copy_block(to, reinterpret_cast<const std::byte*>(values),
               {size, {pixels, {args_.target_pixel * target_size_, size}}, {1, {0, 0}}});
  }

  const ResizeArgs& args_;
  const Env& env_;
  int64_t target_size_;
  int64_t source_size_;
  std::byte* target_;
  const std::byte* source_;
  float* blended_;
  float* staged_;
  int64_t channels_;
  int64_t first_column_;
  int64_t columns_;
  int64_t first_row_;
  int64_t rows_;
  int64_t low_ = 0;
  int64_t span_ = 0;
  int64_t own_rows_[resize_rows] = {};
};

}  // namespace

void run_resize(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const ResizeArgs*>(raw);
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<2>& at) {
    Resizer resizer(args, env, at);
    args.lookups.slot < 0 ? resizer.across_channels() : resizer.along_rows();
  });
}

void run_resize_lookups(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const LookupArgs*>(raw);
  const Taps taps = taps_from(env, args.taps, 0);
  const int64_t end = least(last * args.tiling.per_tile, args.tiling.units);
  for (int64_t vector = first * args.tiling.per_tile; vector < end; ++vector) {
    int64_t pixels[lanes];
    int64_t channels[lanes];
    for (int64_t i = 0; i < lanes; ++i) {
      const int64_t element = least(vector * lanes + i, args.length - 1);
      pixels[i] = element / args.channels;
      channels[i] = element % args.channels;
    }
    for (int64_t t = 0; t < taps.count; ++t) {
      int32_t* const lookup =
          address<int32_t>(env, args.lookups) + (vector * taps.count + t) * 2 * lanes;
      int32_t* const window = address<int32_t>(env, args.windows) + (vector * taps.count + t) * 2;
      int64_t low = INT32_MAX;
      int64_t high = 0;
      for (int64_t i = 0; i < lanes; ++i) {
        const int64_t tap = pixels[i] * taps.count + t;
        const int64_t place = taps.indices[tap] * args.channels + channels[i];
        low = least(low, place);
        high = most(high, place);
        lookup[i] = static_cast<int32_t>(place);
        memcpy(lookup + lanes + i, taps.weights + tap, sizeof(float));
      }
      window[0] = static_cast<int32_t>(low);
      window[1] = static_cast<int32_t>((high - low) / lanes + 1);
      for (int64_t i = 0; i < lanes; ++i) lookup[i] -= window[0];
    }
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
