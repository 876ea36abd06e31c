// MatMul, and the primitives that slide a window: Conv and Pool.
#include <limits>
#include <type_traits>

#include "kernels/reference/call.h"

namespace hunch::kernels {
namespace {

/// `count` elements of a view, `stride` apart.
struct Line {
  const View& view;
  int64_t offset;
  int64_t stride;
};

template <class T>
T dot(const Line& a, const Line& b, int64_t count) {
  T sum = 0;
  if constexpr (std::is_floating_point_v<T>) {
    // This gives the same sum as the loop below, without a call for each element.
    if (a.view.type == Element::f32 && b.view.type == Element::f32) {
      const auto* x = reinterpret_cast<const float*>(a.view.data);
      const auto* y = reinterpret_cast<const float*>(b.view.data);
      for (int64_t k = 0; k < count; ++k) {
        sum += T{x[a.offset + k * a.stride]} * T{y[b.offset + k * b.stride]};
      }
      return sum;
    }
  }
  for (int64_t k = 0; k < count; ++k) {
    sum = plus(
        sum, times(a.view.get<T>(a.offset + k * a.stride), b.view.get<T>(b.offset + k * b.stride)));
  }
  return sum;
}

template <class T>
T bias_of(const Call& call, int64_t channel) {
  const View& bias = call.in[product_bias];
  return bias ? bias.get<T>(bias.offset(channel)) : 0;
}

void run_matmul(const Call& call, int64_t first, int64_t last) {
  const View& a = call.in[product_data];
  const View& b = call.in[product_weights];
  const View& out = call.out[0];
  const int rows = out.rank - 2;
  const int columns = out.rank - 1;
  with_number_type(out.type, [&]<class T>(T) {
    for (int64_t i = first; i < last; ++i) {
      const int64_t n = i % out.shape[columns];
      const int64_t row = i / out.shape[columns];
      const int64_t b_offset = b.offset(row / out.shape[rows], 0, rows) + n * b.strides[columns];
      const T sum = dot<T>({a, a.offset(row, 0, columns), a.strides[columns]},
                           {b, b_offset, b.strides[rows]}, a.shape[columns]);
      out.set(out.offset(i), plus(sum, bias_of<T>(call, n)));
    }
  });
}

/// One place of a window.
struct Tap {
  int64_t index = 0;   // row-major, in the kernel
  int64_t offset = 0;  // from the start of the input's channel
  int64_t place = 0;   // row-major, among the input's spatial axes
  bool inside = true;
  bool inside_padding = true;
};

/// Visits each tap of the window whose result is the `pixel`th of its channel.
template <class Visit>
void for_each_tap(const Call& call, const Window& window, int64_t pixel, Visit visit) {
  const View& in = call.in[0];
  const auto rank = static_cast<int>(window.rank);
  int64_t origin[max_window_dims] = {};
  int64_t step[max_window_dims] = {};
  int64_t taps = 1;
  for (int axis = rank - 1; axis >= 0; --axis) {
    origin[axis] = pixel % call.out[0].shape[2 + axis] * window.stride[axis] - call.sizes[axis];
    pixel /= call.out[0].shape[2 + axis];
    taps *= window.kernel[axis];
  }
  for (int64_t index = 0; index < taps; ++index) {
    Tap tap{index};
    for (int axis = 0; axis < rank; ++axis) {
      const int64_t at = origin[axis] + step[axis] * window.dilation[axis];
      const int64_t extent = in.shape[2 + axis];
      tap.inside = tap.inside && at >= 0 && at < extent;
      tap.inside_padding = tap.inside_padding && at < extent + call.sizes[rank + axis];
      if (!tap.inside) continue;
      tap.offset += at * in.strides[2 + axis];
      tap.place = tap.place * extent + at;
    }
    visit(tap);
    for (int axis = rank - 1; axis >= 0 && ++step[axis] == window.kernel[axis]; --axis) {
      step[axis] = 0;
    }
  }
}

void run_conv(const Call& call, int64_t first, int64_t last) {
  const View& in = call.in[product_data];
  const View& weights = call.in[product_weights];
  const View& out = call.out[0];
  const int64_t pixels = out.count(2, out.rank);
  const int64_t depth = weights.shape[2];
  with_number_type(out.type, [&]<class T>(T) {
    for (int64_t i = first; i < last; ++i) {
      const int64_t channel = i / pixels % out.shape[1];
      const int64_t image = i / pixels / out.shape[1];
      const int64_t group = channel / weights.shape[1];
      const int64_t source = image * in.strides[0] + group * depth * in.strides[1];
      const int64_t filter = weights.offset(channel, 0, 2);
      T sum = bias_of<T>(call, channel);
      for_each_tap(call, call.params<Window>(), i % pixels, [&](const Tap& tap) {
        if (!tap.inside) return;
        const int64_t weight = filter + weights.offset(tap.index, 3, weights.rank);
        sum = plus(sum, dot<T>({in, source + tap.offset, in.strides[1]},
                               {weights, weight, weights.strides[2]}, depth));
      });
      out.set(out.offset(i), sum);
    }
  });
}

void run_pool(const Call& call, int64_t first, int64_t last) {
  const auto& params = call.params<PoolParams>();
  const View& in = call.in[0];
  const View& out = call.out[0];
  const int64_t pixels = out.count(2, out.rank);
  for (int64_t i = first; i < last; ++i) {
    const int64_t source = in.offset(i / pixels, 0, 2);
    double sum = 0;
    double count = 0;
    double best = -std::numeric_limits<double>::infinity();
    int64_t place = -1;
    for_each_tap(call, params.window, i % pixels, [&](const Tap& tap) {
      count += params.op == PoolOp::average_with_padding ? tap.inside_padding : tap.inside;
      if (!tap.inside) return;
      const auto value = in.get<double>(source + tap.offset);
      sum += value;
      // A NaN never wins, as in ONNX's own implementation.
      if (value > best || (place < 0 && value == best)) {
        best = value;
        place = tap.place;
      }
    });
    if (params.op == PoolOp::max) {
      out.set(out.offset(i), best);
    } else {
      out.set(out.offset(i), params.op == PoolOp::sum || count == 0 ? sum : sum / count);
    }
    if (call.out[1]) call.out[1].set(call.out[1].offset(i), place);
  }
}

}  // namespace

const Primitive matmul = {"matmul", run_matmul};
const Primitive conv = {"conv", run_conv};
const Primitive pool = {"pool", run_pool};

}  // namespace hunch::kernels
