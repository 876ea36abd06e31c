// TopK. Along a row, the maxima of some 2k groups of its elements give a bound that k elements
// reach and few others do, and only those are sorted. Short rows lie side by side instead, and each
// element sinks into the best so far.
#include "kernels/cpu/ranking.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// Where one row lies.
struct TopKRow {
  const std::byte* in;
  std::byte* values;
  int64_t* indices;
};

HWY_INLINE int64_t size_of_elements(const TopKArgs& args) {
  return Keyed{nullptr, args.type, true}.is_wide() ? 8 : 4;
}

HWY_INLINE TopKRow row_at(const TopKArgs& args, const Env& env, const Cursor<2>& at) {
  int64_t value = 0;
  for (int64_t axis = 0; axis < args.value_loops.rank; ++axis) {
    value += at.index[axis] * args.value_loops.axes[axis].stride[0];
  }
  const int64_t size = size_of_elements(args);
  return {address<std::byte>(env, args.blocks.input) + at.offset[1] * size,
          address<std::byte>(env, args.values) + value * size,
          address<int64_t>(env, args.blocks.output) + at.offset[0]};
}

/// Element i is in group i % groups, but for the last few.
void raise_maxima(const Keyed& elements, int64_t begin, int64_t length, int32_t* maxima,
                  int64_t groups) {
  const Keys d;
  int32_t chunk[ranking_chunk];
  elements.load_keys(begin, length, chunk);
  for (int64_t first = 0, group = begin % groups; first < least(groups, length); first += lanes) {
    auto best = begin + first < groups ? hn::Set(d, lowest_key) : hn::LoadU(d, maxima + group);
    for (int64_t i = first; i < length; i += groups) best = hn::Max(best, hn::LoadU(d, chunk + i));
    hn::StoreU(best, d, maxima + group);
    group = group + lanes == groups ? 0 : group + lanes;
  }
}

template <class T>
HWY_INLINE void write_best(const TopKArgs& args, const TopKRow& row, const int32_t* best,
                           int64_t begin, int64_t end) {
  const int64_t value_step = args.value_step;
  const int64_t index_step = args.blocks.step[0];
  for (int64_t i = begin; i < end; ++i) {
    reinterpret_cast<T*>(row.values)[i * value_step] = reinterpret_cast<const T*>(row.in)[best[i]];
    row.indices[i * index_step] = best[i];
  }
}

enum TopKPhase { top_k_starting, finding_maxima, collecting_best, sorting_best, writing_best };

/// Does the next piece of a row, and returns its nanoseconds. The last leaves the next row to
/// start.
double advance_row(const TopKArgs& args, const TopKRow& row, Ranking& ranking) {
  Ranking::Progress& progress = ranking.progress;
  const Keyed elements{row.in, args.type, args.largest};
  const int64_t size = args.blocks.length;
  const int64_t groups = round_up(2 * args.k);
  if (progress.phase == top_k_starting) {
    ranking.clear(args.job.capacity);
    progress.at = 0;
    progress.bound = lowest_key;
    progress.phase = size >= 2 * groups ? finding_maxima : collecting_best;
  }
  if (progress.phase == finding_maxima) {
    const int64_t whole = size / lanes * lanes;
    const int64_t length = least(ranking_chunk, whole - progress.at);
    raise_maxima(elements, progress.at, length, ranking.array(2), groups);
    if ((progress.at += length) == whole) {
      progress.bound = bound_among(ranking.array(2), groups, args.k);
      progress.at = 0;
      progress.phase = collecting_best;
    }
    return 20 + ranking_look_ns * static_cast<double>(length);
  }
  if (progress.phase == collecting_best) {
    // Once there are k, a later element that only equals the bound cannot be among the best.
    const bool is_full =
        ranking.count >= args.k && !elements.is_wide() && progress.bound < highest_key;
    const double spent = ranking.collect(elements, size, progress.bound + is_full, highest_key);
    if (progress.at == size) progress.phase = sorting_best;
    return spent;
  }
  if (progress.phase == sorting_best) {
    if (const double spent = ranking.sort(elements); spent > 0) return spent;
    progress.at = 0;
    progress.phase = writing_best;
  }
  const int64_t begin = progress.at;
  const int64_t end = progress.at = least(begin + ranking_chunk, args.k);
  elements.is_wide() ? write_best<int64_t>(args, row, ranking.indices(), begin, end)
                     : write_best<int32_t>(args, row, ranking.indices(), begin, end);
  if (end == args.k) {
    progress.phase = top_k_starting;
    ++progress.row;
  }
  return 20 + static_cast<double>(end - begin);
}

