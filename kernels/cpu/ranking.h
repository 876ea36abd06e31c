// Collects elements and sorts them, in pieces between which a step can pause. Elements are compared
// as integer keys, in which NaN is the largest and both zeros are equal.
#pragma once

#include "kernels/cpu/row_blocks.h"
#include "kernels/cpu/select_args.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

using Keys = hn::ScalableTag<int32_t>;

inline constexpr int32_t lowest_key = INT32_MIN;
inline constexpr int32_t highest_key = INT32_MAX;

/// The keys of reals with these bits.
template <class D>
HWY_INLINE hn::Vec<D> keys_of_reals(D d, hn::Vec<D> bits) {
  using Key = hn::TFromD<D>;
  constexpr auto infinite = static_cast<Key>(sizeof(Key) == 4 ? 0xffLL << 23 : 0x7ffLL << 52);
  const auto highest = hn::Set(d, std::numeric_limits<Key>::max());
  const auto size = hn::And(bits, highest);
  const auto key = hn::IfThenElse(hn::Lt(bits, hn::Zero(d)), hn::Neg(size), size);
  return hn::IfThenElse(hn::Gt(size, hn::Set(d, infinite)), highest, key);
}

/// Contiguous elements, the best of which has the highest key.
struct Keyed {
  const std::byte* data;
  Element type;
  bool largest;

  /// Eight-byte elements that differ may share a four-byte key, but never swap their order.
  HWY_INLINE bool is_wide() const { return type == Element::f64 || type == Element::i64; }
  /// Writes whole vectors.
  void load_keys(int64_t begin, int64_t count, int32_t* keys) const;
  int64_t wide_key(int64_t index) const;
};

/// A bound that at least `k` of the `keys` reach, and not many more. They are whole vectors.
int32_t bound_among(const int32_t* keys, int64_t size, int64_t k);

/// Lies at the start of a RankingJob's room.
struct Ranking {
  /// How far its owner is.
  struct Progress {
    int64_t row;
    int64_t phase;
    int64_t at;
    int64_t found;
    int32_t bound;  // the lowest key to collect
    int32_t ceiling;
  };

  HWY_INLINE void clear(int64_t new_capacity) {
    capacity = new_capacity;
    count = at = side = word = 0;
    pass = -1;
    is_exact = true;
  }

  /// Appends those of the next chunk of `size` elements whose keys are from `low` to `high`.
  /// Returns the nanoseconds that this took, roughly, as `sort` does.
  double collect(const Keyed& elements, int64_t size, int32_t low, int32_t high);
  /// Goes on sorting, with the best first and equal ones in their order. Returns 0 once it is done.
  double sort(const Keyed& elements);

  HWY_INLINE int32_t* array(int64_t index) {
    return reinterpret_cast<int32_t*>(reinterpret_cast<std::byte*>(this) + ranking_header_bytes) +
           index * capacity;
  }
  HWY_INLINE int32_t* keys() { return array(2 * side); }
  HWY_INLINE int32_t* indices() { return array(2 * side + 1); }

  Progress progress;
  int64_t capacity;
  int64_t count;
  bool is_exact;  // only equal elements share the keys that it collected
  // The sort's own place: which pair of arrays is current, and which half and byte of the keys.
  int64_t side;
  int64_t word;
  int64_t pass;
  int64_t at;
  uint32_t starts[4][256];
};
static_assert(sizeof(Ranking) <= ranking_header_bytes);

/// Calls `advance(ranking)`, which returns nanoseconds or 0 at the end, for as long as tiles
/// [first, last) take.
template <class Advance>
HWY_INLINE void run_job(const RankingJob& job, const Env& env, int64_t first, int64_t last,
                        const Advance& advance) {
  Ranking& ranking = *address<Ranking>(env, job.room);
  if (first == 0) ranking.progress = {};
  double left = static_cast<double>(last - first) * job.tile_ns;
  while (left > 0 || last == job.tiles) {
    const double spent = advance(ranking);
    if (spent == 0) return;
    left -= spent;
  }
}

/// For each choice of eight lanes, their numbers in four bits each.
struct ChosenLanes {
  constexpr ChosenLanes() {
    for (int choice = 0; choice < 256; ++choice) {
      for (uint32_t lane = 8; lane-- > 0;) {
        if (choice >> lane & 1) numbers[choice] = numbers[choice] << 4 | lane;
      }
    }
  }
  uint32_t numbers[256] = {};
};

/// Stores the chosen lanes of `values` together, and then others up to a whole vector.
HWY_INLINE void store_chosen(hn::Vec<Keys> values, hn::Mask<Keys> chosen, int32_t* to) {
#if HWY_TARGET == HWY_AVX2
  // Highway 1.0's own table is copied to the stack for each call.
  static constexpr ChosenLanes table;
  const hn::RebindToUnsigned<Keys> d;
  uint8_t choice[8];
  hn::StoreMaskBits(Keys(), chosen, choice);
  const auto numbers =
      hn::Shr(hn::Set(d, table.numbers[choice[0]]), hn::ShiftLeft<2>(hn::Iota(d, 0)));
  values =
      hn::TableLookupLanes(values, hn::IndicesFromVec(Keys(), hn::And(numbers, hn::Set(d, 7))));
#else
  values = hn::Compress(values, chosen);
#endif
  hn::StoreU(values, Keys(), to);
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
