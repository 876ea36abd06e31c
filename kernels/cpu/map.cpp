// Map: brings its operands into strips that stay in L1, unless they can be used where they are, and
// runs its program over those.
#include "kernels/cpu/map.h"

#include "kernels/cpu/copy.h"
#include "kernels/cpu/strip.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

using ByteVec = hn::Vec<LanesOf<uint8_t>>;

HWY_INLINE void store_bytes(ByteVec bytes, std::byte* to) {
  hn::StoreU(bytes, LanesOf<uint8_t>(), reinterpret_cast<uint8_t*>(to));
}

template <class T>
HWY_INLINE ByteVec repeated(const std::byte* element) {
  T bits;
  memcpy(&bits, element, sizeof bits);
  return hn::BitCast(LanesOf<uint8_t>(), hn::Set(LanesOf<T>(), bits));
}

HWY_INLINE ByteVec repeated(const std::byte* element, int64_t size) {
  if (HWY_LIKELY(size == 4)) return repeated<uint32_t>(element);
  if (size == 8) return repeated<uint64_t>(element);
  return size == 1 ? repeated<uint8_t>(element) : repeated<uint16_t>(element);
}

/// Goes through an operand's elements in the order of its loops.
class Walk {
 public:
  /// A long row is worth a strip of its own, which can then be used where it is.
  static constexpr int64_t long_row = 128;

  HWY_INLINE void start(std::byte* data, int64_t size, const Nest<1>& loops, std::byte* strip,
                        int64_t position) {
    next_ = data;
    size_ = size;
    loops_ = &loops;
    strip_ = strip;
    period_ = 0;
    picked_rows_ = -1;
    for (int64_t axis = 0; axis < loops.rank; ++axis) {
      const auto& loop = loops.axes[axis];
      index_[axis] = position < loop.extent ? position : position % loop.extent;
      position = position < loop.extent ? 0 : position / loop.extent;
      next_ += index_[axis] * loop.stride[0] * size;
    }
  }

  /// If the input repeats within a strip, as a vector of channels does, reads it once for all.
  HWY_INLINE void keep_if_repeating(int64_t length, int64_t elements) {
    const int64_t outermost = loops_->rank - 1;
    if (outermost == 0 || loops_->axes[outermost].stride[0] != 0) return;
    int64_t period = 1;
    for (int64_t axis = 0; axis < outermost; ++axis) period *= loops_->axes[axis].extent;
    if (period * size_ > strip_bytes || elements <= length) return;
    read(period + length);
    period_ = period;
    phase_ = 0;
  }

  /// `count`, or fewer if that keeps the strip inside a row.
  HWY_INLINE int64_t limit(int64_t count, int64_t granule) const {
    const int64_t left = left_in_row();
    const bool cuts = left < count && !period_ && loops_->axes[0].extent >= long_row &&
                      stride() >= 0 && stride() <= 1 && (left & (granule - 1)) == 0;
    return cuts ? left : count;
  }

  /// Whether the next `count` elements need no strip.
  HWY_INLINE bool is_flat(int64_t count) const {
    return !period_ && count <= left_in_row() && (stride() == 0 || stride() == 1);
  }

  /// The next elements of an input. `whole` says that they are whole granules.
  HWY_INLINE Strip take(int64_t count, bool whole) {
    if (period_) {
      const Strip strip = {strip_ + phase_ * size_, -1};
      phase_ = static_cast<uint32_t>(phase_ + count) % static_cast<uint32_t>(period_);
      return strip;
    }
    if (count <= left_in_row() && stride() == 0) {
      store_bytes(repeated(next_, size_), strip_);
      advance(0, count);
      return {strip_, 0};
    }
    if (std::byte* there = claim(count, whole)) return {there, -1};
    // What an earlier step left behind the elements might send a routine down its slow path.
    store_bytes(hn::Zero(LanesOf<uint8_t>()), strip_ + count * size_);
    read(count);
    return {strip_, -1};
  }

  /// Passes the next elements and returns their address, if they can be used where they are.
  HWY_INLINE std::byte* claim(int64_t count, bool whole) {
    if (!whole || stride() != 1 || count > left_in_row()) return nullptr;
    std::byte* const there = next_;
    advance(0, count);
    return there;
  }

  /// While a long program computes, the processor would fetch nothing by itself.
  HWY_INLINE void fetch_ahead(int64_t count) const {
    if (period_ || stride() != 1) return;
    const auto start = reinterpret_cast<uintptr_t>(next_);
    const auto bytes = static_cast<uintptr_t>(least(count, left_in_row()) * size_);
    for (uintptr_t i = 0; i < bytes; i += 64) prefetch(start + i);
  }

