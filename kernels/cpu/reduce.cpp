// One stage of a reduction. A unit folds a block of rows into totals in the scratch, and then
// writes those out. Only the folding is compiled for each type and operation.
#include "kernels/cpu/row_blocks.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// Where a second total lies behind the first, in bytes.
constexpr int64_t second_total = max_reduce_block * 8;

template <class Term, class Total>
struct Folds {
  using In = Term;
  using T = Total;
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int totals = 1;
  /// Independent vectors, to cover the latency of a join. The rarer types save the code.
  static constexpr int together = sizeof(In) == 4 && hwy::IsFloat<In>() ? 4 : 1;
  static HWY_INLINE V term(V x, V /*flip*/, int /*total*/) { return x; }
};

template <class In, class T = In>
struct Adds : Folds<In, T> {
  using Join = Plus;
  static constexpr T identity = 0;
};

/// Here `flip` has the bits to clear, which gives sizes.
struct AddsFloats : Adds<float> {
  static HWY_INLINE V term(V x, V flip, int) { return hn::AndNot(flip, x); }
};

struct AddsSquares : Adds<float> {
  static HWY_INLINE V term(V x, V, int) { return hn::Mul(x, x); }
};

struct AddsPowers : Adds<float, double> {
  static constexpr int totals = 2;
  static constexpr int together = 2;
  static HWY_INLINE V term(V x, V, int total) { return total == 0 ? x : hn::Mul(x, x); }
};

struct Times {
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    return hn::Mul(a, b);
  }
};

template <class In, class T = In>
struct Multiplies : Folds<In, T> {
  using Join = Times;
  static constexpr int together = 1;
  static constexpr T identity = 1;
};

/// NaN wins.
struct Larger {
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    if constexpr (!hwy::IsFloat<hn::TFromV<V>>()) {
      return hn::Max(a, b);
    } else if constexpr (HWY_ARCH_X86 && HWY_TARGET < HWY_EMU128) {
      return hn::IfThenElse(hn::IsNaN(b), b, hn::Max(b, a));
    } else {
      return hn::IfThenElse(hn::Or(hn::IsNaN(b), hn::Lt(a, b)), b, a);
    }
  }
};

template <class T>
struct Maximizes : Folds<T, T> {
  using Join = Larger;
  using V = typename Folds<T, T>::V;
  static constexpr T identity =
      hwy::IsFloat<T>() ? -std::numeric_limits<T>::infinity() : std::numeric_limits<T>::lowest();
  static HWY_INLINE V term(V x, V flip, int) { return hn::Xor(x, flip); }
};

/// `count` rows of `length` terms. Along rows, `stride` parts the rows; across them, the terms.
struct Block {
  const std::byte* in;
  int64_t count;
  int64_t length;
  int64_t stride;
  int64_t done;  // terms that the totals already hold
  std::byte* totals;
  uint64_t flip;
  bool takes_last;
  uintptr_t ahead;  // bytes to fetch ahead, across rows
};

template <class D>
HWY_INLINE hn::Vec<D> splat_bits(D d, uint64_t bits) {
  const hn::RebindToUnsigned<D> raw;
  return hn::BitCast(d, hn::Set(raw, static_cast<hn::TFromD<decltype(raw)>>(bits)));
}

template <class F, class V>
HWY_INLINE V join(V a, V b) {
  return typename F::Join()(a, b);
}

/// `N` vectors of running totals.
template <class F, int N>
struct Running {
  using V = typename F::V;
  static constexpr typename F::D d{};
  static constexpr int64_t width = lanes_of<typename F::D>;

  HWY_INLINE Running() {
    HUNCH_UNROLL
    for (int i = 0; i < F::totals * N; ++i) parts[i / N][i % N] = hn::Set(d, F::identity);
  }

  /// Each vector takes `count` terms, and other lanes then hold nothing of use.
  HWY_INLINE void add(const typename F::In* from, V flip, int64_t count = width) {
    HUNCH_UNROLL
    for (int j = 0; j < N; ++j) {
      const V x = load_widened(d, from + j * width, count);
      HUNCH_UNROLL
      for (int t = 0; t < F::totals; ++t) parts[t][j] = join<F>(parts[t][j], F::term(x, flip, t));
    }
  }

