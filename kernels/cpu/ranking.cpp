#include "kernels/cpu/ranking.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// Up to here, comparing all pairs in vectors is faster than a radix sort, and has no branch
/// either.
constexpr int64_t most_compared = 14 * lanes;

/// Puts each element behind all that are better, and all equal ones before it.
void sort_by_comparing(Ranking& ranking) {
  const Keys d;
  const int64_t count = ranking.count;
  const int32_t* const keys = ranking.keys();
  const int32_t* const indices = ranking.indices();
  ranking.side ^= 1;
  int32_t* const sorted_keys = ranking.keys();
  int32_t* const sorted_indices = ranking.indices();
  const auto one = hn::Set(d, 1);
  for (int64_t i = 0; i < count; i += lanes) {
    const int64_t end = least(i + lanes, count);
    const auto own = hn::LoadU(d, keys + i);
    auto place = hn::Set(d, static_cast<int32_t>(i));
    for (int64_t j = 0; j < i; ++j) {
      place = hn::Sub(place, hn::IfThenElseZero(hn::Gt(own, hn::Set(d, keys[j])), one));
    }
    for (int64_t j = i; j < count; ++j) {
      place = hn::Add(place, hn::IfThenElseZero(hn::Lt(own, hn::Set(d, keys[j])), one));
    }
    auto behind = hn::Iota(d, 0);
    for (int64_t j = i; j < end; ++j, behind = hn::Sub(behind, one)) {
      const auto follows = hn::And(hn::Eq(own, hn::Set(d, keys[j])), hn::Gt(behind, hn::Zero(d)));
      place = hn::Add(place, hn::IfThenElseZero(follows, one));
    }
    int32_t places[lanes];
    hn::StoreU(place, d, places);
    for (int64_t j = i; j < end; ++j) {
      sorted_keys[places[j - i]] = keys[j];
      sorted_indices[places[j - i]] = indices[j];
    }
  }
}

/// A byte of the key, turned so that the best is the lowest.
HWY_INLINE uint32_t digit(int32_t key, int64_t pass) {
  return static_cast<uint32_t>(key ^ highest_key) >> (8 * pass) & 255;
}

void count_digits(Ranking& ranking, int64_t begin, int64_t end) {
  if (begin == 0) memset(ranking.starts, 0, sizeof ranking.starts);
  const int32_t* const keys = ranking.keys();
  for (int64_t i = begin; i < end; ++i) {
    const int32_t key = keys[i];
    HUNCH_UNROLL
    for (int pass = 0; pass < 4; ++pass) ++ranking.starts[pass][digit(key, pass)];
  }
}

void deal_by_digit(Ranking& ranking, int64_t begin, int64_t end) {
  const int64_t pass = ranking.pass;
  uint32_t* const starts = ranking.starts[pass];
  if (begin == 0) {
    uint32_t total = 0;
    for (int value = 0; value < 256; ++value) {
      const uint32_t size = starts[value];
      starts[value] = total;
      total += size;
    }
  }
  const int32_t* const keys = ranking.keys();
  const int32_t* const indices = ranking.indices();
  int32_t* const dealt_keys = ranking.array(2 - 2 * ranking.side);
  int32_t* const dealt_indices = dealt_keys + ranking.capacity;
  for (int64_t i = begin; i < end; ++i) {
    const int32_t key = keys[i];
    const uint32_t place = starts[digit(key, pass)]++;
    dealt_keys[place] = key;
    dealt_indices[place] = indices[i];
  }
}

/// Replaces keys by the lower or upper half of the exact ones.
void load_word(Ranking& ranking, const Keyed& elements, int64_t begin, int64_t end) {
  int32_t* const keys = ranking.keys();
  const int32_t* const indices = ranking.indices();
  for (int64_t i = begin; i < end; ++i) {
    const int64_t key = elements.wide_key(indices[i]);
    keys[i] = ranking.word == 0 ? static_cast<int32_t>(key) ^ lowest_key
                                : static_cast<int32_t>(key >> 32);
  }
}

}  // namespace

void Keyed::load_keys(int64_t begin, int64_t count, int32_t* keys) const {
  const auto each = [&](auto d, const auto* from, const auto& keys_of) {
    const hn::Rebind<int32_t, decltype(d)> narrow;
    const auto flip = hn::Set(narrow, largest ? 0 : -1);
    for (int64_t i = 0; i < count; i += lanes_of<decltype(d)>) {
      hn::StoreU(hn::Xor(keys_of(narrow, load_some(d, from + begin + i, count - i)), flip), narrow,
                 keys + i);
    }
  };
  const auto* const words = reinterpret_cast<const int32_t*>(data);
  if (type == Element::f32)
    return each(Keys(), words, [](auto d, auto x) { return keys_of_reals(d, x); });
  if (type == Element::i32) return each(Keys(), words, [](auto, auto x) { return x; });
  if (type == Element::f64) {
    return each(hn::ScalableTag<double>(), reinterpret_cast<const double*>(data),
                [](auto d, auto x) {
                  return keys_of_reals(
                      d, hn::BitCast(d, hn::DemoteTo(hn::Rebind<float, decltype(d)>(), x)));
                });
  }
  using Wide = hn::ScalableTag<int64_t>;
  each(Wide(), reinterpret_cast<const int64_t*>(data), [](auto d, auto x) {
    x = hn::Min(hn::Max(x, hn::Set(Wide(), lowest_key)), hn::Set(Wide(), highest_key));
    const auto bits = hn::BitCast(hn::RebindToUnsigned<Wide>(), x);
    return hn::BitCast(d, hn::TruncateTo(hn::RebindToUnsigned<decltype(d)>(), bits));
  });
}

