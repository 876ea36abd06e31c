#include <algorithm>
#include <cstring>

#include "kernels/rare_primitives.h"
#include "kernels/reference/call.h"

namespace hunch::kernels {
namespace {

/// Steps [begin, end) of one row. The carry stays in 64 bits, also where the row is cut.
template <class T>
void scan_row(const Call& call, int64_t row, int64_t begin, int64_t end) {
  const auto& params = call.params<ScanParams>();
  const View& in = call.in[0];
  const View& out = call.out[0];
  const int axis = in.rank - 1;
  const int64_t in_row = in.offset(row, 0, axis);
  const int64_t out_row = out.offset(row, 0, axis);
  const auto place = [&](int64_t step) {
    return params.reverse ? in.shape[axis] - 1 - step : step;
  };
  const auto input = [&](int64_t step) {
    return in.get<T>(in_row + place(step) * in.strides[axis]);
  };
  const auto output_at = [&](int64_t step) { return out_row + place(step) * out.strides[axis]; };
  T carry = params.multiply ? 1 : 0;
  if (begin > 0) std::memcpy(&carry, call.out[1].data, sizeof carry);
  for (int64_t step = begin; step < end; ++step) {
    const T next = input(step);
    const T after = step == 0 ? next : params.multiply ? times(carry, next) : plus(carry, next);
    out.set<T>(output_at(step), params.exclusive ? carry : after);
    carry = after;
  }
  std::memcpy(call.out[1].data, &carry, sizeof carry);
}

void run_scan(const Call& call, int64_t first, int64_t last) {
  const View& in = call.in[0];
  const int64_t length = in.shape[in.rank - 1];
  with_number_type(in.type, [&]<class T>(T) {
    for (int64_t unit = first; unit < last;) {
      const int64_t begin = unit % length;
      const int64_t count = std::min(length - begin, last - unit);
      scan_row<T>(call, unit / length, begin, begin + count);
      unit += count;
    }
  });
}

}  // namespace

const Primitive scan{"scan", run_scan, true};

}  // namespace hunch::kernels
