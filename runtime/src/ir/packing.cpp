#include "ir/packing.h"

#include <algorithm>

#include "ir/builder.h"
#include "ir/sketch.h"

namespace hunch {
namespace {

struct Place {
  int64_t stored = 0;
  int64_t packed = 0;
};

std::vector<Place> places_of(const Packing::Side& side) {
  std::vector<Place> places(1);
  for (const auto& [extent, stride] : side.axes) {
    for (const Place& outer : std::exchange(places, {})) {
      for (int64_t i = 0; i < extent; ++i) places.push_back({outer.stored + i * stride});
    }
  }
  for (int64_t i = 0; Place & place : places) place.packed = side.packed(i++);
  return places;
}

template <class Packed, class Stored>
void unpack_as(const Packing& packing, const std::byte* packed, std::byte* stored) {
  const std::vector<Place> rows = places_of(packing.rows);
  const std::vector<Place> columns = places_of(packing.columns);
  // Either form may lie along either side, so both are walked in blocks.
  constexpr size_t block = 64;
  for (size_t top = 0; top < rows.size(); top += block) {
    for (size_t left = 0; left < columns.size(); left += block) {
      const auto part = std::span(columns).subspan(left, std::min(block, columns.size() - left));
      for (size_t row = top; row < std::min(top + block, rows.size()); ++row) {
        const Packed* from = reinterpret_cast<const Packed*>(packed) + rows[row].packed;
        Stored* to = reinterpret_cast<Stored*>(stored) + rows[row].stored;
        const auto zero = static_cast<Packed>(packing.zeros.empty() ? 0 : packing.zeros[row]);
        for (const Place& at : part) to[at.stored] = static_cast<Stored>(from[at.packed] + zero);
      }
    }
  }
}

bool shows_each_element_once(const Value& value, int64_t count) {
  if (!value.builder->is_constant(value) || !value.offset.is(0)) return false;
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (!value.dim(axis).is(1))
      axes.emplace_back(value.stride(axis).planned(), value.dim(axis).planned());
  }
  std::ranges::sort(axes);
  int64_t covered = 1;
  for (const auto& [stride, extent] : axes) {
    if (stride != covered) return false;
    covered *= extent;
  }
  return covered == count;
}

}  // namespace

void Packing::unpack(const std::byte* packed, std::byte* stored) const {
  const size_t size = size_of(stored_type);
  (size == 4                   ? unpack_as<uint32_t, uint32_t>
   : size == 2                 ? unpack_as<uint16_t, uint16_t>
   : size_of(packed_type) == 2 ? unpack_as<uint16_t, uint8_t>
                               : unpack_as<uint8_t, uint8_t>)(*this, packed, stored);
}

void note_packing(const Value& source, int column_axes, const Value& packed, Packing::Places rows,
                  Packing::Places columns, std::vector<int> zeros) {
  Sketch& sketch = source.builder->sketch();
  const Buffer& stored = sketch.buffer(source);
  Buffer& target = sketch.buffer(packed);
  if (!stored.weights || !shows_each_element_once(source, stored.count.planned()) ||
      target.count.planned() > 2 * stored.count.planned()) {
    return;
  }
  Packing packing{source.buffer,
                  stored.type,
                  target.type,
                  {.packed = std::move(rows)},
                  {.packed = std::move(columns)},
                  std::move(zeros)};
  for (int axis = 0; axis < source.rank(); ++axis) {
    Packing::Side& side = axis < source.rank() - column_axes ? packing.rows : packing.columns;
    if (source.dim(axis).is(1)) continue;
    side.axes.emplace_back(source.dim(axis).planned(), source.stride(axis).planned());
    side.count *= source.dim(axis).planned();
  }
  target.packing = std::make_shared<const Packing>(std::move(packing));
}

}  // namespace hunch