  std::byte* strip() const { return strip_; }

  void read(int64_t count) { transfer(count, false); }
  void write(int64_t count) { transfer(count, true); }

 private:
  HWY_INLINE int64_t stride() const { return loops_->axes[0].stride[0]; }
  HWY_INLINE int64_t left_in_row() const { return loops_->axes[0].extent - index_[0]; }

  /// At most to the end of `axis`. After the last element comes the first.
  HWY_INLINE void advance(int64_t axis, int64_t steps) {
    for (; axis < loops_->rank; ++axis, steps = 1) {
      const auto& loop = loops_->axes[axis];
      const bool wraps = index_[axis] + steps == loop.extent;
      if (wraps) steps = -index_[axis];
      index_[axis] += steps;
      next_ += steps * loop.stride[0] * size_;
      if (!wraps) return;
    }
  }

  HWY_NOINLINE void transfer(int64_t count, bool writes) {
    const int64_t extent = loops_->axes[0].extent;
    const int64_t row_stride = loops_->rank > 1 ? loops_->axes[1].stride[0] : 0;
    for (std::byte* dense = strip_; count > 0;) {
      const int64_t columns = least(left_in_row(), count);
      const bool whole_rows = columns == extent && loops_->rank > 1;
      int64_t rows = whole_rows ? loops_->axes[1].extent - index_[1] : 1;
      if (rows * columns > count)
        rows = static_cast<uint32_t>(count) / static_cast<uint32_t>(columns);
      const Nest<2>::Axis inner = {columns, {size_, stride() * size_}};
      const Nest<2>::Axis outer = {rows, {columns * size_, row_stride * size_}};
      if (rows == 1 && stride() == 1) {
        copy_run(writes ? next_ : dense, writes ? dense : next_, columns * size_);
      } else if (writes) {
        copy_block(next_, dense, {size_, turned(inner), turned(outer)});
      } else {
        gather(dense, {size_, inner, outer});
      }
      whole_rows ? advance(1, rows) : advance(0, columns);
      dense += rows * columns * size_;
      count -= rows * columns;
    }
  }

  static HWY_INLINE Nest<2>::Axis turned(const Nest<2>::Axis& axis) {
    return {axis.extent, {axis.stride[1], axis.stride[0]}};
  }

  /// Tiny tensors come this way, and would not repay choosing how to copy a block.
  static HWY_INLINE void copy_run(std::byte* to, const std::byte* from, int64_t bytes) {
    const uintptr_t places = reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from);
    if (bytes % 4 != 0 || places % 4 != 0)
      return static_cast<void>(memcpy(to, from, static_cast<size_t>(bytes)));
    copy_floats(reinterpret_cast<float*>(to), reinterpret_cast<const float*>(from), bytes / 4);
  }

  /// Like `copy_block`, but it may write a vector too far, which the next row then covers.
  HWY_INLINE void gather(std::byte* to, ByteBlock block) {
    const std::byte* from = next_;
    const int64_t bytes = block.outer.stride[0];
    const int64_t pitch = block.outer.stride[1];
    int64_t rows = block.outer.extent;
    if (lanes > 4 && size_ == 4 && 2 * bytes <= vector_bytes && rows >= lanes) {
      // As many short rows as lie within one vector are permuted into place together.
      if (picked_rows_ < 0) plan_picks(stride(), pitch / 4, block.inner.extent);
      const auto picks = hn::SetTableIndices(Floats(), picks_);
      const int64_t group = picked_rows_;
      const int64_t lowest = lowest_pick_;
      const int64_t span = pick_span_;
      for (; group > 0 && rows >= group;
           rows -= group, to += group * bytes, from += group * pitch) {
        const Vec near = load_part(reinterpret_cast<const float*>(from) + lowest, span);
        store(hn::TableLookupLanes(near, picks), reinterpret_cast<float*>(to));
      }
    }
    block.outer.extent = rows;
    if (stride() != 0) return copy_block(to, from, block);
    for (int64_t row = 0; row < rows; ++row, to += bytes, from += pitch) {
      const ByteVec same = repeated(from, size_);
      for (int64_t i = 0; i < bytes; i += vector_bytes) store_bytes(same, to + i);
    }
  }

  HWY_NOINLINE void plan_picks(int64_t column_stride, int64_t row_stride, int64_t columns) {
    const int64_t across = (columns - 1) * column_stride;
    const int64_t room = lanes - 1 - most(across, -across);
    const int64_t step = most(row_stride, -row_stride);
    picked_rows_ = room < 0 ? 0 : least(lanes / columns, step ? room / step + 1 : lanes);
    const int64_t down = (picked_rows_ - 1) * row_stride;
    lowest_pick_ = least(across, 0) + least(down, 0);
    pick_span_ = most(across, 0) + most(down, 0) - lowest_pick_ + 1;
    memset(picks_, 0, sizeof picks_);
    for (int64_t row = 0; row < picked_rows_; ++row) {
      for (int64_t k = 0; k < columns; ++k) {
        picks_[row * columns + k] =
            static_cast<int32_t>(row * row_stride + k * column_stride - lowest_pick_);
      }
    }
  }

  std::byte* next_;
  int64_t size_;
  const Nest<1>* loops_;
  std::byte* strip_;
  int64_t period_;  // not 0 if the strip holds a repeating input for good
  int64_t phase_;
  int64_t picked_rows_;  // negative until they are planned
  int64_t lowest_pick_;
  int64_t pick_span_;
  int32_t picks_[lanes];
  int64_t index_[max_dims + 2];
};