  V parts[F::totals][N];
};

template <class F>
HWY_INLINE typename F::T* totals_of(const Block& block, int total) {
  return reinterpret_cast<typename F::T*>(block.totals + total * second_total);
}

template <class F, int N>
HWY_INLINE void fold_columns(const Block& block, int64_t column, int64_t count) {
  const typename F::D d;
  const auto flip = splat_bits(d, block.flip);
  Running<F, N> running;
  for (int64_t i = 0; i < block.length; ++i) {
    const auto* const line =
        reinterpret_cast<const typename F::In*>(block.in) + i * block.stride + column;
    HUNCH_UNROLL
    for (int64_t j = 0; j < N * running.width; j += 64 / int64_t{sizeof(*line)})
      fetch(line + j, block.ahead);
    running.add(line, flip, count);
  }
  HUNCH_UNROLL
  for (int i = 0; i < F::totals * N; ++i) {
    auto* const at = totals_of<F>(block, i / N) + column + i % N * running.width;
    const auto part = running.parts[i / N][i % N];
    hn::Store(block.done == 0 ? part : join<F>(hn::Load(d, at), part), d, at);
  }
}

/// Takes one panel, as `find_across` does.
template <class F>
void fold_across(const Block& given) {
  const Block block = given;  // which no store can change
  constexpr int64_t width = lanes_of<typename F::D>;
  constexpr int64_t span = F::together * width;
  int64_t j = 0;
  for (; F::together > 1 && j + span <= block.count; j += span)
    fold_columns<F, F::together>(block, j, width);
  for (; j < block.count; j += width) fold_columns<F, 1>(block, j, block.count - j);
}

template <class F>
void fold_along(const Block& given) {
  const Block block = given;
  const typename F::D d;
  constexpr int64_t width = lanes_of<typename F::D>;
  constexpr int64_t span = F::together * width;
  // Sums of stretches keep a float32's error that of a few dozen terms.
  constexpr int64_t stretch = 32 * span;
  const auto flip = splat_bits(d, block.flip);
  const int64_t spans_end = block.length / span * span;
  const int64_t tail = block.length % width;
  const auto in_tail = hn::FirstN(d, static_cast<size_t>(tail));
  for (int64_t row = 0; row < block.count; ++row) {
    const auto* const from = reinterpret_cast<const typename F::In*>(block.in) + row * block.stride;
    Running<F, 1> all;
    int64_t i = 0;
    while (i < spans_end) {
      Running<F, F::together> running;
      for (const int64_t end = least(i + stretch, spans_end); i < end; i += span) {
        running.add(from + i, flip);
      }
      HUNCH_UNROLL
      for (int t = 0; t < F::totals; ++t) {
        auto* const parts = running.parts[t];
        if constexpr (F::together == 4) parts[0] = join<F>(parts[0], join<F>(parts[2], parts[3]));
        if constexpr (F::together > 1) parts[0] = join<F>(parts[0], parts[1]);
        all.parts[t][0] = join<F>(all.parts[t][0], parts[0]);
      }
    }
    for (; F::together > 1 && i + width <= block.length; i += width) all.add(from + i, flip);
    Running<F, 1> longer = all;
    if (tail > 0) longer.add(from + i, flip, tail);
    HUNCH_UNROLL
    for (int t = 0; t < F::totals; ++t) {
      hn::Store(hn::IfThenElse(in_tail, longer.parts[t][0], all.parts[t][0]), d,
                totals_of<F>(block, t) + row * width);
    }
  }
  for (int t = 0; t < F::totals; ++t)
    join_lanes(totals_of<F>(block, t), block.count, typename F::Join());
}

// The search for a place leaves the maxima as the first totals, and their indices as the second.

