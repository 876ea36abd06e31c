#include "kernels/reference/quantize.h"

#include <algorithm>
#include <cmath>

#include "kernels/reference/call.h"

namespace hunch::kernels {
namespace {

/// An element, or `absent` if there is no such operand. The types of weights are read without a
/// call, since planning dequantises all the constant ones that no kernel takes as they are.
template <class Real>
Real element_or(const View& view, int64_t offset, Real absent) {
  // clang-format off
  switch (view.type) {
    case Element::none: return absent;
    case Element::i8: return reinterpret_cast<const int8_t*>(view.data)[offset];
    case Element::u8: return reinterpret_cast<const uint8_t*>(view.data)[offset];
    case Element::f32: return reinterpret_cast<const float*>(view.data)[offset];
    default: return static_cast<Real>(view.get<double>(offset));
  }
  // clang-format on
}

int four_bit_code(const View& codes, int64_t offset) {
  const int code = std::to_integer<int>(codes.data[offset / 2]) >> (offset % 2 * 4) & 15;
  return codes.type == Element::i8 ? (code ^ 8) - 8 : code;
}

/// Sets each element to `formula(data, scale, zero)`, in runs along the last axis.
template <class Real, class Formula>
void apply_scaling(const Call& call, int64_t first, int64_t last, Formula formula) {
  const auto& params = call.params<QuantizeParams>();
  const View data = call.in[quantize_data];
  const View scales = call.in[quantize_scales];
  const View zeros = call.in[quantize_zeros];
  const View out = call.out[0];
  while (first < last) {
    struct Walk {
      int64_t at = 0;
      int64_t step = 0;
    } from, scale, zero, to;
    int64_t count = last - first;
    int64_t rest = first;
    for (int axis = out.rank - 1; axis >= 0; rest /= out.shape[axis--]) {
      const int64_t index = rest % out.shape[axis];
      const int64_t block = axis == out.rank + params.axis ? params.block : 1;
      const bool along = axis == out.rank - 1;
      const auto advance = [&](Walk& walk, const View& view, int64_t shared_by) {
        if (!view) return;
        walk.at += index / shared_by * view.strides[axis];
        if (along && shared_by == 1) walk.step = view.strides[axis];
      };
      advance(from, data, 1);
      advance(scale, scales, block);
      advance(zero, zeros, block);
      advance(to, out, 1);
      if (along) count = std::min(count, out.shape[axis] - index);
      if (along && block > 1) count = std::min(count, block - index % block);
    }
    for (int64_t i = 0; i < count; ++i) {
      const int64_t at = from.at + i * from.step;
      const Real result = formula(params.bits == 4 ? static_cast<Real>(four_bit_code(data, at))
                                                   : element_or<Real>(data, at, 0),
                                  element_or<Real>(scales, scale.at + i * scale.step, 1),
                                  element_or<Real>(zeros, zero.at + i * zero.step, 0));
      if (out.type == Element::f32) {
        reinterpret_cast<float*>(out.data)[to.at + i * to.step] = static_cast<float>(result);
      } else {
        out.set<double>(to.at + i * to.step, result);
      }
    }
    first += count;
  }
}

void run_quantize(const Call& call, int64_t first, int64_t last) {
  const auto formula = [](auto x, auto scale, auto zero) {
    return std::nearbyint(x / scale) + zero;
  };
  call.in[quantize_data].type == Element::f64 ? apply_scaling<double>(call, first, last, formula)
                                              : apply_scaling<float>(call, first, last, formula);
}

void run_dequantize(const Call& call, int64_t first, int64_t last) {
  const auto formula = [](auto code, auto scale, auto zero) { return (code - zero) * scale; };
  call.out[0].type == Element::f64 ? apply_scaling<double>(call, first, last, formula)
                                   : apply_scaling<float>(call, first, last, formula);
}

}  // namespace

const Primitive quantize{"quantize", run_quantize};
const Primitive dequantize{"dequantize", run_dequantize};

}  // namespace hunch::kernels