/// `walks` has the inputs, and then the output.
void run_strips(const StripProgram& program, Walk* walks, int64_t input_count, int64_t elements,
                bool streams, std::byte* scratch) {
  Strip bases[strip_bases];
  bases[strip_scratch] = {scratch + (input_count + 1) * operand_scratch_bytes, -1};
  bases[strip_constants] = {reinterpret_cast<const std::byte*>(program.constants), 0};
  Walk& output = walks[input_count];
  const int64_t granule = program.granule;
  while (elements > 0) {
    // A ragged end is copied, so it gets a strip of its own unless there is little else.
    int64_t count = elements > Walk::long_row ? elements & -granule : elements;
    if (count > program.length) {
      // A lone instruction needs no strip, and one long loop streams best.
      bool flat = program.size == 1;
      for (int64_t i = 0; flat && i <= input_count; ++i) flat = walks[i].is_flat(count);
      if (!flat) count = program.length;
    }
    for (int64_t i = 0; i <= input_count; ++i) count = walks[i].limit(count, granule);
    const bool whole = (count & (granule - 1)) == 0;
    for (int64_t i = 0; i < input_count; ++i) bases[i] = walks[i].take(count, whole);
    std::byte* const direct = output.claim(count, whole);
    bases[strip_output] = {direct ? direct : output.strip(), -1};
    for (int64_t i = 0; streams && i <= input_count; ++i)
      walks[i].fetch_ahead(least(count, program.length));
    run_strip(program, bases, count);
    if (!direct) output.write(count);
    elements -= count;
  }
}

}  // namespace

void run_map(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const MapArgs*>(raw);
  const int64_t begin = first * args.tiling.per_tile;
  const int64_t elements = least(last * args.tiling.per_tile, args.tiling.units) - begin;
  if (elements <= 0) return;
  Walk walks[max_map_inputs + 1];
  for (int64_t i = 0; i <= args.input_count; ++i) {
    const MapOperand& operand = args.operands[i];
    walks[i].start(address<std::byte>(env, operand.at), operand.element_size, operand.loops,
                   env.scratch + i * operand_scratch_bytes, begin);
    if (i < args.input_count) walks[i].keep_if_repeating(args.program.length, elements);
  }
  run_strips(args.program, walks, args.input_count, elements, args.streams, env.scratch);
}

void apply_program(const StripProgram& program, float* data, int64_t rows, int64_t columns,
                   int64_t row_stride, std::byte* scratch) {
  if (rows <= 0 || columns <= 0) return;
  if (row_stride == columns) {
    columns *= rows;
    rows = 1;
  }
  // Rows that would leave a third of the lanes empty are quicker to gather.
  const StripInstruction& only = program.code[0];
  if (program.size == 1 && only.routine >= Routine::sigmoid && only.operands[0].base == 0 &&
      (rows < 4 || 3 * columns > 2 * round_up(columns))) {
    return activate(only, data, data, rows, columns, row_stride);
  }
  Nest<1> loops;
  loops.rank = rows == 1 ? 1 : 2;
  loops.axes[0] = {columns, {1}};
  loops.axes[1] = {rows, {row_stride}};
  Walk walks[2];
  for (int64_t i = 0; i < 2; ++i) {
    walks[i].start(reinterpret_cast<std::byte*>(data), sizeof(float), loops,
                   scratch + i * operand_scratch_bytes, 0);
  }
  run_strips(program, walks, 1, rows * columns, false, scratch);
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
