// The coordinates of the elements that are not zero, and the elements at such places.
#include "kernels/cpu/ranking.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// Lists the places of those of the elements from `begin` on, and returns their number.
int64_t list_places(const CompactArgs& args, const std::byte* in, int64_t begin, int64_t length,
                    int32_t* places) {
  const Keys d;
  int32_t keys[ranking_chunk];
  if (args.type == Element::u8) {
    const auto* const bytes = reinterpret_cast<const uint8_t*>(in) + begin;
    for (int64_t i = 0; i < length; i += lanes) {
      hn::StoreU(load_widened(d, bytes + i, length - i), d, keys + i);
    }
  } else {
    Keyed{in, args.type, true}.load_keys(begin, length, keys);
  }
  int64_t count = 0;
  auto place = hn::Iota(d, static_cast<int32_t>(begin));
  for (int64_t i = 0; i < length; i += lanes, place = hn::Add(place, hn::Set(d, lanes))) {
    const auto chosen = hn::AndNot(hn::Eq(hn::LoadU(d, keys + i), hn::Zero(d)),
                                   hn::RebindMask(d, first_lanes(length - i)));
    store_chosen(place, chosen, places + count);
    count += static_cast<int64_t>(hn::CountTrue(d, chosen));
  }
  hn::StoreU(hn::Zero(d), d, places + count);
  return count;
}

/// Writes each place's remainder by `extent`, and leaves the quotient.
void write_coordinates(int32_t* places, int64_t count, int64_t extent, int64_t* out) {
  const hn::ScalableTag<double> reals;
  const hn::ScalableTag<int64_t> wide;
  const hn::Rebind<int32_t, decltype(wide)> narrow;
  constexpr int64_t width = lanes_of<decltype(wide)>;
  // Half a step keeps the product clear of whole numbers, so that it rounds down exactly.
  const double inverse = 1 / static_cast<double>(extent);
  for (int64_t i = 0; i < count; i += width) {
    const auto place = hn::LoadU(narrow, places + i);
    const auto quotient =
        hn::DemoteTo(narrow, hn::MulAdd(hn::PromoteTo(reals, place), hn::Set(reals, inverse),
                                        hn::Set(reals, inverse / 2)));
    hn::StoreU(quotient, narrow, places + i);
    const auto rest =
        hn::Sub(place, hn::Mul(quotient, hn::Set(narrow, static_cast<int32_t>(extent))));
    store_first(hn::BitCast(Floats(), hn::PromoteTo(wide, rest)), reinterpret_cast<float*>(out + i),
                2 * (count - i));
  }
}

}  // namespace

void run_compact(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const CompactArgs*>(raw);
  int64_t& found = *address<int64_t>(env, args.count);
  int64_t* const coordinates = address<int64_t>(env, args.coordinates);
  if (first == 0) found = 0;
  const int64_t end = least(last * args.tiling.per_tile * ranking_chunk, args.size);
  for (int64_t begin = first * args.tiling.per_tile * ranking_chunk; begin < end;
       begin += ranking_chunk) {
    const int64_t length = least(ranking_chunk, end - begin);
    int32_t places[ranking_chunk + lanes];
    const int64_t count =
        list_places(args, address<std::byte>(env, args.input), begin, length, places);
    for (int64_t axis = args.rank; axis-- > 0;) {
      write_coordinates(places, count, args.shape[axis], coordinates + axis * args.pitch + found);
    }
    found += count;
  }
}

void run_compress(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const CompressArgs*>(raw);
  const RowBlocks& blocks = args.blocks;
  const int64_t size = args.size;
  const int64_t count = *address<int64_t>(env, args.count);
  const bool joined = blocks.rows.stride[0] == 1 && blocks.rows.stride[1] == 1;
  for_each_unit(blocks.tiling, blocks.loops, first, last, [&](const Cursor<2>& at) {
    const int64_t begin = at.index[1] * args.part;
    const int64_t length = least(args.part, count - begin);
    if (length <= 0) return;
    const int64_t* const places = address<int64_t>(env, args.places) + begin;
    const int64_t rows = rows_at(blocks, at);
    const int64_t out_step = blocks.step[0] * size;
    const int64_t in_step = blocks.step[1] * size;
    const int64_t out_stride = blocks.rows.stride[0] * size;
    const int64_t in_stride = blocks.rows.stride[1] * size;
    std::byte* const out = address<std::byte>(env, blocks.output) + at.offset[0] * size;
    const std::byte* const in = address<std::byte>(env, blocks.input) + at.offset[1] * size;
    // With few places, the loop over them would cost more than the copies.
    if (!joined && length < 8) {
      for (int64_t j = 0; j < length; ++j) {
        copy_block(out + j * out_step, in + places[j] * in_step,
                   {size, {rows, {out_stride, in_stride}}, {1, {0, 0}}});
      }
      return;
    }
    with_copier(joined ? rows * size : size, [=](const auto& copy) {
      for (int64_t row = 0; row < (joined ? 1 : rows); ++row) {
        for (int64_t j = 0; j < length; ++j) {
          copy(out + row * out_stride + j * out_step, in + row * in_stride + places[j] * in_step);
        }
      }
    });
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