int64_t Keyed::wide_key(int64_t index) const {
  const hn::FixedTag<int64_t, 1> one;
  int64_t key = 0;
  memcpy(&key, data + index * 8, sizeof key);
  if (type == Element::f64) key = hn::GetLane(keys_of_reals(one, hn::Set(one, key)));
  return largest ? key : ~key;
}

int32_t bound_among(const int32_t* keys, int64_t size, int64_t k) {
  const Keys d;
  auto lowest = hn::LoadU(d, keys);
  auto highest = lowest;
  for (int64_t i = lanes; i < size; i += lanes) {
    lowest = hn::Min(lowest, hn::LoadU(d, keys + i));
    highest = hn::Max(highest, hn::LoadU(d, keys + i));
  }
  int64_t low = hn::GetLane(hn::MinOfLanes(d, lowest));
  int64_t high = hn::GetLane(hn::MaxOfLanes(d, highest));
  for (int64_t reaching = size; low < high && reaching > k + k / 8 + 2;) {
    const int64_t middle = low + (high - low + 1) / 2;
    const auto tried = hn::Set(d, static_cast<int32_t>(middle));
    int64_t count = size;
    for (int64_t i = 0; i < size; i += lanes) {
      count -= static_cast<int64_t>(hn::CountTrue(d, hn::Lt(hn::LoadU(d, keys + i), tried)));
    }
    low = count >= k ? middle : low;
    high = count >= k ? high : middle - 1;
    reaching = count >= k ? count : reaching;
  }
  return static_cast<int32_t>(low);
}

double Ranking::collect(const Keyed& elements, int64_t size, int32_t low, int32_t high) {
  const Keys d;
  const int64_t begin = progress.at;
  const int64_t length = least(ranking_chunk, size - begin);
  int32_t chunk[ranking_chunk];
  elements.load_keys(begin, length, chunk);
  // The upper end as an unsigned distance from the lower, so that one comparison does for both.
  // Signed lanes must not wrap: on Arm they are plain C++ arithmetic to GCC.
  const hn::RebindToUnsigned<Keys> words;
  const auto shift = hn::Set(words, static_cast<uint32_t>(low ^ lowest_key));
  const auto distance = [&](auto key) {
    return hn::BitCast(d, hn::Sub(hn::BitCast(words, key), shift));
  };
  const auto reach = distance(hn::Set(d, high));
  int32_t* const kept_keys = keys();
  int32_t* const kept_indices = indices();
  int64_t kept = count;
  for (int64_t i = 0; i < length; i += lanes) {
    const auto key = hn::LoadU(d, chunk + i);
    const auto outside = hn::Gt(distance(key), reach);
    if (hn::AllTrue(d, outside)) continue;
    const auto chosen = hn::AndNot(outside, hn::RebindMask(d, first_lanes(length - i)));
    store_chosen(key, chosen, kept_keys + kept);
    store_chosen(hn::Add(hn::Iota(d, 0), hn::Set(d, static_cast<int32_t>(begin + i))), chosen,
                 kept_indices + kept);
    kept += static_cast<int64_t>(hn::CountTrue(d, chosen));
  }
  // An int64 has its own key, unless that is at either end.
  for (int64_t i = count; elements.is_wide() && is_exact && i < kept; ++i) {
    is_exact =
        elements.type == Element::i64 && kept_keys[i] != lowest_key && kept_keys[i] != highest_key;
  }
  count = kept;
  progress.at += length;
  return 20 + ranking_look_ns * static_cast<double>(length);
}

// From the lowest byte to the highest, so that each pass keeps the order of those before it.
double Ranking::sort(const Keyed& elements) {
  if (count < 2 || word > (is_exact ? 0 : 1)) return 0;
  const int64_t begin = at;
  const int64_t end = at = least(begin + ranking_chunk, count);
  if (pass < 0 && !is_exact) load_word(*this, elements, begin, end);
  if (count <= most_compared) {
    sort_by_comparing(*this);
    at = 0;
    ++word;
    return ranking_sort_ns * static_cast<double>(count);
  }
  pass < 0 ? count_digits(*this, begin, end) : deal_by_digit(*this, begin, end);
  if (end == count) {
    if (pass >= 0) side ^= 1;
    at = 0;
    ++pass;
    // A byte that all keys share needs no pass.
    while (pass < 4 && starts[pass][digit(keys()[0], pass)] == count) ++pass;
    if (pass == 4) {
      pass = -1;
      ++word;
    }
  }
  return ranking_sort_ns / 5 * static_cast<double>(end - begin);
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
