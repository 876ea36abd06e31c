// Running sums and products. Rows lie side by side, so each lane adds in the order of the reference
// kernel, and reals in float64 as it does.
#include "kernels/cpu/row_blocks.h"
#include "kernels/cpu/select_args.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// `length` lines of `count` elements, in the order of the scan. Pitches count bytes.
struct ScanLines {
  const std::byte* in;
  std::byte* out;
  int64_t in_pitch;
  int64_t out_pitch;
  int64_t count;
  int64_t length;
};

template <class T, class Carry>
void scan_lines(const ScanLines& given, std::byte* raw_carries, bool fresh, ScanParams params) {
  const bool exclusive = params.exclusive;
  const ScanLines lines = given;  // which no store can change
  using D = hn::ScalableTag<Carry>;
  const hn::Rebind<T, D> narrow;
  const hn::Repartition<float, hn::Rebind<T, D>> words;
  auto* const carries = reinterpret_cast<Carry*>(raw_carries);
  // Only a negative zero leaves every first element as it is.
  const auto start = static_cast<Carry>(params.multiply ? 1 : exclusive ? 0 : -0.0);
  constexpr int64_t width = lanes_of<D>;
  const auto lags = hn::FirstN(D(), exclusive ? width : 0);
  for (int64_t j = 0; fresh && j < lines.count; j += width) {
    hn::StoreU(hn::Set(D(), start), D(), carries + j);
  }
  if (lines.count == 1) {
    Carry carry = carries[0];
    for (int64_t i = 0; i < lines.length; ++i) {
      const Carry before = carry;
      const Carry x = *reinterpret_cast<const T*>(lines.in + i * lines.in_pitch);
      carry = params.multiply ? carry * x : carry + x;
      *reinterpret_cast<T*>(lines.out + i * lines.out_pitch) =
          static_cast<T>(exclusive ? before : carry);
    }
    carries[0] = carry;
    return;
  }
  const auto advance = [&](hn::Vec<D>& carry, int64_t i, int64_t j, int64_t count) {
    const auto x =
        load_widened(D(), reinterpret_cast<const T*>(lines.in + i * lines.in_pitch) + j, count);
    const auto before = carry;
    carry = params.multiply ? hn::Mul(carry, x) : hn::Add(carry, x);
    const auto result = hn::IfThenElse(lags, before, carry);
    if constexpr (sizeof(T) == sizeof(Carry)) {
      return result;
    } else {
      return hn::DemoteTo(narrow, result);
    }
  };
  const auto target = [&](int64_t i, int64_t j) {
    return reinterpret_cast<T*>(lines.out + i * lines.out_pitch) + j;
  };
  // Long lines go one after the other, as they lie in memory. Few columns would wait for their
  // carries to come back from there, so they keep them in a register.
  constexpr int64_t span = lanes > 4 ? 64 / sizeof(T) : width;  // a line of the cache
  const int64_t whole = lines.count > 3 * width ? lines.count / span * span : 0;
  for (int64_t i = 0; whole > 0 && i < lines.length; ++i) {
    for (int64_t first = 0; first < whole; first += span) {
      fetch(reinterpret_cast<const T*>(lines.in) + first,
            static_cast<uintptr_t>((i + 1) * lines.in_pitch));
      fetch(target(i, first), static_cast<uintptr_t>(lines.out_pitch));
      HUNCH_UNROLL
      for (int64_t k = 0; k < span; k += width) {
        const int64_t j = first + k;
        auto carry = hn::LoadU(D(), carries + j);
        hn::StoreU(advance(carry, i, j, width), narrow, target(i, j));
        hn::StoreU(carry, D(), carries + j);
      }
    }
  }
  for (int64_t j = whole; j < lines.count; j += width) {
    const int64_t count = lines.count - j;
    auto carry = hn::LoadU(D(), carries + j);
    for (int64_t i = 0; i < lines.length; ++i) {
      const auto result = advance(carry, i, j, count);
      if (count >= width) {
        hn::StoreU(result, narrow, target(i, j));
      } else {
        store_part(hn::BitCast(words, result), words, reinterpret_cast<float*>(target(i, j)),
                   count * (sizeof(T) == 8 ? 2 : 1));
      }
    }
    hn::StoreU(carry, D(), carries + j);
  }
}

auto scanner_for(Element type) {
  if (type == Element::f32) return scan_lines<float, double>;
  if (type == Element::f64) return scan_lines<double, double>;
  if (type == Element::i32) return scan_lines<uint32_t, uint32_t>;
  return scan_lines<uint64_t, uint64_t>;
}

void scan_unit(const ScanArgs& args, const Env& env, const Cursor<2>& at, int64_t part) {
  const RowBlocks& blocks = args.blocks;
  const auto scan = scanner_for(args.type);
  const int64_t size = args.type == Element::f32 || args.type == Element::i32 ? 4 : 8;
  const int64_t count = rows_at(blocks, at);
  std::byte* const carries =
      args.carry.slot < 0 ? env.scratch : address<std::byte>(env, args.carry);
  std::byte* const room = env.scratch + scan_carry_bytes;
  Rows source{size, count, blocks.rows.stride[1], 0, blocks.step[1]};
  Rows target{size, count, blocks.rows.stride[0], 0, blocks.step[0]};
  const bool direct = count == 1 || (source.stride == 1 && target.stride == 1);
  const int64_t at_once = direct ? args.part : reduce_lines_bytes / source.line_bytes();
  const int64_t end = least((part + 1) * args.part, blocks.length);
  for (int64_t done = part * args.part; done < end; done += at_once) {
    const int64_t length = source.length = target.length = least(at_once, end - done);
    const int64_t lowest = args.params.reverse ? blocks.length - done - length : done;
    const std::byte* const in =
        address<std::byte>(env, blocks.input) + (at.offset[1] + lowest * source.step) * size;
    std::byte* const out =
        address<std::byte>(env, blocks.output) + (at.offset[0] + lowest * target.step) * size;
    ScanLines lines{in, out, source.step * size, target.step * size, count, length};
    if (!direct) {
      source.to_lines(room, in);
      const int64_t pitch = source.line_bytes();
      lines = {room, room, pitch, pitch, pitch / size, length};
    }
    if (args.params.reverse) {
      lines.in += (length - 1) * lines.in_pitch;
      lines.out += (length - 1) * lines.out_pitch;
      lines.in_pitch = -lines.in_pitch;
      lines.out_pitch = -lines.out_pitch;
    }
    scan(lines, carries, done == 0, args.params);
    if (!direct) target.from_lines(room, out);
  }
}

}  // namespace

void run_scan(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const ScanArgs*>(raw);
  const Tiling& tiling = args.blocks.tiling;
  const int64_t begin = first * tiling.per_tile;
  Cursor<2> at(args.blocks.loops, begin / args.parts);
  int64_t part = begin % args.parts;
  for (int64_t unit = begin; unit < least(last * tiling.per_tile, tiling.units); ++unit) {
    scan_unit(args, env, at, part);
    if (++part < args.parts) continue;
    part = 0;
    at.next();
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