template <class T>
void find_across(const Block& given) {
  const Block block = given;
  using F = Maximizes<T>;
  using Index = Maximizes<hwy::MakeSigned<T>>;
  const typename F::D d;
  const typename Index::D indices;
  const auto flip = splat_bits(d, block.flip);
  T* const maxima = totals_of<F>(block, 0);
  auto* const places = totals_of<Index>(block, 1);
  const bool fresh = block.done == 0;
  for (int64_t j = 0; j < block.count; j += lanes_of<typename F::D>) {
    auto best = fresh ? hn::Set(d, F::identity) : hn::Load(d, maxima + j);
    auto place = fresh ? hn::Zero(indices) : hn::Load(indices, places + j);
    auto index = hn::Set(indices, static_cast<typename Index::T>(block.done));
    for (int64_t i = 0; i < block.length; ++i, index = hn::Add(index, hn::Set(indices, 1))) {
      const T* const from = reinterpret_cast<const T*>(block.in) + i * block.stride + j;
      fetch(from, block.ahead);
      const auto x = hn::Xor(load_some(d, from, block.count - j), flip);
      auto wins = hn::Gt(x, best);
      if constexpr (hwy::IsFloat<T>()) wins = hn::AndNot(hn::Le(x, best), hn::Eq(best, best));
      best = Larger()(best, x);
      place = hn::IfThenElse(hn::RebindMask(indices, wins), index, place);
    }
    hn::Store(best, d, maxima + j);
    hn::Store(place, indices, places + j);
  }
}

/// Finds each row's maximum again, without a branch that depends on where it lies.
template <class T>
void find_along(const Block& given) {
  using F = Maximizes<T>;
  using Index = Maximizes<hwy::MakeSigned<T>>;
  fold_along<F>(given);
  const Block block = given;
  const typename F::D d;
  const typename Index::D indices;
  constexpr int64_t width = lanes_of<typename F::D>;
  const auto flip = splat_bits(d, block.flip);
  // Inverted, the first index is the largest.
  const auto order = hn::Set(indices, block.takes_last ? 0 : -1);
  const int64_t whole = block.length / width * width;
  const auto in_tail = hn::FirstN(d, static_cast<size_t>(block.length - whole));
  auto* const places = totals_of<Index>(block, 1);
  for (int64_t row = 0; row < block.count; ++row) {
    const T* const from = reinterpret_cast<const T*>(block.in) + row * block.stride;
    const auto best = hn::Xor(hn::Set(d, totals_of<F>(block, 0)[row]), flip);
    auto found = hn::Set(indices, Index::identity);
    auto index = hn::Iota(indices, 0);
    const auto look = [&](auto x, auto... wanted) {
      auto matches = hn::Eq(x, best);
      if constexpr (hwy::IsFloat<T>()) matches = hn::Or(matches, hn::IsNaN(x));
      ((matches = hn::And(matches, wanted)), ...);
      found = hn::Max(found, hn::IfThenElse(hn::RebindMask(indices, matches), hn::Xor(index, order),
                                            hn::Set(indices, Index::identity)));
      index = hn::Add(index, hn::Set(indices, width));
    };
    for (int64_t i = 0; i < whole; i += width) look(hn::LoadU(d, from + i));
    if (whole < block.length) look(load_some(d, from + whole, block.length - whole), in_tail);
    hn::Store(found, indices, places + row * width);
  }
  join_lanes(places, block.count, Larger());
  for (int64_t row = 0; row < block.count; row += width) {
    hn::Store(hn::Xor(hn::Load(indices, places + row), order), indices, places + row);
  }
}

/// Where a unit's results go.
struct Results {
  std::byte* out;
  int64_t stride;
  int64_t count;
};

template <class T>
void write_totals(const ReduceArgs& args, std::byte* raw, const Results& results) {
  using D = hn::ScalableTag<T>;
  const auto [out, stride, count] = results;
  T* const totals = reinterpret_cast<T*>(raw);
  const auto flip = splat_bits(D(), args.folding == Folding::sum ? 0 : args.flip);
  const auto divisor = static_cast<T>(args.divisor);
  const bool averages = args.averages;
  for (int64_t j = 0; averages && !hwy::IsFloat<T>() && j < count; ++j) {
    totals[j] = divisor == 0 ? 0 : totals[j] / divisor;
  }
  int64_t written = 0;
  for (int64_t j = 0; j < count; j += lanes_of<D>) {
    auto total = hn::Xor(hn::Load(D(), totals + j), flip);
    if constexpr (hwy::IsFloat<T>()) {
      if (averages) total = hn::Div(total, hn::Set(D(), divisor));
    }
    const bool direct = stride == 1 && j + lanes_of<D> <= count;
    hn::StoreU(total, D(), (direct ? reinterpret_cast<T*>(out) : totals) + j);
    if (direct) written = j + lanes_of<D>;
  }
  for (int64_t j = written; j < count; ++j) reinterpret_cast<T*>(out)[j * stride] = totals[j];
}

