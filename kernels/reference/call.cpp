#include "kernels/reference/call.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "kernels/half.h"

namespace hunch::kernels {
namespace {

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

template <class Stored>
Stored read(const std::byte* data, int64_t offset) {
  Stored value;
  std::memcpy(&value, data + offset * int64_t{sizeof value}, sizeof value);
  return value;
}

template <class Stored, class T>
void write(std::byte* data, int64_t offset, T value) {
  const auto stored = convert<Stored>(value);
  std::memcpy(data + offset * int64_t{sizeof stored}, &stored, sizeof stored);
}

View resolve(const StoredView& stored, const Env& env) {
  if (stored.at.slot < 0) return {};
  return {env.slots[stored.at.slot] + stored.at.offset, stored.type, stored.rank, stored.shape,
          stored.strides};
}

}  // namespace

int element_size(Element type) {
  constexpr int sizes[] = {0, 4, 1, 1, 2, 2, 4, 8, 0, 1, 2, 8, 4, 8, 0, 0, 2};
  return sizes[static_cast<int>(type)];
}

bool is_real(Element type) {
  using enum Element;
  return type == f32 || type == f64 || type == f16 || type == bf16;
}

bool is_unsigned(Element type) {
  using enum Element;
  return type == u8 || type == u16 || type == u32 || type == u64 || type == boolean;
}

int64_t View::count(int begin, int end) const {
  int64_t total = 1;
  for (int axis = begin; axis < end; ++axis) total *= shape[axis];
  return total;
}

int64_t View::offset(int64_t index, int begin, int end) const {
  int64_t total = 0;
  for (int axis = end - 1; axis >= begin && index != 0; --axis) {
    total += index % shape[axis] * strides[axis];
    index /= shape[axis];
  }
  return total;
}

template <class T>
T View::get(int64_t offset) const {
  // clang-format off
  switch (type) {
    case Element::f32: return convert<T>(read<float>(data, offset));
    case Element::f64: return convert<T>(read<double>(data, offset));
    case Element::f16: return convert<T>(half_to_float(read<uint16_t>(data, offset)));
    case Element::bf16: return convert<T>(bfloat_to_float(read<uint16_t>(data, offset)));
    case Element::i8: return convert<T>(read<int8_t>(data, offset));
    case Element::i16: return convert<T>(read<int16_t>(data, offset));
    case Element::i32: return convert<T>(read<int32_t>(data, offset));
    case Element::i64: return convert<T>(read<int64_t>(data, offset));
    case Element::u8: return convert<T>(read<uint8_t>(data, offset));
    case Element::u16: return convert<T>(read<uint16_t>(data, offset));
    case Element::u32: return convert<T>(read<uint32_t>(data, offset));
    case Element::u64: return convert<T>(read<uint64_t>(data, offset));
    case Element::boolean: return read<uint8_t>(data, offset) != 0;
    case Element::none: break;
  }
  // clang-format on
  return 0;
}

template <class T>
void View::set(int64_t offset, T value) const {
  // clang-format off
  switch (type) {
    case Element::f32: return write<float>(data, offset, value);
    case Element::f64: return write<double>(data, offset, value);
    case Element::f16: return write<uint16_t>(data, offset, float_to_half(convert<float>(value)));
    case Element::bf16: return write<uint16_t>(data, offset, float_to_bfloat(convert<float>(value)));
    case Element::i8: return write<int8_t>(data, offset, value);
    case Element::i16: return write<int16_t>(data, offset, value);
    case Element::i32: return write<int32_t>(data, offset, value);
    case Element::i64: return write<int64_t>(data, offset, value);
    case Element::u8: return write<uint8_t>(data, offset, value);
    case Element::u16: return write<uint16_t>(data, offset, value);
    case Element::u32: return write<uint32_t>(data, offset, value);
    case Element::u64: return write<uint64_t>(data, offset, value);
    case Element::boolean: return write<uint8_t>(data, offset, value != 0);
    case Element::none: break;
  }
  // clang-format on
}

template double View::get(int64_t) const;
template int64_t View::get(int64_t) const;
template uint64_t View::get(int64_t) const;
template void View::set(int64_t, double) const;
template void View::set(int64_t, int64_t) const;
template void View::set(int64_t, uint64_t) const;

void View::set_from(int64_t offset, const View& source, int64_t source_offset) const {
  const int size = element_size(type);
  std::memcpy(data + offset * size, source.data + source_offset * size, static_cast<size_t>(size));
}

void run_reference(const void* args, const Env& env, int64_t first, int64_t last) {
  const auto& stored = *static_cast<const ReferenceArgs*>(args);
  Call call;
  for (const StoredView& input : stored.inputs) call.in[call.input_count++] = resolve(input, env);
  for (size_t i = 0; i < stored.outputs.size(); ++i) call.out[i] = resolve(stored.outputs[i], env);
  call.sizes = stored.sizes;
  call.raw_params = stored.params;
  call.env = &env;
  stored.primitive->reference(call, first * stored.units_per_tile,
                              std::min(stored.units, last * stored.units_per_tile));
}

}  // namespace hunch::kernels