/// T is the signed integer of the elements' size.
template <class T>
void top_k_across(const TopKArgs& args, const TopKRow& first, int64_t count, std::byte* scratch) {
  const hn::ScalableTag<T> d;
  constexpr int64_t width = lanes_of<hn::ScalableTag<T>>;
  const int64_t k = args.k;
  const int64_t length = args.blocks.length;
  const Rows rows{sizeof(T), count, args.blocks.rows.stride[1], length, args.blocks.step[1]};
  T* const best = reinterpret_cast<T*>(scratch);
  T* const places = best + k * width;
  T* const lines = places + k * width;
  rows.to_lines(lines, first.in);
  const int64_t pitch = rows.line_bytes() / rows.size;
  const bool is_real = args.type == Element::f32 || args.type == Element::f64;
  const auto flip = hn::Set(d, args.largest ? 0 : -1);
  const int64_t value_stride = args.value_stride;
  const int64_t index_stride = args.blocks.rows.stride[0];
  for (int64_t j = 0; j < count; j += width) {
    for (int64_t i = 0; i < length; ++i) {
      const auto bits = hn::Load(d, lines + i * pitch + j);
      const auto key = hn::Xor(is_real ? keys_of_reals(d, bits) : bits, flip);
      auto carried = key;
      auto carried_place = hn::Set(d, static_cast<T>(i));
      for (int64_t r = 0; r < least(i, k) * width; r += width) {
        const auto other = hn::Load(d, best + r);
        const auto other_place = hn::Load(d, places + r);
        const auto wins = hn::Gt(key, other);
        hn::Store(hn::IfThenElse(wins, carried, other), d, best + r);
        hn::Store(hn::IfThenElse(wins, carried_place, other_place), d, places + r);
        carried = hn::IfThenElse(wins, other, carried);
        carried_place = hn::IfThenElse(wins, other_place, carried_place);
      }
      if (i >= k) continue;
      hn::Store(carried, d, best + i * width);
      hn::Store(carried_place, d, places + i * width);
    }
    for (int64_t r = 0; r < k; ++r) {
      T* const values = reinterpret_cast<T*>(first.values) + r * args.value_step;
      int64_t* const indices = first.indices + r * args.blocks.step[0];
      for (int64_t row = j; row < least(j + width, count); ++row) {
        const int64_t place = places[r * width + row - j];
        values[row * value_stride] = lines[place * pitch + row];
        indices[row * index_stride] = place;
      }
    }
  }
}

}  // namespace

void run_top_k(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const TopKArgs*>(raw);
  const RowBlocks& blocks = args.blocks;
  if (args.k == 0) return;
  if (args.job.room.slot >= 0) {
    return run_job(args.job, env, first, last, [&](Ranking& ranking) {
      if (ranking.progress.row == blocks.tiling.units) return 0.0;
      return advance_row(args, row_at(args, env, {blocks.loops, ranking.progress.row}), ranking);
    });
  }
  for_each_unit(blocks.tiling, blocks.loops, first, last, [&](const Cursor<2>& at) {
    const TopKRow row = row_at(args, env, at);
    if (!args.along) {
      const auto across =
          size_of_elements(args) == 4 ? top_k_across<int32_t> : top_k_across<int64_t>;
      return across(args, row, rows_at(blocks, at), env.scratch);
    }
    Ranking& ranking = *reinterpret_cast<Ranking*>(env.scratch);
    for (ranking.progress = {}; ranking.progress.row == 0;) advance_row(args, row, ranking);
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