/// Writes places that count from `first`. The indices have the size of a T.
template <class T>
void write_places(const std::byte* raw, int64_t first, bool backwards, const Results& results) {
  using D = hn::ScalableTag<int64_t>;
  const auto [out, stride, count] = results;
  const auto* const indices = reinterpret_cast<const hwy::MakeSigned<T>*>(raw);
  auto* const places = reinterpret_cast<int64_t*>(out);
  int64_t j = 0;
  for (; stride == 1 && !backwards && j + lanes_of<D> <= count; j += lanes_of<D>) {
    const auto index = load_widened(D(), indices + j, lanes_of<D>);
    hn::StoreU(hn::Add(index, hn::Set(D(), first)), D(), places + j);
  }
  for (; j < count; ++j) places[j * stride] = backwards ? first - indices[j] : first + indices[j];
}

struct Folder {
  Folding folding;
  Element type;
  int8_t size;  // of a term
  int8_t total_size;
  void (*along)(const Block&);
  void (*across)(const Block&);
  void (*write)(const ReduceArgs&, std::byte*, const Results&);
};

template <class F>
constexpr Folder folder(Folding folding, Element type) {
  using T = typename F::T;
  return {folding,       type,           sizeof(typename F::In), sizeof(T),
          fold_along<F>, fold_across<F>, write_totals<T>};
}

template <class T>
constexpr Folder finder(Element type) {
  return {Folding::place, type,           sizeof(T),      sizeof(T),
          find_along<T>,  find_across<T>, write_totals<T>};
}

constexpr Folder folders[] = {
    folder<AddsFloats>(Folding::sum, Element::f32),
    folder<Maximizes<float>>(Folding::maximum, Element::f32),
    finder<float>(Element::f32),
    folder<AddsSquares>(Folding::sum_squares, Element::f32),
    folder<AddsPowers>(Folding::power_sums, Element::f32),
    folder<Adds<double>>(Folding::sum, Element::f64),
    folder<Adds<int32_t, int64_t>>(Folding::sum, Element::i32),
    folder<Adds<int64_t>>(Folding::sum, Element::i64),
    folder<Multiplies<float, double>>(Folding::product, Element::f32),
    folder<Multiplies<double>>(Folding::product, Element::f64),
    folder<Multiplies<int64_t>>(Folding::product, Element::i64),
    folder<Maximizes<double>>(Folding::maximum, Element::f64),
    folder<Maximizes<int32_t>>(Folding::maximum, Element::i32),
    folder<Maximizes<int64_t>>(Folding::maximum, Element::i64),
    folder<Maximizes<uint8_t>>(Folding::maximum, Element::u8),
    finder<double>(Element::f64),
    finder<int32_t>(Element::i32),
    finder<int64_t>(Element::i64),
};

/// With `fetches` it chooses what to fetch ahead: short lines are too many and too brief as streams
/// for the processor to follow.
void fold_panels(const Folder& folder, const Block& block, bool fetches) {
  const bool has_gaps = block.stride != block.count;
  Block panel = block;
  int64_t first = 0;
  do {
    panel.in = block.in + first * block.stride * folder.size;
    panel.length = least(reduce_panel, block.length - first);
    panel.done = block.done + first;
    if (fetches && (!has_gaps || block.count * folder.size <= 2048)) {
      const bool starts_over = has_gaps && first + reduce_panel >= block.length;
      const int64_t next =
          starts_over ? block.count - first * block.stride : panel.length * block.stride;
      panel.ahead = static_cast<uintptr_t>(next * folder.size);
    }
    folder.across(panel);
  } while ((first += reduce_panel) < block.length);
}

