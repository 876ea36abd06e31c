// Packs matrices of 8-bit codes that change in each run, for the integer product.
#include "kernels/cpu/byte_products.h"
#include "kernels/cpu/copy.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// Moves the codes of a panel to [taps / together][column][together].
void interleave_taps(const IntegerPackArgs& args, const uint8_t* from, int64_t columns,
                     uint8_t* to) {
  const int64_t together = args.together;
  const int64_t stride = args.depth_stride;
  const int64_t groups = args.depth / together;
  const auto move = [&](int64_t k, const ByteBlock& block) {
    copy_block(reinterpret_cast<std::byte*>(to + k * panel_width),
               reinterpret_cast<const std::byte*>(from + k * stride), block);
  };
  const Nest<2>::Axis across = {columns, {together, args.column_stride}};
  int64_t k = 0;
  if (stride == 1) {
    move(0, {together, across, {groups, {together * panel_width, together}}});
    k = groups * together;
  }
  if constexpr (HWY_TARGET != HWY_EMU128) {
    const hn::FixedTag<uint8_t, panel_width> tag;
    const bool in_vectors = args.column_stride == 1 && columns == panel_width && together <= 4;
    for (; in_vectors && k < groups * together; k += together) {
      const auto row = [&](int64_t i) HWY_ATTR { return hn::LoadU(tag, from + (k + i) * stride); };
      together == 2
          ? hn::StoreInterleaved2(row(0), row(1), tag, to + k * panel_width)
          : hn::StoreInterleaved4(row(0), row(1), row(2), row(3), tag, to + k * panel_width);
    }
  }
  for (; k < args.depth; k += together) {
    move(k, {1, {least(together, args.depth - k), {1, stride}}, across});
  }
}

/// `codes` may be the upper half of `to`.
template <class T>
void widen_panel(const uint8_t* codes, int64_t count, int32_t zero_point, int16_t* to) {
  const Widening<T> widening = {static_cast<int16_t>(zero_point)};
  for (int64_t i = 0; i < count; i += panel_width) {
    widening.template vector<panel_width>(reinterpret_cast<const T*>(codes) + i, to + i);
  }
}

/// Makes the codes int8, and sums each column.
[[maybe_unused]] void center_panel(const IntegerPackArgs& args, uint8_t* codes, int64_t count,
                                   int32_t* totals) {
  const OctetVec flip = hn::Set(Octets(), static_cast<uint8_t>(args.zero));
  const int64_t words = args.together / 4;  // of a column, in a row of the panel
  int32_t parts[2 * panel_width];
  for (int64_t word = 0; word < words * panel_width; word += lanes) {
    PairSums sums;
    sums.clear();
    for (int64_t i = 4 * word; i < count; i += args.together * panel_width) {
      const OctetVec bytes = hn::Xor(hn::LoadU(Octets(), codes + i), flip);
      hn::StoreU(bytes, Octets(), codes + i);
      const ShortVec pairs = hn::BitCast(Shorts(), bytes);
      sums.add(hn::Add(hn::ShiftRight<8>(pairs), hn::ShiftRight<8>(hn::ShiftLeft<8>(pairs))),
               hn::Set(Shorts(), 1));
    }
    hn::StoreU(sums.total(), Words(), parts + word);
  }
  for (int64_t j = 0; j < panel_width; ++j) {
    totals[j] = words == 1 ? parts[j] : parts[2 * j] + parts[2 * j + 1];
  }
}

}  // namespace

void run_integer_pack(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const IntegerPackArgs*>(raw);
  const int64_t padded_depth = (args.depth + args.together - 1) / args.together * args.together;
  const int64_t count = padded_depth * panel_width;
  const bool widens = args.together == 2;
  int64_t unit = first * args.tiling.per_tile;
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<1>& at) {
    uint8_t* const panel = address<uint8_t>(env, args.panels) + unit * count * (widens ? 2 : 1);
    uint8_t* const codes = widens ? panel + count : panel;
    const int64_t columns = least(panel_width, args.columns - at.index[0] * panel_width);
    const int64_t covered = columns < panel_width ? 0 : count - args.together * panel_width;
    memset(codes + covered, args.zero, static_cast<size_t>(count - covered));
    interleave_taps(args, address<const uint8_t>(env, args.codes) + at.offset[0], columns, codes);
    if (widens) {
      (args.type == Element::i8
           ? widen_panel<int8_t>
           : widen_panel<uint8_t>)(codes, count, args.zero, reinterpret_cast<int16_t*>(panel));
    } else if constexpr (HUNCH_BYTE_PRODUCTS) {
      center_panel(args, codes, count, address<int32_t>(env, args.sums) + unit * panel_width);
    }
    ++unit;
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