/// Folds rows that are not neighbours in memory, by first putting them side by side.
void fold_rearranged(const Folder& folder, Block block, int64_t row_stride) {
  const std::byte* const from = block.in;
  const int64_t length = block.length;
  Rows rows{folder.size, block.count, row_stride, length, block.stride};
  std::byte* const lines = block.totals + 2 * second_total;
  block.in = lines;
  block.ahead = rows.coming_block(lines, from);
  block.count = block.stride = rows.line_bytes() / folder.size;
  // Whole panels, so that the order of a sum is that of neighbouring rows.
  const int64_t room = reduce_lines_bytes / rows.line_bytes();
  const int64_t at_once = length <= room ? length : room / reduce_panel * reduce_panel;
  do {
    block.length = rows.length = least(at_once, length - block.done);
    rows.to_lines(lines, from + block.done * rows.step * rows.size);
    fold_panels(folder, block, false);
  } while ((block.done += at_once) < length);
}

void reduce_unit(const ReduceArgs& args, const Folder& folder, const Env& env,
                 const Cursor<2>& at) {
  const RowBlocks& blocks = args.blocks;
  const int64_t count = rows_at(blocks, at);
  const int64_t row_stride = blocks.rows.stride[1];
  const int64_t step = blocks.step[1];
  const int64_t begin = at.index[1] * args.part;
  const int64_t length = least(args.part, blocks.length - begin);
  const std::byte* const in = address<std::byte>(env, blocks.input) + at.offset[1] * folder.size;
  Block block{in, count, length, step, 0, env.scratch, args.flip, args.takes_last};
  // Across rows, the last maximum is the first from the end.
  const bool backwards = args.takes_last && !args.along;
  if (backwards) {
    block.in += (length - 1) * step * folder.size;
    block.stride = -step;
  }
  if (args.along) {
    block.stride = row_stride;
    folder.along(block);
  } else if (row_stride == 1 || count == 1) {
    fold_panels(folder, block, true);
  } else {
    fold_rearranged(folder, block, row_stride);
  }
  const int64_t longer = least(args.longer_rows - at.index[0] * blocks.block, count);
  if (longer > 0 && begin + length == blocks.length) {
    // The rest of the last vector must not see this line, so its totals are kept aside.
    std::byte kept[2][sizeof(Vec)];
    std::byte* const rest = env.scratch + longer * folder.total_size;
    for (int t = 0; t < 2; ++t) memcpy(kept[t], rest + t * second_total, sizeof(Vec));
    folder.across({in + length * step * folder.size, longer, 1, step, 1, env.scratch, args.flip});
    for (int t = 0; t < 2; ++t) memcpy(rest + t * second_total, kept[t], sizeof(Vec));
  }

  const auto results = [&](const Ref& output, int64_t size) {
    return Results{address<std::byte>(env, output) + at.offset[0] * size, blocks.rows.stride[0],
                   count};
  };
  const bool finds = args.folding == Folding::place;
  if (args.second_output.slot >= 0) {
    folder.write(args, env.scratch + (finds ? 0 : second_total),
                 results(args.second_output, folder.total_size));
  }
  if (!finds) return folder.write(args, env.scratch, results(blocks.output, folder.total_size));
  const Results found = results(blocks.output, sizeof(int64_t));
  const auto write = folder.size == 4 ? write_places<float> : write_places<double>;
  write(env.scratch + second_total, backwards ? begin + length - 1 : begin, backwards, found);
  const int64_t* const places = address<int64_t>(env, args.places);
  for (int64_t j = 0; places && j < count; ++j) {
    int64_t& place = reinterpret_cast<int64_t*>(found.out)[j * found.stride];
    place = places[at.offset[1] + j * row_stride + (place - begin) * step];
  }
}

}  // namespace

void run_reduce(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const ReduceArgs*>(raw);
  const Folder* folder = folders;
  while (folder->folding != args.folding || folder->type != args.type) ++folder;
  for_each_unit(args.blocks.tiling, args.blocks.loops, first, last,
                [&](const Cursor<2>& at) { reduce_unit(args, *folder, env, at); });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
